import type { MessageInitShape } from "@bufbuild/protobuf";
import type { Client } from "../client.js";
import { LaminaError } from "../errors.js";
import * as pb from "../pb/packets.js";
import { Room } from "./room.js";

/** One player's way into rooms. A client has one Lobby. */
export class Lobby {
  readonly client: Client;
  #current?: Room;
  /** A roster can come before the answer to an entry. */
  #latest?: pb.GSCL_ROOM_NOT;
  #ending?: pb.GSCL_ROOM_LEFT_NOT;

  constructor(client: Client) {
    this.client = client;
    client.on(pb.GSCL_ROOM_NOT, (roster) => (this.#latest = roster));
  }

  /** The room that the player is in. */
  get current(): Room | undefined {
    return this.#current?.ended ? undefined : this.#current;
  }

  /** How the player's latest match has ended, if `return` has found no room and that match ended in the last minute or two. The player may have seen it before. */
  get ending(): pb.GSCL_ROOM_LEFT_NOT | undefined {
    return this.#ending;
  }

  /** Returns the cluster's rooms of a kind, or of all kinds. */
  async list(kind = ""): Promise<pb.Room[]> {
    const rooms: pb.Room[] = [];
    for (let more = true; more; ) {
      const page = await this.client.call(pb.CLGS_ROOM_LIST_REQ, { kind, after: rooms.at(-1)?.id ?? "" });
      rooms.push(...page.rooms);
      more = page.more;
    }
    return rooms;
  }

  /** Opens a room, and enters it. */
  create(init: MessageInitShape<typeof pb.CLGS_ROOM_CREATE_REQSchema>): Promise<Room> {
    return this.enter(this.client.call(pb.CLGS_ROOM_CREATE_REQ, init));
  }

  /** Enters a room by its id. */
  join(init: MessageInitShape<typeof pb.CLGS_ROOM_JOIN_REQSchema>): Promise<Room> {
    return this.enter(this.client.call(pb.CLGS_ROOM_JOIN_REQ, init), init.spectate);
  }

  /** Enters the fullest room of a kind that has space, or else a new one. */
  match(init: MessageInitShape<typeof pb.CLGS_ROOM_MATCH_REQSchema>): Promise<Room> {
    return this.enter(this.client.call(pb.CLGS_ROOM_MATCH_REQ, init));
  }

  /** Enters the room that still keeps a place or a seat for the player, as after a reload. It gives undefined if there is none. */
  async return(): Promise<Room | undefined> {
    const answer = this.client.call(pb.CLGS_ROOM_RETURN_REQ);
    const { room, spectator, ending } = await answer;
    this.#ending = ending;
    return room && this.enter(answer, spectator);
  }

  /** Takes any answer that names the room that the player is then in. The room before ends with LEFT. */
  async enter(answer: Promise<{ room?: pb.Room }>, spectator = false): Promise<Room> {
    const { room } = await (this.current?.whileMoving(answer) ?? answer);
    if (!room) throw new LaminaError("PROTOCOL_ERROR", "the server named no room");
    this.#current?.end(new LaminaError("LEFT", "the player has entered another room"));
    this.#current = new Room(this, room, spectator, this.#latest?.room?.id === room.id ? this.#latest : undefined);
    return this.#current;
  }

  /** Adds a handler for when a member of the player's party has entered a room, and a place is held. */
  onInvite(handler: (invite: pb.GSCL_ROOM_INVITE_NOT) => void): () => void {
    return this.client.on(pb.GSCL_ROOM_INVITE_NOT, handler);
  }

  /** Adds a handler for when the game has opened a room with a seat for the player. To take the seat, join the room. */
  onSeat(handler: (seat: pb.GSCL_ROOM_SEAT_NOT) => void): () => void {
    return this.client.on(pb.GSCL_ROOM_SEAT_NOT, handler);
  }
}
