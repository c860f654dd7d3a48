// Lays a warp's access out over memory, in rows of 32 words. A column of shared memory is a bank; a row of global
// memory is a cache line of 4 sectors.

import type { Access, Lane } from "../src/protocol";

export const wordBytes = 4;
export const rowWords = 32;
export const sectorWords = 8;

/** Neighbouring words that the same lanes touch. */
export interface Run {
  column: number;
  width: number;
  lanes: number[];
  /** Whether its bank has to serve another word at the same time. */
  conflicts: boolean;
}

export interface Row {
  /** The flat index of the element in its first column. */
  first: number;
  /** Whether untouched rows are left out before it. */
  followsGap: boolean;
  runs: Run[];
}

export interface Layout {
  rows: Row[];
  /** For each bank, the most words that it is asked for at once. Undefined for memory without banks. */
  turns: number[] | undefined;
  /** How many lanes are served at once: wide accesses go by halves or quarters of the warp. */
  phaseLanes: number;
}

function wordsOf(lane: Lane, elementBytes: number): number[] {
  const words = new Set<number>();
  for (const index of lane.elements) {
    const begin = lane.byte + (index - (lane.elements[0] ?? 0)) * elementBytes;
    for (let word = Math.floor(begin / wordBytes); word * wordBytes < begin + elementBytes; ++word) words.add(word);
  }
  return [...words];
}

const columnOf = (word: number) => ((word % rowWords) + rowWords) % rowWords;

/** For each word, the most words that its bank is asked for in a phase that needs it. */
function turnsOf(lanesAt: Map<number, number[]>, phaseLanes: number): Map<number, number> {
  const queues = new Map<string, Set<number>>();
  for (const [word, lanes] of lanesAt) {
    for (const lane of lanes) {
      const key = `${Math.floor(lane / phaseLanes)} ${columnOf(word)}`;
      queues.set(key, (queues.get(key) ?? new Set<number>()).add(word));
    }
  }
  const turns = new Map<number, number>();
  for (const queue of queues.values()) {
    for (const word of queue) turns.set(word, Math.max(turns.get(word) ?? 0, queue.size));
  }
  return turns;
}

export function layOut({ lanes, elementBytes }: Access): Layout {
  const active = lanes.filter((lane) => lane.active);
  const bank = active[0]?.bank;
  // A buffer need not start in bank 0.
  const shift = bank === undefined ? 0 : columnOf(bank - Math.floor((active[0]?.byte ?? 0) / wordBytes));
  const laneBytes = Math.max(wordBytes, ...active.map((lane) => lane.elements.length * elementBytes));
  const phaseLanes = Math.max(Math.floor((rowWords * wordBytes) / laneBytes), 1);

  const lanesAt = new Map<number, number[]>();
  for (const lane of active) {
    for (const word of wordsOf(lane, elementBytes)) {
      lanesAt.set(word + shift, [...(lanesAt.get(word + shift) ?? []), lane.lane]);
    }
  }
  const wordTurns = bank === undefined ? undefined : turnsOf(lanesAt, phaseLanes);
  const turns = wordTurns && Array<number>(rowWords).fill(0);

  const rows = new Map<number, Row>();
  for (const [word, touching] of [...lanesAt].sort(([a], [b]) => a - b)) {
    const column = columnOf(word);
    const start = word - column;
    const first = Math.floor(((start - shift) * wordBytes) / elementBytes);
    const row = rows.get(start) ?? { first, followsGap: rows.size > 0 && !rows.has(start - rowWords), runs: [] };
    rows.set(start, row);

    const turn = wordTurns?.get(word) ?? 1;
    if (turns) turns[column] = Math.max(turns[column] ?? 0, turn);
    const conflicts = turn > 1;
    const last = row.runs.at(-1);
    const continues = last && last.column + last.width === column && last.conflicts === conflicts;
    if (continues && last.lanes.join() === touching.join()) last.width += 1;
    else row.runs.push({ column, width: 1, lanes: touching, conflicts });
  }
  return { rows: [...rows.values()], turns, phaseLanes };
}

/** "0–3, 8". */
export function ranges(numbers: number[]): string {
  const spans: [number, number][] = [];
  for (const number of numbers) {
    const last = spans.at(-1);
    if (last?.[1] === number - 1) last[1] = number;
    else spans.push([number, number]);
  }
  return spans.map(([from, to]) => (from === to ? `${from}` : `${from}–${to}`)).join(", ");
}
