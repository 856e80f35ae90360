import type { Room } from "@lamina-mmo/client/room";
import { arenaView } from "../arena/view.js";
import type { Player } from "../player.js";
import { mapView } from "./map.js";

/** How the page shows one kind of room. */
export interface RoomView {
  /** The kind's name for players. */
  label: string;
  /** Whether the lobby offers to watch. */
  watchable: boolean;
  /** Starts playing in a room that the player has entered, until ended aborts. The elements take the world's place. */
  open(room: Room, player: Player, ended: AbortSignal): HTMLElement[];
  /** Puts the result of a match into words. Other players have sent the bytes, so they may be anything. */
  describeResult?(result: Uint8Array, capacity: number, nameOf: (player: bigint) => string): HTMLElement[];
}

/** By the kinds that the server declares. The lobby lists no others. */
export const views = new Map<string, RoomView>([
  ["arena", arenaView],
  ["isle", mapView("Isle")],
  ["reef", mapView("Reef")],
]);
