import type { Area } from "./geometry.js";
import type { Pen } from "./pen.js";

/** In units. */
export const tileSize = 8;

/** Paints all that never changes in an area of the picture, in units. */
export interface Painter {
  paint(pen: Pen, area: Area): void;
}

/** Draws what never changes in a zone. It paints a tile once, and keeps it while it is in the picture. */
export class Tiles {
  #tiles = new Map<string, HTMLCanvasElement>();

  /** @param scale Device pixels to a unit: a whole number, so that tiles meet without a seam. */
  constructor(
    readonly painter: Painter,
    readonly scale: number,
  ) {}

  draw(pen: Pen, shown: Area): void {
    const kept = new Map<string, HTMLCanvasElement>();
    for (let y = Math.floor(shown.y / tileSize) * tileSize; y < shown.y + shown.height; y += tileSize) {
      for (let x = Math.floor(shown.x / tileSize) * tileSize; x < shown.x + shown.width; x += tileSize) {
        const tile = this.#tiles.get(`${x} ${y}`) ?? this.#paint({ x, y, width: tileSize, height: tileSize });
        kept.set(`${x} ${y}`, tile);
        pen.drawImage(tile, x, y, tileSize, tileSize);
      }
    }
    this.#tiles = kept;
  }

  #paint(area: Area): HTMLCanvasElement {
    const tile = document.createElement("canvas");
    tile.width = tile.height = tileSize * this.scale;
    const pen = tile.getContext("2d", { alpha: false })!;
    pen.setTransform(this.scale, 0, 0, this.scale, -area.x * this.scale, -area.y * this.scale);
    this.painter.paint(pen, area);
    return tile;
  }
}
