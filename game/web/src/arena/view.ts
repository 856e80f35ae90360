import { Match } from "@lamina-mmo/client/lockstep";
import type { Room } from "@lamina-mmo/client/room";
import { button, fill, h, playerName } from "../dom.js";
import { notify } from "../notices.js";
import type { RoomView } from "../rooms/views.js";
import { inWords } from "../words.js";
import { watchControls } from "./controls.js";
import { ArenaMatch, frameRate, goal, lastFrame, standings } from "./match.js";
import { Table, colourOf } from "./table.js";

const describeEveryMs = 250;

export const arenaView: RoomView = { label: "Arena", watchable: true, open: (room, _, ended) => open(room, ended), describeResult };

function describeResult(result: Uint8Array, capacity: number, nameOf: (player: bigint) => string): HTMLElement[] {
  const ranked = standings(result).slice(0, capacity);
  const name = (id: bigint): HTMLElement => playerName(nameOf(id));
  const [first, second] = ranked;
  if (!first) return [];
  const verdict = first.score === second?.score ? h("p", {}, "It is a draw.") : h("p", {}, name(first.id), " wins.");
  return [verdict, h("p", { className: "hint standings" }, ...ranked.map(({ id, score }) => h("span", {}, name(id), ` ${score} `)))];
}

function timeLeft(frame: number): string {
  const seconds = Math.ceil(Math.max(lastFrame - frame, 0) / frameRate);
  return `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
}

function open(room: Room, ended: AbortSignal): HTMLElement[] {
  const canvas = h("canvas", { tabIndex: 0, ariaLabel: "The arena" });
  const scores = h("p", { id: "scores", className: "caption" });
  const sync = h("p", { id: "sync", hidden: true, title: "The last sealed frame, and the checksum of its state" });
  const how = matchMedia("(pointer: coarse)").matches ? "Drag to steer." : "WASD to steer, Space to dash.";
  const help = h("p", {}, room.spectator ? "You are watching." : `${how} Pocket ${goal} balls.`);
  const dash = h("button", { id: "dash", type: "button", className: "primary", tabIndex: -1, hidden: room.spectator }, "Dash");
  const nameOf = (id: bigint): string => room.members.find(({ player }) => player === id)?.name ?? "";
  const table = new Table(canvas, nameOf);
  const input = watchControls(canvas, dash, ended);
  let sealed = "";

  function describe({ game, status }: Match<ArenaMatch>): void {
    const ranked = game?.players.toSorted((a, b) => b.score - a.score) ?? [];
    const entries = ranked.map(({ id, seat, score }) => {
      const entry = h("span", {}, playerName(nameOf(id)), ` ${score} `);
      entry.style.color = colourOf(seat);
      return entry;
    });
    fill(scores, h("strong", {}, "Arena"), ` ${timeLeft(status.confirmed)} `, ...entries, !status.playing && !room.spectator && "Catching up…");
    fill(sync, sealed, status.desync > 0 && ` · repaired after frame ${status.desync}`);
    sync.hidden = !sealed;
  }

  async function start(): Promise<void> {
    fill(scores, "Entering the arena…");
    const match = await Match.play(room, {
      newGame: (seed) => new ArenaMatch(seed),
      input,
      onConfirm: ({ number }, arena) => (sealed = `Frame ${number} · ${arena.checksum().toString(16).padStart(8, "0")}`),
    }).catch((error: unknown) => fill(scores, inWords(error), " ", button("Try again", start, "primary")));
    if (!match) return;
    match.onEnd((reason) => reason !== room.ended && notify(inWords(reason), "bad"));

    let describedMs = -Infinity;
    requestAnimationFrame(function frame(nowMs) {
      if (ended.aborted) return;
      requestAnimationFrame(frame);
      table.draw(nowMs, match.game, match.player);
      if (nowMs - describedMs < describeEveryMs) return;
      describedMs = nowMs;
      describe(match);
    });
  }
  void start();
  return [canvas, scores, h("div", { className: "row tools" }, help, sync, dash)];
}
