import { spawn } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import * as path from "node:path";
import { until } from "./wait.js";

export interface Server {
  id: string;
  pid: number;
  addr: string;
  ws: string;
  console: string;
}

/** What `make build` writes. */
export const lamina = path.resolve("../../bin/lamina");

/** Runs `lamina dev` with two servers, on free ports. */
export async function startCluster() {
  if (!fs.existsSync(lamina)) throw new Error(`${lamina} is missing: run make build`);
  const dir = fs.mkdtempSync(path.join(tmpdir(), "lamina-"));
  const dev = spawn(lamina, ["dev", "--dir", dir, "--port", "0", "--set", "limits.requests_per_second=0", "--set", "limits.request_wait=0s"]);
  const exited = once(dev, "exit");
  process.once("exit", () => dev.kill());
  let output = "";
  for (const stream of [dev.stdout, dev.stderr]) stream.on("data", (text) => (output += text));

  const file = path.join(dir, "cluster.json");
  await until(() => {
    if (dev.exitCode !== null) throw new Error(`lamina dev ended:\n${output}`);
    return fs.existsSync(file);
  });
  return {
    servers: JSON.parse(fs.readFileSync(file, "utf8")).servers as [Server, Server],
    async stop() {
      dev.kill("SIGINT");
      await exited;
      fs.rmSync(dir, { recursive: true, force: true });
    },
  };
}
