import { LaminaError } from "../errors.js";
import { Listeners } from "../listeners.js";
import * as pb from "../pb/packets.js";
import type { Lobby } from "./lobby.js";

/** How long a room may send no probe before the client asks for its place again. */
const silenceMs = 3000;

/** The player's stay in one room. It joins again by itself after a resume. */
export class Room {
  readonly lobby: Lobby;
  readonly spectator: boolean;
  readonly #unsubscribe: (() => void)[];
  readonly #rosterListeners = new Listeners<void>();
  readonly #rejoinListeners = new Listeners<void>();
  readonly #endListeners = new Listeners<LaminaError>();
  #info: pb.Room;
  #roster?: pb.GSCL_ROOM_NOT;
  #ended?: LaminaError;
  #result?: Uint8Array;
  #silence?: ReturnType<typeof setTimeout>;
  /** Entries to other rooms under way, which a rejoin would undo. */
  #moving = 0;

  /** @internal */
  constructor(lobby: Lobby, info: pb.Room, spectator: boolean, roster?: pb.GSCL_ROOM_NOT) {
    const { client } = lobby;
    this.lobby = lobby;
    this.spectator = spectator;
    this.#info = info;
    this.#roster = roster;
    this.#unsubscribe = [
      client.on(pb.GSCL_ROOM_NOT, (next) => this.#takeRoster(next)),
      client.on(pb.GSCL_ROOM_PROBE_NOT, ({ nonce }) => this.#echo(nonce)),
      client.on(pb.GSCL_ROOM_LEFT_NOT, (left) => left.room === info.id && this.#putOut(left)),
      client.onResume(() => void this.#rejoin()),
      client.onState((state) => state.status === "ended" && this.end(state.reason)),
    ];
    this.#watch(silenceMs);
  }

  /** The room's id, kind, title and counts, as last told. */
  get info(): pb.Room {
    return this.#info;
  }

  get members(): readonly pb.RoomMember[] {
    return this.#roster?.members ?? [];
  }

  /** Why the stay has ended, if it has. It is NOT_FOUND if the room has gone with its server. */
  get ended(): LaminaError | undefined {
    return this.#ended;
  }

  /** The result with which the match has ended, if it has. The code of `ended` is then MATCH_OVER. */
  get result(): Uint8Array | undefined {
    return this.#result;
  }

  async leave(): Promise<void> {
    if (this.#ended) return;
    this.end(new LaminaError("LEFT", "the player has left the room"));
    await this.lobby.client.call(pb.CLGS_ROOM_LEAVE_REQ);
  }

  /** Adds a handler for each change in who is in the room. */
  onRoster(handler: () => void): () => void {
    return this.#rosterListeners.add(handler);
  }

  /** Adds a handler for when the player has had to join again. What was on its way may have been lost. */
  onRejoin(handler: () => void): () => void {
    return this.#rejoinListeners.add(handler);
  }

  /** Adds a handler for the end of the stay. */
  onEnd(handler: (reason: LaminaError) => void): () => void {
    return this.#endListeners.add(handler);
  }

  /** @internal */
  whileMoving<T>(entry: Promise<T>): Promise<T> {
    this.#moving++;
    return entry.catch((error: unknown) => {
      this.#moving--;
      // The server may have moved the player all the same.
      if (!this.#ended && (!(error instanceof LaminaError) || error.code === "OUTCOME_UNKNOWN")) void this.#rejoin();
      throw error;
    });
  }

  /** @internal */
  end(reason: LaminaError): void {
    if (this.#ended) return;
    this.#ended = reason;
    clearTimeout(this.#silence);
    for (const unsubscribe of this.#unsubscribe) unsubscribe();
    this.#endListeners.emit(reason);
  }

  #putOut({ code, message, result }: pb.GSCL_ROOM_LEFT_NOT): void {
    if (code === "MATCH_OVER") this.#result = result;
    this.end(new LaminaError(code, message));
  }

  #takeRoster(roster: pb.GSCL_ROOM_NOT): void {
    if (roster.room?.id !== this.#info.id || roster.version <= (this.#roster?.version ?? 0)) return;
    this.#info = roster.room;
    this.#roster = roster;
    this.#rosterListeners.emit();
  }

  #echo(nonce: number): void {
    this.#watch(silenceMs);
    try {
      this.lobby.client.send(pb.CLGS_ROOM_PROBE_NOT, { nonce });
    } catch (error) {
      // The room counts it as lost.
      if (!(error instanceof LaminaError)) throw error;
    }
  }

  #watch(ms: number): void {
    clearTimeout(this.#silence);
    if (!this.#ended) this.#silence = setTimeout(() => void this.#rejoin(), ms);
  }

  async #rejoin(): Promise<void> {
    if (this.#moving > 0) return this.#watch(silenceMs);
    try {
      await this.lobby.client.call(pb.CLGS_ROOM_JOIN_REQ, { room: this.#info.id, spectate: this.spectator });
    } catch (error) {
      if (error instanceof LaminaError && (error.code === "NOT_FOUND" || error.code === "ROOM_FULL")) return this.end(error);
      return this.#watch(silenceMs / 3);
    }
    this.#watch(silenceMs);
    if (!this.#ended) this.#rejoinListeners.emit();
  }
}
