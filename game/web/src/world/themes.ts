// How each zone looks. None of it is in anybody's way but the walls, which the server lists.

import { mapOf } from "../words.js";
import { type Area, noise, onScreen } from "./geometry.js";
import { around, box, oval, type Pen, polygon, ring } from "./pen.js";

export interface Theme {
  ground: string;
  patches: [string, string];
  road: string;
  verge: string;
  beyond: string;
  /** For the gates that lead here. */
  glow: string;
  /** Draws something small at the origin, or nothing, by a luck from 0 to 1. */
  litter(pen: Pen, luck: number): void;
  /** Draws one of the things that crowd beyond the zone's edge. */
  border(pen: Pen, luck: number): void;
  wall(pen: Pen, area: Area): void;
  /** Draws the ornaments of a zone with a mesh, each at its own place. */
  furnish?(pen: Pen): void;
}

function tuft(pen: Pen, colour: string, size: number): void {
  for (const lean of [-0.6, 0, 0.6]) polygon(pen, colour, lean * 0.15 - 0.05, 0, lean * size, -size * (1 - Math.abs(lean) / 2), lean * 0.15 + 0.05, 0);
}

function flower(pen: Pen, colour: string): void {
  for (let petal = 0; petal < 5; petal++) oval(pen, colour, Math.cos(petal * 1.257) * 0.1, Math.sin(petal * 1.257) * 0.1, 0.07);
  oval(pen, "#f2c261", 0, 0, 0.055);
}

function stone(pen: Pen, dark: string, light: string): void {
  oval(pen, dark, 0, 0, 0.26, 0.17);
  oval(pen, light, -0.04, -0.05, 0.19, 0.11);
}

function mushroom(pen: Pen): void {
  box(pen, "#e8dcc0", -0.05, -0.2, 0.1, 0.22, 0.04);
  oval(pen, "#d5544f", 0, -0.22, 0.2, 0.12);
  oval(pen, "#fff", -0.06, -0.25, 0.04);
}

function crystal(pen: Pen): void {
  oval(pen, "#7fd8ff18", 0, -0.1, 0.9, 0.7);
  polygon(pen, "#5aa7e0", -0.05, 0, 0.3, -0.42, 0.25, 0);
  polygon(pen, "#9fe3ff", -0.2, 0, -0.2, -0.35, -0.06, -0.62, 0.1, -0.33, 0.1, 0);
}

/** Calls draw for each cell of about this size in an area, with a luck of its own. */
function cells(area: Area, size: number, draw: (x: number, y: number, width: number, height: number, luck: number) => void): void {
  const [columns, rows] = [Math.ceil(area.width / size), Math.ceil(area.height / size)];
  const [width, height] = [area.width / columns, area.height / rows];
  for (let row = 0; row < rows; row++) {
    for (let column = 0; column < columns; column++) {
      draw(area.x + column * width, area.y + row * height, width, height, noise(area.x, area.y, column, row));
    }
  }
}

const masonry = (face: string, tops: string[]) => (pen: Pen, area: Area) => {
  box(pen, "#0003", area.x + 0.1, area.y + 0.3, area.width + 0.2, area.height, 0.25);
  box(pen, face, area.x, area.y, area.width, area.height, 0.15);
  cells({ ...area, height: area.height - 0.5 }, 1, (x, y, width, height, luck) => {
    box(pen, tops[Math.floor(luck * tops.length)]!, x + 0.03, y + 0.03, width - 0.06, height - 0.06, 0.12);
  });
};

function pine(pen: Pen, luck: number): void {
  box(pen, "#4a3424", -0.13, -0.5, 0.26, 0.5);
  ["#1b4632", "#23593c", luck < 0.5 ? "#2e6e47" : "#3a7d4c"].forEach((green, tier) => {
    const [half, base] = [0.9 - tier * 0.2, -0.3 - tier * 0.5];
    polygon(pen, green, -half, base, 0, base - 1.1, half, base);
  });
}

function thicket(pen: Pen, area: Area): void {
  box(pen, "#0004", area.x - 0.1, area.y + 0.2, area.width + 0.4, area.height + 0.1, 0.7);
  cells(area, 1.4, (x, y, width, height, luck) => around(pen, x + width / 2 + (luck - 0.5) * 0.3, y + height, () => pine(pen, luck)));
}

const mound = (dark: string, light: string) => (pen: Pen, luck: number) => {
  const size = 0.7 + luck * 0.35;
  oval(pen, dark, 0, -0.4, size, size * 0.9);
  oval(pen, light, -0.12, -0.58, size * 0.72, size * 0.6);
};

const meadow: Theme = {
  ground: "#6aa657",
  patches: ["#7db86244", "#58955044"],
  road: "#cdb582",
  verge: "#a5a766",
  beyond: "#2a4a34",
  glow: "#ffe08a",
  litter(pen, luck) {
    if (luck < 0.16) tuft(pen, luck < 0.08 ? "#4f8a45" : "#8fc670", 0.32);
    else if (luck < 0.21) flower(pen, ["#fff", "#f7b3cf", "#bcd0ff"][Math.floor(luck * 1000) % 3]!);
    else if (luck < 0.22) stone(pen, "#7c857f", "#aab2a8");
  },
  border: mound("#326b3e", "#43834a"),
  wall: masonry("#666c70", ["#aeb2ad", "#a1a7a4", "#bbbdb4"]),
};

