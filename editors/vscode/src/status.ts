import * as vscode from "vscode";
import { plain } from "./messages";
import type { Status } from "./protocol";
import { isScript, type Server } from "./server";

const icons = { proved: "pass", faulty: "error", partial: "question" };
const warning = new vscode.ThemeColor("statusBarItem.warningBackground");

/** "2 proved, 1 partly checked". */
function tally(status: Status): string {
  const counts = { proved: status.proved, faulty: status.faulty, "partly checked": status.partial };
  const parts = Object.entries(counts).flatMap(([name, count]) => (count > 0 ? [`${count} ${name}`] : []));
  return parts.join(", ") || status.state;
}

/** Offers the ways out when there is no server. */
async function reportProblem(problem: string): Promise<void> {
  const ways = new Map([
    ["Set Path", ["workbench.action.openSettings", "heddle.path"] as const],
    ["Try Again", ["heddle.restart", undefined] as const],
    ["Show Log", ["heddle.showLog", undefined] as const],
  ]);
  const way = ways.get((await vscode.window.showWarningMessage(plain(problem), ...ways.keys())) ?? "");
  if (way) await vscode.commands.executeCommand(way[0], way[1]);
}

/** The verdict on the active script. Python that is not TVM's gets none, and no complaint about the server either. */
export class StatusItem implements vscode.Disposable {
  private readonly item = vscode.window.createStatusBarItem("status", vscode.StatusBarAlignment.Left, 40);
  private readonly subscriptions: vscode.Disposable[];
  private reported: string | undefined;

  constructor(private readonly server: Server) {
    this.item.name = "Heddle";
    this.subscriptions = [
      this.item,
      server.onDidChange(() => this.update()),
      vscode.window.onDidChangeActiveTextEditor(() => this.update()),
    ];
  }

  /** A failure to start again is reported even if it is the same as before. */
  forgetProblem(): void {
    this.reported = undefined;
  }

  dispose(): void {
    vscode.Disposable.from(...this.subscriptions).dispose();
  }

  private update(): void {
    const active = vscode.window.activeTextEditor?.document;
    const document = active && isScript(active) ? active : undefined;
    const status = document && this.server.statusOf(document);
    const { problem } = this.server;
    void vscode.commands.executeCommand("setContext", "heddle.isTvm", status !== undefined && status.state !== "none");

    if (status && status.state !== "none") {
      this.show(icons[status.state], tally(status), status.message);
      this.item.command = status.state === "faulty" ? "workbench.actions.view.problems" : "heddle.show";
      if (status.state === "partial") this.item.backgroundColor = warning;
    } else if (problem !== undefined && document && /^\s*(import|from)\s+tvm\b/m.test(document.getText())) {
      this.show("circle-slash", "not running", problem);
      this.item.command = "heddle.restart";
      if (this.reported !== problem) void reportProblem(problem);
      this.reported = problem;
    } else {
      this.item.hide();
    }
  }

  private show(icon: string, text: string, tooltip: string): void {
    this.item.text = `$(${icon}) Heddle: ${text}`;
    this.item.tooltip = tooltip;
    this.item.backgroundColor = undefined;
    this.item.show();
  }
}
