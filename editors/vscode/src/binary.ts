import { accessSync, constants, statSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, isAbsolute, join, resolve } from "node:path";

export interface Search {
  /** The setting `heddle.path`, or "". */
  setting: string;
  /** The workspace's folders. Empty unless it is trusted. */
  folders: string[];
  /** The variable PATH. */
  path: string;
}

export type Found = { path: string } | { problem: string };

function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

/** A relative entry would name whatever folder the editor was started in, so it is left out. */
function onPath(name: string, path: string): string[] {
  return path
    .split(delimiter)
    .filter((folder) => isAbsolute(folder))
    .map((folder) => join(folder, name));
}

function candidates({ setting, folders, path }: Search): string[] {
  if (setting === "") return [...onPath("heddle", path), ...folders.map((folder) => join(folder, "build/bin/heddle"))];
  if (setting.startsWith("~/")) return [join(homedir(), setting.slice(2))];
  if (isAbsolute(setting)) return [setting];
  if (!setting.includes("/")) return onPath(setting, path);
  return folders.map((folder) => resolve(folder, setting.replace("${workspaceFolder}", ".")));
}

/** A setting that names no program is reported, and nothing else is tried in its place. */
export function findBinary(search: Search): Found {
  const tried = candidates(search);
  const path = tried.find(isProgram);
  if (path !== undefined) return { path };
  if (search.setting === "") {
    return { problem: 'The heddle program was not found. Build it with "scripts/setup program" in a clone of Heddle.' };
  }
  const reason = tried.length === 0 ? "needs a trusted workspace folder" : "is not a program";
  return { problem: `The setting heddle.path is "${search.setting}", which ${reason}.` };
}
