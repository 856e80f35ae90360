import { isFinal, LaminaError, Redirect, withCode } from "./errors.js";
import { type Candidate, maxProbes, type Prober } from "./probe.js";

// The pause before each round of attempts is random, so that the players of a server that died
// do not return all at once. Its ceiling doubles.
const firstPauseMs = 200;
const lastPauseMs = 5000;

/** How many redirects one LOGIN, or one round, follows. */
export const maxRedirects = 8;

/** Tries one server. others are the candidates that ranked below it. */
export type Attempt = (server: Candidate, others: string[]) => Promise<void>;

/** Calls round, after ever longer pauses, until it succeeds or is refused for good. */
export async function persist(cause: LaminaError, forMs: number, signal: AbortSignal, round: (again: boolean) => Promise<void>) {
  const deadline = performance.now() + forMs;
  for (let again = false, ceiling = firstPauseMs; again ? performance.now() < deadline : forMs > 0; again = true) {
    if (again || !(cause instanceof Redirect)) await pause(Math.min(Math.random() * ceiling, deadline - performance.now()), signal);
    ceiling = Math.min(2 * ceiling, lastPauseMs);
    try {
      return await round(again);
    } catch (thrown) {
      signal.throwIfAborted();
      cause = withCode("CONNECTION_FAILED", thrown);
      if (isFinal(cause)) throw cause;
    }
  }
  throw new LaminaError(cause.code, `could not reconnect within ${forMs} ms: ${cause.message}`, { cause });
}

/** Tries each address at most once, group by group, and the best of a group first. A redirect puts its addresses before the rest. */
export async function round(groups: string[][], prober: Prober, attempt: Attempt): Promise<void> {
  const tried = new Set<string>();
  let failure = new LaminaError("UNAVAILABLE", "there is no server to try");
  let redirects = 0;
  for (let group; (group = groups.shift()); ) {
    const untried = group.filter((address) => !tried.has(address));
    if (untried.length > maxProbes) groups.unshift(untried.splice(maxProbes));
    const next = await prober.rank(untried);
    for (let best; (best = next.shift()); ) {
      tried.add(best.address);
      const others = next.filter((one) => !one.failure).map((one) => one.address);
      try {
        if (best.failure) throw best.failure;
        return await attempt(best, others);
      } catch (thrown) {
        failure = withCode("CONNECTION_FAILED", thrown);
      }
      if (isFinal(failure)) throw failure;
      if (failure instanceof Redirect && redirects++ < maxRedirects) {
        groups.unshift(failure.addresses, others);
        break;
      }
    }
  }
  throw failure;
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
