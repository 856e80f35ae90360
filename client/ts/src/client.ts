import type { DescMessage, MessageInitShape, MessageShape } from "@bufbuild/protobuf";
import type { Server } from "./atlas.js";
import { Connection } from "./connection.js";
import { LaminaError } from "./errors.js";
import { decode, decodeAnswer, encode, type Frame } from "./frame.js";
import { Listeners } from "./listeners.js";
import { type Options, withDefaults } from "./options.js";
import { checkType, type NoticeType, type PushType, type RequestType } from "./packet.js";
import * as pb from "./pb/packets.js";
import { Pushes } from "./pushes.js";
import { formatSaved, parseSaved } from "./saved.js";
import { type Outgoing, Window } from "./window.js";

const firstGameId = 1000;

/** Whether a server may send an answer ahead of those to earlier requests. A game can choose that for any of its own requests. */
function mayOvertake(id: number): boolean {
  return id >= firstGameId || id === pb.GSCL_ERROR_ACK.id || id === pb.GSCL_PING_ACK.id || id === pb.GSCL_SERVERS_ACK.id;
}

/** What a client is doing. "connected" is before login, and "ended" is for good. */
export type State =
  | { readonly status: "connected" }
  | { readonly status: "queued"; readonly position: number }
  | { readonly status: "playing" }
  | { readonly status: "reconnecting"; readonly reason: LaminaError }
  | { readonly status: "ended"; readonly reason: LaminaError };

/** One player's connection to a cluster. It keeps itself alive and, after a drop, resumes. */
export class Client {
  readonly #window = new Window();
  readonly #pushes = new Pushes();
  readonly #connection: Connection;
  /** A frame does not state its kind, but an ACK has an id that some request has called for. */
  readonly #ackIds = new Set<number>([pb.GSCL_ERROR_ACK.id]);
  readonly #stateListeners = new Listeners<State>();
  readonly #resumeListeners = new Listeners<boolean>();
  readonly #saveListeners = new Listeners<string>();
  #state: State = { status: "connected" };

  /** Connects to one server and exchanges HELLO. */
  static async connect(address: string, options: Options = {}): Promise<Client> {
    const client = new Client(address, options);
    await client.#connection.open();
    return client;
  }

  /**
   * Continues the login that an earlier client gave to its onSave handler. The new client starts out reconnecting, so add
   * handlers at once. Then either onResume reports an incomplete resume, or the client ends. Unreadable data throws BAD_REQUEST.
   * credentials are only for a hard move. Without them, the client resumes on the other server instead of logging in there.
   */
  static resume(saved: string, options: Options = {}, credentials: { name?: string; password?: string; deviceKey?: string; token?: string } = {}): Client {
    const login = parseSaved(saved);
    const client = new Client(login.seed, options);
    client.#connection.credentials.inherit(credentials);
    client.#connection.inherit(login);
    return client;
  }

