import * as vscode from "vscode";
import { type Found, findBinary } from "./binary";

/** Only the user's own value counts until the workspace is trusted. */
export function setting(name: "path" | "tvmVersion" | "arch" | "outputDir", scope?: vscode.Uri): string {
  const settings = vscode.workspace.getConfiguration("heddle", scope);
  const layers = settings.inspect(name);
  const value = vscode.workspace.isTrusted ? settings.get(name) : (layers?.globalValue ?? layers?.defaultValue);
  return typeof value === "string" || typeof value === "number" ? String(value).trim() : "";
}

/** By the names of the command line's options. Null leaves the choice to heddle.toml or to the script. */
export function analysisOptions(): Record<"tvm-version" | "arch", string | null> {
  return { "tvm-version": setting("tvmVersion") || null, arch: setting("arch") || null };
}

export function locateBinary(): Found {
  const folders = vscode.workspace.isTrusted ? (vscode.workspace.workspaceFolders ?? []) : [];
  return findBinary({
    setting: setting("path"),
    folders: folders.map((folder) => folder.uri.fsPath),
    path: process.env.PATH ?? "",
  });
}
