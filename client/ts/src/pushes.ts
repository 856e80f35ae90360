import type { DescMessage, MessageShape } from "@bufbuild/protobuf";
import { decode, type Frame, unnumbered } from "./frame.js";
import { Listeners } from "./listeners.js";
import type { PushType } from "./packet.js";

/** Hands each push to its handlers, once. */
export class Pushes {
  /** The number of the last push seen. */
  last = 0;
  readonly #byId = new Map<number, { type: PushType; listeners: Listeners<unknown> }>();

  on<Body extends DescMessage>(type: PushType<Body>, handler: (push: MessageShape<Body>) => void): () => void {
    const entry = this.#byId.get(type.id) ?? { type, listeners: new Listeners() };
    this.#byId.set(type.id, entry);
    return entry.listeners.add(handler as (push: unknown) => void);
  }

  receive(frame: Frame): void {
    if (frame.seq !== unnumbered) {
      if (frame.seq <= this.last) return;
      this.last = frame.seq;
    }
    const entry = this.#byId.get(frame.id);
    entry?.listeners.emit(decode(entry.type, frame));
  }
}
