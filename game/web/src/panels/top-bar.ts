import type { State } from "@lamina-mmo/client";
import { fill, h, playerName, repeatButton } from "../dom.js";
import type { Player } from "../player.js";

export function topBar({ client, name }: Player): HTMLElement {
  const connection = h("span", { id: "connection", role: "status" });
  const show = (state: State) => {
    connection.className = state.status;
    if (state.status === "playing") connection.textContent = `Connected to ${client.serverId}`;
    else if (state.status === "queued") connection.textContent = `Number ${state.position} in the queue…`;
    else connection.textContent = "Reconnecting…";
  };
  client.onState(show);

  const who = h("span", { id: "who" });
  name.watch((name) => fill(who, playerName(name)));

  // With no server to tell, a logout would wait for as long as the reconnect does. So a second click must count while the first is waiting.
  const leave = () => (client.state.status === "playing" ? client.logout() : client.close());
  return h("header", {}, h("img", { src: "icon.svg", alt: "" }), h("h1", {}, "Lamina"), connection, who, repeatButton("Log out", leave));
}