const forest: Theme = {
  ground: "#38684a",
  patches: ["#47784a44", "#29543f55"],
  road: "#7f6a49",
  verge: "#566543",
  beyond: "#13261d",
  glow: "#8df0a8",
  litter(pen, luck) {
    if (luck < 0.18) tuft(pen, luck < 0.09 ? "#28523b" : "#55905a", 0.5);
    else if (luck < 0.2) mushroom(pen);
    else if (luck < 0.27) oval(pen, "#b0863f88", 0, 0, 0.12, 0.06);
  },
  border: pine,
  wall: thicket,
};

const cave: Theme = {
  ground: "#37364b",
  patches: ["#44425c55", "#29283b55"],
  road: "#524d63",
  verge: "#434056",
  beyond: "#0f0e18",
  glow: "#c3a1f7",
  litter(pen, luck) {
    if (luck < 0.06) stone(pen, "#26253a", "#55536e");
    else if (luck < 0.08) crystal(pen);
    else if (luck < 0.2) oval(pen, "#5b5975", 0, 0, 0.06, 0.04);
  },
  border: mound("#191826", "#26253a"),
  wall: masonry("#1b1a29", ["#625f7c", "#56546f", "#6c6886"]),
};

function wave(pen: Pen, luck: number): void {
  if (luck < 0.35) box(pen, "#ffffff38", -0.4 - luck, 0, 0.8 + luck * 2, 0.09, 0.05);
}

const isle: Theme = {
  ground: "#dcc68e",
  patches: ["#ead8a655", "#c4ab7044"],
  road: "#c2a672",
  verge: "#cfb780",
  beyond: "#2f8fb5",
  glow: "#ffd9a0",
  litter(pen, luck) {
    if (luck < 0.06) tuft(pen, "#7fa653", 0.4);
    else if (luck < 0.08) stone(pen, "#d79c8c", "#f7ddd0");
  },
  border: wave,
  wall: masonry("#75685a", ["#a99a86", "#9b8d7a", "#b7a893"]),
};

const reef: Theme = {
  ground: "#3f9fa6",
  patches: ["#62bdb855", "#2f869655"],
  road: "#8cc4b2",
  verge: "#63b2ac",
  beyond: "#17506e",
  glow: "#8ff0ea",
  litter(pen, luck) {
    if (luck < 0.08) tuft(pen, luck < 0.04 ? "#f08a8a" : "#256f62", 0.5);
    else if (luck < 0.1) flower(pen, "#f5a25d");
  },
  border: wave,
  wall: masonry("#8c4660", ["#e58a96", "#d9788c", "#f0a3a0"]),
};

function bone(pen: Pen, luck: number): void {
  pen.rotate(luck * 400);
  box(pen, "#d9d4c277", -0.22, -0.035, 0.44, 0.07);
  for (const x of [-0.25, 0.25]) oval(pen, "#d9d4c277", x, 0, 0.05, 0.09);
}

function brazier(pen: Pen): void {
  for (const radius of [1.3, 0.9]) oval(pen, "#8dffc018", 0, -0.7, radius);
  polygon(pen, "#2b2735", -0.25, 0.05, -0.08, -0.4, -0.38, -0.7, 0.38, -0.7, 0.08, -0.4, 0.25, 0.05);
  polygon(pen, "#4fd694", -0.28, -0.7, -0.2, -1.15, -0.06, -1, 0.05, -1.5, 0.3, -0.7);
  polygon(pen, "#d6ffe8", -0.12, -0.7, 0.03, -1.1, 0.14, -0.7);
}

/** The lich's seal is a star in two rings. */
function seal(pen: Pen): void {
  oval(pen, "#3a245a55", 0, 0, 3.4);
  for (const radius of [3.4, 2.9]) ring(pen, "#46277a", 0, 0, radius, radius, 0.12);
  pen.beginPath();
  for (let tip = 0; tip <= 7; tip++) pen.lineTo(Math.sin((tip * 6 * Math.PI) / 7) * 2.9, Math.cos((tip * 6 * Math.PI) / 7) * -2.9);
  pen.lineWidth = 0.07;
  pen.stroke();
}

const crypt: Theme = {
  ...cave,
  beyond: "#0b0a13",
  litter(pen, luck) {
    if (luck < 0.05) bone(pen, luck);
    else if (luck < 0.14) oval(pen, "#0002", luck * 6 - 0.6, 0, 0.2, 0.09);
  },
  furnish(pen) {
    const dais = onScreen({ x: -7, y: 5, z: 3 });
    around(pen, dais.x, dais.y, () => seal(pen));
    for (const x of [-4, 4]) for (const y of [-4.6, 5]) around(pen, dais.x + x, dais.y + y, () => brazier(pen));
  },
};

const themes: Record<string, Theme> = { meadow, forest, cave, crypt, isle, reef };

export const themeOf = (zone: string) => themes[mapOf(zone)] ?? meadow;
