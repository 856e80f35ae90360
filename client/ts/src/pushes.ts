import type { DescMessage, MessageShape } from "@bufbuild/protobuf";
import { decode, type Frame, unnumbered } from "./frame.js";
import { Listeners } from "./listeners.js";
import type { PushType } from "./packet.js";
import * as pb from "./pb/packets.js";

/** How many ids of whispers a client remembers. It equals the most unacknowledged whispers that a server allows for one player. */
const maxWhisperIds = 4096;

/** Hands each push to its handlers, once. */
export class Pushes {
  /** The number of the last push seen. */
  last = 0;
  /**
   * Whether answers to an earlier client's requests may arrive. They look like pushes that have no handler,
   * but carry a request's number. So only a frame that is known to be a push is counted.
   */
  strayAnswers = false;
  readonly #byId = new Map<number, { type: PushType; listeners: Listeners<unknown> }>();
  /** The ids of the latest whispers, oldest first. */
  readonly #whisperIds = new Set<bigint>();

  on<Body extends DescMessage>(type: PushType<Body>, handler: (push: MessageShape<Body>) => void): () => void {
    const entry = this.#byId.get(type.id) ?? { type, listeners: new Listeners() };
    this.#byId.set(type.id, entry);
    return entry.listeners.add(handler as (push: unknown) => void);
  }

  receive(frame: Frame): void {
    if (this.strayAnswers && !this.#byId.has(frame.id) && frame.id !== pb.GSCL_CHAT_NOT.id) return;
    if (frame.seq !== unnumbered) {
      if (frame.seq <= this.last) return;
      this.last = frame.seq;
      if (frame.id === pb.GSCL_CHAT_NOT.id && this.#isRepeat(decode(pb.GSCL_CHAT_NOT, frame))) return;
    }
    const entry = this.#byId.get(frame.id);
    entry?.listeners.emit(decode(entry.type, frame));
  }

  /**
   * Remembers a whisper's id, and reports whether it was known. A server sends a whisper again if it
   * cannot tell whether the whisper has arrived. A whisper that game code pushes directly may have
   * the id 0, and then never counts as a repeat.
   */
  #isRepeat({ channel, id }: { channel: pb.Channel; id: bigint }): boolean {
    if (channel !== pb.Channel.WHISPER || id === 0n) return false;
    if (this.#whisperIds.has(id)) return true;
    this.#whisperIds.add(id);
    const [oldest = id] = this.#whisperIds;
    if (this.#whisperIds.size > maxWhisperIds) this.#whisperIds.delete(oldest);
    return false;
  }
}
