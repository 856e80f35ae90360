import type { Entity, Point, World } from "@lamina-mmo/client/world";
import { frame } from "./camera.js";
import { type Figure, figureOf } from "./figures.js";
import { type Area, centre, distance, holds, onScreen } from "./geometry.js";
import { Ground } from "./ground.js";
import { bubble, caption, emotes, healthBar } from "./labels.js";
import { drawGate, drawMap, mapSize } from "./landmarks.js";
import { abyss, Masonry } from "./masonry.js";
import { around, outline, oval, type Pen, polygon, ring } from "./pen.js";
import type { Pilot } from "./pilot.js";
import { Relief } from "./relief.js";
import { themeOf } from "./themes.js";
import { type Painter, Tiles } from "./tiles.js";

/** CSS pixels to a unit, unless the canvas would then show more than is in sight. */
const leastZoom = 22;
const [speechMs, woundMs, blowMs, slamMs] = [7000, 800, 200, 600];
/** How much of a figure shows through a floor that is above it. */
const ghostAlpha = 0.38;
/** The player's avatar counts as this many units nearer, so that a companion on the same spot does not hide it and its health. */
const ownLead = 0.5;

/** What the picture remembers of an entity between frames. */
interface Actor {
  readonly entity: Entity;
  figure: Figure;
  at: Point;
  /** In radians. Until the entity has turned, it is the way that it last moved. */
  facing: number;
  /** Whether its facing variable has ever been set. Some classes have none, and some clients never send theirs. */
  turned?: boolean;
  /** It is 1 if the figure is drawn facing right, and -1 if left. */
  side: number;
  /** The shapes in the picture that hide it. */
  covers: Point[][];
  movedAtMs: number;
  health: number;
  wound?: { size: number; timeMs: number };
  speech?: { text: string; timeMs: number };
  slam?: { at: Point; radius: number; timeMs: number };
}

