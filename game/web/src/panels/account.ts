import { CLGS_RENAME_REQ, CLGS_SET_PASSWORD_REQ } from "@lamina-mmo/client/pb";
import { form, h, hint, row, submit, textInput } from "../dom.js";
import { notify } from "../notices.js";
import type { Player } from "../player.js";

export function accountPanel(player: Player): HTMLElement {
  const name = textInput("name", "New name");
  async function rename(): Promise<void> {
    player.name.set((await player.client.call(CLGS_RENAME_REQ, { name: name.value.trim() })).name);
    notify(`You are now ${player.name.get()}.`);
  }

  const old = textInput("old", "Old password, if any", { type: "password", required: false, autocomplete: "current-password" });
  const password = textInput("password", "New password", { type: "password", autocomplete: "new-password" });
  async function setPassword(): Promise<void> {
    const oldPassword = old.value;
    await player.client.call(CLGS_SET_PASSWORD_REQ, { password: password.value, oldPassword });
    // Changing a password revokes the device key, so the next login needs the password.
    if (oldPassword) player.guest.set(false);
    notify("Your password is set.");
  }

  return h(
    "details",
    { id: "account", className: "panel" },
    h("summary", {}, h("h2", {}, "Account")),
    form(rename, row(name, submit("Rename"))),
    form(setPassword, hint("With a password, you can play from another browser."), row(old), row(password, submit("Set"))),
  );
}
