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
