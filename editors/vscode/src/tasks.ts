import * as vscode from "vscode";
import { analysisOptions, locateBinary } from "./settings";

interface Definition extends vscode.TaskDefinition {
  args?: string[];
}

function checkTask(definition: Definition, scope: vscode.WorkspaceFolder | vscode.TaskScope): vscode.Task | undefined {
  const binary = locateBinary();
  if ("problem" in binary) return undefined;
  const options = Object.entries(analysisOptions()).flatMap(([name, value]) => (value ? [`--${name}=${value}`] : []));
  const args = ["check", "--output-format=concise", ...options, ...(definition.args ?? ["."])];
  const execution = new vscode.ProcessExecution(binary.path, args);
  const task = new vscode.Task(definition, scope, "check", "heddle", execution, "$heddle");
  task.group = vscode.TaskGroup.Build;
  task.detail = "Check each schedule in the folder, open or not";
  return task;
}

export const taskProvider: vscode.TaskProvider = {
  provideTasks: () =>
    (vscode.workspace.workspaceFolders ?? []).flatMap((folder) => checkTask({ type: "heddle" }, folder) ?? []),
  resolveTask: (task) => checkTask(task.definition, task.scope ?? vscode.TaskScope.Workspace),
};
