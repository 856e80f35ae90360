import type { Client } from "../client.js";
import { LaminaError, withCode } from "../errors.js";
import { Listeners } from "../listeners.js";
import type * as pb from "../pb/packets.js";
import { Entities, type Entity } from "./entities.js";
import { Facing } from "./facing.js";
import { walkOn } from "./ground.js";
import { type Link, serverLink } from "./link.js";
import type { Mesh } from "./mesh.js";
import type { Point } from "./terrain.js";
import { maxWaypoints, Walker } from "./walker.js";

/** The least time between two inputs, unless one fills up. */
const inputPauseMs = 50;
const reenterPauseMs = 1000;

/** All that a GSCL_ZONE_NOT starts afresh. */
interface View {
  readonly zone: pb.GSCL_ZONE_NOT;
  readonly entities: Entities;
  readonly walker: Walker;
  readonly facing: Facing;
  /** It is there if the mesh had to be fetched. */
  loading?: Promise<void>;
  /** The number of the last waypoint that was sent. */
  sent: number;
}

/** One player's stay in the world. It acknowledges snapshots, and enters again after each resume. */
export class World {
  readonly #link: Link;
  readonly #unsubscribe: () => void;
  readonly #zoneListeners = new Listeners<pb.GSCL_ZONE_NOT>();
  readonly #meshListeners = new Listeners<Mesh>();
  readonly #snapshotListeners = new Listeners<void>();
  readonly #correctionListeners = new Listeners<Point>();
  readonly #errorListeners = new Listeners<LaminaError>();
  #view!: View; // enter returns no World without one
  /** A stale view may be one that the server no longer has. */
  #status: "stale" | "live" | "ended" = "stale";
  #sentAtMs = -Infinity;
  #inputTimer?: ReturnType<typeof setTimeout>;
  #reenterTimer?: ReturnType<typeof setTimeout>;

  /** Puts the avatar of a client that has logged in where it last was, and loads the zone's mesh. A client has one World at a time. */
  static enter(client: Client): Promise<World> {
    return World.over(serverLink(client));
  }

