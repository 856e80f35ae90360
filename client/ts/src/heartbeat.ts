export interface HeartbeatEvents {
  /** Time has passed. If ping is set, the server needs to hear from the client, or to be asked. */
  beat(ping: boolean): void;
  dead(): void;
}

/** Shows a server that the client is alive, and finds out whether the server is. */
export class Heartbeat {
  #timer: ReturnType<typeof setTimeout> | undefined;
  #due = 0;
  #heard = true;
  #spoke = false;
  /** When the silent server was first pinged. */
  #asked: number | undefined;

  constructor(
    private readonly intervalMs: number,
    private readonly timeoutMs: number,
    private readonly events: HeartbeatEvents,
  ) {
    this.#schedule();
  }

  heard(): void {
    if (this.#heard) return;
    this.#heard = true;
    // In a hidden tab, Chromium slows a chain of timers to one a minute. A timer that is set
    // from a socket's event starts a new chain.
    this.#arm();
  }

  spoke(): void {
    this.#spoke = true;
  }

  stop(): void {
    clearTimeout(this.#timer);
  }

  #schedule(): void {
    // Traffic is noted as a flag, so it takes two looks in each interval to be sure that no
    // silence lasts a whole one.
    this.#due = performance.now() + this.intervalMs / 2;
    this.#arm();
  }

  #arm(): void {
    this.stop();
    this.#timer = setTimeout(() => this.#look(), Math.max(this.#due - performance.now(), 0));
  }

  #look(): void {
    const now = performance.now();
    this.#asked = this.#heard ? undefined : (this.#asked ?? now);
    if (this.#asked !== undefined && now - this.#asked >= this.timeoutMs) return this.events.dead();
    this.#schedule();
    this.events.beat(!this.#heard || !this.#spoke);
    this.#heard = this.#spoke = false;
  }
}
