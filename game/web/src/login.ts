import { Client, LaminaError } from "@lamina-mmo/client";
import { deviceKey, forgetResumable, type Login, rememberedName, rememberName, type Resumable } from "./device.js";
import { fill, first, h, hint, playerName, submit, textInput } from "./dom.js";
import { Player } from "./player.js";
import { inWords } from "./words.js";

/** An entry of servers.json. */
interface Server {
  id: string;
  ws: string;
}

/**
 * why explains the end of the last login. prepare gets each player before it logs in. A resumable login is tried
 * first. If there is none or it fails, and the kept login is a guest's, the form submits itself.
 */
export function loginScreen(why: string, prepare: (player: Player) => void, kept?: Login, resumable?: Resumable): HTMLElement {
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
  const question = h("div", { id: "question", className: "card", hidden: true });
  const status = h("p", { className: "bad", role: "alert" }, why);
  const say = (className: string, textContent: string) => Object.assign(status, { className, textContent });

  const options = () => ({ game: "lamina", fallbacks: Array.from(server.options, (option) => option.value) });

  function newPlayer(client: Client): Player {
    cancel.onclick = () => client.close();
    client.onState((state) => {
      if (state.status !== "queued") return;
      say("waiting", `The server is full. You are number ${state.position} in the queue.`);
      cancel.hidden = false;
    });
    const player = new Player(client);
    player.name.watch((name) => name && rememberName(name));
    prepare(player);
    return player;
  }

  /** Reports whether the matter is settled, which it is if the login goes on or the player has cancelled. */
  async function resume({ name, guest, saved }: Resumable): Promise<boolean> {
    play.disabled = true;
    cancel.hidden = false;
    say("waiting", "Logging in…");
    try {
      await newPlayer(Client.resume(saved, options(), guest ? { name, deviceKey: deviceKey() } : {})).resume(name, guest);
      return true;
    } catch (error) {
      forgetResumable();
      return error instanceof LaminaError && error.code === "CLOSED";
    } finally {
      say("", "");
      play.disabled = false;
      cancel.hidden = true;
    }
  }

  async function login(create: boolean): Promise<void> {
    const client = await Client.connect(server.value, options());
    const player = newPlayer(client);
    try {
      const secret = password.value ? { password: password.value } : { deviceKey: deviceKey() };
      await player.login({ name: name.value.trim(), create, ...secret });
    } catch (error) {
      const cancelled = client.state.status === "ended" && client.state.reason.code === "CLOSED";
      client.close();
      if (!cancelled) throw error;
    }
  }

  /** The server does not say whether a name is free or the secret is wrong, so the question covers both. */
  function ask(): void {
    const create = h("button", { type: "button", onclick: () => void start(true) }, "Create a new player");
    const secret = password.value ? "with that password" : "as a guest of this browser";
    fill(question, h("p", {}, "Nobody named ", playerName(name.value.trim()), ` plays ${secret}. Check what you typed, or start anew.`), create);
    say("", "");
    question.hidden = false;
  }

  async function start(create: boolean): Promise<void> {
    play.disabled = question.hidden = true;
    say("waiting", "Logging in…");
    await login(create).then(
      () => say("", ""),
      (error) => (!create && error instanceof LaminaError && error.code === "BAD_CREDENTIALS" ? ask() : say("bad", inWords(error))),
    );
    play.disabled = false;
    cancel.hidden = true;
  }

  function onsubmit(event: Event): void {
    event.preventDefault();
    void start(false);
  }

  async function offer(servers: Server[]): Promise<void> {
    fill(server, ...servers.map(({ id, ws }) => h("option", { value: ws, selected: id === kept?.server }, id)));
    if (resumable && (await resume(resumable))) return;
    if (!kept) return;
    name.value = kept.name;
    if (kept.guest) return void start(false);
    say("", "Type your password to carry on.");
    password.focus();
  }

  listServers().then(offer, () => say("bad", "The list of servers cannot be loaded. Reload the page to try again."));
  return h(
    "form",
    { id: "login", className: "panel", onsubmit, oninput: () => (question.hidden = true) },
    h("img", { src: "icon.svg", alt: "" }),
    h("h1", {}, "Lamina"),
    hint("New here? Just pick a name. Open a second tab to be two."),
    h("label", {}, "Name", name),
    h("label", {}, "Password", password),
    h("label", {}, "Server", server),
    play,
    cancel,
    question,
    status,
  );
}

async function listServers(): Promise<Server[]> {
  return (await fetch("servers.json")).json();
}
