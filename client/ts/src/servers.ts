import { isFinal, LaminaError, Redirect, withCode } from "./errors.js";

// The pause before each attempt is random, so that the players of a server that died do not
// return all at once. Its ceiling doubles.
const firstPauseMs = 200;
const lastPauseMs = 5000;

const maxAddresses = 64;

/** Chooses which server to try next, and when. */
export class Servers {
  /** Best first. */
  #addresses: string[] = [];

  constructor(addresses: readonly string[]) {
    this.#prefer(addresses);
  }

  /** Tries the servers in turn, until one takes the client or refuses it for good. */
  async find(cause: LaminaError, forMs: number, signal: AbortSignal, attempt: (address: string) => Promise<void>) {
    const deadline = performance.now() + forMs;
    for (let next = 0, ceiling = firstPauseMs; performance.now() < deadline; next++) {
      if (cause instanceof Redirect) {
        this.#prefer(cause.addresses);
        next = 0;
      }
      await pause(Math.min(Math.random() * ceiling, deadline - performance.now()), signal);
      ceiling = Math.min(2 * ceiling, lastPauseMs);
      const address = this.#addresses[next % this.#addresses.length]!;
      try {
        await attempt(address);
        return this.#prefer([address]);
      } catch (thrown) {
        signal.throwIfAborted();
        cause = withCode("CONNECTION_FAILED", thrown);
        if (isFinal(cause)) throw cause;
      }
    }
    throw new LaminaError(cause.code, `could not reconnect within ${forMs} ms: ${cause.message}`, { cause });
  }

  #prefer(addresses: readonly string[]): void {
    this.#addresses = [...new Set([...addresses, ...this.#addresses])].slice(0, maxAddresses);
  }
}

/** Resolves after ms, or rejects as soon as signal aborts. */
function pause(ms: number, signal: AbortSignal): Promise<void> {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const abort = () => {
      clearTimeout(timer);
      reject(signal.reason);
    };
    const timer = setTimeout(
      () => {
        signal.removeEventListener("abort", abort);
        resolve();
      },
      Math.max(ms, 0),
    );
    signal.addEventListener("abort", abort, { once: true });
  });
}
