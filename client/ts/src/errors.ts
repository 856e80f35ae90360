/** A refusal by the server, or a failure that the client found. */
export class LaminaError extends Error {
  override readonly name = "LaminaError";

  /**
   * @param code For programs. It is the server's, such as NOT_FOUND, or one of the client's own:
   * NO_ANSWER, CLOSED, CONNECTION_FAILED and PROTOCOL_ERROR.
   */
  constructor(
    readonly code: string,
    message: string,
    options?: ErrorOptions,
  ) {
    super(message || code, options);
  }
}

/** Ends an attempt to connect in favour of one of these addresses. */
export class Redirect extends LaminaError {
  constructor(
    readonly addresses: string[],
    readonly fresh = false,
  ) {
    super("CONNECTION_FAILED", `redirected to ${addresses.join(", ")}`);
  }
}

/** The server stopped answering heartbeats. */
export class Silence extends LaminaError {}

const finalCodes = new Set([
  "REPLACED",
  "KICKED",
  "BANNED",
  "LOGGED_OUT",
  "BAD_CREDENTIALS",
  "VERSION_MISMATCH",
  "BAD_REQUEST",
  "FRAME_TOO_LARGE",
  "PROTOCOL_ERROR",
  "CLOSED",
]);

/** Reports whether another connection would only repeat the error. */
export function isFinal(error: LaminaError): boolean {
  return finalCodes.has(error.code);
}

/** Gives a code to whatever was thrown, unless it has one. */
export function withCode(code: string, thrown: unknown): LaminaError {
  if (thrown instanceof LaminaError) return thrown;
  return new LaminaError(code, thrown instanceof Error ? thrown.message : String(thrown), { cause: thrown });
}
