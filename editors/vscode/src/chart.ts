// The pressure chart's panel. webview/chart.ts draws it; all data reaches that script as messages, never as HTML.

import { randomUUID } from "node:crypto";
import * as vscode from "vscode";
import { type Cursor, followFunction } from "./cursor";
import type { Pressure } from "./protocol";
import type { Server } from "./server";

export type ToChart = { kind: "pressure"; pressure?: Pressure } | { kind: "cursor"; line: number };
export type FromChart = { kind: "ready" } | { kind: "goTo"; line: number };

export function showChart(extension: vscode.Uri, server: Server, cursor: Cursor): vscode.Disposable {
  const dist = vscode.Uri.joinPath(extension, "dist");

  async function pressureAt(document: vscode.TextDocument, line: number): Promise<Pressure | undefined> {
    return (await server.ask("ptx/pressure", document, line))?.functions[0];
  }

  function resolveWebviewView(view: vscode.WebviewView): void {
    const post = (message: ToChart) => void view.webview.postMessage(message);
    const postCursor = () => post({ kind: "cursor", line: cursor.line });
    let following: vscode.Disposable | undefined;

    // The page is dropped while hidden, and says "ready" each time that it comes back.
    view.webview.onDidReceiveMessage((message: FromChart) => {
      if (message.kind === "goTo") return void cursor.goTo(message.line);
      following?.dispose();
      following = vscode.Disposable.from(
        cursor.onDidMove(postCursor),
        followFunction(cursor, pressureAt, (pressure) => {
          post({ kind: "pressure", pressure });
          postCursor();
        }),
      );
    });
    view.onDidChangeVisibility(() => view.visible || following?.dispose());
    view.onDidDispose(() => following?.dispose());
    view.webview.options = { enableScripts: true, localResourceRoots: [dist] };
    view.webview.html = page(view.webview, dist);
  }

  return vscode.window.registerWebviewViewProvider("ptx.pressure", { resolveWebviewView });
}

function page(webview: vscode.Webview, dist: vscode.Uri): string {
  const nonce = randomUUID();
  const address = (name: string) => webview.asWebviewUri(vscode.Uri.joinPath(dist, name));
  const policy = `default-src 'none'; style-src ${webview.cspSource}; script-src 'nonce-${nonce}'`;
  return `<!DOCTYPE html>
<html lang="en">
  <head>
    <meta charset="utf-8">
    <meta http-equiv="Content-Security-Policy" content="${policy}">
    <link rel="stylesheet" href="${address("chart.css")}">
  </head>
  <body>
    <header>
      <h1 id="title"></h1>
      <ul id="legend">
        <li class="ptx">live in PTX</li>
        <li class="physical">live in SASS</li>
        <li class="spill">spill code</li>
      </ul>
    </header>
    <svg id="chart" role="img" aria-label="Live registers over the lines of the function"></svg>
    <p id="readout"></p>
    <script nonce="${nonce}" src="${address("chart.js")}"></script>
  </body>
</html>`;
}
