import type { Entity, Point, World } from "@lamina-mmo/client/world";
import { type Figure, figureOf } from "./figures.js";
import { type Area, centre, clamp, distance, holds } from "./geometry.js";
import { Ground } from "./ground.js";
import { bubble, caption, emotes, healthBar } from "./labels.js";
import { drawGate, drawMap, mapSize } from "./landmarks.js";
import { around, oval, type Pen, ring } from "./pen.js";
import type { Pilot } from "./pilot.js";
import { themeOf } from "./themes.js";

/** CSS pixels to a unit, unless the canvas would then show more than is in sight. */
const leastZoom = 22;
const [speechMs, woundMs, blowMs] = [7000, 800, 200];

/** What the picture remembers of an entity between frames. */
interface Actor {
  readonly entity: Entity;
  figure: Figure;
  at: Point;
  facing: number;
  movedAtMs: number;
  health: number;
  wound?: { size: number; timeMs: number };
  speech?: { text: string; timeMs: number };
}

/** Draws the world around the avatar on a canvas. */
export class Scene {
  readonly #pen: Pen;
  readonly #actors = new WeakMap<Entity, Actor>();
  #ground?: Ground;
  #zoom = leastZoom;
  #shown: Area = { x: 0, y: 0, width: 0, height: 0 };
  /** Those in the last frame, from the back to the front. */
  #cast: Actor[] = [];

  constructor(
    private readonly canvas: HTMLCanvasElement,
    private readonly world: World,
    private readonly pilot: Pilot,
  ) {
    this.#pen = canvas.getContext("2d", { alpha: false })!;
  }

