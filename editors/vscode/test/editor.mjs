// Real VS Code for the tests: code-server on loopback, in Chromium. All that it writes goes into one temporary folder.

import { execFileSync, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { copyFileSync, mkdirSync, mkdtempSync, realpathSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import process from "node:process";
import { setTimeout as pause } from "node:timers/promises";
import { chromium } from "playwright-core";

/** How long any condition may take. Only a failure waits this long. */
const patienceMs = Number(process.env.HEDDLE_TEST_PATIENCE ?? 120) * 1000;

/** Repeats the attempt until it does not throw. It is for gestures that an editor which is not ready drops. */
export async function eventually(attempt) {
  const deadline = Date.now() + patienceMs;
  for (;;) {
    try {
      return await attempt();
    } catch (error) {
      if (Date.now() > deadline) throw error;
      await pause(200);
    }
  }
}

/** For waits inside `eventually`. */
export const briefly = { timeout: 10_000 };

const quietSettings = {
  "chat.disableAIFeatures": true,
  "editor.minimap.enabled": false,
  "editor.stickyScroll.enabled": false,
  "extensions.ignoreRecommendations": true,
  "files.autoSave": "off",
  "git.enabled": false,
  "security.workspace.trust.banner": "never",
  "security.workspace.trust.startupPrompt": "never",
  "window.autoDetectColorScheme": true,
  "workbench.editor.enablePreview": false,
  "workbench.editor.useModal": "off",
  "workbench.secondarySideBar.defaultVisibility": "hidden",
  "workbench.startupEditor": "none",
};

export class Editor {
  home = realpathSync(mkdtempSync(join(tmpdir(), "heddle-vscode-")));
  workspace = join(this.home, "kernels");
  page;
  #browser;
  #server;

  constructor() {
    process.on("exit", () => this.#cleanUp());
    for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => process.exit(1));
  }

  async start(vsix) {
    const password = randomUUID();
    const address = await this.#startServer(vsix, password);
    this.#browser = await chromium.launch({
      executablePath: process.env.CHROMIUM,
      args: ["--disable-gpu", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
      timeout: patienceMs,
    });
    const context = await this.#browser.newContext({ viewport: { width: 1400, height: 860 }, colorScheme: "dark" });
    context.setDefaultTimeout(patienceMs);
    await context.request.post(`${address}/login`, { form: { password }, maxRedirects: 0 });
    this.page = await context.newPage();
    await this.page.goto(`${address}/?folder=${encodeURIComponent(this.workspace)}`);
    await this.page.locator(".explorer-folders-view .monaco-list-row").first().waitFor();
  }

  async stop() {
    await this.#browser?.close();
    this.#cleanUp();
  }

  /** Writes a file below `home`, whole or not at all. */
  write(path, text, mode) {
    const file = join(this.home, path);
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(`${file}.new`, text, { mode });
    renameSync(`${file}.new`, file);
  }

  setUserSettings(settings) {
    this.write("data/User/settings.json", JSON.stringify({ ...quietSettings, ...settings }));
  }

  /** The quick input's entry whose label is the string or matches the pattern. */
  entry(label) {
    const rows = this.page.locator(".quick-input-widget .monaco-list-row");
    return rows.getByText(label, { exact: true }).first();
  }

  async pick(query, label) {
    await eventually(async () => {
      await this.page.keyboard.press("F1");
      await this.page.locator(".quick-input-widget input[type=text]").fill(query, briefly);
      await this.entry(label).click(briefly);
    });
    await this.page.mouse.move(20, 500); // Where it raises no tooltip.
  }

  command(title) {
    return this.pick(`>${title}`, title);
  }

  async open(name) {
    await this.pick(join(this.workspace, name), name);
    await this.page.locator(".editor-group-container.active .tab.active", { hasText: name }).waitFor();
  }

  /** Through the settings editor, which it closes again. */
  async changeSetting(name, text) {
    await this.command("Preferences: Open User Settings");
    const setting = this.page.locator(`.setting-item-contents[data-key="${name}"]`);
    await eventually(async () => {
      await this.page.locator(".settings-header .suggest-input-container").click(briefly);
      await this.page.keyboard.press("Control+A");
      await this.page.keyboard.insertText(`@id:${name}`);
      await setting.getByRole("textbox").fill(text, briefly);
      await setting.and(this.page.locator(".is-configured")).waitFor(briefly);
    });
    await this.command("View: Close Editor");
  }

  async goTo(line, column) {
    await this.pick(`:${line}:${column}`, new RegExp(`line ${line}\\b`));
    await this.statusBar(`Ln ${line}, Col ${column}`).waitFor();
  }

  statusBar(text) {
    return this.page.locator(".statusbar-item", { hasText: text }).filter({ visible: true });
  }

  /** The text editor's lines, inlay hints included. */
  lines(text) {
    return this.page.locator(".editor-instance .view-line", { hasText: text });
  }

  sideView(selector, text) {
    const frame = this.page.frameLocator("iframe.webview[src*='heddle.heddle']").frameLocator("#active-frame");
    return frame.locator(selector, { hasText: text });
  }

  async #startServer(vsix, password) {
    const { home } = this;
    const env = { ...process.env, HOME: home, XDG_CONFIG_HOME: home, XDG_DATA_HOME: home, TMPDIR: home };
    Object.assign(env, { EXTENSIONS_GALLERY: "{}", PASSWORD: password });
    // In a terminal of VS Code, these would hand the command to that window.
    delete env.VSCODE_IPC_HOOK_CLI;
    delete env.CODE_SERVER_PARENT_PID;

    const folders = ["--user-data-dir", join(home, "data"), "--extensions-dir", join(home, "extensions")];
    copyFileSync(vsix, join(home, "heddle.vsix"));
    const install = ["--install-extension", join(home, "heddle.vsix")];
    execFileSync("code-server", [...folders, ...install], { env, timeout: patienceMs });

    const serve = ["--bind-addr", "127.0.0.1:0", "--disable-telemetry", "--disable-update-check", "--disable-proxy"];
    this.#server = spawn("code-server", [...folders, ...serve], {
      env,
      detached: true,
      stdio: ["ignore", "pipe", "pipe"],
    });
    let log = "";
    for (const stream of [this.#server.stdout, this.#server.stderr]) stream.on("data", (text) => (log += text));
    return eventually(() => {
      const address = /listening on (http:\/\/127\.0\.0\.1:\d+)\//.exec(log);
      if (!address) throw new Error(`code-server did not start:\n${log}`);
      return address[1];
    });
  }

  /** code-server leads a process group, which holds the extension host and `heddle lsp`. */
  #cleanUp() {
    try {
      if (this.#server) process.kill(-this.#server.pid, "SIGKILL");
    } catch (error) {
      if (error.code !== "ESRCH") throw error;
    }
    this.#server = undefined;
    rmSync(this.home, { recursive: true, force: true, maxRetries: 10 });
  }
}
