import * as vscode from "vscode";
import {
  CloseAction,
  type CloseHandlerResult,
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

/** How long a restart waits for the former server's first answer. */
const startPatienceMs = 10_000;

/** Waits until a client that is starting runs or has failed. */
async function settled(client: LanguageClient | undefined): Promise<void> {
  if (client?.state === State.Starting) await Promise.allSettled([client.start()]);
}

/** The `heddle lsp` process, and what it last said of each document. */
export class Server {
  readonly log = vscode.window.createOutputChannel("Heddle", { log: true });
  /** Why it is not running. Undefined while it starts or runs. */
  problem: string | undefined;

  private client: LanguageClient | undefined;
  private restarts = Promise.resolve();
  private restartCount = 0;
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
    await this.restarts.then(() => settled(this.client));
    if (this.client?.isRunning()) return this.client;
    throw new Error(this.problem ?? "The server is starting.");
  }

  /** Of several that wait, only the last starts a server. */
  restart(): Promise<void> {
    const turn = ++this.restartCount;
    this.restarts = this.restarts.then(async () => {
      await this.stop();
      if (turn === this.restartCount) this.start();
    });
    return this.restarts;
  }

  async sendSettings(): Promise<void> {
    await this.restarts.then(() => settled(this.client));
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

  private start(): void {
    const binary = locateBinary();
    if ("problem" in binary) {
      this.enter(binary.problem);
      return;
    }
    this.enter(undefined);
    this.log.info(`Starting ${binary.path}`);
    const client = this.createClient(binary.path);
    this.client = client;
    client.start().catch((error: unknown) => {
      if (this.client === client) this.enter(`${binary.path} did not start: ${messageOf(error)}`);
    });
  }

  private async stop(): Promise<void> {
    const client = this.client;
    this.client = undefined;
    // Disposing of a client that is starting only kills its process; its features would clash with the next client's.
    const dispose = () => client?.dispose().catch((error: unknown) => this.log.warn(messageOf(error)));
    const impatience = setTimeout(() => void dispose(), startPatienceMs);
    await settled(client);
    clearTimeout(impatience);
    await dispose();
  }

  private createClient(command: string): LanguageClient {
    const closed = async (): Promise<CloseHandlerResult> => {
      if (this.client !== client) return { action: CloseAction.DoNotRestart, handled: true };
      const { action } = await defaults.closed();
      this.enter(action === CloseAction.Restart ? undefined : "The server keeps stopping. Its log may say why.");
      return { action, handled: true };
    };
    const client: LanguageClient = new LanguageClient(
      "heddle",
      "Heddle",
      { command, args: ["lsp"] },
      {
        documentSelector: scripts,
        diagnosticCollectionName: "heddle",
        initializationOptions: analysisOptions,
        errorHandler: { closed, error: (...failure) => defaults.error(...failure) },
        outputChannel: this.log,
        revealOutputChannelOn: RevealOutputChannelOn.Never,
      },
    );
    const defaults = client.createDefaultErrorHandler();
    client.onNotification("heddle/status", (status: Status) => {
      this.statuses.set(vscode.Uri.parse(status.uri).toString(), status);
      this.changed.fire();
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
