// Fills dist/ with all that the .vsix carries: the bundles, the grammars and the server's wheel.
import { spawnSync } from "node:child_process";
import { copyFileSync, rmSync } from "node:fs";
import { join, resolve } from "node:path";
import { build } from "esbuild";

const root = resolve("../..");

function pythonWithPip() {
  const candidates = [join(root, ".venv/bin/python"), join(root, ".venv/Scripts/python.exe"), "python3", "python"];
  const found = candidates.find((python) => spawnSync(python, ["-m", "pip", "--version"]).status === 0);
  if (!found) throw new Error(`Building the server's wheel needs Python with pip. Tried: ${candidates.join(", ")}`);
  return found;
}

rmSync("dist", { recursive: true, force: true });

const bundle = { bundle: true, minify: true, outdir: "dist", logLevel: "warning" };
await build({ ...bundle, entryPoints: ["src/extension.ts"], platform: "node", target: "node20", external: ["vscode"] });
await build({ ...bundle, entryPoints: ["webview/chart.ts", "webview/chart.css"], target: "es2022" });

for (const grammar of ["ptx.tmLanguage.json", "nvsass.tmLanguage.json"]) {
  copyFileSync(join(root, "grammar", grammar), join("dist", grammar));
}
copyFileSync(join(root, "LICENSE"), "dist/LICENSE");

const wheel = ["-m", "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", "dist", root];
process.exitCode = spawnSync(pythonWithPip(), wheel, { stdio: "inherit" }).status ?? 1;
