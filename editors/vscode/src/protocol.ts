// What Heddle's server adds to LSP, and what the extension and its side view tell each other. It imports nothing, so
// that both sides can use it.

export type Stage = "nest" | "schedule" | "bounds" | "lowered" | "cuda";

export const stageNames: Record<Stage, string> = {
  nest: "Loop nest",
  schedule: "Schedule",
  bounds: "Bounds",
  lowered: "Lowered",
  cuda: "CUDA",
};

export const stages = Object.keys(stageNames) as Stage[];

export interface View {
  title: string;
  language: "python" | "cuda" | "text";
  text: string;
  /** The lines, from 0, that the last step changed. */
  changed: number[];
}

export interface Lane {
  lane: number;
  thread: [number, number, number];
  active: boolean;
  /** Flat indices. */
  elements: number[];
  /** Where the first element starts in the buffer. */
  byte: number;
  bank?: number;
  sector?: number;
}

/** One load or store, as one warp makes it once. */
export interface Access {
  buffer: string;
  scope: string;
  kind: "read" | "write";
  summary: string;
  elementBytes: number;
  lanes: Lane[];
}

export interface Status {
  uri: string;
  version: number;
  state: "none" | "proved" | "faulty" | "partial";
  proved: number;
  faulty: number;
  partial: number;
  message: string;
}

/** All that the side view shows. */
export interface Page {
  stage: Stage;
  /** The cursor's file and line. */
  place: string;
  views: View[];
  accesses: Access[];
  /** Why there are no views. */
  notice: string;
}

export type FromView = { type: "ready" } | { type: "open" } | { type: "stage"; stage: Stage };
