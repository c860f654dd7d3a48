import type { Access, Lane } from "../src/protocol";
import { element } from "./dom";
import { type Layout, layOut, ranges, type Row, rowWords, sectorWords } from "./layout";

const warpLanes = 32;

/** Each quarter of the warp has a colour. */
const colourOf = (lane: number) => `quarter-${Math.floor(lane / (warpLanes / 4))}`;

function place(node: HTMLElement, column: number, width = 1): HTMLElement {
  node.style.gridColumn = `${column + 2} / span ${width}`;
  return node;
}

function strip(className: string, label: string, cells: HTMLElement[]): HTMLElement {
  return element("div", `strip ${className}`, element("span", "label", label), ...cells);
}

function describe(access: Access, lanes: Lane[]): string {
  const [first] = lanes;
  if (!first) return "";
  const who =
    lanes.length === 1
      ? `Lane ${first.lane}, thread (${first.thread.join(", ")})`
      : `Lanes ${ranges(lanes.map((lane) => lane.lane))}`;
  if (!first.active) return `${who}: takes no part`;
  const elements = [...new Set(lanes.flatMap((lane) => lane.elements))].sort((a, b) => a - b);
  const unit = first.bank === undefined ? `sector ${first.sector}` : `bank ${first.bank}`;
  return `${who}: ${access.buffer}[${ranges(elements)}], from byte ${first.byte} in ${unit}`;
}

function legend({ turns, phaseLanes }: Layout): string {
  if (!turns) return "Each row is a line of 128 bytes. Shaded sectors are moved whole.";
  const phases = phaseLanes < warpLanes ? ` Lanes are served ${phaseLanes} at a time.` : "";
  return `Each column is a bank, which serves one word a turn.${phases}`;
}

/** The lanes, and under them the rows of memory that they touch. Pointing at either marks its partners. */
class Drawing {
  readonly node: HTMLElement;
  private readonly layout: Layout;
  private readonly detail: HTMLElement;
  private readonly lanesOf = new Map<HTMLElement, number[]>();

  constructor(private readonly access: Access) {
    this.layout = layOut(access);
    const { rows, turns } = this.layout;
    this.detail = element("p", "detail", legend(this.layout));
    const heading = element(
      "h2",
      "",
      `${access.kind} `,
      element("code", "", access.buffer),
      element("span", "scope", access.scope),
      element("span", turns?.some((turn) => turn > 1) ? "summary slow" : "summary", access.summary),
    );
    const grid = element("div", "grid", this.lanes(), this.ruler(), ...rows.map((row) => this.row(row)));
    if (turns) grid.append(this.turns(turns));
    this.node = element("section", "access", heading, this.detail, grid);
  }

  private lanes(): HTMLElement {
    const cells = this.access.lanes.map((lane) => {
      const cell = this.cell([lane.lane], lane.lane, 1);
      cell.classList.toggle("idle", !lane.active);
      cell.tabIndex = 0;
      return cell;
    });
    return strip("lanes", "lane", cells);
  }

  private ruler(): HTMLElement {
    const [label, width] = this.layout.turns ? ["bank", 1] : ["sector", sectorWords];
    const marks = Array.from({ length: rowWords / width }, (_, index) =>
      place(element("span", "", `${index}`), index * width, width),
    );
    return strip("ruler", label, marks);
  }

  private row({ first, followsGap, runs }: Row): HTMLElement {
    const sectors = new Set<number>();
    const cells = runs.map(({ column, width, lanes, conflicts }) => {
      for (let word = column; word < column + width; ++word) sectors.add(word - (word % sectorWords));
      const cell = this.cell(lanes, column, width);
      cell.classList.toggle("conflict", conflicts);
      cell.classList.toggle("several", lanes.length > 1);
      return cell;
    });
    const moved = this.layout.turns ? [] : [...sectors];
    const shades = moved.map((column) => place(element("span", "sector"), column, sectorWords));
    const track = place(element("span", this.layout.turns ? "track" : "track sectors"), 0, rowWords);
    return strip(followsGap ? "memory gap" : "memory", `[${first}]`, [track, ...shades, ...cells]);
  }

  private turns(turns: number[]): HTMLElement {
    const counts = turns.map((turn, bank) => place(element("span", turn > 1 ? "slow" : "", `${turn || ""}`), bank));
    return strip("turns", "turns", counts);
  }

  private cell(lanes: number[], column: number, width: number): HTMLElement {
    const [first = 0] = lanes;
    const cell = place(element("span", `cell ${colourOf(first)}`, `${first}`), column, width);
    const touching = this.access.lanes.filter(({ lane }) => lanes.includes(lane));
    const description = describe(this.access, touching);
    cell.role = "img";
    cell.ariaLabel = description;
    cell.onpointerenter = cell.onfocus = () => this.mark(lanes, description);
    cell.onpointerleave = cell.onblur = () => this.mark([], legend(this.layout));
    this.lanesOf.set(cell, lanes);
    return cell;
  }

  private mark(marked: number[], detail: string): void {
    this.detail.textContent = detail;
    for (const [cell, lanes] of this.lanesOf) {
      const isMarked = lanes.some((lane) => marked.includes(lane));
      cell.classList.toggle("marked", isMarked);
    }
  }
}

export function drawAccess(access: Access): HTMLElement {
  return new Drawing(access).node;
}
