// One session of a user, in order. scripts/test-editors sets HEDDLE, CHROMIUM and VSIX, and puts code-server on PATH.

import assert from "node:assert/strict";
import { cpSync, existsSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import process from "node:process";
import { after, before, test } from "node:test";
import { fileURLToPath } from "node:url";
import { briefly, Editor, eventually } from "./editor.mjs";

const { HEDDLE, VSIX } = process.env;
assert.ok(HEDDLE && VSIX, "run this through scripts/test-editors");
const here = dirname(fileURLToPath(import.meta.url));
const screenshots = join(here, "../out/screenshots");

const editor = new Editor();
const userProgram = join(editor.home, "heddle");
const workspaceProgramRan = join(editor.home, "ran");
const markup = "<img src=x><b>bold</b>";

const screenshot = (name) => editor.page.screenshot({ path: join(screenshots, `${name}.png`), animations: "disabled" });
const panel = (text) => editor.page.locator(".part.panel").getByText(text).first();
const notification = (text) => editor.page.locator(".notification-list-item", { hasText: text });

before(async () => {
  rmSync(screenshots, { recursive: true, force: true });
  cpSync(join(here, "workspace"), editor.workspace, { recursive: true });
  const faulty = readFileSync(join(editor.workspace, "faulty.py"), "utf8");
  const right = faulty.replace("dubled", "doubled");
  editor.write("kernels/closed.py", faulty);
  editor.write("kernels/partial.py", `import tuning\n${right.replace("128", "tuning.best()")}`);
  editor.write("kernels/markup.py", right.replaceAll("doubled", markup));
  editor.write("kernels/plain.py", "print('hello')\n");
  const cells = right.split(/(?=^sch = )/m).map((source) => ({ cell_type: "code", metadata: {}, outputs: [], source }));
  const metadata = { language_info: { name: "python" } };
  editor.write("kernels/cells.ipynb", JSON.stringify({ cells, metadata, nbformat: 4, nbformat_minor: 4 }));
  editor.write("kernels/tools/heddle", `#!/bin/sh\necho $$ >'${workspaceProgramRan}'\nexec "$HEDDLE" "$@"\n`, 0o755);
  editor.write(
    "kernels/.vscode/settings.json",
    JSON.stringify({ "heddle.path": join(editor.workspace, "tools/heddle") }),
  );
  editor.setUserSettings({ "heddle.path": userProgram });
  await editor.start(VSIX);
});

after(() => editor.stop());

let hasFailed = false;

/** Each step starts where the last one ended, so none runs after a failure. */
function step(name, body) {
  test(name, async (context) => {
    if (hasFailed) return context.skip();
    try {
      await body();
    } catch (error) {
      hasFailed = true;
      if (editor.page) await screenshot("failure");
      throw error;
    }
  });
}

step("says that the program is missing, and starts once it is there", async () => {
  await editor.open("faulty.py");
  await editor.statusBar("Heddle: not running").waitFor();
  symlinkSync(HEDDLE, userProgram);
  await editor.command("Notifications: Show Notifications");
  await notification("is not a program").getByRole("button", { name: "Try Again" }).click();
  await editor.statusBar("Heddle: 1 faulty").waitFor();
});

step("takes no program from a workspace until it is trusted", async () => {
  assert.ok(!existsSync(workspaceProgramRan));
  await editor.statusBar("Restricted Mode").click();
  await editor.page.getByRole("button", { name: /^Trust(,|$)/ }).click();
  await eventually(() => assert.ok(existsSync(workspaceProgramRan)));
  await editor.command("View: Close Editor");
  await editor.open("faulty.py");
  await editor.statusBar("Heddle: 1 faulty").waitFor();
});

step("starts the server again after a crash", async () => {
  const serverId = () => Number(/^(\d+)\n$/.exec(readFileSync(workspaceProgramRan, "utf8"))[1]);
  const crashed = serverId();
  process.kill(crashed, "SIGKILL");
  await eventually(() => assert.notEqual(serverId(), crashed));
  await editor.statusBar("Heddle: 1 faulty").waitFor();
});

async function seeHover(line, column, text) {
  await eventually(async () => {
    await editor.goTo(line, column);
    await editor.command("Show or Focus Hover");
    await editor.page.locator(".monaco-hover:visible", { hasText: text }).waitFor(briefly);
  });
}

step("shows a diagnostic, and clears it with its fix", async () => {
  const squiggle = editor.page.locator(".squiggly-error");
  await squiggle.waitFor();
  await seeHover(14, 40, 'there is no block named "dubled"');
  await screenshot("diagnostic");
  await eventually(async () => {
    await editor.goTo(14, 40);
    await editor.page.keyboard.press("Control+.");
    await editor.page.locator(".action-widget .monaco-list-row.focused", { hasText: "doubled" }).waitFor(briefly);
  });
  await editor.page.keyboard.press("Enter");
  await editor.lines('get_sblock("doubled")').waitFor();
  await squiggle.waitFor({ state: "detached" });
  await editor.statusBar("Heddle: 1 proved").waitFor();
});

step("shows what a call did in its hover", async () => {
  await seeHover(15, 22, /i_1.*128/);
  await editor.page.locator(".monaco-hover:visible .monaco-tokenized-source").waitFor();
  await screenshot("hover");
});

step("tells a partial check from a complete one, and is silent on other Python", async () => {
  await editor.open("partial.py");
  await editor.statusBar("Heddle: 1 partly checked").waitFor();
  await editor.open("plain.py");
  await editor.statusBar("Heddle").waitFor({ state: "detached" });
});

step("follows the cursor in the side view", async () => {
  await editor.command("View: Toggle Primary Side Bar Visibility");
  await editor.open("transpose.py");
  await editor.goTo(24, 1);
  await editor.command("Heddle: Show the Loop Nest at the Cursor");
  await editor.sideView(".changed", "j_1").first().waitFor();
  assert.equal(await editor.sideView(".line", "blockIdx.y").count(), 0);
  await editor.goTo(27, 1);
  await editor.sideView(".changed", "blockIdx.y").waitFor();
  await editor.goTo(31, 1);
  await editor.sideView(".changed", "threadIdx.x").waitFor();
  await screenshot("nest");
  await editor.sideView(".tab", "CUDA").click();
  await editor.sideView(".line", "__global__").waitFor();
});

step("draws which lane touches which bank", async () => {
  // The view has the focus, and the script must not open on top of it.
  await editor.open("transpose.py");
  await editor.goTo(10, 25);
  const read = editor.sideView(".access", /^read A_shared.*8-way/);
  await read.waitFor();
  assert.deepEqual(await read.locator(".turns .slow").allTextContents(), ["8", "8", "8", "8"]);
  await read.locator(".lanes .cell").nth(3).hover();
  await read
    .locator(".detail", { hasText: "Lane 3, thread (3, 0, 0): A_shared[48], from byte 192 in bank 16" })
    .waitFor();
  assert.deepEqual(await read.locator(".memory .marked").allTextContents(), ["3"]);
  await screenshot("banks");
});

step("follows the theme", async () => {
  const themes = [
    ["vscode-light", { colorScheme: "light" }, /^rgb\(2\d\d, 2\d\d, 2\d\d\)$/],
    ["vscode-high-contrast", { colorScheme: "dark", forcedColors: "active" }, /^rgb\(0, 0, 0\)$/],
    ["vscode-dark", { forcedColors: "none" }, /^rgb\(\d\d, \d\d, \d\d\)$/],
  ];
  for (const [name, media, background] of themes) {
    await editor.page.emulateMedia(media);
    const body = editor.sideView(`body.${name}`);
    const colour = () => body.evaluate((node) => globalThis.getComputedStyle(node).backgroundColor);
    await eventually(async () => assert.match(await colour(), background));
    await screenshot(name);
  }
});

step("shows a script's text as text", async () => {
  await editor.open("markup.py");
  await editor.goTo(15, 1);
  await editor.command("Heddle: Show the Schedule at the Cursor");
  await editor.sideView(".line", markup).waitFor();
  assert.equal(await editor.sideView("img, b").count(), 0);
  await editor.sideView("button", "Open as text").click();
  await editor.page.locator(".tab.active", { hasText: /schedule-\d+\.py/ }).waitFor();
  await editor.command("View: Close Editor");
});

step("runs from a code lens, and builds for the GPU of the settings", async () => {
  await editor.command("View: Focus First Editor Group");
  await editor.open("faulty.py");
  await editor.page.locator(".codelens-decoration a:visible", { hasText: /^Run/i }).first().click();
  await panel("matches the unscheduled program").waitFor();

  await editor.changeSetting("heddle.arch", "sm_90");
  const manifest = join(editor.workspace, "out/scale.json");
  await eventually(async () => {
    await editor.command("Heddle: Build the Kernels");
    await panel("Built.").waitFor(briefly);
    assert.match(readFileSync(manifest, "utf8"), /sm_90/);
  });
  await screenshot("build");
});

step("asks for the sizes that a run needs", async () => {
  await editor.open("symbolic.py");
  await editor.command("Heddle: Run the Kernels");
  await editor.page
    .locator(".quick-input-widget:visible", { hasText: "run with which n?" })
    .getByRole("textbox")
    .fill("70");
  await editor.page.keyboard.press("Enter");
  await panel("(70 elements)").waitFor();
});

step("lists the problems of closed files through its task", async () => {
  await editor.command("Tasks: Run Build Task");
  await editor.entry("heddle: check").click();
  await editor.page.locator(".xterm:visible").waitFor();
  await editor.command("View: Focus Problems");
  await editor.page.locator(".markers-panel .monaco-list-row", { hasText: "closed.py" }).waitFor();
  await screenshot("task");
});

step("follows a schedule across the cells of a notebook", async () => {
  await editor.command("View: Toggle Panel Visibility");
  await editor.open("cells.ipynb");
  await editor.page.locator(".cell-editor-container .view-line", { hasText: "threadIdx.x" }).click();
  await editor.statusBar("Heddle: 1 proved").waitFor();
  await editor.command("Heddle: Show the Loop Nest at the Cursor");
  await editor.sideView(".place", "cells.ipynb").waitFor();
  await editor.sideView(".changed", "threadIdx.x").waitFor();
  await screenshot("notebook");
});
