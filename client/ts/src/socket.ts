/** Starts to open a byte stream. It reports to events, though never before it has returned. */
export type Dial = (address: string, events: SocketEvents) => Socket;

export interface SocketEvents {
  opened(): void;
  /** The bytes are the receiver's to keep. */
  received(bytes: Uint8Array): void;
  /** The stream has ended, or could not be opened. */
  closed(why: string): void;
}

export interface Socket {
  /** How many of the bytes given to send still wait to leave. */
  readonly unsent: number;
  /** Takes whole frames. */
  send(bytes: Uint8Array): void;
  close(): void;
}
