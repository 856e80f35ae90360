import type { DescMessage, MessageInitShape, MessageShape } from "@bufbuild/protobuf";
import { LaminaError, Redirect, Silence, withCode } from "./errors.js";
import { decode, decodeAnswer, encode, type Frame, FrameReader, unnumbered } from "./frame.js";
import { Heartbeat } from "./heartbeat.js";
import type { Options } from "./options.js";
import type { RequestType } from "./packet.js";
import * as pb from "./pb/packets.js";
import type { Socket } from "./socket.js";

const protocol = 1;
const defaultHeartbeatMs = 15_000;
const maxUnsent = 32 << 20;

/** What a link needs of its client. It calls receive, redirected and lost only once it is attached. */
export interface LinkOwner {
  /** A LOGIN or a RESUME waits for a place on a full server. */
  queued(link: Link, position: number): void;
  listed(servers: pb.Server[]): void;
  receive(frame: Frame): void;
  redirected(redirect: Redirect): void;
  lost(reason: LaminaError): void;
  /** The last push that the server may forget, if any. */
  pushesSeen(): number | undefined;
}

/** One connection: its handshake, its heartbeat and its goodbye. Other frames go to the owner. */
export class Link {
  serverId = "";
  /** Resolves once HELLO has been answered. */
  readonly greeted: Promise<unknown>;

  readonly #socket: Socket;
  readonly #reader = new FrameReader();
  readonly #deadline: ReturnType<typeof setTimeout>;
  #awaited: { id: number; take(frame: Frame): void; fail(reason: LaminaError): void } | undefined;
  #attached = false;
  /** What came behind the answer to LOGIN or RESUME, until the link is attached. */
  #early: Frame[] | undefined;
  #heartbeat: Heartbeat | undefined;
  #heartbeatMs = defaultHeartbeatMs;
  #reportedPush = 0;
  #closed = false;
  #reason: LaminaError | undefined;

