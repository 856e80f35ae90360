import { LaminaError } from "./errors.js";
import { type Frame, setSeq } from "./frame.js";

/** The size of a player's mailbox on a default server, which would answer further requests with BUSY. */
const maxInFlight = 256;
/** How far behind the highest seq the server accepts a resend. */
const resendSpan = 1024;
const maxWaiting = 4096;

/** An encoded packet on its way. A NOT has no caller. */
export interface Outgoing {
  id: number;
  frame: Uint8Array;
  caller?: Caller;
}

export interface Caller {
  /** resent says that an earlier copy of the request may have run. */
  answer(frame: Frame, resent: boolean): void;
  fail(reason: unknown): void;
}

/**
 * Numbers requests, and holds each back until sending it would leave every unanswered one
 * young enough to be resent.
 */
export class Window {
  #seq = 0;
  /** Both keep the order of insertion. */
  readonly #inFlight = new Map<number, Outgoing>();
  readonly #waiting = new Set<Outgoing>();
  /** Unanswered requests up to this seq have been sent more than once. */
  #resentUpTo = 0;

  /** The number of the latest request. */
  get seq(): number {
    return this.#seq;
  }

  /** Numbers the following requests from seq + 1. */
  continueAfter(seq: number): void {
    this.#seq = seq;
  }

  add(packet: Outgoing): void {
    if (this.#waiting.size >= maxWaiting) {
      throw new LaminaError("BUSY", `${maxWaiting} requests already wait in the client`);
    }
    this.#waiting.add(packet);
  }

  /** Forgets a packet that has not been sent. One that has keeps its place, as it does in the server's mailbox. */
  withdraw(packet: Outgoing): void {
    this.#waiting.delete(packet);
  }

  /** Returns the frame to send now, if any. */
  next(): Uint8Array | undefined {
    const [packet] = this.#waiting;
    if (!packet || (packet.caller && this.#full())) return undefined;
    this.#waiting.delete(packet);
    if (packet.caller) {
      setSeq(packet.frame, ++this.#seq);
      this.#inFlight.set(this.#seq, packet);
    }
    return packet.frame;
  }

  /** Returns the unanswered requests, in order. mayHaveRun is false if no server has accepted a login yet. */
  resend(mayHaveRun: boolean): Uint8Array[] {
    if (mayHaveRun) this.#resentUpTo = this.#seq;
    return Array.from(this.#inFlight.values(), (request) => request.frame);
  }

  /** The packet of the unanswered request with this seq. */
  idOf(seq: number): number | undefined {
    return this.#inFlight.get(seq)?.id;
  }

  /** Hands an answer to its caller. A repeated one has none. */
  answer(frame: Frame): void {
    const request = this.#inFlight.get(frame.seq);
    this.#inFlight.delete(frame.seq);
    request?.caller?.answer(frame, frame.seq <= this.#resentUpTo);
  }

  /** Begins the numbering anew, and fails the requests that were unanswered. */
  restart(reason: LaminaError): void {
    for (const { caller } of this.#inFlight.values()) caller?.fail(reason);
    this.#inFlight.clear();
    this.#seq = this.#resentUpTo = 0;
  }

  failAll(reason: LaminaError): void {
    for (const { caller } of [...this.#inFlight.values(), ...this.#waiting]) caller?.fail(reason);
    this.#inFlight.clear();
    this.#waiting.clear();
  }

  #full(): boolean {
    const [oldest] = this.#inFlight.keys();
    return this.#inFlight.size >= maxInFlight || (oldest !== undefined && this.#seq + 1 - oldest >= resendSpan);
  }
}
