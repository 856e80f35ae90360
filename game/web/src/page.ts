// The reference game's page: a login screen, and then the world with a panel for each feature around it.

import { guardClicks, releaseButtons } from "./clicks.js";
import { forgetResumable, keepOverReload, keepResumable, keptResumable, type Login, type Resumable, takeLogin } from "./device.js";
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
import { resultCard } from "./rooms/result.js";
import { roomStage } from "./rooms/stage.js";
import { inWords } from "./words.js";

/** The ends of a login that need no explaining. */
const ownChoice = ["LOGGED_OUT", "CLOSED"];

/** The player whose game is on the screen. */
let current: Player | undefined;

function show(screen: HTMLElement): void {
  document.getElementById("screen")!.replaceChildren(screen);
  screen.querySelector<HTMLElement>("[data-first]")?.focus();
}

function showLogin(why = "", kept?: Login, resumable?: Resumable): void {
  current = undefined;
  document.title = "Lamina";
  show(loginScreen(why, prepareGame, kept, resumable));
}

/** Keeps the login in the tab's storage until it ends, for whatever reason. */
function keepLogin({ client, name, guest }: Player): void {
  let saved: string | undefined;
  function keep(): void {
    if (saved && client.state.status !== "ended") keepResumable({ name: name.get(), guest: guest.get(), saved });
  }
  client.onSave((latest) => {
    saved = latest;
    keep();
  });
  name.watch(keep);
  guest.watch(keep);
  client.onState(({ status }) => status === "ended" && forgetResumable());
}

/** Runs before the login, so that the panels hear the pushes that follow it at once. */
function prepareGame(player: Player): void {
  keepLogin(player);
  const world = worldPanel(player);
  const left = h("div", { className: "column" }, heroPanel(player), inventoryPanel(player), partyPanel(player), roomsPanel(player), accountPanel(player));
  const stage = h("div", { className: "column stage" }, resultCard(player), world, roomStage(player, world), chatPanel(player));
  const right = h("div", { className: "column" }, shopPanel(player), tradePanel(player), socialPanel(player));
  const game = h("div", { id: "game" }, topBar(player), h("main", {}, left, stage, right));
  guardClicks(left, right);
  releaseButtons(game);
  player.name.watch((name) => name && (document.title = `${name} · Lamina`));
  player.onEnter(() => {
    current = player;
    if (!game.isConnected) show(game);
  });
  player.client.onState((state) => {
    if (state.status === "ended" && game.isConnected) showLogin(ownChoice.includes(state.reason.code) ? "" : inWords(state.reason));
  });
}

keepOverReload(() => current && { name: current.name.get(), guest: current.guest.get(), server: current.client.serverId });
showLogin("", takeLogin(), keptResumable());
