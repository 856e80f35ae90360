// The center's API. The token travels in a header, never in a URL.

export interface Member {
  id: string;
  role: "center" | "server";
  state: "leader" | "standby" | "active" | "passive" | "draining" | "dead";
  players: number;
  capacity: number;
  delay_ms: number;
}

export interface Point {
  players: number;
  requests: number | null;
  busy: number | null;
  response: number;
  shutdown_in?: number;
}

export interface Sample {
  at: number;
  servers: Record<string, Point>;
}

export type Flags = Record<string, boolean | number | string>;

export interface Overview {
  center: string;
  plan: Member[];
  flags: Flags | null;
  samples: Sample[];
  span_ms: number;
}

export class Unauthorized extends Error {}

const patienceMs = 20_000;

async function request<T>(path: string, body?: unknown): Promise<T> {
  // What a header cannot carry is no token, and is left for the center to refuse.
  const token = (sessionStorage.getItem("token") ?? "").replace(/[^ -~]/g, "?");
  const response = await fetch(`api/${path}`, {
    headers: { Authorization: `Bearer ${token}`, "Content-Type": "application/json" },
    signal: AbortSignal.timeout(patienceMs),
    ...(body === undefined ? {} : { method: "POST", body: JSON.stringify(body) }),
  }).catch(() => {
    throw new Error("the center does not answer");
  });
  const answer = await response.json().catch(() => ({ error: `the answer, of status ${response.status}, is not the center's` }));
  if (response.status === 401) throw new Unauthorized(answer.error);
  if (answer.error) throw new Error(answer.error);
  return answer;
}

export const overview = (after: number) => request<Overview>(`overview?after=${after}`);

/** Calls a console function, which the audit log records. */
export async function call<T>(name: string, ...args: unknown[]): Promise<T> {
  const answer = await request<{ result: T }>("call", { function: name, args, who: localStorage.getItem("who") ?? "" });
  return answer.result;
}

/** Calls a function that returns a list. Lua cannot tell an empty one from an empty record. */
export async function list<T>(name: string, ...args: unknown[]): Promise<T[]> {
  const result = await call<unknown>(name, ...args);
  return Array.isArray(result) ? result : [];
}
