import type { Client } from "@lamina-mmo/client";
import type { Entity, Point, World } from "@lamina-mmo/client/world";
import { fill, h } from "../dom.js";
import { notify } from "../notices.js";
import { inWords, mapOf } from "../words.js";
import { watchKeys } from "./keys.js";
import { Pilot } from "./pilot.js";
import { Scene } from "./scene.js";

/** A frame that comes later than this, as in a tab that was hidden, does not make up for all of it. */
const maxFrameSeconds = 0.25;
const describeEveryMs = 250;

/** Runs frames until the world ends. */
export function play(client: Client, world: World, canvas: HTMLCanvasElement, place: HTMLElement): Scene {
  const ended = new AbortController();
  const keys = watchKeys(ended.signal);
  const pilot = new Pilot(client, world);
  const scene = new Scene(canvas, world, pilot);
  world.onError((error) => notify(inWords(error), "bad"));
  canvas.onpointerdown = (event) => event.button === 0 && pilot.aim(scene.pick(event));
  canvas.onpointermove = (event) => {
    const picked = scene.pick(event);
    canvas.classList.toggle("aiming", "id" in picked);
    if (event.buttons === 1 && !pilot.target && !("id" in picked)) pilot.aim(picked);
  };

  let [lastMs, describedMs] = [performance.now(), -Infinity];
  requestAnimationFrame(function frame(nowMs) {
    if (world.ended) return ended.abort();
    requestAnimationFrame(frame);
    if (!canvas.offsetParent) return pilot.legs.settle(); // a room has the stage, and the keys
    pilot.advance(keys(), Math.min((nowMs - lastMs) / 1000, maxFrameSeconds));
    scene.draw((lastMs = nowMs));
    if (nowMs - describedMs < describeEveryMs) return;
    describedMs = nowMs;
    fill(place, h("strong", {}, mapOf(world.zone.zone)), " ", coordinates(world.position));
    fill(canvas, ...world.entities().map((entity) => describe(entity, scene)));
  });
  return scene;
}

function coordinates({ x, y, z = 0 }: Point): string {
  return `${Math.round(x)}, ${Math.round(y)}${Math.round(z) === 0 ? "" : `, height ${Math.round(z)}`}`;
}

/** What is in the canvas, for a screen reader. */
function describe({ class: sort, variables: { name, kind, item }, position }: Entity, { relief }: Scene): HTMLElement {
  return h("p", {}, `${name ?? kind ?? item ?? sort} at ${coordinates(position)}`, relief?.isRoofed(position) && ", under a floor");
}
