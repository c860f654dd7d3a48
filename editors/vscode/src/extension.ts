import * as vscode from "vscode";
import type { Position } from "vscode-languageclient";
import { Kernels } from "./kernels";
import { messageOf, plain } from "./messages";
import { type Stage, stages } from "./protocol";
import { Server } from "./server";
import { SideView } from "./side_view";
import { StatusItem } from "./status";
import { taskProvider } from "./tasks";

/** What a code lens or a key binding passes to a command. Menus pass a `vscode.Uri`, which has none of these. */
interface Target {
  uri?: string;
  position?: Position;
  stage?: Stage;
  kernel?: string;
}

function command(name: string, action: (target: Target) => unknown): vscode.Disposable {
  return vscode.commands.registerCommand(`heddle.${name}`, async (target?: Target) => {
    try {
      await action(target ?? {});
    } catch (error) {
      void vscode.window.showErrorMessage(plain(messageOf(error)));
    }
  });
}

function viewCommands(view: SideView): vscode.Disposable[] {
  const show = async ({ uri, position, stage }: Target) => {
    if (uri === undefined || position === undefined) return view.show(stage);
    const document = await vscode.workspace.openTextDocument(vscode.Uri.parse(uri));
    view.show(stage, { document, position: new vscode.Position(position.line, position.character) });
  };
  return [command("show", show), ...stages.map((stage) => command(`show.${stage}`, () => view.show(stage)))];
}

function kernelCommands(kernels: Kernels, view: SideView): vscode.Disposable[] {
  return (["build", "run"] as const).map((action) =>
    command(action, ({ uri, kernel }) => {
      const script = uri === undefined ? view.script?.uri : vscode.Uri.parse(uri);
      if (!script) throw new Error(`Open a TVM script to ${action} its kernels.`);
      return kernels.perform(action, script, kernel);
    }),
  );
}

let running: Server | undefined;

export function activate(context: vscode.ExtensionContext): void {
  const server = new Server();
  const status = new StatusItem(server);
  const view = new SideView(server, context.extensionUri);
  const kernels = new Kernels(server);
  const restart = () => {
    status.forgetProblem();
    return server.restart();
  };
  context.subscriptions.push(
    status,
    view,
    kernels,
    ...viewCommands(view),
    ...kernelCommands(kernels, view),
    command("restart", restart),
    command("showLog", () => server.log.show()),
    vscode.tasks.registerTaskProvider("heddle", taskProvider),
    vscode.workspace.onDidGrantWorkspaceTrust(restart),
    vscode.workspace.onDidChangeConfiguration((change) => {
      if (change.affectsConfiguration("heddle.path")) void restart();
      else if (change.affectsConfiguration("heddle")) void server.sendSettings();
    }),
  );
  running = server;
  void server.restart();
}

export async function deactivate(): Promise<void> {
  await running?.shutDown();
}
