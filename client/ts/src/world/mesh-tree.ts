import type { MeshData } from "./mesh-format.js";
import type { Point } from "./terrain.js";

const leafSize = 4;

/**
 * Finds the triangles near a point. The root, node 1, covers them all, and the children 2n and 2n + 1 of node n cover the
 * two halves of its triangles. That works because the server sends neighboring triangles next to one another.
 */
export class Tree {
  /** For each node the lowest x and y, and then the highest. */
  readonly #boxes: Float32Array;
  readonly #count: number;

  constructor(mesh: MeshData) {
    this.#count = mesh.triangles.length / 3;
    let nodes = 2;
    while ((nodes / 2) * leafSize < this.#count) nodes *= 2;
    this.#boxes = new Float32Array(4 * nodes).map((_, i) => (i % 4 < 2 ? Infinity : -Infinity));
    this.#fill(mesh, 1, 0, this.#count);
  }

  /** Returns, in order, the triangles that may be within reach of p as seen from above. */
  near(p: Point, reach: number): number[] {
    const [found, boxes]: [number[], Float32Array] = [[], this.#boxes];
    const descend = (node: number, first: number, end: number): void => {
      const at = 4 * node;
      if (p.x + reach < boxes[at]! || p.y + reach < boxes[at + 1]! || p.x - reach > boxes[at + 2]! || p.y - reach > boxes[at + 3]!) return;
      if (end - first <= leafSize) {
        for (let triangle = first; triangle < end; triangle++) found.push(triangle);
        return;
      }
      descend(2 * node, first, (first + end) >> 1);
      descend(2 * node + 1, (first + end) >> 1, end);
    };
    descend(1, 0, this.#count);
    return found;
  }

  #fill(mesh: MeshData, node: number, first: number, end: number): void {
    if (end - first <= leafSize) {
      for (let corner = 3 * first; corner < 3 * end; corner++) this.#widen(node, mesh.vertices, 3 * mesh.triangles[corner]!);
      return;
    }
    this.#fill(mesh, 2 * node, first, (first + end) >> 1);
    this.#fill(mesh, 2 * node + 1, (first + end) >> 1, end);
    // The boxes of the two children are four points in a row.
    for (let at = 8 * node; at < 8 * node + 8; at += 2) this.#widen(node, this.#boxes, at);
  }

  /** Makes a node's box hold the point whose x and y are at an index of an array. */
  #widen(node: number, points: Float32Array, at: number): void {
    for (let axis = 0; axis < 2; axis++) {
      const [low, value] = [4 * node + axis, points[at + axis]!];
      this.#boxes[low] = Math.min(this.#boxes[low]!, value);
      this.#boxes[low + 2] = Math.max(this.#boxes[low + 2]!, value);
    }
  }
}
