import { LaminaError } from "../errors.js";
import type { Room } from "../room/index.js";
import { World } from "../world/index.js";
import { type Progress, Relay } from "./relay.js";

const maxCommandBytes = 512;

/** One player's stay on hosted maps, across gates and changes of host. */
export class Guest {
  /** Plays as in a server's zone, but for `set`, which is refused. Its `exit` leaves the room. */
  readonly world: World;
  readonly #relay: Relay;

  /** Puts the avatar on the map of a room that the player has entered. */
  static async enter(room: Room): Promise<Guest> {
    const relay = new Relay(room);
    return new Guest(relay, await World.over(relay));
  }

  private constructor(relay: Relay, world: World) {
    this.#relay = relay;
    this.world = world;
  }

  /** It is another after each gate. */
  get room(): Room {
    return this.#relay.room;
  }

  /** The player who runs the map, or 0 for the server. */
  get host(): bigint {
    return this.#relay.host;
  }

  /** Sends bytes to the game's logic on the host. They may be lost. It returns false while the map is loading. */
  command(command: Uint8Array): boolean {
    if (command.length > maxCommandBytes) throw new LaminaError("BAD_REQUEST", `a command has at most ${maxCommandBytes} bytes, not ${command.length}`);
    return this.#relay.command(command);
  }

  /** Adds a handler for a loading bar. The avatar cannot walk until `done` has reached `steps`. */
  onProgress(handler: (progress: Progress) => void): () => void {
    return this.#relay.progress.add(handler);
  }

  /** Adds a handler for the end of the stay, unless `world.exit` has ended it. A gate is none. */
  onEnd(handler: (reason: LaminaError) => void): () => void {
    return this.#relay.ends.add(handler);
  }
}
