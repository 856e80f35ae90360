import { Atlas } from "./atlas.js";
import { Credentials } from "./credentials.js";
import { isFinal, LaminaError, Redirect, Silence, withCode } from "./errors.js";
import { encode, type Frame } from "./frame.js";
import { Link, type LinkOwner } from "./link.js";
import type { Options } from "./options.js";
import * as pb from "./pb/packets.js";
import { type Candidate, Prober } from "./probe.js";
import type { Pushes } from "./pushes.js";
import { lastPossibleSeq, type SavedLogin } from "./saved.js";
import { maxRedirects, persist, round } from "./search.js";
import type { Window } from "./window.js";

/** How long the old link may take to end once the new one has the login. Its server has said goodbye by then, unless it is dead. */
const lastWordsMs = 2000;

export interface ConnectionEvents {
  attached(login?: { complete: boolean }): void;
  queued(position: number): void;
  receive(frame: Frame): void;
  /** There is no link, for this latest reason. */
  dropped(reason: LaminaError): void;
  ended(reason: LaminaError): void;
  /** The token, the last request's number or the last push's number has changed. */
  progressed(): void;
}

/** The answer to a LOGIN or a RESUME. */
type Acceptance = Pick<Arrival, "resumeToken"> & Partial<Pick<Arrival, "complete" | "replayed" | "needsGoodbye">>;

/** A login that a server has accepted. Unless its pushes are replayed under their old numbers, they continue from lastPush. */
interface Arrival {
  resumeToken: Uint8Array;
  lastPush: number;
  complete: boolean;
  replayed: boolean;
  /** If this is true, `complete` holds only if the old link ended with REPLACED. */
  needsGoodbye: boolean;
  fresh: boolean;
}

/**
 * Keeps a client on some server, one link after another. After a redirect the old link stays in
 * use until the new one has taken the login, and is then read to its end.
 */
export class Connection implements LinkOwner {
  serverId = "";
  readonly credentials = new Credentials();
  readonly prober: Prober;

  readonly #atlas: Atlas;
  readonly #life = new AbortController();
  /** Every link that may be open, probes included. */
  readonly #links = new Set<Link>();
  #link: Link | undefined;
  #address: string;
  /** Set once there is a login to resume. */
  #token: Uint8Array | undefined;
  /** Where else a redirected LOGIN may go, and how often it has been. */
  #others: string[] = [];
  #redirects = 0;
  /** A move is under way; why the old link has ended meanwhile, if it has. */
  #move: { cause?: LaminaError } | undefined;
  /** A move has tried to take the login from this link. */
  #left = false;
  /** Whether the server closed the previous link with REPLACED. */
  #replaced = false;
  /** The login is on its way to another link, so nothing is sent. */
  #held = false;
  /** Takes up the new link, once the old one has ended. */
  #takeOver: (() => void) | undefined;
  /** The login of an earlier client, until a link has taken it up. claimed says that the first of its two RESUMEs has succeeded. */
  #inherited: { saved: SavedLogin; claimed: boolean } | undefined;

