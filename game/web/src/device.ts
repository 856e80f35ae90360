// What the browser remembers.

const keyName = "lamina.deviceKey";
const lastName = "lamina.name";

/** Returns the secret that this browser's guests log in with. */
export function deviceKey(): string {
  let key = localStorage.getItem(keyName);
  if (!key) {
    key = Array.from(crypto.getRandomValues(new Uint8Array(32)), (byte) => byte.toString(16).padStart(2, "0")).join("");
    localStorage.setItem(keyName, key);
  }
  return key;
}

// The name is kept for each tab, so that two tabs can be two players.
export const rememberedName = () => sessionStorage.getItem(lastName) ?? "";
export const rememberName = (name: string) => sessionStorage.setItem(lastName, name);

/** What the page needs to log in again if a resume fails. It holds no password, as a browser may keep its storage on disk. */
export interface Login {
  name: string;
  guest: boolean;
  server: string;
}

/** What the page needs to resume a login. saved comes from the client, and holds the resume token. */
export interface Resumable {
  name: string;
  guest: boolean;
  saved: string;
}

const resumableName = "lamina.resume";

/** The page calls this at each change, because a tab that crashes gets no pagehide event. */
export const keepResumable = (login: Resumable) => sessionStorage.setItem(resumableName, JSON.stringify(login));
export const forgetResumable = () => sessionStorage.removeItem(resumableName);

export function keptResumable(): Resumable | undefined {
  try {
    return JSON.parse(sessionStorage.getItem(resumableName) ?? "null") ?? undefined;
  } catch {
    forgetResumable();
    return undefined;
  }
}

const loginName = "lamina.reload";
const reloadMs = 60_000;

/** Hands the current login, if there is one, to the page that a reload brings. */
export function keepOverReload(current: () => Login | undefined): void {
  addEventListener("pagehide", () => {
    const login = current();
    if (login) sessionStorage.setItem(loginName, JSON.stringify({ ...login, untilMs: Date.now() + reloadMs }));
  });
  addEventListener("pageshow", ({ persisted }) => persisted && sessionStorage.removeItem(loginName));
}

/** Removes the login that the page before has left, and returns it if that was within the last minute. */
export function takeLogin(): Login | undefined {
  const kept: (Login & { untilMs: number }) | null = JSON.parse(sessionStorage.getItem(loginName) ?? "null");
  sessionStorage.removeItem(loginName);
  return kept && Date.now() < kept.untilMs ? kept : undefined;
}

/** What the page needs to show the result of a match that ends during a reload, since a result comes without names. */
export interface KeptRoom {
  id: string;
  kind: string;
  capacity: number;
  /** The members' names, by player id. */
  names: Record<string, string>;
}

const roomName = "lamina.room";

export const keepRoom = (room: KeptRoom) => sessionStorage.setItem(roomName, JSON.stringify(room));
export const forgetRoom = () => sessionStorage.removeItem(roomName);

/** Removes the room that the page before was in, and returns it. */
export function takeRoom(): KeptRoom | undefined {
  const kept = sessionStorage.getItem(roomName);
  forgetRoom();
  try {
    return JSON.parse(kept ?? "null") ?? undefined;
  } catch {
    return undefined;
  }
}
