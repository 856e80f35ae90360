// Words for numbers and times, and a colour for each server.

export const count = (n: number) => n.toLocaleString("en-US");

const short = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 3 });
export const figure = (n: number) => short.format(n);

export const clock = (at: number) => new Date(at).toLocaleTimeString("en-GB");

/** A local date and time. Text that is no time, such as "for good", stays as it is. */
export function moment(text: string): string {
  const at = Date.parse(text);
  return Number.isNaN(at) ? text : `${new Date(at).toLocaleDateString("sv")} ${clock(at)}`;
}

const palette = ["#5aa9ff", "#3ecf9a", "#c08cff", "#ffb454", "#ff8fb1", "#5fd7e6", "#c5d86d", "#b0b8c9"];
const colours = new Map<string, string>();

export function colourOf(server: string): string {
  const colour = colours.get(server) ?? palette[colours.size % palette.length]!;
  colours.set(server, colour);
  return colour;
}
