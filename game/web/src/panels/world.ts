import type { Client } from "@lamina-mmo/client";
import { type Entity, type Point, World } from "@lamina-mmo/client/world";
import { button, fill, h } from "../dom.js";
import { notify } from "../notices.js";
import { GSCL_SAY_NOT } from "../pb/packets.js";
import type { Player } from "../player.js";
import { inWords } from "../words.js";
import { watchKeys } from "../world/keys.js";
import { emotes } from "../world/labels.js";
import { Pilot } from "../world/pilot.js";
import { Scene } from "../world/scene.js";

const emoteMs = 4000;
/** A frame that comes later than this, as in a tab that was hidden, does not make up for all of it. */
const maxFrameSeconds = 0.25;
const describeEveryMs = 250;

/** The canvas, with a caption and the emotes on top of it. */
export function worldPanel(player: Player): HTMLElement {
  const canvas = h("canvas", { tabIndex: 0, ariaLabel: "The world" });
  canvas.dataset["first"] = "";
  const place = h("p", { id: "place" }, "Entering the world…");
  const tools = h("div", { className: "row tools" });
  let entered: Promise<World> | undefined;

  async function enter(): Promise<void> {
    if (entered) return; // a World enters again by itself
    fill(tools);
    try {
      const world = await (entered = World.enter(player.client));
      fill(tools, h("p", {}, "WASD or click to walk. Click to fight or take."), ...emoteButtons(world));
      play(player.client, world, canvas, place);
    } catch (error) {
      entered = undefined;
      fill(place, inWords(error));
      fill(tools, button("Try again", enter, "primary"));
    }
  }
  player.onEnter(enter);
  return h("section", { id: "world" }, canvas, place, tools);
}

function emoteButtons(world: World): HTMLElement[] {
  let timer = 0;
  function show(emote: string): Promise<void> {
    clearTimeout(timer);
    timer = setTimeout(() => world.set("emote", "").catch(() => {}), emoteMs); // nobody is waiting for it
    return world.set("emote", emote);
  }
  return Object.entries(emotes).map(([name, emote]) => Object.assign(button(emote, () => show(emote)), { title: name, ariaLabel: name }));
}

/** Runs frames until the client ends. */
function play(client: Client, world: World, canvas: HTMLCanvasElement, place: HTMLElement): void {
  const ended = new AbortController();
  const keys = watchKeys(ended.signal);
  const pilot = new Pilot(client, world);
  const scene = new Scene(canvas, world, pilot);
  client.on(GSCL_SAY_NOT, ({ entity, text }) => scene.say(entity, text));
  world.onError((error) => notify(inWords(error), "bad"));
  canvas.onpointerdown = (event) => event.button === 0 && pilot.aim(scene.pick(event));
  canvas.onpointermove = (event) => {
    const picked = scene.pick(event);
    canvas.classList.toggle("aiming", "id" in picked);
    if (event.buttons === 1 && !pilot.target && !("id" in picked)) pilot.aim(picked);
  };

  let [lastMs, describedMs] = [performance.now(), -Infinity];
  requestAnimationFrame(function frame(nowMs) {
    if (client.state.status === "ended") return ended.abort();
    requestAnimationFrame(frame);
    if (!canvas.offsetParent) return pilot.legs.settle(); // a room has the stage, and the keys
    pilot.advance(keys(), Math.min((nowMs - lastMs) / 1000, maxFrameSeconds));
    scene.draw((lastMs = nowMs));
    if (nowMs - describedMs < describeEveryMs) return;
    describedMs = nowMs;
    fill(place, h("strong", {}, world.zone.zone), " ", coordinates(world.position));
    fill(canvas, ...world.entities().map(describe));
  });
}

const coordinates = ({ x, y }: Point) => `${Math.round(x)}, ${Math.round(y)}`;

/** What is in the canvas, for a screen reader. */
function describe({ variables: { name, kind, item }, position }: Entity): HTMLElement {
  return h("p", {}, `${name ?? kind ?? item} at ${coordinates(position)}`);
}
