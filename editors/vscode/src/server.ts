// The connection to ptx-lsp: starting it, saying why it did not start, and asking it.

import * as vscode from "vscode";
import {
  DidChangeConfigurationNotification,
  DocumentFormattingRequest,
  DocumentRangeFormattingRequest,
  LanguageClient,
  type StaticFeature,
} from "vscode-languageclient/node";
import manifest from "../package.json";
import type { Environment } from "./environment";
import { findServer, whyItCannotRun } from "./locate";
import type { Results } from "./protocol";

const PTX = [{ language: "ptx" }];
const CUDA = [{ language: "cuda-cpp" }];

export class Server {
  private client?: LanguageClient;
  private starting = Promise.resolve();
  private readonly changed = new vscode.EventEmitter<void>();
  /** The server started or stopped, or has new counts, pressure or SASS. */
  readonly onDidChange = this.changed.event;
  /** Why there is no server, while there is none. */
  problem?: string;

  constructor(
    private readonly environment: Environment,
    private readonly log: vscode.LogOutputChannel,
  ) {}

  /** Restarts queue up, so that two never race to own the client. */
  restart(): Promise<void> {
    this.starting = this.starting.then(() => this.stop()).then(() => this.start());
    return this.starting;
  }

  async stop(): Promise<void> {
    const client = this.client;
    this.client = undefined;
    await client?.dispose().catch((error) => this.log.warn(`The server did not stop cleanly: ${error}`));
  }

  async install(withToolchain: boolean): Promise<void> {
    // Windows cannot replace the files of a running program.
    await this.stop();
    try {
      await this.environment.install(withToolchain);
    } catch (error) {
      return this.fail(`ptx-lsp could not be installed. ${(error as Error).message}`);
    }
    await this.restart();
  }

  /** The answer, or undefined when the server is not there to give one. */
  async ask<Method extends keyof Results>(
    method: Method,
    document: vscode.TextDocument,
    line?: number,
  ): Promise<Results[Method] | undefined> {
    if (!this.client?.isRunning()) return undefined;
    const textDocument = { uri: document.uri.toString() };
    const position = line === undefined ? undefined : { line: line - 1, character: 0 };
    try {
      return await this.client.sendRequest<Results[Method]>(method, { textDocument, position });
    } catch (error) {
      this.log.warn(`${method} failed: ${error}`);
      return undefined;
    }
  }

  private async start(): Promise<void> {
    const program = findServer(this.environment);
    if (program === undefined) return this.offerInstall();
    const reason = await whyItCannotRun(program);
    if (reason) return this.fail(`Cannot run ${program}: ${reason}`);

    this.log.info(`Starting ${program}`);
    const client = createClient(program, this.log);
    client.onNotification("ptx/didAnalyze", () => this.changed.fire());
    client.onDidChangeState(() => this.changed.fire());
    try {
      await client.start();
    } catch (error) {
      return this.fail(`${program} did not start: ${(error as Error).message}`);
    }
    this.client = client;
    this.setProblem(undefined);
  }

  private offerInstall(): void {
    const problem = "The PTX language server, ptx-lsp, was not found.";
    this.setProblem(problem);
    this.log.warn(`${problem} PATH is ${process.env.PATH}`);
    const offer = `${problem} Install it into an environment of this extension's own?`;
    void vscode.window.showInformationMessage(offer, "Install", "Install Without ptxas", "Set Path").then((choice) => {
      if (choice === "Set Path") void openPathSetting();
      else if (choice) void this.install(choice === "Install");
    });
  }

  private fail(problem: string): void {
    this.setProblem(problem);
    this.log.error(problem);
    // A notification makes links, which can run commands, of `[text](target)`; a path must stay text.
    void vscode.window.showErrorMessage(problem.replaceAll("](", "] ("), "Set Path", "Show Log").then((choice) => {
      if (choice === "Set Path") void openPathSetting();
      else if (choice) this.log.show();
    });
  }

  private setProblem(problem: string | undefined): void {
    this.problem = problem;
    this.changed.fire();
  }
}

function openPathSetting(): Thenable<unknown> {
  return vscode.commands.executeCommand("workbench.action.openSettings", "ptx.server.path");
}

/** Only what the user has set: the server would take a default for a choice, and put it above ptx-lsp.toml. */
function chosenSettings(): Record<string, unknown> {
  const settings = vscode.workspace.getConfiguration("ptx");
  const keys = Object.keys(manifest.contributes.configuration.properties).map((key) => key.slice("ptx.".length));
  const isChosen = (key: string) => (settings.inspect(key)?.workspaceValue ?? settings.inspect(key)?.globalValue) != null;
  return Object.fromEntries(keys.filter(isChosen).map((key) => [key, settings.get(key)]));
}

function createClient(program: string, log: vscode.LogOutputChannel): LanguageClient {
  const client: LanguageClient = new LanguageClient(
    "ptx",
    "PTX",
    { command: program, args: ["--stdio"] },
    {
      documentSelector: vscode.workspace.getConfiguration("ptx").get("cuda.enabled") ? [...PTX, ...CUDA] : PTX,
      synchronize: { configurationSection: "ptx" },
      outputChannel: log,
      middleware: {
        workspace: {
          configuration: ({ items }) => items.map(chosenSettings),
          didChangeConfiguration: () =>
            client.sendNotification(DidChangeConfigurationNotification.type, { settings: { ptx: chosenSettings() } }),
        },
        executeCommand: (command, args, next) =>
          command === "ptx.showSass" ? vscode.commands.executeCommand("ptx.openSassView", ...args) : next(command, args),
      },
    },
  );
  client.registerFeature(ptxFeature(client));
  return client;
}

/** Asks for `ptx/didAnalyze`, and keeps the formatter out of CUDA files, where it would vie with the C++ one. */
function ptxFeature(client: LanguageClient): StaticFeature {
  return {
    fillClientCapabilities(capabilities) {
      capabilities.experimental = { ptxDidAnalyze: true };
    },
    initialize(capabilities) {
      const formatters = [
        [client.getFeature(DocumentFormattingRequest.method), capabilities.documentFormattingProvider],
        [client.getFeature(DocumentRangeFormattingRequest.method), capabilities.documentRangeFormattingProvider],
      ] as const;
      for (const [feature, offered] of formatters) {
        feature.clear();
        if (offered) feature.register({ id: "ptx", registerOptions: { documentSelector: PTX } });
      }
    },
    getState: () => ({ kind: "static" }),
    clear() {},
  };
}
