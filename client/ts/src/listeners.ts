/** The handlers of one event. */
export class Listeners<Event> {
  readonly #handlers = new Set<{ handle(event: Event): void }>();

  get empty(): boolean {
    return this.#handlers.size === 0;
  }

  /** Returns a function that removes the handler. */
  add(handle: (event: Event) => void): () => void {
    const handler = { handle };
    this.#handlers.add(handler);
    return () => void this.#handlers.delete(handler);
  }

  /**
   * Each handler runs as a microtask. That keeps it in order with the code that awaits an answer,
   * and what it throws is reported as uncaught without harming the client.
   */
  emit(event: Event): void {
    for (const handler of this.#handlers) {
      queueMicrotask(() => this.#handlers.has(handler) && handler.handle(event));
    }
  }
}
