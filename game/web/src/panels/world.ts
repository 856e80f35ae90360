import { CLGS_WORLD_EXIT_REQ } from "@lamina-mmo/client/pb";
import { World } from "@lamina-mmo/client/world";
import { button, fill, h } from "../dom.js";
import { GSCL_SAY_NOT, GSCL_SLAM_NOT } from "../pb/packets.js";
import type { Player } from "../player.js";
import { inWords } from "../words.js";
import { emotes } from "../world/labels.js";
import { play } from "../world/play.js";
import { cryptPanel } from "./crypt.js";
import { potionButton } from "./hero.js";

const emoteMs = 4000;
const retryMs = 3000;

/** The canvas, with a caption, the emotes and the way into the crypt on top of it. The avatar is out of the world, and so safe, while its player is in a room. */
export function worldPanel(player: Player): HTMLElement {
  const { client } = player;
  const canvas = h("canvas", { tabIndex: 0, ariaLabel: "The world" });
  canvas.dataset["first"] = "";
  const place = h("p", { id: "place" }, "Entering the world…");
  const tools = h("div", { className: "row tools" });
  const crypt = cryptPanel(player);
  // On a narrow screen the Hero panel is out of sight during a fight.
  const potion = Object.assign(potionButton(player), { id: "potion" });
  let stay: { world: World; unlisten: (() => void)[] } | undefined;
  /** Whether the server may have the avatar in the world, which it also may after a request has failed, or after a reload. */
  let present = false;
  let busy = false;

  async function enter(): Promise<void> {
    present = true;
    const world = await World.enter(client);
    fill(tools, h("p", {}, matchMedia("(pointer: coarse)").matches ? "Tap to walk, fight or take." : "WASD or click to walk. Click to fight or take."), ...emoteButtons(world));
    const scene = play(client, world, canvas, place);
    const unlisten = [
      client.on(GSCL_SAY_NOT, ({ entity, text }) => scene.say(entity, text)),
      client.on(GSCL_SLAM_NOT, ({ entity, radius }) => scene.slam(entity, radius)),
    ];
    stay = { world, unlisten };
    crypt.follow(world);
    world.onSnapshot(() => {
      const health = world.entity(world.zone.avatar)?.variables["health"];
      if (typeof health === "number" && health !== player.health.get()) player.health.set(health);
    });
  }

  async function exit(): Promise<void> {
    const left = stay;
    stay = undefined;
    left?.unlisten.forEach((stop) => stop());
    crypt.follow(undefined);
    fill(tools);
    fill(place, "Entering the world…");
    await (left ? left.world.exit() : client.call(CLGS_WORLD_EXIT_REQ));
    present = false;
  }

  /** Enters or leaves, one request at a time, until the avatar is where it should be. A World enters again by itself after a resume. */
  async function follow(): Promise<void> {
    if (busy || !player.placed.get()) return;
    busy = true;
    while (client.state.status !== "ended" && (player.room.get() ? present : !stay)) {
      try {
        await (player.room.get() ? exit() : enter());
      } catch (error) {
        fill(place, inWords(error));
        await new Promise((resolve) => setTimeout(resolve, retryMs));
      }
    }
    busy = false;
  }
  player.placed.watch(() => {
    present ||= player.resumed;
    return follow();
  });
  player.room.watch(follow);
  return h("section", { id: "world" }, canvas, place, ...crypt.elements, potion, tools);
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
