import { setTimeout as sleep } from "node:timers/promises";

/** Only a failing test sits this out. */
const patienceMs = 45_000;

/** Waits until look returns something truthy, and returns that. */
export async function until<T>(look: () => T | Promise<T>): Promise<NonNullable<T>> {
  for (const deadline = Date.now() + patienceMs; Date.now() < deadline; await sleep(5)) {
    const found = await look();
    if (found) return found;
  }
  throw new Error(`gave up waiting for ${look}`);
}
