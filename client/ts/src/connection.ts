import { isFinal, LaminaError, Redirect, withCode } from "./errors.js";
import type { Frame } from "./frame.js";
import { Link, type LinkOwner } from "./link.js";
import type { Options } from "./options.js";
import type { GSCL_RESUME_ACK } from "./pb/packets.js";
import type { Pushes } from "./pushes.js";
import { Servers } from "./servers.js";
import type { Window } from "./window.js";

export interface ConnectionEvents {
  attached(resumed?: GSCL_RESUME_ACK): void;
  queued(position: number): void;
  receive(frame: Frame): void;
  /** There is no link, for this latest reason. */
  dropped(reason: LaminaError): void;
  ended(reason: LaminaError): void;
}

/**
 * Keeps a client on some server, one link after another. After a redirect the old link stays in
 * use until the new one has taken the login.
 */
export class Connection implements LinkOwner {
  serverId = "";
  /** Set once there is a login to resume. */
  token: Uint8Array | undefined;

  readonly #servers: Servers;
  readonly #life = new AbortController();
  #link: Link | undefined;
  /** The link whose handshake is under way. */
  #candidate: Link | undefined;
  #searching = false;
  /** What the RESUME that is under way gave as its last push. */
  #resumingFrom: number | undefined;

  constructor(
    private readonly address: string,
    private readonly options: Required<Options>,
    private readonly window: Window,
    private readonly pushes: Pushes,
    private readonly events: ConnectionEvents,
  ) {
    this.#servers = new Servers([address, ...options.fallbacks]);
  }

  async open(): Promise<void> {
    try {
      await this.#attempt(this.address);
    } catch (thrown) {
      if (!(thrown instanceof Redirect)) throw withCode("CONNECTION_FAILED", thrown);
      await this.#search(thrown);
      this.#life.signal.throwIfAborted();
    }
  }

  get linked(): boolean {
    return this.#link !== undefined;
  }

  /** Sends all that the window has room for, except to a server that is losing the login. */
  flush(): void {
    while (this.#link && this.#resumingFrom === undefined) {
      const frame = this.window.next();
      if (!frame) return;
      this.#link.send(frame);
    }
  }

  /** The first reason given is kept. */
  end(reason: LaminaError): void {
    if (this.#life.signal.aborted) return;
    this.#life.abort(reason);
    this.#link?.abandon();
    this.#link = undefined;
    this.#candidate?.close(reason);
    this.events.ended(reason);
  }

  resumption() {
    if (!this.token) return undefined;
    this.#resumingFrom = this.pushes.last;
    return { resumeToken: this.token, lastPush: this.pushes.last };
  }

  attach(link: Link, resumed?: GSCL_RESUME_ACK): void {
    if (resumed) {
      this.token = resumed.resumeToken.slice();
      // The old server may have pushed more since. Without a replay, the new one reuses those numbers.
      if (!resumed.complete) this.pushes.last = this.#resumingFrom ?? 0;
    }
    this.#link?.abandon();
    this.#link = link;
    this.#candidate = this.#resumingFrom = undefined;
    this.#searching = false;
    this.serverId = link.serverId;
    this.events.attached(resumed);
    for (const frame of this.window.resend(resumed !== undefined)) link.send(frame);
    this.flush();
  }

  queued(position: number): void {
    if (!this.token || !this.#link) return this.events.queued(position);
    // Requests are held while a RESUME is under way, so a player who has a place does not wait for another.
    this.#candidate?.close(new LaminaError("SERVER_FULL", "the server that the client was sent to is full"));
  }

  receive(frame: Frame): void {
    this.events.receive(frame);
    this.flush();
  }

  lastPush(): number {
    return this.pushes.last;
  }

  redirected(redirect: Redirect): void {
    if (!this.#searching) void this.#search(redirect);
  }

  lost(reason: LaminaError): void {
    this.#link = undefined;
    // A move replaces the login on the old server, which may say so. RESUME's answer tells whether that was us.
    const moving = this.#searching && reason.code === "REPLACED" && this.token !== undefined;
    // A LOGIN may have succeeded unseen. Sending it again would start a second login, in which
    // the requests behind it would take effect a second time. A redirect says that it did not run.
    const resumable = this.token !== undefined || this.#searching;
    if ((isFinal(reason) && !moving) || !resumable || this.options.reconnectForMs === 0) return this.end(reason);
    this.events.dropped(reason);
    if (!this.#searching) void this.#search(reason);
  }

  async #search(cause: LaminaError): Promise<void> {
    this.#searching = true;
    try {
      await this.#servers.find(cause, this.options.reconnectForMs, this.#life.signal, (at) => this.#attempt(at));
    } catch (thrown) {
      this.#searching = false;
      // After a move that failed, the old link serves for as long as it lasts.
      if (!this.#link || !this.token) this.end(withCode("CONNECTION_FAILED", thrown));
    }
  }

  async #attempt(address: string): Promise<void> {
    this.#life.signal.throwIfAborted();
    this.#candidate = new Link(address, this.options, this);
    try {
      await this.#candidate.attached;
    } catch (thrown) {
      this.#candidate = this.#resumingFrom = undefined;
      this.flush();
      if (this.token && !this.#link && !this.#life.signal.aborted) this.events.dropped(withCode("CONNECTION_FAILED", thrown));
      throw thrown;
    }
  }
}
