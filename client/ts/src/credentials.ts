import { fromBinary } from "@bufbuild/protobuf";
import { headerSize } from "./frame.js";
import * as pb from "./pb/packets.js";

/** What a hard move logs in with. It never creates an account: that would be another player. */
export class Credentials {
  login = { name: "", password: "", deviceKey: "", token: "" };
  /** Whether the client has continued a saved login and was given no secret, so that it cannot log in again. */
  missing = false;

  /** Takes the credentials of a login that an earlier client made. */
  inherit({ name = "", password = "", deviceKey = "", token = "" }: Partial<Credentials["login"]>): void {
    this.login = { name, password, deviceKey, token };
    this.missing = !(password || deviceKey || token);
  }

  /** Keeps up with a request that has succeeded. */
  note(id: number, request: Uint8Array): void {
    const body = request.subarray(headerSize);
    if (id === pb.CLGS_LOGIN_REQ.id) {
      const { name, password, deviceKey, token } = fromBinary(pb.CLGS_LOGIN_REQSchema, body);
      this.login = { name, password, deviceKey, token };
    } else if (id === pb.CLGS_RENAME_REQ.id) {
      this.login.name = fromBinary(pb.CLGS_RENAME_REQSchema, body).name;
    } else if (id === pb.CLGS_SET_PASSWORD_REQ.id && !this.login.token) {
      const { password, oldPassword } = fromBinary(pb.CLGS_SET_PASSWORD_REQSchema, body);
      // A change of password ends the device key.
      if (oldPassword) this.login = { ...this.login, password, deviceKey: "" };
    }
  }
}