  /** Returns the monster, loot or pearl under the pointer, or else the place. */
  pick({ offsetX, offsetY }: MouseEvent): Entity | Point {
    const place = { x: this.#shown.x + offsetX / this.#zoom, y: this.#shown.y + offsetY / this.#zoom };
    const hit = ({ entity, at, figure: { height } }: Actor) =>
      entity.class !== "avatar" && distance(place, { x: at.x, y: at.y - height / 2 }) < height / 2 + 0.45;
    return this.#cast.findLast(hit)?.entity ?? place;
  }

  say(id: bigint, text: string): void {
    const entity = this.world.entity(id);
    if (entity) this.#actorOf(entity).speech = { text, timeMs: performance.now() };
  }

  draw(nowMs: number): void {
    const pen = this.#pen;
    const ground = this.#frame();
    const actors = this.world.entities().map((entity) => this.#follow(this.#actorOf(entity), nowMs));
    this.#cast = actors.filter(({ at }) => holds(this.#shown, at, 3)).sort((a, b) => a.at.y - b.at.y);

    pen.setTransform(ground.scale, 0, 0, ground.scale, -Math.round(this.#shown.x * ground.scale), -Math.round(this.#shown.y * ground.scale));
    ground.draw(pen, this.#shown);
    for (const { area, to } of this.world.zone.gates) if (area) drawGate(pen, area, to, nowMs);
    if (this.pilot.goal) ring(pen, "#ffffffaa", this.pilot.goal.x, this.pilot.goal.y, 0.4, 0.22);
    for (const actor of this.#cast) around(pen, actor.at.x, actor.at.y, () => this.#drawBody(actor, nowMs));
    this.#drawBlow(nowMs);

    pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    for (const { area, to } of this.world.zone.gates) {
      if (area) this.#above(centre(area), area.height / 2, () => caption(pen, `To the ${to}`, themeOf(to).glow, -6, 12));
    }
    for (const actor of this.#cast) this.#above(actor.at, actor.figure.height, () => this.#drawLabels(actor, nowMs));
    for (const actor of this.#cast) this.#above(actor.at, actor.figure.height, () => this.#drawSpeech(actor, nowMs));
    around(pen, this.canvas.clientWidth - mapSize - 14, 14, () => drawMap(pen, this.world, this.pilot.legs.at));
  }

  /** Gives the canvas one pixel for each of the screen's, and puts the avatar in the middle as far as the zone's edges allow. */
  #frame(): Ground {
    const { canvas, world: { zone }, pilot: { legs } } = this;
    const [pixelsX, pixelsY] = [Math.round(canvas.clientWidth * devicePixelRatio), Math.round(canvas.clientHeight * devicePixelRatio)];
    if (canvas.width !== pixelsX || canvas.height !== pixelsY) [canvas.width, canvas.height] = [pixelsX, pixelsY];
    const scale = Math.ceil(Math.max(leastZoom * devicePixelRatio, Math.hypot(pixelsX, pixelsY) / 2 / zone.sight));
    const [width, height] = [pixelsX / scale, pixelsY / scale];
    const start = (middle: number, length: number, limit: number) => clamp(middle - length / 2, -length / 4, limit - length * 0.75);
    this.#shown = { x: start(legs.at.x, width, zone.width), y: start(legs.at.y, height, zone.height), width, height };
    this.#zoom = scale / devicePixelRatio;
    if (this.#ground?.zone !== zone || this.#ground.scale !== scale) this.#ground = new Ground(zone, scale);
    return this.#ground;
  }

  #actorOf(entity: Entity): Actor {
    const actor = this.#actors.get(entity) ?? { entity, figure: figureOf(entity), at: entity.position, facing: 1, movedAtMs: -Infinity, health: 0 };
    this.#actors.set(entity, actor);
    return actor;
  }

  #isOwn({ entity }: Actor): boolean {
    return entity.id === this.world.zone.avatar;
  }

  #follow(actor: Actor, nowMs: number): Actor {
    const at = this.#isOwn(actor) ? this.pilot.legs.at : this.world.shownAt(actor.entity, nowMs);
    const health = Number(actor.entity.variables["health"] ?? 0);
    if (distance(at, actor.at) > 0) actor.movedAtMs = nowMs;
    if (Math.abs(at.x - actor.at.x) > 0.01) actor.facing = Math.sign(at.x - actor.at.x);
    if (health < actor.health) actor.wound = { size: actor.health - health, timeMs: nowMs };
    return Object.assign(actor, { at, health, figure: figureOf(actor.entity) });
  }

  #drawBody(actor: Actor, nowMs: number): void {
    const pen = this.#pen;
    const swing = nowMs - actor.movedAtMs < 120 ? Math.sin(nowMs / 80) : 0;
    oval(pen, "#0003", 0, 0, 0.55, 0.22);
    if (this.#isOwn(actor)) ring(pen, "#ffffffcc", 0, 0, 0.68, 0.3);
    if (actor.entity === this.pilot.target) ring(pen, "#ff6670", 0, 0, 0.9, 0.4, 0.1);
    pen.scale(actor.facing, 1);
    pen.translate(0, -Math.abs(swing) * 0.06);
    actor.figure.draw(pen, swing, actor.entity);
  }

  #drawBlow(nowMs: number): void {
    const { blow } = this.pilot;
    if (!blow || nowMs - blow.timeMs > blowMs) return;
    const angle = ((nowMs - blow.timeMs) / blowMs) * 2 - 2;
    Object.assign(this.#pen, { strokeStyle: "#fff", lineWidth: 0.14, lineCap: "round" });
    this.#pen.beginPath();
    this.#pen.arc(blow.at.x - 0.4, blow.at.y - 0.3, 0.9, angle, angle + 1.2);
    this.#pen.stroke();
  }

  #above({ x, y }: Point, height: number, draw: () => void): void {
    around(this.#pen, (x - this.#shown.x) * this.#zoom, (y - height - this.#shown.y) * this.#zoom, draw);
  }

  #drawLabels(actor: Actor, nowMs: number): void {
    const pen = this.#pen;
    const { entity, figure, health, wound } = actor;
    const { name, item, count, pearls } = entity.variables;
    if (entity.class === "loot") return caption(pen, `${count} ${item}`, "#ffe08a", -2, 10);
    if ("health" in entity.variables) healthBar(pen, health / figure.health, entity.class === "avatar" ? "#6fe08f" : "#f27983");
    if (name) caption(pen, pearls ? `${name} · ${pearls}` : String(name), this.#isOwn(actor) ? "#ffe08a" : "#fff", -11);
    if (wound && nowMs - wound.timeMs < woundMs) caption(pen, `−${wound.size}`, "#ff9aa0", 26 - (nowMs - wound.timeMs) / 50, 14);
  }

  #drawSpeech({ entity, speech }: Actor, nowMs: number): void {
    const { emote } = entity.variables;
    if (speech && nowMs - speech.timeMs < speechMs) bubble(this.#pen, speech.text, -24);
    else if (Object.values(emotes).includes(String(emote))) bubble(this.#pen, String(emote), -24, "#ffe08af2");
  }
}
