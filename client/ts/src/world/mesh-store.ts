import { LaminaError } from "../errors.js";
import type { Ground } from "../pb/packets.js";
import { Mesh } from "./mesh.js";

const keptMeshes = 4;
const maxBytes = 128 << 20;
const retryPauseMs = 1000;
/** These go away by themselves. NOT_IN_WORLD follows a crash of the server, and the World then enters again. */
const passingCodes = new Set(["BUSY", "RATE_LIMITED", "UNAVAILABLE", "OUTCOME_UNKNOWN", "NOT_IN_WORLD"]);

/** Fetches meshes a part at a time, and keeps the latest few. */
export class MeshStore {
  /** By digest, with the one that was used last at the end. */
  readonly #kept = new Map<bigint, Mesh>();

  constructor(private readonly readPart: (digest: bigint, offset: number) => Promise<Uint8Array>) {}

  kept({ digest }: Ground): Mesh | undefined {
    const mesh = this.#kept.get(digest);
    if (mesh) this.#keep(digest, mesh);
    return mesh;
  }

  /** Resolves with undefined if the mesh is no longer wanted before it is complete. */
  async fetch({ digest, bytes }: Ground, wanted: () => boolean): Promise<Mesh | undefined> {
    if (bytes > maxBytes) throw new LaminaError("PROTOCOL_ERROR", `the zone's mesh has ${bytes} bytes, and the limit is ${maxBytes}`);
    const data = new Uint8Array(bytes);
    for (let offset = 0; offset < bytes; ) {
      if (!wanted()) return undefined;
      try {
        const part = await this.readPart(digest, offset);
        if (part.length === 0 || offset + part.length > bytes) throw new LaminaError("PROTOCOL_ERROR", "a part of the zone's mesh does not fit");
        data.set(part, offset);
        offset += part.length;
      } catch (error) {
        if (!wanted()) return undefined;
        if (!(error instanceof LaminaError && passingCodes.has(error.code))) throw error;
        await new Promise((resolve) => setTimeout(resolve, retryPauseMs));
      }
    }
    const mesh = new Mesh(data);
    this.#keep(digest, mesh);
    return mesh;
  }

  #keep(digest: bigint, mesh: Mesh): void {
    this.#kept.delete(digest);
    this.#kept.set(digest, mesh);
    if (this.#kept.size > keptMeshes) this.#kept.delete(this.#kept.keys().next().value!);
  }
}
