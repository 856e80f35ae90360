// Takes a mesh apart. Its layout is drawn in the server's internal/replica/navmesh/encoding.go.

import { LaminaError } from "../errors.js";

/** A way out of a triangle into another, across a part of an edge. */
export interface Link {
  readonly to: number;
  /** Edge i runs from corner i to the next corner. */
  readonly edge: number;
  /** As fractions of the edge. */
  readonly start: number;
  readonly end: number;
}

export interface MeshData {
  /** The distance below which two edges count as one. */
  readonly seam: number;
  readonly vertices: Float32Array;
  readonly triangles: Uint32Array;
  linksOf(triangle: number): Link[];
}

const magic = "LNM1";
const partial = 4;

function check(ok: boolean, fault: string): void {
  if (!ok) throw new LaminaError("PROTOCOL_ERROR", `malformed mesh: ${fault}`);
}

/** Checks all of a mesh. It keeps the bytes, and reads links from them when they are needed, which takes far less memory. */
export function readMesh(bytes: Uint8Array): MeshData {
  check(String.fromCharCode(...bytes.subarray(0, magic.length)) === magic, `it does not start with ${magic}`);
  const reader = new Reader(new DataView(bytes.buffer, bytes.byteOffset, bytes.length), magic.length);
  const seam = reader.float();
  check(seam > 0, "its seam is not above zero");
  const [vertexCount, triangleCount] = [reader.count(12), reader.count(4)];
  const vertices = new Float32Array(3 * vertexCount).map(() => reader.float());
  const [triangles, linksAt] = [new Uint32Array(3 * triangleCount), new Uint32Array(triangleCount)];
  for (let triangle = 0, corner = 0; triangle < triangleCount; triangle++) {
    for (let i = 0; i < 3; i++) {
      corner += reader.number();
      check(corner >= 0 && corner < vertexCount, "a corner is no vertex");
      triangles[3 * triangle + i] = corner;
    }
    linksAt[triangle] = reader.at;
    for (const { to, edge } of reader.links(triangle)) check(to >= 0 && to < triangleCount && edge < 3, "a link leads nowhere");
  }
  check(reader.at === bytes.length, "bytes follow its end");
  const linksOf = (triangle: number) => {
    reader.at = linksAt[triangle]!;
    return reader.links(triangle);
  };
  return { seam, vertices, triangles, linksOf };
}

class Reader {
  constructor(
    private readonly source: DataView,
    public at: number,
  ) {}

  float(): number {
    check(this.at + 4 <= this.source.byteLength, "it is cut short");
    const value = this.source.getFloat32(this.at, true);
    this.at += 4;
    check(Number.isFinite(value), "a number is not finite");
    return value;
  }

  /** Reads a zigzag varint. */
  number(): number {
    for (let n = 0, scale = 1; ; scale *= 128) {
      check(this.at < this.source.byteLength, "it is cut short");
      check(scale < 2 ** 35, "a number is too large");
      const byte = this.source.getUint8(this.at++);
      n += (byte & 0x7f) * scale;
      if (byte < 0x80) return n % 2 === 0 ? n / 2 : -(n + 1) / 2;
    }
  }

  /** Reads how many things follow, each of which takes at least size bytes. */
  count(size: number): number {
    const count = this.number();
    check(count >= 0 && count * size <= this.source.byteLength - this.at, "it is cut short");
    return count;
  }

  links(triangle: number): Link[] {
    const links: Link[] = [];
    for (let left = this.count(1); left > 0; left--) {
      const head = this.number();
      const [start, end] = head & partial ? [this.float(), this.float()] : [0, 1];
      links.push({ to: triangle + Math.floor(head / 8), edge: head & 3, start, end });
    }
    return links;
  }
}
