import type { Client } from "@lamina-mmo/client";
import { Lobby, type Room } from "@lamina-mmo/client/room";
import { attempt } from "./notices.js";
import * as pb from "./pb/packets.js";
import { Value } from "./value.js";

/** What the panels share: the client, and what more than one of them shows. */
export class Player {
  readonly name = new Value("");
  readonly gold = new Value(0n);
  readonly items = new Value<ReadonlyMap<string, bigint>>(new Map());
  readonly wares = new Value<readonly pb.Ware[]>([]);
  readonly room = new Value<Room | undefined>(undefined);
  readonly lobby: Lobby;
  readonly #onEnter: (() => unknown)[] = [];

  constructor(readonly client: Client) {
    this.lobby = new Lobby(client);
    client.on(pb.GSCL_INVENTORY_NOT, ({ goods }) => this.#setGoods(goods));
    client.onResume((complete) => complete || this.#enter());
    this.onEnter(async () => this.#setGoods((await client.call(pb.CLGS_INVENTORY_REQ)).goods));
    this.onEnter(async () => this.wares.set((await client.call(pb.CLGS_SHOP_REQ)).wares));
  }

  async login(credentials: Parameters<Client["login"]>[0]): Promise<void> {
    const { name } = await this.client.login(credentials);
    this.name.set(name);
    this.#enter();
  }

  /** Runs load after the login, and again whenever pushes were missed, before those that follow. */
  onEnter(load: () => unknown): void {
    this.#onEnter.push(load);
  }

  /** Brings the page in line with the room that the player is in, if any. */
  showRoom(): void {
    if (this.room.get() !== this.lobby.current) this.room.set(this.lobby.current);
  }

  #enter(): void {
    for (const load of this.#onEnter) void attempt(load);
  }

  #setGoods(goods?: pb.Goods): void {
    this.gold.set(goods?.gold ?? 0n);
    this.items.set(new Map(goods?.items.map(({ item, count }) => [item, count])));
  }
}
