// This program sends a packet through the Go program that its argument names, and expects it back.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { create, fromBinary, toBinary } from "@bufbuild/protobuf";
import { Rarity } from "./common/packets.js";
import { CLGS_ALL_NOT } from "./pb/packets.js";

const { schema } = CLGS_ALL_NOT;
const sent = create(schema, {
  settings: { sound: true, keys: ["a", 1, null, { deep: "é" }] },
  nickname: "grüß",
  names: [{ value: "" }],
  values: { a: { kind: { case: "numberValue", value: 1.5 } } },
  choice: { case: "chosen", value: { label: "sword", channel: 1 } },
  any: { typeUrl: "type.googleapis.com/shop.Price", value: new Uint8Array([8, 1]) },
  mask: { paths: ["a.b"] },
  at: { seconds: 1n },
  lasts: { nanos: 2 },
  nothing: {},
  flag: false,
  raw: new Uint8Array([255]),
  double: 0.1,
  float: 0.5,
  int32: -1,
  int64: -2n,
  uint32: 0,
  uint64: 3n,
  items: { 1: { rarity: Rarity.RARE } },
  rarity: Rarity.RARE,
  price: { gold: 7 },
});
const answer = execFileSync(process.argv[2], [Buffer.from(toBinary(schema, sent)).toString("hex")], { encoding: "utf8" });
assert.deepEqual(fromBinary(schema, new Uint8Array(Buffer.from(answer, "hex"))), sent);
