// The guest's side of packets/pb/hosted.proto.

import type { Client } from "../client.js";
import { LaminaError } from "../errors.js";
import { Listeners } from "../listeners.js";
import * as pb from "../pb/packets.js";
import type { Room } from "../room/index.js";
import type { Input, Link, LinkEvents } from "../world/link.js";

/** How far the loading of a map has come. */
export interface Progress {
  /** A "rejoin" follows a resume, or a view that has gone wrong. */
  readonly cause: "gate" | "host" | "rejoin";
  readonly done: number;
  readonly steps: number;
}

const steps = { asked: 0, packed: 1, placed: 2, entered: 3, started: 4 };
const startPauseMs = 100;
const startPatienceMs = 2000;
/** Together they outlast the replacement of several hosts. */
const maxEntries = 8;
const confirmPatienceMs = 1000;

/** A World's link to the host of a map, through the server. */
export class Relay implements Link {
  /** It bounds what a host can make a guest hold. An honest one has 1,032 entities. */
  readonly handles = 2048n;
  readonly progress = new Listeners<Progress>();
  readonly ends = new Listeners<LaminaError>();
  readonly #client: Client;
  #events!: LinkEvents; // the World listens before all else
  #leaveRoom = () => {};
  #closed = false;
  #entry?: pb.GSCL_HOSTED_ENTER_ACK;
  /** The highest term of this room that has been heard of. */
  #term = 0;
  #started = false;
  #entering?: Promise<void>;
  /** The entry under way is known to be of no use. */
  #overtaken = false;
  #passing = false;
  #cause?: Progress["cause"];
  /** The numbers of the last waypoints. */
  #sent = 0;
  #confirmed = 0;
  /** Told of all that a wait may be for. */
  readonly #changes = new Listeners<void>();

  constructor(public room: Room) {
    if (room.info.mode !== pb.RoomMode.HOSTED) throw new LaminaError("BAD_REQUEST", `a room of the kind ${room.info.kind} has no map`);
    this.#client = room.lobby.client;
  }

  get host(): bigint {
    return this.#entry?.host ?? 0n;
  }

  get ready(): boolean {
    return this.#started && !this.#closed && this.#client.state.status === "playing";
  }

