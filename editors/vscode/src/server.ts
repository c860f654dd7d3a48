import * as vscode from "vscode";
import {
  DidChangeConfigurationNotification,
  LanguageClient,
  RevealOutputChannelOn,
  State,
} from "vscode-languageclient/node";
import { messageOf } from "./messages";
import type { Status } from "./protocol";
import { analysisOptions, locateBinary } from "./settings";

const scripts = ["file", "untitled", "vscode-notebook-cell"].map((scheme) => ({ language: "python", scheme }));

export function isScript(document: vscode.TextDocument): boolean {
  return vscode.languages.match(scripts, document) > 0;
}

/** The `heddle lsp` process, and what it last said of each document. */
export class Server {
  readonly log = vscode.window.createOutputChannel("Heddle", { log: true });
  /** Why it is not running. Undefined while it starts or runs. */
  problem: string | undefined;

  private client: LanguageClient | undefined;
  private restarts = Promise.resolve();
  private readonly statuses = new Map<string, Status>();
  private readonly changed = new vscode.EventEmitter<void>();
  private readonly closing = vscode.workspace.onDidCloseTextDocument(({ uri }) => this.statuses.delete(uri.toString()));

  /** Fires when it starts or stops, and after each analysis. */
  readonly onDidChange = this.changed.event;

  statusOf(document: vscode.TextDocument): Status | undefined {
    return this.statuses.get(document.uri.toString());
  }

  /** Waits for a start that is under way. Throws if there is no server after it. */
  async connection(): Promise<LanguageClient> {
    await this.restarts;
    if (this.client?.isRunning()) return this.client;
    throw new Error(this.problem ?? "The server is starting.");
  }

  restart(): Promise<void> {
    this.restarts = this.restarts.then(() => this.stop()).then(() => this.start());
    return this.restarts;
  }

  async sendSettings(): Promise<void> {
    await this.restarts;
    if (!this.client?.isRunning()) return;
    await this.client.sendNotification(DidChangeConfigurationNotification.type, {
      settings: { heddle: analysisOptions() },
    });
  }

  async shutDown(): Promise<void> {
    await this.restarts;
    await this.stop();
    vscode.Disposable.from(this.closing, this.changed, this.log).dispose();
  }

  private async start(): Promise<void> {
    const binary = locateBinary();
    if ("problem" in binary) {
      this.enter(binary.problem);
      return;
    }
    this.enter(undefined);
    this.log.info(`Starting ${binary.path}`);
    const client = this.createClient(binary.path);
    this.client = client;
    try {
      await client.start();
    } catch (error) {
      this.enter(`${binary.path} did not start: ${messageOf(error)}`);
    }
  }

  private async stop(): Promise<void> {
    const client = this.client;
    this.client = undefined;
    // One that does not stop in time is killed.
    if (client?.isRunning()) await client.dispose().catch((error: unknown) => this.log.warn(messageOf(error)));
  }

  private createClient(command: string): LanguageClient {
    const client = new LanguageClient(
      "heddle",
      "Heddle",
      { command, args: ["lsp"] },
      {
        documentSelector: scripts,
        diagnosticCollectionName: "heddle",
        initializationOptions: analysisOptions,
        outputChannel: this.log,
        revealOutputChannelOn: RevealOutputChannelOn.Never,
      },
    );
    client.onNotification("heddle/status", (status: Status) => {
      this.statuses.set(vscode.Uri.parse(status.uri).toString(), status);
      this.changed.fire();
    });
    client.onDidChangeState(({ newState }) => {
      if (this.client !== client) return;
      const isAlive = newState === State.Starting || newState === State.Running;
      this.enter(isAlive ? undefined : "The server has stopped. Its log may say why.");
    });
    return client;
  }

  /** What an earlier process said no longer holds. */
  private enter(problem: string | undefined): void {
    this.problem = problem;
    this.statuses.clear();
    this.changed.fire();
  }
}
