import type { GSCL_ZONE_NOT } from "@lamina-mmo/client/pb";
import { type Area, centre, distance, holds, noise } from "./geometry.js";
import { around, box, oval, type Pen, ring } from "./pen.js";
import { type Theme, themeOf } from "./themes.js";
import { type Painter, tileSize } from "./tiles.js";

/** In units. */
const roadRadius = 1.5;
const plazaRadius = 4;

/** Paints a flat zone. */
export class Ground implements Painter {
  readonly #theme: Theme;

  constructor(private readonly zone: GSCL_ZONE_NOT) {
    this.#theme = themeOf(zone.zone);
  }

  paint(pen: Pen, area: Area): void {
    box(pen, this.#theme.beyond, area.x, area.y, area.width, area.height);
    pen.save();
    this.#paintWithin(pen, area);
    pen.restore();
    // They stand up from their feet, so those in the south keep further back.
    const open = { x: 0, y: 0, width: this.zone.width, height: this.zone.height + 1 };
    scatter(area, 3, (x, y, luck) => luck < 0.6 && !holds(open, { x, y }, 0.3) && around(pen, x, y, () => this.#theme.border(pen, luck / 0.6)));
  }

  #paintWithin(pen: Pen, area: Area): void {
    pen.beginPath();
    pen.rect(0, 0, this.zone.width, this.zone.height);
    pen.clip();
    pen.fillStyle = this.#theme.ground;
    pen.fill();

    scatter(area, 3, (x, y, luck) => luck < 0.2 && oval(pen, this.#theme.patches[luck < 0.1 ? 0 : 1], x, y, 1 + luck * 9, 0.7 + luck * 5));
    this.#paintRoad(pen, area);
    scatter(area, 2, (x, y, luck) => this.#isPaved(x, y) || around(pen, x, y, () => this.#theme.litter(pen, luck)));
    for (const wall of this.zone.walls) if (holds(wall, centre(area), tileSize)) this.#theme.wall(pen, wall);
  }

  get #middle() {
    return { x: this.zone.width / 2, y: this.zone.height / 2 };
  }

  /** The road runs from gate to gate, through a plaza where players start. */
  #roadY(x: number): number {
    return this.#middle.y + Math.sin(((x - this.#middle.x) / this.zone.width) * 4 * Math.PI) * 1.5;
  }

  #isPaved(x: number, y: number): boolean {
    return Math.abs(y - this.#roadY(x)) < roadRadius + 0.5 || distance({ x, y }, this.#middle) < plazaRadius + 0.5;
  }

  #paintRoad(pen: Pen, area: Area): void {
    const { x: middleX, y: middleY } = this.#middle;
    for (const [colour, extra] of [[this.#theme.verge, 0.25], [this.#theme.road, 0]] as const) {
      for (let x = area.x - 3; x < area.x + area.width + 3; x++) oval(pen, colour, x, this.#roadY(x), roadRadius + extra + noise(x) * 0.2);
      oval(pen, colour, middleX, middleY, plazaRadius + extra);
    }
    scatter(area, 1, (x, y, luck) => luck < 0.3 && Math.abs(y - this.#roadY(x)) < roadRadius && oval(pen, "#0002", x, y, 0.05 + luck / 3, 0.06));
    pen.setLineDash([0.8, 0.12]);
    for (const radius of [1.17, 2.2, 3.22]) ring(pen, "#ffffff26", middleX, middleY, radius, radius, 0.8);
    pen.setLineDash([]);
  }
}

/** Calls draw for one point in each square unit of an area and its margin. Tiles that meet agree on them. */
function scatter(area: Area, margin: number, draw: (x: number, y: number, luck: number) => unknown): void {
  for (let y = area.y - margin; y < area.y + area.height + margin; y++) {
    for (let x = area.x - margin; x < area.x + area.width + margin; x++) {
      draw(x + noise(x, y, margin, 1), y + noise(x, y, margin, 2), noise(x, y, margin));
    }
  }
}