  listen(events: LinkEvents): () => void {
    this.#events = events;
    this.#follow(this.room);
    const unsubscribe = [
      this.#client.on(pb.CLCL_HOSTED_DOWN_NOT, ({ parcels }) => parcels.forEach((parcel) => this.#unpack(parcel))),
      this.#client.on(pb.GSCL_HOSTED_PACKED_NOT, () => this.#passing && this.#report(steps.packed)),
      this.#client.on(pb.GSCL_HOSTED_TERM_NOT, ({ room, term }) => {
        if (room !== this.room.info.id || term <= this.#term) return;
        this.#term = term;
        this.#restart("host");
      }),
    ];
    return () => {
      this.#closed = true;
      this.#changes.emit();
      for (const stop of [...unsubscribe, this.#leaveRoom]) stop();
    };
  }

  async enter(): Promise<void> {
    if (this.#passing) return; // an entry would call the gate off, and one follows it anyway
    this.#started = false;
    this.#overtaken = true;
    this.#changes.emit();
    await (this.#entering ??= this.#open());
  }

  send(input: Input): void {
    this.#sent = input.input ?? 0;
    this.#client.send(pb.CLCL_HOSTED_UP_NOT, { term: this.#term, input });
  }

  command(command: Uint8Array): boolean {
    return this.ready && this.#trySend({ command });
  }

  async set(): Promise<void> {
    throw new LaminaError("FORBIDDEN", "only the host sets variables on a hosted map: send it a command");
  }

  async gate(gate: string): Promise<void> {
    await this.#until(() => !this.ready || this.#confirmed >= this.#sent, confirmPatienceMs);
    if (!this.ready) throw new LaminaError("UNAVAILABLE", "the map is loading");
    [this.#passing, this.#started, this.#cause] = [true, false, "gate"];
    this.#report(steps.asked);
    try {
      this.#follow(await this.room.lobby.enter(this.#client.call(pb.CLGS_HOSTED_GATE_REQ, { gate })));
      this.#report(steps.placed);
    } finally {
      this.#passing = false;
      if (this.room.ended) this.#end(this.room.ended);
      else await this.#events.restart();
    }
  }

  exit(): Promise<void> {
    return this.room.leave();
  }

  #follow(room: Room): void {
    this.#leaveRoom();
    [this.room, this.#term] = [room, 0];
    const unsubscribe = [room.onRejoin(() => this.#restart("rejoin")), room.onEnd((reason) => this.#passing || this.#end(reason))];
    this.#leaveRoom = () => unsubscribe.forEach((stop) => stop());
  }

  #restart(cause: Progress["cause"]): void {
    if (this.#passing) return;
    this.#cause ??= cause;
    this.#report(steps.placed);
    void this.#events.restart();
  }

  #end(reason: LaminaError): void {
    if (this.#closed) return;
    this.#events.end();
    this.ends.emit(reason);
  }

  async #open(): Promise<void> {
    try {
      for (let i = 0; i < maxEntries; i++) {
        [this.#overtaken, this.#entry] = [false, undefined];
        const entry = await this.#client.call(pb.CLGS_HOSTED_ENTER_REQ);
        if (!entry.zone) throw new LaminaError("PROTOCOL_ERROR", "the server named no zone");
        if (entry.term < this.#term) continue;
        [this.#entry, this.#term] = [entry, entry.term];
        this.#report(steps.entered);
        await this.#askForStart(entry.zone.view);
        if (this.#started) return;
        if (this.#closed) throw this.room.ended ?? new LaminaError("LEFT", "the player has left the map");
      }
      throw new LaminaError("UNAVAILABLE", "the map's host does not answer");
    } finally {
      this.#entering = undefined;
    }
  }

  async #askForStart(start: number): Promise<void> {
    const over = () => this.#started || this.#overtaken || this.#closed;
    for (let waitedMs = 0; waitedMs < startPatienceMs && !over(); waitedMs += startPauseMs) {
      this.#trySend({ start });
      await this.#until(over, startPauseMs);
    }
  }

  #unpack({ start, snapshot }: pb.CLCL_HOSTED_DOWN_NOT_Parcel): void {
    const zone = this.#entry?.zone;
    if (!zone || this.#overtaken || this.#passing) return;
    if (!this.#started && start?.view === zone.view) {
      [this.#started, this.#sent, this.#confirmed] = [true, 0, 0];
      this.#events.start({ ...zone, x: start.x, y: start.y });
      this.#report(steps.started);
      this.#cause = undefined;
    }
    if (this.#started && snapshot?.view === zone.view) {
      this.#confirmed = Math.max(this.#confirmed, snapshot.input);
      this.#events.snapshot(snapshot);
    }
    this.#changes.emit();
  }

  #trySend(up: { start: number } | { command: Uint8Array }): boolean {
    try {
      this.#client.send(pb.CLCL_HOSTED_UP_NOT, { term: this.#term, ...up });
      return true;
    } catch (error) {
      if (error instanceof LaminaError) return false;
      throw error;
    }
  }

  #report(done: number): void {
    this.progress.emit({ cause: this.#cause ?? "rejoin", done, steps: steps.started });
  }

  /** Waits until done, or for ms. */
  #until(done: () => boolean, ms: number): Promise<void> {
    return new Promise((resolve) => {
      if (done()) return resolve();
      const finish = () => {
        clearTimeout(timer);
        unsubscribe();
        resolve();
      };
      const timer = setTimeout(finish, ms);
      const unsubscribe = this.#changes.add(() => done() && finish());
    });
  }
}
