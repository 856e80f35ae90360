import { LaminaError } from "@lamina-mmo/client";
import type { Goods } from "./pb/packets.js";

/** For the codes whose own message is written for a programmer. */
const sentences: Record<string, string> = {
  BUSY: "The server is busy. Try again in a moment.",
  CONNECTION_FAILED: "The server cannot be reached.",
  INTERNAL: "Something went wrong on the server.",
  OUTCOME_UNKNOWN: "That may or may not have worked. Look before you try again.",
  REPLACED: "You logged in somewhere else.",
  SERVER_FULL: "The server is full. Try another.",
  STALE_SEQ: "That may or may not have worked. Look before you try again.",
  UNAVAILABLE: "That is out of reach for now. Try again in a moment.",
  VERSION_MISMATCH: "This page is out of date. Reload it.",
};

/** These come with an operator's reason, which needs a lead-in. */
const leadIns: Record<string, string> = { KICKED: "You were removed from the game", BANNED: "You are banned" };

/** Returns an error as a sentence for the player. */
export function inWords(error: unknown): string {
  if (!(error instanceof LaminaError)) return sentence(error instanceof Error ? error.message : String(error));
  if (error.code === "NO_ANSWER" && error.cause instanceof LaminaError) return inWords(error.cause);
  const leadIn = leadIns[error.code];
  return sentences[error.code] ?? sentence(leadIn ? `${leadIn}: ${error.message}` : error.message);
}

function sentence(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1) + (/[.!?]$/.test(text) ? "" : ".");
}

export const amount = (count: bigint | number) => count.toLocaleString("en");

export function goodsInWords(goods?: Goods): string {
  const parts = goods?.items.map(({ item, count }) => `${amount(count)} ${item}`) ?? [];
  if (goods?.gold) parts.push(`${amount(goods.gold)} gold`);
  return parts.join(" and ") || "nothing";
}

/** Returns the name of a zone's map. The id of an instance or an overflow copy starts with that name. */
export const mapOf = (zone: string) => zone.replace(/#.*/, "");
