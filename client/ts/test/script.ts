import { create, type DescMessage, fromBinary, type MessageInitShape, toBinary } from "@bufbuild/protobuf";
import { Client, type Dial, type Options, type PacketType, type SocketEvents } from "@lamina-mmo/client";
import * as pb from "@lamina-mmo/client/pb";
import type { TestContext } from "node:test";
import { setImmediate } from "node:timers/promises";
import { until } from "./wait.js";

/** The server's end of one connection, played by a test. */
export class Peer {
  closed = false;
  readonly unread: Buffer[] = [];

  constructor(
    readonly address: string,
    readonly events: SocketEvents,
  ) {}

  /** Takes the oldest frame of this type. */
  async take<Body extends DescMessage>(type: PacketType<Body>) {
    const frame = await until(() => this.unread.find((frame) => frame.readUInt16BE(4) === type.id));
    this.unread.splice(this.unread.indexOf(frame), 1);
    return { seq: frame.readUInt32BE(8), body: fromBinary(type.schema, frame.subarray(12)) };
  }

  send<Body extends DescMessage>(type: PacketType<Body>, seq: number, init?: MessageInitShape<Body>): void {
    this.events.received(frame(type, seq, init));
  }
}

export function frame<Body extends DescMessage>(type: PacketType<Body>, seq: number, init?: MessageInitShape<Body>) {
  const body = toBinary(type.schema, create(type.schema, init));
  const header = Buffer.alloc(12);
  header.writeUInt32BE(body.length);
  header.writeUInt16BE(type.id, 4);
  header.writeUInt8(0x21, 6);
  header.writeUInt32BE(seq, 8);
  return Buffer.concat([header, body]);
}

/** Connects a client to peers in memory, for what a real server cannot be made to do on cue. */
export async function connect(t: TestContext, options: Options = {}, heartbeatMs = 60_000) {
  const dialled: Peer[] = [];
  const dial: Dial = (address, events) => {
    const peer = new Peer(address, events);
    dialled.push(peer);
    // A test that has a list of servers pushes it.
    const send = (bytes: Uint8Array) => Buffer.from(bytes).readUInt16BE(4) === pb.CLGS_SERVERS_REQ.id || peer.unread.push(Buffer.from(bytes));
    return { unsent: 0, send, close: () => (peer.closed = true) };
  };
  async function accept(): Promise<Peer> {
    const peer = await until(() => dialled.shift());
    peer.events.opened();
    peer.send(pb.GSCL_HELLO_ACK, 0, { serverId: peer.address, heartbeatMs });
    await peer.take(pb.CLGS_HELLO_REQ);
    await setImmediate(); // the client acts on HELLO's answer
    return peer;
  }
  const [client, peer] = await Promise.all([Client.connect("first", { ...options, dial }), accept()]);
  t.after(() => client.close());
  const heard: string[] = [];
  client.on(pb.GSCL_CHAT_NOT, ({ text }) => heard.push(text));
  return { client, peer, accept, heard, dial };
}

export async function logIn(...args: Parameters<typeof connect>) {
  const scene = await connect(...args);
  const login = scene.client.login({ name: "Ann" });
  scene.peer.send(pb.GSCL_LOGIN_ACK, (await scene.peer.take(pb.CLGS_LOGIN_REQ)).seq, { resumeToken: Uint8Array.of(1) });
  await login;
  return scene;
}
