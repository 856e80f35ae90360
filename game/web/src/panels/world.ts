import { World } from "@lamina-mmo/client/world";
import { button, fill, h } from "../dom.js";
import { GSCL_SAY_NOT } from "../pb/packets.js";
import type { Player } from "../player.js";
import { inWords } from "../words.js";
import { emotes } from "../world/labels.js";
import { play } from "../world/play.js";

const emoteMs = 4000;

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
      const scene = play(player.client, world, canvas, place);
      player.client.on(GSCL_SAY_NOT, ({ entity, text }) => scene.say(entity, text));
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
