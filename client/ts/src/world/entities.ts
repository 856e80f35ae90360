import type { GSCL_ZONE_NOT } from "../pb/packets.js";
import { pointAt } from "./ground.js";
import { Clock, Track, Turning } from "./playback.js";
import { type Copy, Replica } from "./replica.js";
import type { Point } from "./terrain.js";

/** Something in sight. It is the same object for as long as it stays so, and changes in place. */
export interface Entity {
  readonly id: bigint;
  readonly class: string;
  /** A player's id, or 0. */
  readonly owner: bigint;
  /** Where the latest snapshot has it. */
  readonly position: Point;
  /** In radians from the x axis towards the y axis. It is there only if the class has a facing variable. */
  readonly facing?: number;
  /** By name. One that this player may not see is 0 or "". */
  readonly variables: Readonly<Record<string, number | string>>;
}

/** A move of more than this many seconds of walking is a jump. */
const leapSeconds = 1.5;

/** The entities of one view, by id and in the zone's units. */
export class Entities {
  readonly #byId = new Map<bigint, { entity: Entity; track: Track; turning?: Turning }>();
  readonly #replica: Replica;
  readonly #clock: Clock;

  constructor(
    private readonly zone: GSCL_ZONE_NOT,
    handles?: bigint,
  ) {
    this.#clock = new Clock(zone.ticksPerSecond);
    this.#replica = new Replica({
      handles,
      width: Math.round(zone.width / zone.precision),
      height: Math.round(zone.height / zone.precision),
      rise: Math.round((zone.ground?.rise ?? 0) / zone.precision),
      classes: zone.classes.map(({ variables }) => variables.map(({ precision }) => precision === 0)),
    });
  }

  get seq(): number {
    return this.#replica.seq;
  }

  all(): Entity[] {
    return Array.from(this.#byId.values(), ({ entity }) => entity);
  }

  get(id: bigint): Entity | undefined {
    return this.#byId.get(id)?.entity;
  }

  shownAt({ id, position }: Entity, nowMs: number): Point {
    return this.#byId.get(id)?.track.at(this.#clock.shown(nowMs)) ?? position;
  }

  shownFacing({ id, facing }: Entity, nowMs: number): number | undefined {
    return this.#byId.get(id)?.turning?.at(this.#clock.shown(nowMs)) ?? facing;
  }

  /** As Replica.apply. */
  apply({ seq, tick, records }: { seq: number; tick: number; records: Uint8Array }, nowMs: number): boolean {
    if (!this.#replica.apply(seq, records)) return false;
    this.#clock.hear(tick, nowMs);
    const real = this.#realCopies();
    for (const id of this.#byId.keys()) if (!real.has(id)) this.#byId.delete(id);
    for (const copy of real.values()) this.#update(this.#describe(copy), tick);
    return true;
  }

  /** An entity that changes servers comes under a new handle, and the old one may be removed later. */
  #realCopies(): Map<bigint, Copy> {
    const real = new Map<bigint, Copy>();
    for (const copy of this.#replica.copies.values()) {
      const rival = real.get(copy.id);
      if (!rival || copy.stamp >= rival.stamp) real.set(copy.id, copy);
    }
    return real;
  }

  #describe({ id, class: index, owner, x, y, z, values }: Copy): Entity {
    const { name, variables } = this.zone.classes[index]!;
    const named = variables.map(({ name, precision }, i) => [name, precision === 0 ? values[i] : Number(values[i]) * precision]);
    const entity = { id, class: name, owner, position: pointAt(this.zone, { x, y, z }), variables: Object.fromEntries(named) };
    const facing = variables.find(({ facing }) => facing);
    return facing ? { ...entity, facing: entity.variables[facing.name] } : entity;
  }

  #update(entity: Entity, tick: number): void {
    const known = this.#byId.get(entity.id);
    if (known) {
      Object.assign(known.entity, entity);
      known.track.add(tick, entity.position);
      known.turning?.add(tick, entity.facing ?? 0);
    } else {
      const turning = entity.facing === undefined ? undefined : new Turning(tick, entity.facing);
      this.#byId.set(entity.id, { entity, track: new Track(tick, entity.position, this.zone.speed * leapSeconds), turning });
    }
  }
}