  constructor(
    private readonly seed: string,
    private readonly options: Required<Options>,
    private readonly window: Window,
    private readonly pushes: Pushes,
    private readonly events: ConnectionEvents,
  ) {
    this.#address = seed;
    this.#atlas = new Atlas(options);
    this.prober = new Prober(this.#atlas, (address) => this.#dial(address));
  }

  async open(): Promise<void> {
    try {
      await this.#attempt({ address: this.seed }, []);
    } catch (thrown) {
      throw withCode("CONNECTION_FAILED", thrown);
    }
  }

  /** Continues an earlier client's login, in place of open. */
  inherit(saved: SavedLogin): void {
    this.#inherited = { saved, claimed: false };
    this.#address = saved.address;
    this.#token = saved.token;
    this.pushes.last = saved.lastPush;
    this.pushes.strayAnswers = true;
    void this.#reconnect(new LaminaError("UNAVAILABLE", "the client is resuming a saved login"));
  }

  /** What a later client needs to continue the login, if there is one. */
  get saved(): SavedLogin | undefined {
    if (!this.#token || this.#life.signal.aborted) return undefined;
    const { seq, savedAtMs } = this.#inherited?.saved ?? { seq: this.window.seq, savedAtMs: Date.now() };
    return { seed: this.seed, address: this.#address, token: this.#token, lastPush: this.pushes.last, seq, savedAtMs };
  }

  get linked(): boolean {
    return this.#link !== undefined || this.#move !== undefined;
  }

  /** Sends all that the window has room for. */
  flush(): void {
    const before = this.window.seq;
    while (this.#link && !this.#held) {
      const frame = this.window.next();
      if (!frame) break;
      this.#link.send(frame);
    }
    if (this.window.seq !== before) this.events.progressed();
  }

  /** The first reason given is kept. */
  end(reason: LaminaError): void {
    if (this.#life.signal.aborted) return;
    this.#life.abort(reason);
    this.#link?.abandon();
    this.#link = this.#move = undefined;
    for (const link of this.#links) link.close(reason);
    this.events.ended(reason);
  }

  loggedIn(token: Uint8Array): void {
    this.#token = token.slice();
    this.events.progressed();
    this.#link?.send(encode(pb.CLGS_SERVERS_REQ));
  }

  /** Reports whether the LOGIN will be tried elsewhere. */
  loginRefused(code: string): boolean {
    if (code === "SERVER_FULL" && this.#others.length > 0) {
      this.#link?.close(new Redirect(this.#others));
      return true;
    }
    this.#redirects = 0;
    return false;
  }

  queued(link: Link, position: number): void {
    if (!this.#move) return this.events.queued(position);
    // Requests are held during a move, so a player who has a place does not wait for another.
    link.close(new LaminaError("SERVER_FULL", "the server that the client was sent to is full"));
  }

  listed(servers: pb.Server[]): void {
    this.#atlas.list = servers;
  }

  receive(frame: Frame): void {
    const before = this.pushes.last;
    this.events.receive(frame);
    if (this.pushes.last !== before) this.events.progressed();
    this.flush();
  }

  /** During a move, the old server must keep the pushes that RESUME has asked for. */
  pushesSeen(): number | undefined {
    return this.#held ? undefined : this.pushes.last;
  }

  redirected(redirect: Redirect): void {
    if (this.#move || this.options.reconnectForMs === 0) return;
    if (this.#token) void this.#moveTo(redirect);
    else if (this.#redirects++ < maxRedirects) this.#link?.close(redirect);
    else this.#others = []; // the refusal that follows reaches the caller
  }

  lost(reason: LaminaError): void {
    this.#link = undefined;
    this.#replaced = reason.code === "REPLACED";
    // A move replaces the login on the old server, even if its answer is lost. If so, the token still works.
    const ours = this.#left && this.#replaced;
    // A LOGIN may have succeeded unseen. Sending it again would start a second login, in which
    // the requests behind it would take effect a second time. A redirect says that it did not run.
    const resumable = this.#token !== undefined || reason instanceof Redirect;
    if ((isFinal(reason) && !ours) || !resumable || this.options.reconnectForMs === 0) this.end(reason);
    else if (this.#move) this.#move.cause = reason;
    else void this.#reconnect(reason);
    this.#takeOver?.();
  }

  async #reconnect(cause: LaminaError): Promise<void> {
    this.events.dropped(cause);
    const gone = cause instanceof Silence || cause.code === "SHUTTING_DOWN";
    try {
      // A saved login has had no link yet, so it gets a try even if reconnecting is switched off.
      const forMs = Math.max(this.options.reconnectForMs, this.#inherited ? 1 : 0);
      await persist(cause, forMs, this.#life.signal, (again) => {
        // Places are not held for long. When all have failed, the last server offers others.
        const offered = cause instanceof Redirect && !again ? cause.addresses : [];
        return round([offered, ...this.#known(gone)], this.prober, (server, others) => this.#attempt(server, others, { again }));
      });
    } catch (thrown) {
      const failure = withCode("CONNECTION_FAILED", thrown);
      this.end(cause.code === "REPLACED" && failure.code === "BAD_CREDENTIALS" ? cause : failure);
    }
  }

  /** Where to look, in groups of falling preference. The last server comes first unless it seems gone: it alone has the missed pushes. */
  #known(gone: boolean): string[][] {
    const { open, rest } = this.#atlas.listed(this.serverId);
    const first = gone ? [open, [this.#address]] : [[this.#address], open];
    return [...first, ...[this.seed, ...this.options.fallbacks, ...rest].map((address) => [address])];
  }

  async #moveTo({ addresses, fresh }: Redirect): Promise<void> {
    const move: { cause?: LaminaError } = (this.#move = {});
    try {
      await round([addresses], this.prober, (server, others) => this.#attempt(server, others, { fresh: fresh && !this.credentials.missing }));
    } catch {
      // The old link serves for as long as it lasts.
      if (this.#move !== move) return;
      this.#move = undefined;
      if (move.cause) await this.#reconnect(move.cause);
    }
  }

  #dial(address: string): Link {
    this.#life.signal.throwIfAborted();
    for (const link of this.#links) if (link.closed) this.#links.delete(link);
    const link = new Link(address, this.options, this);
    this.#links.add(link);
    return link;
  }

  async #attempt(server: Candidate, others: string[], { again = false, fresh = false } = {}): Promise<void> {
    const link = server.link ?? this.#dial(server.address);
    await link.greeted;
    this.#life.signal.throwIfAborted();
    this.#others = others;
    if (!this.#token) return this.#attach(link);

    if (again) link.send(encode(pb.CLGS_SERVERS_REQ));
    this.#held = true;
    this.#left ||= this.#move !== undefined;
    const lastPush = fresh ? 0 : this.pushes.last;
    const accepted = ({ resumeToken, complete = false, replayed = false, needsGoodbye = false }: Acceptance) => {
      const arrival = { resumeToken: resumeToken.slice(), lastPush, complete, replayed: complete || replayed, needsGoodbye, fresh };
      this.#afterOldLink(() => this.#attach(link, arrival));
    };
    try {
      if (this.#inherited?.claimed === false) return await this.#claim(link, others, this.#inherited);
      if (fresh) await link.enter(pb.CLGS_LOGIN_REQ, this.credentials.login, accepted);
      else await link.enter(pb.CLGS_RESUME_REQ, { resumeToken: this.#token, lastPush }, accepted);
    } catch (thrown) {
      this.#held = false;
      this.flush();
      if (!this.linked && !this.#life.signal.aborted) this.events.dropped(withCode("CONNECTION_FAILED", thrown));
      throw thrown;
    }
  }

  /**
   * Takes over a saved login with two RESUMEs. The first acknowledges the pushes that the earlier client saw, so that
   * they are not repeated. The second claims to have seen none, so the server sends the rest, and again all that it
   * pushes at a login. As the second uses the new token, it also revokes every other copy of the saved one.
   */
  async #claim(first: Link, others: string[], inherited: { claimed: boolean }): Promise<void> {
    await first.enter(pb.CLGS_RESUME_REQ, { resumeToken: this.#token, lastPush: this.pushes.last }, ({ resumeToken }) => {
      inherited.claimed = true;
      this.#token = resumeToken.slice();
      this.pushes.last = 0;
      this.events.progressed();
    });
    try {
      await this.#attempt({ address: first.address }, others);
    } finally {
      // The first link stays open until now, because a full server gives away the place of a player who has none.
      first.abandon();
    }
  }

  #afterOldLink(then: () => void): void {
    const old = this.#link;
    if (!old) return then();
    const timer = setTimeout(() => old.close(new Silence("CONNECTION_FAILED", "the old server has not said goodbye")), lastWordsMs);
    this.#takeOver = () => {
      clearTimeout(timer);
      this.#takeOver = undefined;
      if (!this.#life.signal.aborted) then();
    };
  }

  #attach(link: Link, arrival?: Arrival): void {
    link.attach(() => {
      [this.#link, this.#address, this.serverId] = [link, link.address, link.serverId];
      this.#move = undefined;
      this.#held = this.#left = false;
      const inherited = this.#inherited;
      this.#inherited = undefined;
      if (inherited) this.window.continueAfter(lastPossibleSeq(inherited.saved));
      if (arrival) this.#continueLogin(arrival);
      for (const frame of this.window.resend(arrival !== undefined)) link.send(frame);
      this.flush();
      this.events.attached(arrival && { complete: !inherited && arrival.complete && (this.#replaced || !arrival.needsGoodbye) });
    });
  }

  #continueLogin({ resumeToken, lastPush, replayed, fresh }: Arrival): void {
    // The old server may have pushed more since. Without a replay, the new one reuses those numbers.
    if (!replayed) this.pushes.last = lastPush;
    if (fresh) this.window.restart(new LaminaError("OUTCOME_UNKNOWN", "the player was moved to a new login before the answer came"));
    this.loggedIn(resumeToken);
  }
}
