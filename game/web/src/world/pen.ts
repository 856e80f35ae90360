// The few shapes that the world is drawn from.

import type { Point } from "@lamina-mmo/client/world";

export type Pen = CanvasRenderingContext2D;

export function oval(pen: Pen, colour: string, x: number, y: number, radiusX: number, radiusY = radiusX): void {
  pen.fillStyle = colour;
  pen.beginPath();
  pen.ellipse(x, y, radiusX, radiusY, 0, 0, 2 * Math.PI);
  pen.fill();
}

export function ring(pen: Pen, colour: string, x: number, y: number, radiusX: number, radiusY: number, width = 0.07): void {
  pen.strokeStyle = colour;
  pen.lineWidth = width;
  pen.beginPath();
  pen.ellipse(x, y, radiusX, radiusY, 0, 0, 2 * Math.PI);
  pen.stroke();
}

export function box(pen: Pen, colour: string, x: number, y: number, width: number, height: number, radius = 0): void {
  pen.fillStyle = colour;
  pen.beginPath();
  pen.roundRect(x, y, width, height, radius);
  pen.fill();
}

/** Fills the shape with these corners: x, y, x, y and so on. */
export function polygon(pen: Pen, colour: string, ...corners: number[]): void {
  pen.fillStyle = colour;
  pen.beginPath();
  for (let i = 0; i < corners.length; i += 2) pen.lineTo(corners[i]!, corners[i + 1]!);
  pen.fill();
}

/** Returns one path around several shapes. Filling it leaves no seam where they meet. */
export function outline(shapes: Point[][]): Path2D {
  const path = new Path2D();
  for (const corners of shapes) {
    corners.forEach(({ x, y }, i) => (i === 0 ? path.moveTo(x, y) : path.lineTo(x, y)));
    path.closePath();
  }
  return path;
}

/** Draws with the origin at a point. */
export function around(pen: Pen, x: number, y: number, draw: () => void): void {
  pen.save();
  pen.translate(x, y);
  draw();
  pen.restore();
}
