// Builds src/ into dist/, which is committed and embedded so that the Go build needs no Node.
// With --check it changes nothing, and fails if dist/ is stale.

import { build } from "esbuild";
import * as fs from "node:fs";
import * as path from "node:path";

const { outputFiles } = await build({
  entryPoints: ["src/page.ts", "src/page.css", "src/index.html", "src/icon.svg"],
  loader: { ".html": "copy", ".svg": "copy" },
  outdir: "dist",
  bundle: true,
  minify: true,
  lineLimit: 200,
  format: "esm",
  target: "es2022",
  banner: { js: "// Built from ../src by make gen. Holds @bufbuild/protobuf (Apache-2.0 AND BSD-3-Clause)." },
  write: false,
});

fs.mkdirSync("dist", { recursive: true });
const wanted = new Map(outputFiles.map((file) => [path.relative(".", file.path), file.text]));
const present = fs.readdirSync("dist").map((name) => path.join("dist", name));

for (const file of new Set([...wanted.keys(), ...present])) {
  const text = wanted.get(file);
  if (present.includes(file) && fs.readFileSync(file, "utf8") === text) continue;
  if (process.argv.includes("--check")) {
    console.error(`game/web/${file} is stale: run make gen`);
    process.exitCode = 1;
  } else if (text === undefined) {
    fs.rmSync(file);
  } else {
    fs.writeFileSync(file, text);
  }
}