  private constructor(address: string, options: Options) {
    this.#connection = new Connection(address, withDefaults(options), this.#window, this.#pushes, {
      attached: (login) => {
        this.#setState({ status: login ? "playing" : "connected" });
        if (login) this.#resumeListeners.emit(login.complete);
      },
      queued: (position) => this.#setState({ status: "queued", position }),
      receive: (frame) => this.#receive(frame),
      dropped: (reason) => this.#setState({ status: "reconnecting", reason }),
      progressed: () => {
        const saved = !this.#saveListeners.empty && this.#connection.saved;
        if (saved) this.#saveListeners.emit(formatSaved(saved));
      },
      ended: (reason) => {
        this.#setState({ status: "ended", reason });
        this.#window.failAll(noAnswer(reason));
      },
    });
  }

  get state(): State {
    return this.#state;
  }

  /** The server that the client was last connected to. */
  get serverId(): string {
    return this.#connection.serverId;
  }

  /** Asks for the cluster's servers, probes them, and returns them best first. It works before login too, so that a game can pick one. */
  async servers(): Promise<Server[]> {
    await this.call(pb.CLGS_SERVERS_REQ);
    return this.#connection.prober.survey();
  }

  /** Logs in, which may wait in a queue. Add handlers first: some pushes follow the answer at once. */
  login(init: MessageInitShape<typeof pb.CLGS_LOGIN_REQSchema>): Promise<pb.GSCL_LOGIN_ACK> {
    return this.call(pb.CLGS_LOGIN_REQ, init);
  }

  /** Ends the login once earlier requests have been answered. Whatever happens, the client ends. */
  async logout(): Promise<void> {
    try {
      await this.call(pb.CLGS_LOGOUT_REQ);
    } finally {
      this.close();
    }
  }

  /** Drops the connection without logging out, so the player lingers on the server for a while. */
  close(): void {
    this.#connection.end(new LaminaError("CLOSED", "the client was closed"));
  }

  /**
   * Sends a REQ and waits for its ACK, also across a reconnect. Requests take effect in the order
   * made. A refusal is a LaminaError. If signal aborts first, the request may still take effect.
   */
  call<Body extends DescMessage, Ack extends DescMessage>(
    type: RequestType<Body, Ack>,
    init?: MessageInitShape<Body>,
    { signal }: { signal?: AbortSignal } = {},
  ): Promise<MessageShape<Ack>> {
    return new Promise((resolve, reject) => {
      checkType(type, "REQ", "CLGS");
      signal?.throwIfAborted();
      const fail = (reason: unknown) => {
        signal?.removeEventListener("abort", abort);
        reject(reason);
      };
      const answer = (frame: Frame, resent: boolean) => {
        signal?.removeEventListener("abort", abort);
        try {
          const ack = decodeAnswer(type.ack, frame);
          this.#connection.credentials.note(type.id, request.frame);
          resolve(ack);
        } catch (refusal) {
          if (type.id === pb.CLGS_LOGIN_REQ.id && this.#state.status === "queued") this.#setState({ status: "connected" });
          reject(resent ? afterResend(refusal) : refusal);
        }
      };
      const abort = () => {
        this.#window.withdraw(request);
        fail(signal?.reason);
      };
      const request: Outgoing = { id: type.id, frame: encode(type, init), caller: { answer, fail } };
      this.#ackIds.add(type.ack.id);
      this.#submit(request);
      signal?.addEventListener("abort", abort);
    });
  }

  /** Sends a NOT. It is never resent, so a drop may lose it, and while the client reconnects this throws UNAVAILABLE. */
  send<Body extends DescMessage>(type: NoticeType<Body>, init?: MessageInitShape<Body>): void {
    checkType(type, "NOT", "CLGS");
    if (!this.#connection.linked && this.#state.status !== "ended") {
      throw new LaminaError("UNAVAILABLE", "the client is reconnecting");
    }
    this.#submit({ id: type.id, frame: encode(type, init) });
  }

  /** Adds a handler for one type of push, and returns a function that removes it. A push with no handler is dropped. */
  on<Body extends DescMessage>(type: PushType<Body>, handler: (push: MessageShape<Body>) => void): () => void {
    checkType(type, "NOT", "GSCL");
    return this.#pushes.on(type, handler);
  }

  /** Adds a handler for each change of state or of server. */
  onState(handler: (state: State) => void): () => void {
    return this.#stateListeners.add(handler);
  }

  /** Adds a handler for each resume or move. Unless it is complete, pushes were missed: fetch again what was built from them. */
  onResume(handler: (complete: boolean) => void): () => void {
    return this.#resumeListeners.add(handler);
  }

  /**
   * Adds a handler that gets what Client.resume needs, at the login and after each request, numbered push and resume.
   * Store the latest. It holds the resume token, so keep it secret, but it holds no password.
   */
  onSave(handler: (saved: string) => void): () => void {
    return this.#saveListeners.add(handler);
  }

  #submit(packet: Outgoing): void {
    if (this.#state.status === "ended") throw noAnswer(this.#state.reason);
    this.#window.add(packet);
    this.#connection.flush();
  }

  #receive(frame: Frame): void {
    if (frame.id === pb.GSCL_LOGIN_ACK.id) {
      this.#connection.loggedIn(decode(pb.GSCL_LOGIN_ACK, frame).resumeToken);
      this.#setState({ status: "playing" });
    }
    if (frame.id === pb.GSCL_ERROR_ACK.id && this.#window.idOf(frame.seq) === pb.CLGS_LOGIN_REQ.id) {
      if (this.#connection.loginRefused(decode(pb.GSCL_ERROR_ACK, frame).code)) return;
    }
    if (this.#ackIds.has(frame.id)) {
      // A player's requests run in order, so once one of this client's has run, no answer to an earlier client can follow.
      if (this.#window.idOf(frame.seq) !== undefined && !mayOvertake(frame.id)) this.#pushes.strayAnswers = false;
      this.#window.answer(frame);
    } else this.#pushes.receive(frame);
    if (frame.id === pb.GSCL_LOGOUT_ACK.id) this.#connection.end(new LaminaError("LOGGED_OUT", "logged out"));
  }

  #setState(state: State): void {
    this.#state = state;
    this.#stateListeners.emit(state);
  }
}

function noAnswer(cause: LaminaError): LaminaError {
  return new LaminaError("NO_ANSWER", `no answer: ${cause.message}`, { cause });
}

/** BUSY and RATE_LIMITED say that a request did not run, which holds only for the copy that they answer. */
function afterResend(cause: unknown): unknown {
  if (!(cause instanceof LaminaError) || (cause.code !== "BUSY" && cause.code !== "RATE_LIMITED")) return cause;
  return new LaminaError("OUTCOME_UNKNOWN", "the resend was turned away, but the first copy may have run", { cause });
}
