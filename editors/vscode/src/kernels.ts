import { randomUUID } from "node:crypto";
import { dirname, resolve } from "node:path";
import * as vscode from "vscode";
import { ExecuteCommandRequest, type LanguageClient, WorkDoneProgress } from "vscode-languageclient/node";
import { plain } from "./messages";
import type { Server } from "./server";
import { setting } from "./settings";

interface Outcome {
  ok: boolean;
  output: string;
}

const wording = {
  build: { doing: "Heddle: building", done: "Built.", failed: "The build failed." },
  run: { doing: "Heddle: running", done: "The run passed.", failed: "The run failed." },
};

type Action = keyof typeof wording;

/** A relative setting starts at the script's workspace folder, or else beside the script. */
function outputDirOf(script: vscode.Uri): string {
  const file = script.with({ scheme: "file", fragment: "" });
  const base =
    script.scheme === "untitled"
      ? vscode.workspace.workspaceFolders?.[0]?.uri.fsPath
      : (vscode.workspace.getWorkspaceFolder(file)?.uri.fsPath ?? dirname(file.fsPath));
  if (base === undefined) throw new Error("Save the script first, so that its kernels have a place to go.");
  return resolve(base, setting("outputDir", file));
}

/** Undefined if the user cancels it. */
function execute(client: LanguageClient, action: Action, argument: object): Thenable<Outcome | undefined> {
  const options = { location: vscode.ProgressLocation.Notification, title: wording[action].doing, cancellable: true };
  return vscode.window.withProgress(options, async (progress, cancellation) => {
    const workDoneToken = randomUUID();
    const listener = client.onProgress(WorkDoneProgress.type, workDoneToken, ({ message }) => {
      if (message) progress.report({ message: plain(message) });
    });
    try {
      const params = { command: `heddle.server.${action}`, arguments: [argument], workDoneToken };
      const outcome = (await client.sendRequest(ExecuteCommandRequest.type, params, cancellation)) as Outcome;
      return cancellation.isCancellationRequested ? undefined : outcome;
    } catch (error) {
      if (cancellation.isCancellationRequested) return undefined;
      throw error;
    } finally {
      listener.dispose();
    }
  });
}

/** Builds and runs a script's kernels as the editor has it, saved or not. */
export class Kernels implements vscode.Disposable {
  private readonly output = vscode.window.createOutputChannel("Heddle Kernels", "plaintext");
  private readonly lastValues = new Map<string, string>();

  constructor(private readonly server: Server) {}

  dispose(): void {
    this.output.dispose();
  }

  async perform(action: Action, script: vscode.Uri, kernel?: string): Promise<void> {
    if (!vscode.workspace.isTrusted) throw new Error(`Trust this workspace to ${action} its kernels.`);
    const client = await this.server.connection();
    const target = { uri: script.toString(), kernel };
    const outcome = await (action === "build"
      ? execute(client, action, { ...target, outputDir: outputDirOf(script) })
      : this.run(client, target, new Map()));
    if (!outcome) return;
    const verdict = outcome.ok ? wording[action].done : wording[action].failed;
    const heading = `${action} ${vscode.workspace.asRelativePath(script.fsPath)}`;
    this.output.replace([heading, outcome.output.trimEnd(), verdict, ""].join("\n"));
    this.output.show(true);
  }

  /** If the run fails for want of symbolic sizes or scalar parameters, asks for them and runs again. */
  private async run(client: LanguageClient, target: object, given: Map<string, string>): Promise<Outcome | undefined> {
    const set = [...given].map(([name, value]) => `${name}=${value}`);
    const outcome = await execute(client, "run", { ...target, set });
    if (!outcome || outcome.ok) return outcome;
    for (const [, name = ""] of outcome.output.matchAll(/--set (\S+)=VALUE/g)) {
      if (given.has(name)) continue;
      const value = await vscode.window.showInputBox({
        title: `Heddle: run with which ${name}?`,
        value: this.lastValues.get(name),
        ignoreFocusOut: true,
        validateInput: (text) => (Number.isNaN(parseFloat(text)) ? "Give a number." : undefined),
      });
      if (value === undefined) return undefined;
      given.set(name, value.trim());
      this.lastValues.set(name, value);
    }
    return given.size > set.length ? this.run(client, target, given) : outcome;
  }
}
