import type { DescMessage, MessageInitShape, MessageShape } from "@bufbuild/protobuf";
import { LaminaError, Redirect, withCode } from "./errors.js";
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
  /** Returns what to resume, if there is a login. It is asked once the server has answered HELLO. */
  resumption(): { resumeToken: Uint8Array; lastPush: number } | undefined;
  /** The handshake is over. This precedes the frames that came right behind it. */
  attach(link: Link, resumed?: pb.GSCL_RESUME_ACK): void;
  /** A LOGIN or a RESUME waits for a place on a full server. */
  queued(position: number): void;
  receive(frame: Frame): void;
  redirected(redirect: Redirect): void;
  lost(reason: LaminaError): void;
  lastPush(): number;
}

/** One connection: its handshake, its heartbeat and its goodbye. Other frames go to the owner. */
export class Link {
  serverId = "";
  /** Resolves once the link is attached, and rejects if it ends before that. */
  readonly attached: Promise<void>;

  readonly #socket: Socket;
  readonly #reader = new FrameReader();
  readonly #deadline: ReturnType<typeof setTimeout>;
  #handshake: { resolve(): void; reject(reason: LaminaError): void } | undefined;
  #awaited: { id: number; take(frame: Frame): void } | undefined;
  #heartbeat: Heartbeat | undefined;
  #heartbeatMs = defaultHeartbeatMs;
  #reportedPush = 0;
  #closed = false;

  constructor(
    address: string,
    private readonly options: Required<Options>,
    private readonly owner: LinkOwner,
  ) {
    this.#socket = options.dial(address, {
      opened: () => this.#hello(),
      received: (bytes) => this.#read(bytes),
      closed: (why) => this.close(new LaminaError("CONNECTION_FAILED", `${address}: ${why}`)),
    });
    this.attached = new Promise((resolve, reject) => (this.#handshake = { resolve, reject }));
    this.#deadline = setTimeout(() => this.#giveUp(`${address} did not answer`), options.timeoutMs);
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
    if (this.#handshake) this.#handshake.reject(reason);
    else this.owner.lost(reason);
  }

  /** Closes the link without telling anybody. */
  abandon(): void {
    this.#closed = true;
    clearTimeout(this.#deadline);
    this.#heartbeat?.stop();
    this.#socket.close();
  }

  #giveUp(what: string): void {
    this.close(new LaminaError("CONNECTION_FAILED", `${what} within ${this.options.timeoutMs} ms`));
  }

  // The handshake goes by callbacks. With promises, the pushes that share a message with
  // RESUME's answer would be read before that answer had been acted on.
  #hello(): void {
    const { game, version } = this.options;
    this.#exchange(pb.CLGS_HELLO_REQ, { protocol, game, clientVersion: version }, (hello) => {
      this.serverId = hello.serverId;
      this.#heartbeatMs = hello.heartbeatMs || defaultHeartbeatMs;
      const resumption = this.owner.resumption();
      if (resumption) this.#exchange(pb.CLGS_RESUME_REQ, resumption, (resumed) => this.#attach(resumed));
      else this.#attach();
    });
  }

  #exchange<Body extends DescMessage, Ack extends DescMessage>(
    type: RequestType<Body, Ack>,
    init: MessageInitShape<Body>,
    then: (ack: MessageShape<Ack>) => void,
  ): void {
    this.#awaited = { id: type.ack.id, take: (frame) => then(decodeAnswer(type.ack, frame)) };
    this.send(encode(type, init));
  }

  #attach(resumed?: pb.GSCL_RESUME_ACK): void {
    this.#handshake?.resolve();
    this.#handshake = this.#awaited = undefined;
    this.#startHeartbeat();
    this.owner.attach(this, resumed);
  }

  /** The heartbeat takes over from the handshake's deadline, which a wait in the queue would miss. */
  #startHeartbeat(): void {
    clearTimeout(this.#deadline);
    this.#heartbeat ??= new Heartbeat(this.#heartbeatMs, this.options.timeoutMs, {
      beat: (ping) => this.#beat(ping),
      dead: () => this.#giveUp("the server did not answer a heartbeat"),
    });
  }

  #beat(ping: boolean): void {
    const lastPush = this.#handshake ? 0 : this.owner.lastPush();
    if (lastPush !== this.#reportedPush) this.send(encode(pb.CLGS_PUSHES_SEEN_NOT, { lastPush }));
    this.#reportedPush = lastPush;
    if (ping) this.send(encode(pb.CLGS_PING_REQ));
  }

  #read(bytes: Uint8Array): void {
    if (this.#closed) return;
    this.#heartbeat?.heard();
    try {
      for (const frame of this.#reader.read(bytes)) {
        this.#receive(frame);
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
      const redirect = new Redirect(decode(pb.GSCL_REDIRECT_NOT, frame).addrs);
      if (this.#handshake) throw redirect;
      this.owner.redirected(redirect);
    } else if (frame.id === pb.GSCL_QUEUE_NOT.id) {
      this.#startHeartbeat();
      this.owner.queued(decode(pb.GSCL_QUEUE_NOT, frame).position);
      if (!this.#handshake) this.owner.receive(frame);
    } else if (this.#awaited) {
      if (refusal || frame.id === this.#awaited.id) this.#awaited.take(frame);
    } else if (frame.seq === unnumbered && (refusal || frame.id === pb.GSCL_PING_ACK.id)) {
      // The answer to a heartbeat, or the refusal of a NOT.
    } else {
      this.owner.receive(frame);
    }
  }
}
