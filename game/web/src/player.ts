import { type Client, LaminaError } from "@lamina-mmo/client";
import { Lobby, type Room } from "@lamina-mmo/client/room";
import { attempt, notify } from "./notices.js";
import * as pb from "./pb/packets.js";
import { Value } from "./value.js";
import { amount } from "./words.js";

/** The codes of a failure that may pass by itself. */
const passing = ["BUSY", "UNAVAILABLE", "RATE_LIMITED", "OUTCOME_UNKNOWN"];
const [firstPauseMs, longestPauseMs] = [500, 8000];

/** What the panels share: the client, and what more than one of them shows. A value is undefined until it has been loaded. */
export class Player {
  readonly name = new Value("");
  /** The avatar's health, as last seen. */
  readonly health = new Value<number | undefined>(undefined);
  readonly gold = new Value<bigint | undefined>(undefined);
  readonly items = new Value<ReadonlyMap<string, bigint> | undefined>(undefined);
  readonly wares = new Value<readonly pb.Ware[] | undefined>(undefined);
  readonly channels = new Value<readonly string[]>([]);
  readonly room = new Value<Room | undefined>(undefined);
  /** Whether the page knows if a room has kept the player's place since an earlier login. */
  readonly placed = new Value(false);
  readonly lobby: Lobby;
  /** Whether the player logged in with this browser's device key, and still can. */
  readonly guest = new Value(false);
  /** Whether this page has taken over the login of the page before a reload. */
  resumed = false;
  readonly #onEnter: (() => unknown)[] = [];
  #entries = 0;

  constructor(readonly client: Client) {
    this.lobby = new Lobby(client);
    client.on(pb.GSCL_INVENTORY_NOT, ({ goods, gift }) => {
      this.#setGoods(goods);
      if (gift) notify(`${gift.from} gave you ${amount(gift.gold)} gold.`);
    });
    client.onResume((complete) => complete || this.#enter());
    this.load(async () => this.wares.set((await client.call(pb.CLGS_SHOP_REQ)).wares));
    this.load(async () => this.#setGoods((await client.call(pb.CLGS_INVENTORY_REQ)).goods));
  }

  async login(credentials: Parameters<Client["login"]>[0]): Promise<void> {
    const { name } = await this.client.login(credentials);
    this.guest.set(!credentials.password);
    this.name.set(name);
    void this.#returnToRoom();
    this.#enter();
  }

  /** Waits until a client from Client.resume has the login. That resume is incomplete, so everything is loaded as after a login. */
  async resume(name: string, guest: boolean): Promise<void> {
    this.resumed = true;
    this.guest.set(guest);
    this.name.set(name);
    await new Promise((resolve, reject) => {
      this.client.onResume(resolve);
      this.client.onState((state) => state.status === "ended" && reject(state.reason));
    });
    void this.#returnToRoom();
  }

  /** Runs a function after the login, and again whenever pushes were missed, before those that follow. */
  onEnter(run: () => unknown): void {
    this.#onEnter.push(run);
  }

  /** Is onEnter for a request that only reads. It is tried again with growing pauses while the server cannot answer it. */
  load(read: () => Promise<unknown>): void {
    this.onEnter(async () => {
      const entry = this.#entries;
      for (let pauseMs = firstPauseMs; entry === this.#entries && this.client.state.status !== "ended"; pauseMs = Math.min(2 * pauseMs, longestPauseMs)) {
        try {
          return await read();
        } catch (error) {
          if (!(error instanceof LaminaError && passing.includes(error.code))) throw error;
        }
        await new Promise((resolve) => setTimeout(resolve, pauseMs));
      }
      return undefined;
    });
  }

  /** Brings the page in line with the room that the player is in, if any. */
  showRoom(): void {
    if (this.room.get() !== this.lobby.current) this.room.set(this.lobby.current);
  }

  /** If rooms cannot be looked up just now, the player starts in the world. */
  async #returnToRoom(): Promise<void> {
    await this.lobby.return().catch(() => {});
    this.showRoom();
    this.placed.set(true);
  }

  #enter(): void {
    this.#entries++;
    for (const run of this.#onEnter) void attempt(run);
  }

  #setGoods(goods?: pb.Goods): void {
    this.gold.set(goods?.gold ?? 0n);
    this.items.set(new Map(goods?.items.map(({ item, count }) => [item, count])));
  }
}
