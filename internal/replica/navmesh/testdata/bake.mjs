// Bakes the meshes in this folder with Recast, and records the lengths of Detour's paths on them.
// Copy it to an empty folder, run `npm install recast-navigation@0.44` there, and then `node bake.mjs THIS_FOLDER`.

import { writeFileSync } from "node:fs";
import { getNavMeshPositionsAndIndices, init, NavMeshQuery } from "recast-navigation";
import { generateSoloNavMesh, generateTiledNavMesh } from "recast-navigation/generators";

let seed = 1;
const random = () => (seed = (seed * 48271) % 2147483647) / 2147483647;

/** A level's collision triangles, with Y up. */
class Level {
  positions = [];
  indices = [];

  quad(...corners) {
    const first = this.positions.length / 3;
    this.positions.push(...corners.flat());
    this.indices.push(first, first + 1, first + 2, first, first + 2, first + 3);
  }

  /** A slab that slopes along x, from the height y0 to y1. */
  slab(x0, z0, x1, z1, y0, y1 = y0) {
    this.quad([x0, y0, z0], [x0, y0, z1], [x1, y1, z1], [x1, y1, z0]);
  }

  /** Four walls with no roof, turned about their middle. */
  pillar(x, z, width, depth, angle, top) {
    const [cos, sin] = [Math.cos(angle) / 2, Math.sin(angle) / 2];
    const corners = [[-width, -depth], [-width, depth], [width, depth], [width, -depth]].map(([u, v]) => [x + u * cos - v * sin, z + u * sin + v * cos]);
    corners.forEach(([ax, az], i) => {
      const [bx, bz] = corners[(i + 1) % 4];
      this.quad([ax, -4, az], [bx, -4, bz], [bx, top, bz], [ax, top, az]);
    });
  }
}

/** A floor with walls, and a bridge over it that has a ramp at each end. */
function bridge() {
  const level = new Level();
  level.slab(-30, -20, 30, 20, 0);
  level.slab(-22, -3, -10, 3, 0, 4);
  level.slab(-10, -3, 10, 3, 4);
  level.slab(10, -3, 22, 3, 4, 0);
  level.slab(-2, 3, 2, 16, 4);
  for (const [x, z, width, depth, angle] of [[-12, 11, 18, 0.6, 0], [14, -11, 20, 0.6, 0.3], [-8, -13, 0.6, 14, 0], [16, 12, 5, 5, 0.7], [-22, -12, 3, 3, 0]]) {
    level.pillar(x, z, width, depth, angle, 3);
  }
  return level;
}

/** Rolling ground with rocks and fences. */
function hills() {
  const level = new Level();
  const at = (x, z) => [x, 2 * Math.sin(x / 7) * Math.cos(z / 9) + 0.5 * Math.sin((x + z) / 3), z];
  for (let x = -40; x < 40; x += 2) for (let z = -40; z < 40; z += 2) level.quad(at(x, z), at(x, z + 2), at(x + 2, z + 2), at(x + 2, z));
  for (let i = 0; i < 45; i++) level.pillar(random() * 76 - 38, random() * 76 - 38, 1 + random() * 12, 0.5 + random(), random() * Math.PI, 8);
  return level;
}

/** Rooms with doors in some of their walls. */
function dungeon() {
  const level = new Level();
  level.slab(0, 0, 96, 96, 0);
  for (let a = 12; a < 96; a += 12) {
    for (let b = 0; b < 96; b += 12) {
      for (const turned of [false, true]) {
        const door = 1 + random() * 7;
        for (const [from, to] of random() < 0.3 ? [[0, 12]] : [[0, door], [door + 3, 12]]) {
          const middle = b + (from + to) / 2;
          level.pillar(turned ? a : middle, turned ? middle : a, to - from, 0.5, turned ? Math.PI / 2 : 0, 3);
        }
      }
    }
  }
  return level;
}

const round = (n) => Number(n.toFixed(4));

function bake(name, level, generate, options) {
  const config = { cs: 0.25, ch: 0.1, walkableSlopeAngle: 45, walkableHeight: 18, walkableClimb: 4, walkableRadius: 2, detailSampleDist: 6, detailSampleMaxError: 1 };
  const { success, navMesh, error } = generate(level.positions, level.indices, { ...config, ...options });
  if (!success) throw new Error(`${name}: ${error}`);
  const [positions, indices] = getNavMeshPositionsAndIndices(navMesh);
  const vertex = (i) => [...positions.slice(3 * i, 3 * i + 3)];
  const triangles = Array.from({ length: indices.length / 3 }, (_, i) => [...indices.slice(3 * i, 3 * i + 3)]);
  const lines = triangles.flatMap((triangle) => [...triangle.map((i) => `v ${vertex(i).map(round).join(" ")}`), "f -3 -2 -1"]);
  writeFileSync(`${process.argv[2]}/${name}.obj`, `# Baked by bake.mjs.\n${lines.join("\n")}\n`);

  let total = 0;
  const areaUpTo = triangles.map((triangle) => {
    const [a, b, c] = triangle.map(vertex);
    return (total += Math.abs((b[0] - a[0]) * (c[2] - a[2]) - (b[2] - a[2]) * (c[0] - a[0])));
  });
  const randomPoint = () => {
    const [pick, u, v] = [random() * total, Math.sqrt(random()), random()];
    const [a, b, c] = triangles[areaUpTo.findIndex((area) => area >= pick)].map(vertex);
    const [x, y, z] = a.map((_, i) => Number((a[i] * (1 - u) + b[i] * u * (1 - v) + c[i] * u * v).toFixed(2)));
    return { x, y, z };
  };
  const query = new NavMeshQuery(navMesh, { maxNodes: 65535 });
  const rows = ["# From x y z, to x y z, and the length of Detour's path as seen from above, or -1 if it finds none. Y is up."];
  for (let found = 0; found < 1000; ) {
    const [from, to] = [randomPoint(), randomPoint()];
    const { path } = query.computePath(from, to, { halfExtents: { x: 0.05, y: 0.5, z: 0.05 }, maxPathPolys: 4096, maxStraightPathPoints: 1024 });
    const end = path.at(-1);
    const arrived = end && Math.hypot(end.x - to.x, end.z - to.z) < 0.05 && Math.abs(end.y - to.y) < 1;
    const length = path.slice(1).reduce((sum, p, i) => sum + Math.hypot(p.x - path[i].x, p.z - path[i].z), 0);
    rows.push([from.x, from.y, from.z, to.x, to.y, to.z, arrived ? length.toFixed(3) : -1].join(" "));
    if (arrived) found++;
  }
  writeFileSync(`${process.argv[2]}/${name}.paths`, rows.join("\n") + "\n");
}

await init();
bake("bridge", bridge(), generateSoloNavMesh, {});
bake("hills", hills(), generateTiledNavMesh, { tileSize: 64, detailSampleMaxError: 2 });
bake("dungeon", dungeon(), generateTiledNavMesh, { tileSize: 80 });