  /** @internal */
  static async over(link: Link): Promise<World> {
    const world = new World(link);
    try {
      await link.enter();
      if (!world.#view) throw new LaminaError("PROTOCOL_ERROR", "the server named no zone");
      await world.#meshLoaded();
    } catch (error) {
      world.#end();
      throw error;
    }
    return world;
  }

  private constructor(link: Link) {
    this.#link = link;
    this.#unsubscribe = link.listen({
      start: (zone) => this.#startView(zone),
      snapshot: (snapshot) => this.#receive(snapshot),
      restart: () => this.#reenter(),
      end: () => this.#end(),
    });
  }

  /** Whether this World is of no more use. */
  get ended(): boolean {
    return this.#status === "ended";
  }

  /** The zone's name, size, speed, walls and gates, and the avatar's id. */
  get zone(): pb.GSCL_ZONE_NOT {
    return this.#view.zone;
  }

  /** Where the avatar will be once the server has had every waypoint. */
  get position(): Point {
    return this.#view.walker.position;
  }

  /** The zone's walkable mesh. It is undefined in a flat zone, and until it has loaded. */
  get mesh(): Mesh | undefined {
    return this.#view.walker.mesh;
  }

  /** The fastest that the avatar may move now: its speed variable if its class has one, and otherwise the zone's speed. */
  get speed(): number {
    const variable = this.#avatarVariables.find(({ speed }) => speed);
    return Number((variable && this.entity(this.zone.avatar)?.variables[variable.name]) ?? this.zone.speed);
  }

  /** Returns all in sight, the avatar included. A zone has none before its first snapshot. */
  entities(): Entity[] {
    return this.#view.entities.all();
  }

  entity(id: bigint): Entity | undefined {
    return this.#view.entities.get(id);
  }

  /** Returns where to draw an entity: the avatar as predicted, and any other as it was two ticks ago. */
  shownAt(entity: Entity, nowMs = performance.now()): Point {
    return entity.id === this.zone.avatar ? this.position : this.#view.entities.shownAt(entity, nowMs);
  }

  /** Returns which way to draw an entity facing, as shownAt does for its position. It is undefined if the class has no facing. */
  shownFacing(entity: Entity, nowMs = performance.now()): number | undefined {
    const { entities, facing } = this.#view;
    return entity.id === this.zone.avatar ? (facing.predicted(nowMs) ?? entity.facing) : entities.shownFacing(entity, nowMs);
  }

  /**
   * Reports whether a straight walk stays within the bounds and off every wall. On a mesh it must also follow connected
   * floor, starting on the floor whose height is nearest to from.z, or else to the avatar's.
   */
  clear(from: Point, to: Point): boolean {
    const { x, y, z = this.position.z ?? 0 } = from;
    const floor = this.mesh?.snap({ x, y, z }, this.zone.precision);
    return walkOn(this.zone, this.mesh, { x, y, z: floor?.z }, to) !== undefined;
  }

  /**
   * Walks straight to a waypoint, rounded to the zone's precision. It returns false, and the avatar stays, if the way is
   * not clear, if that would be too fast (half a second of walking can be saved up), or while the client is reconnecting.
   * On a mesh the floor decides the height, so to.z is ignored, and walking is refused until the mesh has loaded.
   */
  walk(to: Point): boolean {
    const { walker, sent } = this.#view;
    if (!this.#linked || !walker.walk(to, performance.now(), this.speed)) return false;
    if (walker.input - sent >= maxWaypoints) this.#sendInput();
    else if (walker.input > sent) this.#sendInputSoon();
    return true;
  }

  /** Turns the avatar to an angle in radians. It returns false if its class has no facing variable, or while the client is reconnecting. */
  face(radians: number): boolean {
    const variable = this.#avatarVariables.find(({ facing }) => facing);
    if (!this.#linked || !variable || !Number.isFinite(radians)) return false;
    const { facing } = this.#view;
    facing.turn(radians, variable, this.entity(this.zone.avatar)?.facing, performance.now());
    if (facing.due) this.#sendInputSoon();
    return true;
  }

  /** Sets a variable of the avatar, or of another entity that the player owns. */
  async set(variable: string, value: number | string, entity = this.zone.avatar): Promise<void> {
    const described = this.zone.classes.find(({ name }) => name === this.entity(entity)?.class);
    const precision = described?.variables.find(({ name }) => name === variable)?.precision;
    if (precision !== undefined && (precision === 0) !== (typeof value === "string")) {
      throw new LaminaError("BAD_REQUEST", `${variable} holds ${precision === 0 ? "text" : "a number"}`);
    }
    await this.#link.set({ entity, variable, ...(typeof value === "string" ? { text: value } : { number: value }) });
  }

  /** Goes through a gate that the avatar stands in, and loads the next zone's mesh. If it is refused, the avatar stays. */
  async gate(name: string): Promise<void> {
    this.#sendInput();
    await this.#link.gate(name);
    await this.#meshLoaded();
  }

  /** Takes the avatar out of the world. This World is then of no more use. */
  async exit(): Promise<void> {
    this.#sendInput();
    this.#end();
    await this.#link.exit();
  }

  /** Adds a handler for each new view, as after a gate or a resume. Earlier entities no longer change. */
  onZone(handler: (zone: pb.GSCL_ZONE_NOT) => void): () => void {
    return this.#zoneListeners.add(handler);
  }

  /** Adds a handler for when a new view has its mesh. It follows onZone, at once if the client still had that mesh. */
  onMesh(handler: (mesh: Mesh) => void): () => void {
    return this.#meshListeners.add(handler);
  }

  /** Adds a handler for each snapshot, once it has been applied. */
  onSnapshot(handler: () => void): () => void {
    return this.#snapshotListeners.add(handler);
  }

  /** Adds a handler for when the server refuses a move, or moves the avatar itself. */
  onCorrection(handler: (position: Point) => void): () => void {
    return this.#correctionListeners.add(handler);
  }

  /** Adds a handler for a malformed snapshot, or a failure to enter again or to load a mesh. Each is followed by a new attempt in a second. */
  onError(handler: (error: LaminaError) => void): () => void {
    return this.#errorListeners.add(handler);
  }

  get #linked(): boolean {
    return this.#status === "live" && this.#link.ready;
  }

  get #avatarVariables(): pb.Variable[] {
    const className = this.entity(this.zone.avatar)?.class ?? "avatar";
    return this.zone.classes.find(({ name }) => name === className)?.variables ?? [];
  }

  #startView(zone: pb.GSCL_ZONE_NOT): void {
    const view: View = { zone, entities: new Entities(zone, this.#link.handles), walker: new Walker(zone), facing: new Facing(), sent: 0 };
    const mesh = zone.ground && this.#link.meshes?.kept(zone.ground);
    view.walker.mesh = mesh;
    this.#view = view;
    this.#status = "live";
    if (zone.ground && !mesh) {
      view.loading = this.#loadMesh(view, zone.ground);
      view.loading.catch((error) => this.#fail(error));
    }
    this.#zoneListeners.emit(zone);
    if (mesh) this.#meshListeners.emit(mesh);
  }

  async #loadMesh(view: View, ground: pb.Ground): Promise<void> {
    const wanted = () => this.#view === view && !this.ended;
    view.walker.mesh = await this.#link.meshes?.fetch(ground, wanted);
    if (view.walker.mesh && wanted()) this.#meshListeners.emit(view.walker.mesh);
  }

  /** If another view starts meanwhile, it waits for the mesh of that one. */
  async #meshLoaded(): Promise<void> {
    for (let view: View | undefined; view !== this.#view; ) {
      view = this.#view;
      await view.loading;
    }
    if (this.zone.ground && !this.mesh) throw new LaminaError("CLOSED", "the world ended before the zone's mesh had loaded");
  }

  #receive(snapshot: pb.GSCL_SNAPSHOT_NOT): void {
    if (this.#status !== "live" || snapshot.view !== this.zone.view) return;
    const { entities, walker, zone } = this.#view;
    try {
      if (!entities.apply(snapshot, performance.now())) return;
    } catch (error) {
      return this.#fail(error);
    }
    if (walker.confirm(snapshot, entities.get(zone.avatar)?.position)) this.#correctionListeners.emit(walker.position);
    this.#snapshotListeners.emit();
    this.#sendInputSoon();
  }

  /** It sends at once if it may, since a browser slows the timers of a hidden tab. */
  #sendInputSoon(): void {
    const waitMs = this.#sentAtMs + inputPauseMs - performance.now();
    if (waitMs <= 0) this.#sendInput();
    else this.#inputTimer ??= setTimeout(() => this.#sendInput(), waitMs);
  }

  #sendInput(): void {
    clearTimeout(this.#inputTimer);
    this.#inputTimer = undefined;
    if (!this.#linked) return;
    const { zone, entities, walker, facing } = this.#view;
    const { corrections, path, input } = walker;
    try {
      this.#link.send({ view: zone.view, ack: entities.seq, corrections, path, input, facing: facing.take() });
      this.#view.sent = input;
    } catch (error) {
      // A client that cannot send just now has lost an input, and the next makes up for it.
      if (!(error instanceof LaminaError)) throw error;
    }
    this.#sentAtMs = performance.now();
    if (path.length > 0 || facing.due) this.#inputTimer = setTimeout(() => this.#sendInput(), 2 * inputPauseMs);
  }

  async #reenter(): Promise<void> {
    if (this.ended) return;
    clearTimeout(this.#reenterTimer);
    this.#status = "stale";
    // A resume may come before the first view.
    const lastSeen = this.#view && { zone: this.zone.zone, ...this.#view.walker.seen };
    await this.#link.enter(lastSeen).catch((error) => this.#fail(error));
  }

  #fail(error: unknown): void {
    if (this.#status === "ended") return;
    this.#status = "stale";
    this.#errorListeners.emit(withCode("PROTOCOL_ERROR", error));
    clearTimeout(this.#reenterTimer);
    this.#reenterTimer = setTimeout(() => void this.#reenter(), reenterPauseMs);
  }

  #end(): void {
    this.#status = "ended";
    clearTimeout(this.#inputTimer);
    clearTimeout(this.#reenterTimer);
    this.#unsubscribe();
  }
}
