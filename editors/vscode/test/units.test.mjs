// The parts that need no editor.

import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, relative } from "node:path";
import { test } from "node:test";
import { fileURLToPath, URL } from "node:url";
import { buildSync } from "esbuild";

function load(path) {
  const entryPoints = [fileURLToPath(new URL(path, import.meta.url))];
  const [{ text }] = buildSync({
    entryPoints,
    bundle: true,
    format: "esm",
    platform: "node",
    write: false,
  }).outputFiles;
  return import(`data:text/javascript;base64,${Buffer.from(text).toString("base64")}`);
}

const { findBinary } = await load("../src/binary.ts");
const { plain } = await load("../src/messages.ts");
const { layOut, ranges } = await load("../view/layout.ts");

/** Each lane takes `width` elements from `indexOf(lane)` on, unless that is undefined. */
function warp(indexOf, { width = 1, elementBytes = 4, firstBank = 0, shared = true } = {}) {
  const lanes = Array.from({ length: 32 }, (_, lane) => {
    const index = indexOf(lane);
    if (index === undefined) return { lane, active: false, elements: [], byte: 0 };
    const byte = index * elementBytes;
    const unit = shared ? { bank: (firstBank + (byte >> 2)) % 32 } : { sector: byte >> 5 };
    return { lane, active: true, elements: Array.from({ length: width }, (_, k) => index + k), byte, ...unit };
  });
  return layOut({ lanes, elementBytes });
}

const degree = (layout) => Math.max(...layout.turns);

test("a column conflicts unless its rows are padded", () => {
  const column = warp((lane) => lane * 32);
  assert.deepEqual(column.turns.slice(0, 2), [32, 0]);
  assert.deepEqual(column.rows[2], {
    first: 64,
    followsGap: false,
    runs: [{ column: 0, width: 1, lanes: [2], conflicts: true }],
  });
  assert.equal(degree(warp((lane) => lane * 33)), 1);
});

test("lanes that share a word do not conflict", () => {
  assert.equal(degree(warp(() => 7)), 1);
  const halves = warp((lane) => lane, { elementBytes: 2 });
  assert.equal(degree(halves), 1);
  assert.deepEqual(halves.rows[0].runs[1].lanes, [2, 3]);
});

test("vectors conflict only within a quarter of the warp", () => {
  const dense = warp((lane) => lane * 4, { width: 4 });
  assert.deepEqual([degree(dense), dense.phaseLanes, dense.rows.length], [1, 8, 4]);
  assert.deepEqual(dense.rows[1].runs[1], { column: 4, width: 4, lanes: [9], conflicts: false });
  assert.equal(degree(warp((lane) => lane * 8, { width: 4 })), 2);
});

test("a buffer is drawn at the banks that the server names", () => {
  const { rows } = warp((lane) => lane, { firstBank: 8 });
  assert.deepEqual([rows[0].runs[0].column, rows[1].first, rows[1].runs[0].lanes], [8, 24, [24]]);
});

test("global memory has no banks, and idle lanes and untouched rows are left out", () => {
  const { rows, turns } = warp((lane) => (lane < 2 ? lane * 1024 : undefined), { shared: false });
  assert.equal(turns, undefined);
  assert.deepEqual(
    rows.map((row) => `${row.first} ${row.followsGap}`),
    ["0 false", "1024 true"],
  );
  assert.deepEqual(warp(() => undefined).rows, []);
});

test("neighbouring numbers are written as a range", () => {
  assert.equal(ranges([0, 1, 2, 3, 8, 10, 11]), "0–3, 8, 10–11");
});

test("a notification's text holds no link", () => {
  assert.equal(plain("[a](command:b) x[0]"), "[a] (command:b) x[0]");
});

test("the program comes from the setting, else PATH, else a trusted workspace", (context) => {
  const root = mkdtempSync(join(tmpdir(), "heddle-binary-"));
  context.after(() => rmSync(root, { recursive: true }));
  const [installed, built] = ["bin", "build/bin"].map((folder) => {
    mkdirSync(join(root, folder), { recursive: true });
    writeFileSync(join(root, folder, "heddle"), "", { mode: 0o755 });
    return join(root, folder, "heddle");
  });
  const find = (search) => findBinary({ setting: "", folders: [root], path: join(root, "bin"), ...search });

  assert.equal(find({}).path, installed);
  assert.equal(find({ path: "" }).path, built);
  for (const setting of [built, "build/bin/heddle", "${workspaceFolder}/build/bin/heddle"]) {
    assert.equal(find({ setting }).path, built);
  }
  assert.match(find({ setting: root }).problem, /is not a program/);
  assert.match(find({ setting: "build/bin/heddle", folders: [] }).problem, /needs a trusted workspace/);
  assert.match(find({ path: relative(".", join(root, "bin")), folders: [] }).problem, /scripts\/setup program/);
});
