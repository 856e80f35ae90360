import { Client } from "@lamina-mmo/client";
import { deviceKey, rememberedName, rememberName } from "./device.js";
import { fill, first, h, hint, submit, textInput } from "./dom.js";
import { Player } from "./player.js";
import { inWords } from "./words.js";

/** An entry of servers.json. */
interface Server {
  id: string;
  ws: string;
}

/** why explains the end of the last login. prepare gets each player before it logs in. */
export function loginScreen(why: string, prepare: (player: Player) => void): HTMLElement {
  const name = first(textInput("name", "Name", { value: rememberedName(), autocomplete: "username", placeholder: "" }));
  const password = textInput("password", "Password", {
    type: "password",
    required: false,
    autocomplete: "current-password",
    placeholder: "Leave empty to play as a guest",
  });
  const server = h("select", { name: "server", required: true });
  const play = submit("Play");
  const cancel = h("button", { type: "button", hidden: true }, "Cancel");
  const status = h("p", { className: "bad", role: "alert" }, why);
  const say = (className: string, textContent: string) => Object.assign(status, { className, textContent });

  async function login(): Promise<void> {
    const fallbacks = Array.from(server.options, (option) => option.value);
    const client = await Client.connect(server.value, { game: "lamina", fallbacks });
    cancel.onclick = () => client.close();
    client.onState((state) => {
      if (state.status !== "queued") return;
      say("waiting", `The server is full. You are number ${state.position} in the queue.`);
      cancel.hidden = false;
    });
    const player = new Player(client);
    player.name.watch((name) => name && rememberName(name));
    prepare(player);
    try {
      const secret = password.value ? { password: password.value } : { deviceKey: deviceKey() };
      await player.login({ name: name.value.trim(), create: true, ...secret });
    } catch (error) {
      const cancelled = client.state.status === "ended" && client.state.reason.code === "CLOSED";
      client.close();
      if (!cancelled) throw error;
    }
  }

  async function onsubmit(event: Event): Promise<void> {
    event.preventDefault();
    play.disabled = true;
    say("waiting", "Logging in…");
    await login().then(
      () => say("", ""),
      (error) => say("bad", inWords(error)),
    );
    play.disabled = false;
    cancel.hidden = true;
  }

  listServers().then(
    (servers) => fill(server, ...servers.map(({ id, ws }) => h("option", { value: ws }, id))),
    () => say("bad", "The list of servers cannot be loaded. Reload the page to try again."),
  );
  return h(
    "form",
    { id: "login", className: "panel", onsubmit },
    h("img", { src: "icon.svg", alt: "" }),
    h("h1", {}, "Lamina"),
    hint("A new name makes a new player. Open a second tab to be two."),
    h("label", {}, "Name", name),
    h("label", {}, "Password", password),
    h("label", {}, "Server", server),
    play,
    cancel,
    status,
  );
}

async function listServers(): Promise<Server[]> {
  return (await fetch("servers.json")).json();
}
