// Avatars, monsters, loot and pearls, each drawn in units with its feet at the origin, facing right.

import type { Entity } from "@lamina-mmo/client/world";
import { noise } from "./geometry.js";
import { box, oval, type Pen, polygon } from "./pen.js";

export interface Figure {
  height: number;
  /** What a full health bar stands for. */
  health: number;
  /** A boss has its title above it. */
  title?: string;
  /**
   * @param swing From -1 to 1 as it walks, and 0 as it stands.
   * @param away Whether it has its back to the viewer.
   */
  draw(pen: Pen, swing: number, entity: Entity, away: boolean): void;
}

const ink = "#1d2130";
const skins = ["#f6d2b0", "#e3b088", "#b97f56", "#8a5a3c"];
const hairs = ["#3a2a20", "#7a4a24", "#e0b84f", "#b5482e", "#22252e", "#d8dce4"];

const avatar: Figure = {
  height: 1.75,
  health: 100,
  draw(pen, swing, { id }, away) {
    const luck = (trait: number) => noise(Number(BigInt.asUintN(31, id)), trait);
    const pick = (colours: string[], trait: number) => colours[Math.floor(luck(trait) * colours.length)]!;
    const tunic = (lightness: number) => `hsl(${Math.floor(luck(0) * 360)} 62% ${lightness}%)`;
    for (const side of [-1, 1]) box(pen, "#3b3040", side * (0.14 + swing * 0.1) - 0.1, -0.35, 0.2, 0.37, 0.07);
    box(pen, tunic(52), -0.33, -1, 0.66, 0.74, 0.2);
    box(pen, "#4a3424", -0.33, -0.5, 0.66, 0.09);
    for (const side of [-1, 1]) oval(pen, tunic(40), side * 0.36, -0.68 + side * swing * 0.08, 0.11, 0.22);
    oval(pen, pick(hairs, 1), -0.03, -1.32, 0.41, 0.39);
    if (away) return;
    oval(pen, pick(skins, 2), 0.05, -1.2, 0.32, 0.28);
    for (const x of [-0.02, 0.2]) oval(pen, ink, x, -1.22, 0.04, 0.06);
  },
};

const slime: Figure = {
  height: 1,
  health: 30,
  draw(pen, swing) {
    pen.scale(1 + swing * 0.08, 1 - swing * 0.1);
    oval(pen, "#2f86c4", 0, -0.3, 0.62, 0.36);
    oval(pen, "#55b5ee", 0, -0.47, 0.54, 0.44);
    oval(pen, "#ffffff99", -0.22, -0.68, 0.13, 0.08);
    for (const x of [0.02, 0.28]) oval(pen, ink, x, -0.45, 0.055, 0.09);
  },
};

const wolf: Figure = {
  height: 1.3,
  health: 50,
  draw(pen, swing) {
    for (const [x, side] of [[-0.5, 1], [-0.3, -1], [0.2, -1], [0.38, 1]] as const) box(pen, "#666b7a", x + side * swing * 0.1, -0.4, 0.14, 0.42, 0.05);
    polygon(pen, "#777d8d", -0.5, -0.75, -1.1, -0.9, -0.9, -0.55, -0.5, -0.45);
    oval(pen, "#9097a6", 0, -0.58, 0.66, 0.3);
    polygon(pen, "#777d8d", 0.36, -0.9, 0.42, -1.3, 0.64, -1);
    oval(pen, "#a9afbc", 0.58, -0.82, 0.3, 0.26);
    polygon(pen, "#d5d9e0", 0.66, -0.88, 1.1, -0.74, 0.7, -0.58);
    oval(pen, ink, 1.07, -0.75, 0.055);
    oval(pen, "#ffd23f", 0.68, -0.9, 0.05);
  },
};

const troll: Figure = {
  height: 2.2,
  health: 90,
  draw(pen, swing) {
    for (const side of [-1, 1]) box(pen, "#55704f", side * (0.28 + swing * 0.08) - 0.17, -0.5, 0.34, 0.52, 0.1);
    oval(pen, "#74946a", 0, -1.05, 0.68, 0.68);
    box(pen, "#6b4a30", -0.52, -0.66, 1.04, 0.32, 0.1);
    polygon(pen, "#8a6440", 0.66, -0.6, 0.9, -1.75, 1.2, -1.62, 0.8, -0.56);
    for (const side of [-1, 1]) oval(pen, "#62815b", side * 0.68, -0.98, 0.2, 0.42);
    oval(pen, "#86a67a", 0.12, -1.75, 0.42, 0.37);
    for (const x of [0.02, 0.32]) {
      oval(pen, "#ffd23f", x, -1.84, 0.055);
      polygon(pen, "#fff", x - 0.06, -1.5, x, -1.7, x + 0.06, -1.5);
    }
  },
};

