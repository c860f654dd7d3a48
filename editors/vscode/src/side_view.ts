import { basename } from "node:path";
import * as vscode from "vscode";
import { messageOf } from "./messages";
import type { Access, FromView, Page, Stage, View } from "./protocol";
import { isScript, type Server } from "./server";

export interface Cursor {
  document: vscode.TextDocument;
  position: vscode.Position;
}

const viewType = "heddle.view";
const textScheme = "heddle";
const extensions = { python: "py", cuda: "cu", text: "txt" };

/** A held arrow key asks the server once it slows down. */
const settleMs = 40;

function html(webview: vscode.Webview, root: vscode.Uri): string {
  const link = (path: string) => webview.asWebviewUri(vscode.Uri.joinPath(root, path)).toString();
  const policy = `default-src 'none'; style-src ${webview.cspSource}; script-src ${webview.cspSource}`;
  return `<!DOCTYPE html>
<html lang="en">
  <head>
    <meta charset="utf-8">
    <meta http-equiv="Content-Security-Policy" content="${policy}; base-uri 'none'; form-action 'none'">
    <link rel="stylesheet" href="${link("out/view.css")}">
    <title>Heddle</title>
  </head>
  <body><script src="${link("out/view.js")}"></script></body>
</html>`;
}

/** The panel beside the editor, which shows the program and the accesses at the cursor. */
export class SideView implements vscode.Disposable {
  private panel: vscode.WebviewPanel | undefined;
  private cursor: Cursor | undefined;
  private stage: Stage = "nest";
  private shown: View[] = [];
  private timer: NodeJS.Timeout | undefined;
  private request: vscode.CancellationTokenSource | undefined;
  /** The read-only documents that "Open as text" has made, by their URIs. */
  private readonly texts = new Map<string, string>();
  private textCount = 0;
  private readonly subscriptions: vscode.Disposable[];

  constructor(
    private readonly server: Server,
    private readonly root: vscode.Uri,
  ) {
    this.subscriptions = [
      server.onDidChange(() => this.refreshSoon()),
      vscode.window.onDidChangeActiveTextEditor((editor) => this.follow(editor)),
      vscode.window.onDidChangeTextEditorSelection(() => this.follow(vscode.window.activeTextEditor)),
      vscode.workspace.onDidCloseTextDocument((document) => this.forget(document)),
      vscode.workspace.registerTextDocumentContentProvider(textScheme, {
        provideTextDocumentContent: (uri) => this.texts.get(uri.toString()),
      }),
      vscode.window.registerWebviewPanelSerializer(viewType, {
        deserializeWebviewPanel: (panel, stage: Stage | undefined) => {
          this.stage = stage ?? this.stage;
          this.adopt(panel);
          return Promise.resolve();
        },
      }),
    ];
    this.follow(vscode.window.activeTextEditor);
  }

  dispose(): void {
    clearTimeout(this.timer);
    vscode.Disposable.from(...this.subscriptions).dispose();
  }

  /** The editor keeps the focus. What is not given stays as it is. */
  show(stage?: Stage, cursor?: Cursor): void {
    this.stage = stage ?? this.stage;
    this.cursor = cursor ?? this.cursor;
    if (this.panel) {
      this.panel.reveal(undefined, true);
    } else {
      const beside = { viewColumn: vscode.ViewColumn.Beside, preserveFocus: true };
      this.adopt(vscode.window.createWebviewPanel(viewType, "Heddle", beside, { enableFindWidget: true }));
    }
    this.refreshSoon();
  }

  /** The script that was last edited, which stays while the focus is elsewhere. */
  get script(): vscode.TextDocument | undefined {
    return this.cursor?.document;
  }

  private adopt(panel: vscode.WebviewPanel): void {
    this.panel?.dispose();
    this.panel = panel;
    panel.webview.options = { enableScripts: true, localResourceRoots: [vscode.Uri.joinPath(this.root, "out")] };
    panel.webview.html = html(panel.webview, this.root);
    panel.webview.onDidReceiveMessage((message: FromView) => this.receive(message));
    panel.onDidDispose(() => (this.panel = undefined));
  }

  private async receive(message: FromView): Promise<void> {
    if (message.type === "open") return this.openAsText();
    if (message.type === "stage") this.stage = message.stage;
    this.refreshSoon();
  }

  private follow(editor: vscode.TextEditor | undefined): void {
    if (!editor || !isScript(editor.document)) return;
    this.cursor = { document: editor.document, position: editor.selection.active };
    this.refreshSoon();
  }

  private forget(document: vscode.TextDocument): void {
    // A document also closes when its language changes.
    if (document.isClosed) this.texts.delete(document.uri.toString());
    if (document !== this.cursor?.document) return;
    this.cursor = undefined;
    this.refreshSoon();
  }

  private refreshSoon(): void {
    clearTimeout(this.timer);
    if (this.panel) this.timer = setTimeout(() => void this.refresh(), settleMs);
  }

  private async refresh(): Promise<void> {
    this.request?.cancel();
    if (!this.panel?.visible) return;
    this.request = new vscode.CancellationTokenSource();
    const { token } = this.request;
    const { cursor, stage } = this;
    const version = cursor?.document.version;
    const place = cursor ? `${basename(cursor.document.uri.path)}:${cursor.position.line + 1}` : "";
    const page: Page = { stage, place, views: [], accesses: [], notice: "Put the cursor in a TVM script." };
    try {
      if (cursor) Object.assign(page, await this.ask(cursor, stage, token));
    } catch (error) {
      // An edit may end a request. Its analysis will bring the next refresh.
      if (cursor?.document.version !== version) return;
      page.notice = messageOf(error);
    }
    if (token.isCancellationRequested) return;
    this.shown = page.views;
    await this.panel?.webview.postMessage(page);
  }

  private async ask(cursor: Cursor, stage: Stage, token: vscode.CancellationToken): Promise<Partial<Page>> {
    const client = await this.server.connection();
    const at = client.code2ProtocolConverter.asTextDocumentPositionParams(cursor.document, cursor.position);
    const [program, map] = await Promise.all([
      client.sendRequest<{ views: View[] } | null>("heddle/view", { ...at, stage }, token),
      client.sendRequest<{ accesses: Access[] } | null>("heddle/accessMap", at, token),
    ]);
    const isTvm = this.server.statusOf(cursor.document)?.state !== "none";
    const notice = isTvm ? "There is no program at this line and stage." : "This file has no TVM programs.";
    return { views: program?.views ?? [], accesses: map?.accesses ?? [], notice };
  }

  private async openAsText(): Promise<void> {
    const first = this.shown[0];
    if (!first) return;
    const path = `/${this.stage}-${++this.textCount}.${extensions[first.language]}`;
    const uri = vscode.Uri.from({ scheme: textScheme, path });
    this.texts.set(uri.toString(), this.shown.map((view) => view.text).join("\n"));
    await vscode.window.showTextDocument(uri, { viewColumn: this.panel?.viewColumn, preview: false });
  }
}
