import { base64Decode, base64Encode } from "@bufbuild/protobuf/wire";
import { LaminaError } from "./errors.js";

const version = 1;
/** How many requests a client may have made in a burst after the data that is resumed from was written. */
const burst = 4096;
/** A login that has come this far is not resumed, so that its numbers cannot outgrow a frame's 32 bits. */
const maxSeq = 2 ** 31;

/** What a new client needs to continue a login. */
export interface SavedLogin {
  /** The address that the first client connected to. */
  seed: string;
  /** The address of the latest server. */
  address: string;
  token: Uint8Array;
  lastPush: number;
  /** The number of the latest request at the time savedAtMs. */
  seq: number;
  savedAtMs: number;
}

export function formatSaved(saved: SavedLogin): string {
  return JSON.stringify({ version, ...saved, token: base64Encode(saved.token) });
}

export function parseSaved(data: string): SavedLogin {
  let saved: SavedLogin;
  try {
    const { version: written, seed, address, token, lastPush, seq, savedAtMs } = JSON.parse(data);
    const counts = [lastPush, seq, savedAtMs].every((count) => Number.isSafeInteger(count) && count >= 0);
    const texts = [seed, address, token].every((text) => typeof text === "string");
    if (written !== version || !texts || !counts) throw new TypeError("a field is missing or wrong");
    saved = { seed, address, token: base64Decode(token), lastPush, seq, savedAtMs };
  } catch (cause) {
    throw new LaminaError("BAD_REQUEST", "the saved login cannot be read; log in again", { cause });
  }
  if (lastPossibleSeq(saved) > maxSeq) throw new LaminaError("BAD_REQUEST", "the saved login is too old; log in again");
  return saved;
}

/**
 * Returns the highest request number that the earlier client can have used by now. The data may be out of
 * date, because a crash can lose the last writes, and the original of a duplicated tab plays on. The server
 * does not tell its highest number, so this allows for a burst and for one request in each millisecond since.
 */
export function lastPossibleSeq({ seq, savedAtMs }: SavedLogin): number {
  return seq + burst + Math.max(0, Date.now() - savedAtMs);
}
