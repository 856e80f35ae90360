import { LaminaError } from "../errors.js";
import { Listeners } from "../listeners.js";
import * as pb from "../pb/packets.js";
import type { Room } from "../room/room.js";
import { noInput } from "./frames.js";
import type { Frame, Game } from "./game.js";
import { type Push, type Send, Session, type Status } from "./session.js";

const restartPauseMs = 1000;

/** A game's part in a match. What one of these throws ends the match, and the stay in the room. */
export interface MatchOptions<G extends Game> {
  /** Returns the game as it is before the first frame. */
  newGame(seed: bigint): G;
  /** Returns the state of the player's controls, at least once a frame. A spectator needs none. */
  input?(): Uint8Array;
  /** Follows each sealed frame. It is the place for what must not be rolled back. */
  onConfirm?(frame: Frame, game: G): void;
}

/** A player's part in the match of a room. It goes on across resumes, until the stay in the room ends. */
export class Match<G extends Game> {
  readonly room: Room;
  /** The player's own id. */
  readonly player: bigint;
  readonly #options: MatchOptions<G>;
  readonly #session: Session<G>;
  readonly #endListeners = new Listeners<unknown>();
  readonly #unsubscribe: (() => void)[];
  #restartTimer?: ReturnType<typeof setTimeout>;
  #ended = false;

  /** Takes part in the match of a room that the player has entered. Call it once for each room. */
  static async play<G extends Game>(room: Room, options: MatchOptions<G>): Promise<Match<G>> {
    if (room.info.mode !== pb.RoomMode.LOCKSTEP) throw new LaminaError("BAD_REQUEST", `a room of the kind ${room.info.kind} holds no lockstep match`);
    if (room.ended) throw room.ended;
    let rejoined = false;
    const unsubscribe = room.onRejoin(() => (rejoined = true));
    const rules = await room.lobby.client.call(pb.CLGS_LOCKSTEP_START_REQ).finally(unsubscribe);
    if (room.ended) throw room.ended;
    const match = new Match(room, rules, options);
    if (rejoined) match.#restart();
    return match;
  }

  private constructor(room: Room, rules: pb.GSCL_LOCKSTEP_START_ACK, options: MatchOptions<G>) {
    const { client } = room.lobby;
    const send: Send = (type, init) => {
      try {
        client.send(type, init);
      } catch (error) {
        // Whatever is lost, also during a resume, is sent again.
        if (!(error instanceof LaminaError)) throw error;
      }
    };
    this.room = room;
    this.player = rules.player;
    this.#options = options;
    this.#session = new Session(performance.now(), rules, options.newGame, send);
    this.#session.onConfirm = options.onConfirm;

    const receive = (push: Push): void => this.#run(push);
    const timer = setInterval(() => this.#run(), 1000 / rules.frameRate);
    this.#unsubscribe = [
      client.on(pb.GSCL_LOCKSTEP_OFFER_NOT, receive),
      client.on(pb.GSCL_LOCKSTEP_CHUNK_NOT, receive),
      client.on(pb.GSCL_LOCKSTEP_FRAMES_NOT, receive),
      client.on(pb.GSCL_LOCKSTEP_WANT_NOT, receive),
      room.onRejoin(() => this.#restart()),
      room.onEnd((reason) => this.#end(reason)),
      () => clearInterval(timer),
      () => clearTimeout(this.#restartTimer),
    ];
  }

  /** The newest state, which may be predicted, once the first has come. Do not change or keep it. */
  get game(): G | undefined {
    return this.#session.game;
  }

  get status(): Status {
    return this.#session.status;
  }

  /** Adds a handler for the end of the match. The reason is the room's, or what the game threw. */
  onEnd(handler: (reason: unknown) => void): () => void {
    return this.#endListeners.add(handler);
  }

  /** Pushes advance the session too, because a browser slows the timers of a hidden tab. */
  #run(push?: Push): void {
    if (this.room.ended) return;
    try {
      if (push) this.#session.receive(push);
      this.#session.advance(performance.now(), this.#options.input?.() ?? noInput);
    } catch (fault) {
      this.#end(fault);
      this.room.leave().catch(() => {}); // else the room finds out by the silence
    }
  }

  #restart(): void {
    clearTimeout(this.#restartTimer);
    if (this.room.ended) return;
    this.room.lobby.client.call(pb.CLGS_LOCKSTEP_START_REQ, this.#session.restart()).catch(() => {
      if (!this.#ended) this.#restartTimer = setTimeout(() => this.#restart(), restartPauseMs);
    });
  }

  #end(reason: unknown): void {
    this.#ended = true;
    for (const unsubscribe of this.#unsubscribe) unsubscribe();
    this.#endListeners.emit(reason);
  }
}