const ivory = "#ece7d6";

function skull(pen: Pen, y: number, eyes: string, away: boolean): void {
  oval(pen, ivory, 0.03, y, 0.32, 0.29);
  box(pen, ivory, -0.1, y + 0.15, 0.34, 0.24, 0.06);
  if (away) return;
  for (const x of [-0.04, 0.2]) {
    oval(pen, ink, x, y + 0.01, 0.085, 0.1);
    oval(pen, eyes, x + 0.01, y + 0.02, 0.04);
    box(pen, ink, x / 2 + 0.02, y + 0.27, 0.025, 0.12);
  }
}

const skeleton: Figure = {
  height: 1.8,
  health: 30,
  draw(pen, swing, _, away) {
    for (const side of [-1, 1]) {
      box(pen, ivory, side * (0.14 + swing * 0.1) - 0.045, -0.5, 0.09, 0.52, 0.04);
      box(pen, ivory, side * 0.36 - 0.04, -1.05 + side * swing * 0.06, 0.08, 0.48, 0.04);
    }
    box(pen, "#1d2130aa", -0.27, -1.08, 0.54, 0.55, 0.15);
    box(pen, ivory, -0.04, -1.15, 0.08, 0.65);
    for (const [y, half] of [[-1.08, 0.32], [-0.92, 0.26], [-0.77, 0.2], [-0.57, 0.21]] as const) box(pen, ivory, -half, y, 2 * half, 0.09, 0.04);
    polygon(pen, "#b8c0cc", 0.36, -0.66, 0.86, -1.42, 0.84, -1.16, 0.46, -0.58);
    skull(pen, -1.5, "#ff6670", away);
  },
};

const lich: Figure = {
  height: 2.9,
  health: 200,
  title: "The lich",
  draw(pen, swing, _, away) {
    const hem = swing * 0.08;
    polygon(pen, "#2a1747", -0.5, -1.95, 0.5, -1.95, 0.8 + hem, 0, 0.4, -0.18, 0.1 + hem, 0.05, -0.3, -0.18, -0.85 + hem, 0.02);
    if (!away) polygon(pen, "#6a3fb0", -0.12, -1.9, 0.26, -1.9, 0.36, -0.2, 0.1 + hem, 0, -0.2, -0.2);
    polygon(pen, "#482a7d", -0.85, -2.25, 0, -1.95, 0.85, -2.25, 0.55, -1.55, -0.55, -1.55);
    box(pen, "#4a3424", 0.88, -2.4, 0.1, 2.4, 0.04);
    oval(pen, "#8dffc044", 0.93, -2.55, 0.42);
    oval(pen, "#a8ffd0", 0.93, -2.55, 0.2);
    polygon(pen, "#2a1747", 0.45, -1.7, 0.9, -1.4, 0.86, -1.05, 0.5, -1.15);
    oval(pen, ivory, 0.92, -1.3, 0.12);
    skull(pen, -2.25, "#6dffb0", away);
    polygon(pen, "#f2c261", -0.28, -2.42, -0.34, -2.82, -0.13, -2.62, 0.03, -2.9, 0.19, -2.62, 0.4, -2.82, 0.34, -2.42);
  },
};

const loot: Figure = {
  height: 0.8,
  health: 0,
  draw(pen, _, { variables }) {
    oval(pen, "#ffe9a044", 0, -0.2, 0.65, 0.5);
    if (variables["item"] !== "gold") {
      box(pen, "#e4e8f2", -0.09, -0.72, 0.18, 0.3, 0.04);
      oval(pen, "#f0566a", 0, -0.26, 0.27);
      return oval(pen, "#ffffffaa", -0.09, -0.34, 0.06);
    }
    for (const [x, y] of [[-0.2, -0.1], [0.2, -0.08], [0, -0.3]] as const) {
      oval(pen, "#b07d1e", x, y + 0.06, 0.24, 0.15);
      oval(pen, "#ffd75e", x, y, 0.24, 0.15);
    }
  },
};

const pearl: Figure = {
  height: 0.8,
  health: 0,
  draw(pen) {
    oval(pen, "#8a5f9e", 0, -0.42, 0.42, 0.36);
    oval(pen, "#c9a0d6", 0, -0.1, 0.48, 0.2);
    oval(pen, "#fffaf2", 0, -0.28, 0.21);
  },
};

const monsters: Record<string, Figure> = { slime, wolf, troll, skeleton, lich };

export function figureOf(entity: Entity): Figure {
  if (entity.class === "monster") return monsters[entity.variables["kind"]!] ?? slime;
  if (entity.class === "pearl") return pearl;
  return entity.class === "avatar" ? avatar : loot;
}