/** Draws the world around the avatar on a canvas. */
export class Scene {
  readonly #pen: Pen;
  readonly #actors = new WeakMap<Entity, Actor>();
  /** What has been made from the current zone and its mesh. */
  #backdrop?: { zone: World["zone"]; relief?: Relief; painter: Painter };
  #tiles?: Tiles;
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
      entity.class !== "avatar" && distance(place, { x: at.x, y: onScreen(at).y - height / 2 }) < height / 2 + 0.45;
    return this.#cast.findLast(hit)?.entity ?? this.relief?.pick(place) ?? place;
  }

  /** The shape of the zone in the last frame, if it has a mesh. */
  get relief(): Relief | undefined {
    return this.#backdrop?.relief;
  }

  /** Shows a shock wave around an entity. */
  slam(id: bigint, radius: number): void {
    const entity = this.world.entity(id);
    if (entity) this.#actorOf(entity).slam = { at: this.world.shownAt(entity), radius, timeMs: performance.now() };
  }

  say(id: bigint, text: string): void {
    const entity = this.world.entity(id);
    if (entity) this.#actorOf(entity).speech = { text, timeMs: performance.now() };
  }

  draw(nowMs: number): void {
    const pen = this.#pen;
    const tiles = this.#frame();
    const actors = this.world.entities().map((entity) => this.#follow(this.#actorOf(entity), nowMs));
    const nearness = (actor: Actor) => actor.at.y + (actor.at.z ?? 0) + (this.#isOwn(actor) ? ownLead : 0);
    this.#cast = actors.filter(({ at }) => holds(this.#shown, onScreen(at), 4)).sort((a, b) => nearness(a) - nearness(b));
    const gates = this.world.zone.gates.flatMap(({ area, to }) => (area ? [{ area: this.#onFloor(area), to }] : []));

    pen.setTransform(tiles.scale, 0, 0, tiles.scale, -Math.round(this.#shown.x * tiles.scale), -Math.round(this.#shown.y * tiles.scale));
    tiles.draw(pen, this.#shown);
    for (const { area, to } of gates) drawGate(pen, area, to, nowMs);
    if (this.pilot.goal) this.#at(this.pilot.goal, () => ring(pen, "#ffffffaa", 0, 0, 0.4, 0.22));
    for (const actor of this.#cast) this.#drawSlam(actor, nowMs);
    for (const actor of this.#cast) this.#drawActor(actor, nowMs);
    this.#drawBlow(nowMs);

    pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    for (const { area, to } of gates) this.#above(centre(area), area.height / 2, () => caption(pen, `To the ${to}`, themeOf(to).glow, -6, 12));
    for (const actor of this.#cast) this.#above(actor.at, actor.figure.height, () => this.#drawLabels(actor, nowMs));
    for (const actor of this.#cast) this.#above(actor.at, actor.figure.height, () => this.#drawSpeech(actor, nowMs));
    around(pen, this.canvas.clientWidth - mapSize - 14, 14, () => drawMap(pen, this.world, this.pilot.legs.at, this.relief));
  }

  /** Gives the canvas one pixel for each of the screen's, and decides what it shows. */
  #frame(): Tiles {
    const { canvas, world: { zone }, pilot: { legs } } = this;
    const [pixelsX, pixelsY] = [Math.round(canvas.clientWidth * devicePixelRatio), Math.round(canvas.clientHeight * devicePixelRatio)];
    if (canvas.width !== pixelsX || canvas.height !== pixelsY) [canvas.width, canvas.height] = [pixelsX, pixelsY];
    const scale = Math.ceil(Math.max(leastZoom * devicePixelRatio, Math.hypot(pixelsX, pixelsY) / 2 / zone.sight));
    this.#shown = frame(zone, legs.at, pixelsX / scale, pixelsY / scale);
    this.#zoom = scale / devicePixelRatio;
    const painter = this.#painter();
    if (this.#tiles?.painter !== painter || this.#tiles.scale !== scale) this.#tiles = new Tiles(painter, scale);
    return this.#tiles;
  }

  #painter(): Painter {
    const { zone, mesh } = this.world;
    if (this.#backdrop?.zone !== zone || this.relief?.mesh !== mesh) {
      const [theme, relief] = [themeOf(zone.zone), mesh && new Relief(mesh)];
      const painter = relief ? new Masonry(relief, theme) : zone.ground ? abyss(theme) : new Ground(zone);
      this.#backdrop = { zone, relief, painter };
    }
    return this.#backdrop.painter;
  }

  /** Returns where the picture shows an area of the lowest floor. */
  #onFloor(area: Area): Area {
    return { ...area, ...onScreen({ x: area.x, y: area.y, z: this.relief?.lowest(centre(area))?.z }) };
  }

  #actorOf(entity: Entity): Actor {
    const actor = this.#actors.get(entity) ?? { entity, figure: figureOf(entity), at: entity.position, facing: 0, side: 1, covers: [], movedAtMs: -Infinity, health: 0 };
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
    const heading = distance(at, actor.at) > 0.01 ? Math.atan2(at.y - actor.at.y, at.x - actor.at.x) : actor.facing;
    const facing = this.world.shownFacing(actor.entity, nowMs) ?? 0;
    actor.turned ||= facing !== 0;
    actor.facing = actor.turned ? facing : heading;
    if (Math.abs(Math.cos(actor.facing)) > 0.2) actor.side = Math.sign(Math.cos(actor.facing));
    actor.covers = this.relief?.covers(at, actor.figure.height) ?? [];
    if (health < actor.health) actor.wound = { size: actor.health - health, timeMs: nowMs };
    return Object.assign(actor, { at, health, figure: figureOf(actor.entity) });
  }

  /** What a floor hides of a figure is drawn faintly, so that the player can still see and click it. */
  #drawActor(actor: Actor, nowMs: number): void {
    const pen = this.#pen;
    const draw = () => this.#at(actor.at, () => this.#drawBody(actor, nowMs));
    if (actor.covers.length === 0) return draw();
    pen.save();
    pen.globalAlpha = ghostAlpha;
    draw();
    pen.globalAlpha = 1;
    for (const cover of actor.covers) {
      const outside = outline([cover]);
      outside.rect(this.#shown.x, this.#shown.y, this.#shown.width, this.#shown.height);
      pen.clip(outside, "evenodd");
    }
    draw();
    pen.restore();
  }

  #drawBody(actor: Actor, nowMs: number): void {
    const pen = this.#pen;
    const swing = nowMs - actor.movedAtMs < 120 ? Math.sin(nowMs / 80) : 0;
    oval(pen, "#0003", 0, 0, 0.55, 0.22);
    if (this.#isOwn(actor)) ring(pen, "#ffffffcc", 0, 0, 0.68, 0.3);
    if (actor.entity === this.pilot.target) ring(pen, "#ff6670", 0, 0, 0.9, 0.4, 0.1);
    if (actor.entity.facing !== undefined) this.#drawFacing(actor);
    pen.scale(actor.side, 1);
    pen.translate(0, -Math.abs(swing) * 0.06);
    actor.figure.draw(pen, swing, actor.entity, Math.sin(actor.facing) < -0.75);
  }

  /** A figure shows only a few directions, so an arrowhead at its feet shows the exact one. */
  #drawFacing({ entity, facing }: Actor): void {
    const corner = (turn: number, radius: number) => [Math.cos(facing + turn) * radius, Math.sin(facing + turn) * radius * 0.55];
    polygon(this.#pen, entity.class === "avatar" ? "#ffffffaa" : "#ff6670aa", ...corner(-0.28, 0.78), ...corner(0, 1.12), ...corner(0.28, 0.78));
  }

  #drawSlam({ slam }: Actor, nowMs: number): void {
    if (!slam || nowMs - slam.timeMs > slamMs) return;
    const pen = this.#pen;
    const age = Math.max(nowMs - slam.timeMs, 0) / slamMs;
    const wave = slam.radius * Math.sqrt(age);
    this.#at(slam.at, () => {
      pen.globalAlpha = 1 - age * age;
      oval(pen, "#6dffb038", 0, 0, slam.radius);
      ring(pen, "#6dffb0", 0, 0, slam.radius, slam.radius);
      ring(pen, "#d6ffe8", 0, 0, wave, wave, 0.3);
    });
  }

  #drawBlow(nowMs: number): void {
    const { blow } = this.pilot;
    if (!blow || nowMs - blow.timeMs > blowMs) return;
    const angle = ((nowMs - blow.timeMs) / blowMs) * 2 - 2;
    Object.assign(this.#pen, { strokeStyle: "#fff", lineWidth: 0.14, lineCap: "round" });
    this.#pen.beginPath();
    this.#pen.arc(blow.at.x - 0.4, onScreen(blow.at).y - 0.3, 0.9, angle, angle + 1.2);
    this.#pen.stroke();
  }

  /** Draws in units, with the origin at a place. */
  #at(place: Point, draw: () => void): void {
    const { x, y } = onScreen(place);
    around(this.#pen, x, y, draw);
  }

  /** Draws in CSS pixels, with the origin above a place. */
  #above(place: Point, height: number, draw: () => void): void {
    const { x, y } = onScreen(place);
    around(this.#pen, (x - this.#shown.x) * this.#zoom, (y - height - this.#shown.y) * this.#zoom, draw);
  }

  #drawLabels(actor: Actor, nowMs: number): void {
    const pen = this.#pen;
    const { entity, figure, health, wound } = actor;
    const { name, item, count, pearls } = entity.variables;
    if (actor.covers.length > 0) pen.globalAlpha = 0.6;
    if (entity.class === "loot") return caption(pen, `${count} ${item}`, "#ffe08a", -2, 10);
    if ("health" in entity.variables) healthBar(pen, health / figure.health, entity.class === "avatar" ? "#6fe08f" : "#f27983");
    if (name) caption(pen, pearls ? `${name} · ${pearls}` : String(name), this.#isOwn(actor) ? "#ffe08a" : "#fff", -11);
    if (figure.title) caption(pen, figure.title, "#d9bfff", -11, 12);
    if (wound && nowMs - wound.timeMs < woundMs) caption(pen, `−${wound.size}`, "#ff9aa0", 26 - (nowMs - wound.timeMs) / 50, 14);
  }

  #drawSpeech({ entity, speech }: Actor, nowMs: number): void {
    const { emote } = entity.variables;
    if (speech && nowMs - speech.timeMs < speechMs) bubble(this.#pen, speech.text, -24);
    else if (Object.values(emotes).includes(String(emote))) bubble(this.#pen, String(emote), -24, "#ffe08af2");
  }
}
