// The reference game's page: a login screen, and then the world with a panel for each feature around it.

import { h } from "./dom.js";
import { loginScreen } from "./login.js";
import { accountPanel } from "./panels/account.js";
import { chatPanel } from "./panels/chat.js";
import { heroPanel } from "./panels/hero.js";
import { inventoryPanel } from "./panels/inventory.js";
import { partyPanel } from "./panels/party.js";
import { roomsPanel } from "./panels/rooms.js";
import { shopPanel } from "./panels/shop.js";
import { socialPanel } from "./panels/social.js";
import { topBar } from "./panels/top-bar.js";
import { tradePanel } from "./panels/trade.js";
import { worldPanel } from "./panels/world.js";
import type { Player } from "./player.js";
import { roomStage } from "./rooms/stage.js";
import { inWords } from "./words.js";

/** The ends of a login that need no explaining. */
const ownChoice = ["LOGGED_OUT", "CLOSED"];

function show(screen: HTMLElement): void {
  document.getElementById("screen")!.replaceChildren(screen);
  screen.querySelector<HTMLElement>("[data-first]")?.focus();
}

function showLogin(why = ""): void {
  document.title = "Lamina";
  show(loginScreen(why, prepareGame));
}

/** Runs before the login, so that the panels hear the pushes that follow it at once. */
function prepareGame(player: Player): void {
  const world = worldPanel(player);
  const game = h(
    "div",
    { id: "game" },
    topBar(player),
    h(
      "main",
      {},
      h("div", { className: "column" }, heroPanel(player), inventoryPanel(player), partyPanel(player), roomsPanel(player), accountPanel(player)),
      h("div", { className: "column stage" }, world, roomStage(player, world), chatPanel(player)),
      h("div", { className: "column" }, shopPanel(player), tradePanel(player), socialPanel(player)),
    ),
  );
  player.name.watch((name) => name && (document.title = `${name} · Lamina`));
  player.onEnter(() => game.isConnected || show(game));
  player.client.onState((state) => {
    if (state.status === "ended" && game.isConnected) showLogin(ownChoice.includes(state.reason.code) ? "" : inWords(state.reason));
  });
}

showLogin();
