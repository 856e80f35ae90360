import type { DescMessage } from "@bufbuild/protobuf";

/** Describes one type of packet. `lamina gen` writes these into packets.ts. */
export interface PacketType<Body extends DescMessage = DescMessage> {
  readonly id: number;
  readonly route: "CLGS" | "GSCL" | "CLCL";
  readonly kind: "REQ" | "ACK" | "NOT";
  readonly schema: Body;
}

/** A REQ that a client sends, with the ACK that answers it. */
export interface RequestType<Body extends DescMessage = DescMessage, Ack extends DescMessage = DescMessage>
  extends PacketType<Body> {
  readonly route: "CLGS" | "CLCL";
  readonly kind: "REQ";
  readonly ack: PacketType<Ack>;
}

/** A NOT that a client sends. */
export interface NoticeType<Body extends DescMessage = DescMessage> extends PacketType<Body> {
  readonly route: "CLGS" | "CLCL";
  readonly kind: "NOT";
}

/** A NOT that a client receives. */
export interface PushType<Body extends DescMessage = DescMessage> extends PacketType<Body> {
  readonly route: "GSCL" | "CLCL";
  readonly kind: "NOT";
}

/** Throws where the compiler would have objected, for the sake of plain JavaScript. */
export function checkType(type: PacketType, kind: PacketType["kind"], route: PacketType["route"]): void {
  if (type?.kind !== kind || (type.route !== route && type.route !== "CLCL")) {
    throw new TypeError(`expected a ${route}_…_${kind} from a generated packets.ts, not ${type?.schema?.name ?? type}`);
  }
}
