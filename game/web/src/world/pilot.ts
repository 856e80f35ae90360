import type { Client } from "@lamina-mmo/client";
import type { Entity, Point, World } from "@lamina-mmo/client/world";
import { attempt, notify } from "../notices.js";
import * as pb from "../pb/packets.js";
import { amount } from "../words.js";
import { distance, holds } from "./geometry.js";
import { Legs } from "./legs.js";
import { findRoute, leadsTo } from "./routes.js";

/** The server allows 3. The rest is for a target that has moved since its last snapshot. */
const reach = 2;
const blowPauseMs = 500;
/** A walk that gains less than this share of its speed is stuck at a wall. */
const leastProgress = 0.1;
/** How often the way to a target is found anew, since the target may move. */
const replanMs = 300;
/** A waypoint that is this near has been reached. */
const arrived = 0.02;

/** Turns what the player wants into steps, blows, pickups and passages through gates. */
export class Pilot {
  readonly legs: Legs;
  /** A place to walk to, or else something to walk to and act on. */
  goal?: Point;
  target?: Entity;
  /** The last blow, for the picture. */
  blow?: { at: Point; timeMs: number };
  /** The waypoints that are left on the way over a mesh. */
  #route: Point[] = [];
  #planAtMs = 0;
  #actAtMs = 0;
  #passing = false;
  /** A gate takes only one who walks into it, and not one who arrived or was refused there. */
  #wasInGate = true;

  constructor(
    private readonly client: Client,
    private readonly world: World,
  ) {
    this.legs = new Legs(world);
    const startOver = () => {
      this.aim(undefined);
      this.#wasInGate = true;
    };
    world.onZone(startOver);
    world.onCorrection(startOver);
  }

  aim(at: Point | Entity | undefined): void {
    if (at && "id" in at && at.class === "pearl") at = at.position; // walking onto it gathers it
    [this.goal, this.target] = at && "id" in at ? [undefined, at] : [at, undefined];
    this.#planAtMs = 0;
  }

  /** Plays one frame. The keys overrule a click. */
  advance(keys: Point, seconds: number): void {
    if (this.#passing || seconds <= 0) return;
    const length = this.world.speed * seconds;
    if (this.target && !this.world.entity(this.target.id)) this.aim(undefined);
    if (keys.x || keys.y) {
      this.goal = undefined;
      if (this.target && !this.#reaches(this.target)) this.target = undefined;
      this.#go(keys, length);
    } else if (this.goal) {
      this.#approach(this.goal, length);
    } else if (this.target && !this.#reaches(this.target)) {
      this.#approach(this.target.position, length);
    } else {
      this.legs.settle();
    }
    if (this.target && this.#reaches(this.target)) void this.#act(this.target);
    void this.#tryGate();
  }

  /** On a mesh, a target that is near may still be on another floor, or across a gap. */
  #reaches({ position }: Entity): boolean {
    const { mesh, zone } = this.world;
    return distance(this.legs.at, position) <= reach && (!mesh || leadsTo(mesh, this.legs.at, position, 2 * zone.precision));
  }

  #go(way: Point, length: number): number {
    this.world.face(Math.atan2(way.y, way.x));
    return this.legs.go(way, length);
  }

  /** Walks towards a place, and gives up once it is there or stuck. */
  #approach(to: Point, length: number): void {
    const route = this.#routeTo(to);
    let left = length;
    for (let next = route[0]; next && left > 0; next = route[0]) {
      const { at } = this.legs;
      const gap = distance(at, next);
      if (gap > arrived) left -= this.#go({ x: next.x - at.x, y: next.y - at.y }, Math.min(left, gap));
      if (distance(this.legs.at, next) > arrived) break;
      route.shift();
    }
    if (length - left < length * leastProgress) this.aim(undefined);
  }

  /** In a flat zone the avatar walks straight, and slides along what is in its way. */
  #routeTo(to: Point): Point[] {
    const { mesh } = this.world;
    if (!mesh) return [to];
    if (performance.now() >= this.#planAtMs) {
      this.#route = findRoute(mesh, this.legs.at, to);
      this.#planAtMs = performance.now() + replanMs;
    }
    return this.#route;
  }

  async #act(target: Entity): Promise<void> {
    if (performance.now() < this.#actAtMs) return;
    this.#actAtMs = Infinity;
    const striking = target.class === "monster";
    const worked = await attempt(() => (striking ? this.#strike(target) : this.#take(target)));
    // Counted from the answer, so that no delay on the way brings two blows too close together.
    this.#actAtMs = performance.now() + blowPauseMs;
    if ((!worked || !striking) && this.target === target) this.aim(undefined);
  }

  async #strike(monster: Entity): Promise<void> {
    const at = this.world.shownAt(monster);
    this.blow = { at, timeMs: performance.now() };
    this.world.face(Math.atan2(at.y - this.legs.at.y, at.x - this.legs.at.x));
    await this.client.call(pb.CLGS_ATTACK_REQ, { target: monster.id });
  }

  async #take(loot: Entity): Promise<void> {
    const { item, count } = await this.client.call(pb.CLGS_PICKUP_REQ, { loot: loot.id });
    notify(`You picked up ${amount(count)} ${item}.`);
  }

  async #tryGate(): Promise<void> {
    const gate = this.world.zone.gates.find(({ area }) => area && holds(area, this.world.position));
    const entering = gate && !this.#wasInGate;
    this.#wasInGate = gate !== undefined;
    if (!entering) return;
    this.#passing = true;
    await attempt(() => this.world.gate(gate.name));
    this.#passing = false;
  }
}
