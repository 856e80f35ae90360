import { Guest, type Progress } from "@lamina-mmo/client/hosted";
import type { Room } from "@lamina-mmo/client/room";
import { button, fill, h } from "../dom.js";
import type { Player } from "../player.js";
import { inWords } from "../words.js";
import { play } from "../world/play.js";
import type { RoomView } from "./views.js";

const causes: Record<Progress["cause"], string> = { gate: "Passing the gate…", host: "The map is changing hosts…", rejoin: "Returning to the map…" };

/** A gate leads to another room, whose view carries on with the same guest and elements. */
const atGate = new WeakMap<Player, HTMLElement[]>();

/** A hosted map, drawn as the world is. */
export function mapView(label: string): RoomView {
  return { label, watchable: false, open: (room, player) => atGate.get(player) ?? open(room, player) };
}

function open(room: Room, player: Player): HTMLElement[] {
  const canvas = h("canvas", { tabIndex: 0, ariaLabel: "The map" });
  const place = h("p", { className: "caption" });
  const host = h("p", { id: "host" });
  const bar = h("progress", { ariaLabel: "Loading" });
  const loading = h("div", { className: "loading", role: "status" });
  const elements = [canvas, place, h("div", { className: "row tools" }, h("p", {}, "WASD or click to walk. Gather the pearls."), host), loading];

  function follow(guest: Guest): void {
    const nameHost = (): void => {
      const name = guest.room.members.find(({ player }) => player === guest.host)?.name;
      fill(host, "Hosted by ", guest.host === 0n ? "the server" : h("bdi", {}, name ?? "a player"));
    };
    // The roster, which has the host's name, may come after the map.
    let unfollowRoster = guest.room.onRoster(nameHost);
    guest.onProgress(({ cause, done, steps }) => {
      unfollowRoster();
      unfollowRoster = guest.room.onRoster(nameHost);
      if (cause === "gate" && done < steps) atGate.set(player, elements);
      else atGate.delete(player);
      Object.assign(bar, { max: steps, value: done });
      fill(loading, h("p", {}, causes[cause]), bar);
      loading.hidden = done === steps;
      nameHost();
    });
    guest.onEnd(() => atGate.delete(player));
    loading.hidden = true;
    nameHost();
    play(player.client, guest.world, canvas, place);
  }

  async function enter(): Promise<void> {
    fill(loading, h("p", {}, "Entering the map…"), bar);
    try {
      follow(await Guest.enter(room));
    } catch (error) {
      fill(loading, h("p", {}, inWords(error)), button("Try again", enter, "primary"));
    }
  }
  void enter();
  return elements;
}