  constructor(
    readonly address: string,
    private readonly options: Required<Options>,
    private readonly owner: LinkOwner,
  ) {
    const { game, version } = options;
    this.#socket = options.dial(address, {
      opened: () => this.send(encode(pb.CLGS_HELLO_REQ, { protocol, game, clientVersion: version })),
      received: (bytes) => this.#read(bytes),
      closed: (why) => this.close(new LaminaError("CONNECTION_FAILED", `${address}: ${why}`)),
    });
    this.greeted = this.#answer(pb.CLGS_HELLO_REQ, (hello) => {
      this.serverId = hello.serverId;
      this.#heartbeatMs = hello.heartbeatMs || defaultHeartbeatMs;
    });
    const late = () => this.close(new LaminaError("CONNECTION_FAILED", `${address} did not answer within ${options.timeoutMs} ms`));
    this.#deadline = setTimeout(late, options.timeoutMs);
  }

  get closed(): boolean {
    return this.#closed;
  }

  /** Returns how many milliseconds a ping of this size took. */
  async ping(bytes: number): Promise<number> {
    const began = performance.now();
    const answered = this.#answer(pb.CLGS_PING_REQ, () => performance.now() - began);
    this.send(encode(pb.CLGS_PING_REQ, { payload: new Uint8Array(bytes) }));
    return answered;
  }

  /**
   * Makes a LOGIN or RESUME. accepted is called before the frames behind the answer are read,
   * and they are kept until attach.
   */
  enter<Body extends DescMessage, Ack extends DescMessage>(
    type: RequestType<Body, Ack>,
    init: MessageInitShape<Body>,
    accepted: (ack: MessageShape<Ack>) => void,
  ): Promise<void> {
    const answered = this.#answer(type, (ack) => {
      this.#early = [];
      this.#startHeartbeat();
      accepted(ack);
    });
    this.send(encode(type, init));
    return answered;
  }

  /** Makes this the owner's link. ready is called before the frames that have waited are handed over. */
  attach(ready: () => void): void {
    const early = this.#early ?? [];
    this.#attached = true;
    this.#early = undefined;
    if (!this.#closed) this.#startHeartbeat();
    ready();
    if (this.#reason) this.owner.lost(this.#reason);
    else this.#handle(early);
  }

  send(frame: Uint8Array): void {
    if (this.#closed) return;
    if (this.#socket.unsent > maxUnsent) {
      return this.close(new LaminaError("CONNECTION_FAILED", `the server has left over ${maxUnsent} bytes unread`));
    }
    this.#heartbeat?.spoke();
    this.#socket.send(frame);
  }

  close(reason: LaminaError): void {
    if (this.#closed) return;
    this.abandon();
    this.#reason = reason;
    if (this.#attached) this.owner.lost(reason);
    else this.#awaited?.fail(reason);
  }

  /** Closes the link without telling anybody. */
  abandon(): void {
    this.#closed = true;
    clearTimeout(this.#deadline);
    this.#heartbeat?.stop();
    this.#socket.close();
  }

  #answer<Body extends DescMessage, Ack extends DescMessage, T>(type: RequestType<Body, Ack>, then: (ack: MessageShape<Ack>) => T) {
    return new Promise<T>((resolve, fail) => {
      if (this.#reason) throw this.#reason;
      const take = (frame: Frame) => {
        const ack = decodeAnswer(type.ack, frame);
        this.#awaited = undefined;
        resolve(then(ack));
      };
      this.#awaited = { id: type.ack.id, take, fail };
    });
  }

  /** The heartbeat takes over from the handshake's deadline, which a wait in the queue would miss. */
  #startHeartbeat(): void {
    clearTimeout(this.#deadline);
    this.#heartbeat ??= new Heartbeat(this.#heartbeatMs, this.options.timeoutMs, {
      beat: (ping) => this.#beat(ping),
      dead: () => this.close(new Silence("CONNECTION_FAILED", `the server did not answer a heartbeat within ${this.options.timeoutMs} ms`)),
    });
  }

  #beat(ping: boolean): void {
    this.#reportPushes();
    if (ping) this.send(encode(pb.CLGS_PING_REQ));
  }

  #reportPushes(): void {
    const lastPush = (this.#attached ? this.owner.pushesSeen() : undefined) ?? this.#reportedPush;
    if (lastPush !== this.#reportedPush) this.send(encode(pb.CLGS_PUSHES_SEEN_NOT, { lastPush }));
    this.#reportedPush = lastPush;
  }

  #read(bytes: Uint8Array): void {
    if (this.#closed) return;
    this.#heartbeat?.heard();
    this.#handle(this.#reader.read(bytes));
  }

  #handle(frames: Iterable<Frame>): void {
    try {
      for (const frame of frames) {
        if (this.#early) this.#early.push(frame);
        else this.#receive(frame);
        if (this.#closed) return;
      }
    } catch (thrown) {
      this.close(withCode("PROTOCOL_ERROR", thrown));
    }
  }

  /** Whatever this throws closes the link. */
  #receive(frame: Frame): void {
    const refusal = frame.id === pb.GSCL_ERROR_ACK.id;
    if (frame.id === pb.GSCL_CLOSE_NOT.id) {
      const { code, message } = decode(pb.GSCL_CLOSE_NOT, frame);
      throw new LaminaError(code, message);
    } else if (frame.id === pb.GSCL_REDIRECT_NOT.id) {
      const { addrs, fresh } = decode(pb.GSCL_REDIRECT_NOT, frame);
      if (!this.#attached) throw new Redirect(addrs);
      this.owner.redirected(new Redirect(addrs, fresh));
    } else if (frame.id === pb.GSCL_QUEUE_NOT.id) {
      this.#startHeartbeat();
      this.owner.queued(this, decode(pb.GSCL_QUEUE_NOT, frame).position);
      if (this.#attached) this.owner.receive(frame);
    } else if (frame.id === pb.GSCL_SERVERS_NOT.id || frame.id === pb.GSCL_SERVERS_ACK.id) {
      this.owner.listed((frame.id === pb.GSCL_SERVERS_NOT.id ? decode(pb.GSCL_SERVERS_NOT, frame) : decode(pb.GSCL_SERVERS_ACK, frame)).servers);
      if (this.#attached) this.owner.receive(frame);
    } else if (!this.#attached) {
      if (refusal || frame.id === this.#awaited?.id) this.#awaited?.take(frame);
    } else if (frame.seq === unnumbered && (refusal || frame.id === pb.GSCL_PING_ACK.id)) {
      // The answer to a heartbeat, or the refusal of a NOT.
    } else {
      this.owner.receive(frame);
      // The server keeps a whisper until it hears of this, and would show it again at the next login.
      if (frame.id === pb.GSCL_CHAT_NOT.id && decode(pb.GSCL_CHAT_NOT, frame).channel === pb.Channel.WHISPER) this.#reportPushes();
    }
  }
}
