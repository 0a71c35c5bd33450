// The extension's own Python environment, into which it installs the wheel that it carries.

import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import * as path from "node:path";
import { promisify } from "node:util";
import * as vscode from "vscode";

const WINDOWS = process.platform === "win32";
const PYTHONS = ["python3", "python", "python3.14", "python3.13", "python3.12", "python3.11", "py"];
/** Debian and Ubuntu keep ensurepip, without which venv fails, in a package of its own. */
const CAN_INSTALL = "import ensurepip, sys; sys.exit(sys.version_info < (3, 11))";

export function executable(name: string): string {
  return WINDOWS && !name.endsWith(".exe") ? `${name}.exe` : name;
}

export function programIn(virtualEnvironment: string, name: string): string {
  return path.join(virtualEnvironment, WINDOWS ? "Scripts" : "bin", executable(name));
}

/** Relative entries of PATH are skipped: they could name a file in an untrusted workspace. */
export function onPath(name: string): string | undefined {
  const folders = (process.env.PATH ?? "").split(path.delimiter).filter((folder) => path.isAbsolute(folder));
  return folders.map((folder) => path.join(folder, executable(name))).find(existsSync);
}

export class Environment {
  private readonly folder: string;
  private readonly wheel: string;
  /** Written last, with the wheel's hash: a broken install, or one from an older extension, does not count. */
  private readonly receipt: string;

  constructor(
    context: vscode.ExtensionContext,
    private readonly log: vscode.LogOutputChannel,
  ) {
    const dist = context.asAbsolutePath("dist");
    this.wheel = path.join(dist, readdirSync(dist).find((name) => name.endsWith(".whl"))!);
    this.folder = path.join(context.globalStorageUri.fsPath, "server");
    this.receipt = path.join(this.folder, "wheel.sha256");
  }

  server(): string | undefined {
    const current = existsSync(this.receipt) && readFileSync(this.receipt, "utf8") === this.wheelHash();
    return current ? programIn(this.folder, "ptx-lsp") : undefined;
  }

  async install(withToolchain: boolean): Promise<void> {
    const options = { location: vscode.ProgressLocation.Notification, title: "Installing ptx-lsp", cancellable: true };
    await vscode.window.withProgress(options, async (_, token) => {
      const abort = new AbortController();
      token.onCancellationRequested(() => abort.abort());
      const requirement = withToolchain ? `${this.wheel}[cuda]` : this.wheel;
      await this.run(await findPython(), ["venv", "--clear", this.folder], abort.signal);
      await this.run(programIn(this.folder, "python"), ["pip", "install", "--no-input", requirement], abort.signal);
      writeFileSync(this.receipt, this.wheelHash());
    });
  }

  private wheelHash(): string {
    return createHash("sha256").update(readFileSync(this.wheel)).digest("hex");
  }

  /** Runs a Python module. `-I` keeps the working folder off the import path. */
  private run(python: string, moduleAndArgs: string[], signal: AbortSignal): Promise<void> {
    this.log.info(`${python} -m ${moduleAndArgs.join(" ")}`);
    return new Promise((resolve, reject) => {
      execFile(python, ["-I", "-m", ...moduleAndArgs], { signal }, (error, stdout, stderr) => {
        this.log.info(stdout + stderr);
        if (!error) return resolve();
        const said = (stderr.trim() || stdout.trim() || error.message).replace(/\s+/g, " ").slice(-400);
        reject(new Error(signal.aborted ? "It was cancelled." : `${moduleAndArgs[0]} failed: ${said}`));
      });
    });
  }
}

async function findPython(): Promise<string> {
  for (const python of PYTHONS.flatMap((name) => onPath(name) ?? [])) {
    const usable = await promisify(execFile)(python, ["-I", "-c", CAN_INSTALL]).catch(() => false);
    if (usable) return python;
  }
  throw new Error("It needs Python 3.11 or newer with venv (python3-venv on Debian), and there is none on PATH.");
}
