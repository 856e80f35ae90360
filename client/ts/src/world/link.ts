import type { MessageInitShape } from "@bufbuild/protobuf";
import type { Client } from "../client.js";
import * as pb from "../pb/packets.js";
import { MeshStore } from "./mesh-store.js";

export type Input = MessageInitShape<typeof pb.CLGS_INPUT_NOTSchema>;
export type LastSeen = MessageInitShape<typeof pb.LastSeenSchema>;
export type Assignment = MessageInitShape<typeof pb.CLGS_VARIABLE_REQSchema>;

/** What a link tells its World. */
export interface LinkEvents {
  start(zone: pb.GSCL_ZONE_NOT): void;
  snapshot(snapshot: pb.GSCL_SNAPSHOT_NOT): void;
  /** The view is lost. It resolves once an attempt to enter again is over. */
  restart(): Promise<void>;
  end(): void;
}

/** A World's way to whoever runs its zone. */
export interface Link {
  /** Whether the avatar can be walked just now. */
  readonly ready: boolean;
  /** The most handles that snapshots may use, if their sender is not trusted. */
  readonly handles?: bigint;
  /** Where meshes come from, unless all its zones are flat. */
  readonly meshes?: MeshStore;
  /** Returns a function that ends the events. */
  listen(events: LinkEvents): () => void;
  /** Opens a view, whose start comes before this resolves. */
  enter(lastSeen?: LastSeen): Promise<void>;
  send(input: Input): void;
  set(assignment: Assignment): Promise<void>;
  gate(name: string): Promise<void>;
  exit(): Promise<void>;
}

/** A client keeps its meshes when it leaves the world for a while. */
const stores = new WeakMap<Client, MeshStore>();

/** The link to the persistent world. */
export function serverLink(client: Client): Link {
  const meshes = stores.get(client) ?? new MeshStore(async (digest, offset) => (await client.call(pb.CLGS_GROUND_REQ, { digest, offset })).part);
  stores.set(client, meshes);
  return {
    meshes,
    get ready() {
      return client.state.status === "playing";
    },
    listen(events) {
      const unsubscribe = [
        client.on(pb.GSCL_ZONE_NOT, events.start),
        client.on(pb.GSCL_SNAPSHOT_NOT, events.snapshot),
        client.onResume(() => void events.restart()),
        client.onState(({ status }) => status === "ended" && events.end()),
      ];
      return () => unsubscribe.forEach((stop) => stop());
    },
    enter: async (lastSeen) => void (await client.call(pb.CLGS_WORLD_ENTER_REQ, { meshes: true, lastSeen })),
    send: (input) => client.send(pb.CLGS_INPUT_NOT, input),
    set: async (assignment) => void (await client.call(pb.CLGS_VARIABLE_REQ, assignment)),
    gate: async (gate) => void (await client.call(pb.CLGS_GATE_REQ, { gate })),
    exit: async () => void (await client.call(pb.CLGS_WORLD_EXIT_REQ)),
  };
}
