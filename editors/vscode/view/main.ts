import { type FromView, type Page, type Stage, stageNames, stages } from "../src/protocol";
import { drawAccess } from "./access";
import { element } from "./dom";
import { drawProgram } from "./program";
import "./view.css";

const host = acquireVsCodeApi<Stage>();
const send = (message: FromView) => host.postMessage(message);

function button(className: string, text: string, message: FromView): HTMLButtonElement {
  const node = element("button", className, text);
  node.onclick = () => send(message);
  return node;
}

const tabs = new Map(stages.map((stage) => [stage, button("tab", stageNames[stage], { type: "stage", stage })]));
const place = element("span", "place");
const open = button("open", "Open as text", { type: "open" });
const programs = element("main", "");
const accesses = element("aside", "");
const drawn = new Map<HTMLElement, string>();

/** A part that would look the same is left alone, with its scroll position and selection. */
function redraw(part: HTMLElement, data: unknown, draw: () => HTMLElement[]): boolean {
  const key = JSON.stringify(data);
  if (drawn.get(part) === key) return false;
  drawn.set(part, key);
  part.replaceChildren(...draw());
  return true;
}

function show(page: Page): void {
  host.setState(page.stage);
  for (const [stage, tab] of tabs) tab.ariaPressed = String(stage === page.stage);
  place.textContent = page.place;
  const isEmpty = page.views.length === 0;
  open.disabled = isEmpty;
  redraw(accesses, page.accesses, () => page.accesses.map(drawAccess));
  const isNew = redraw(programs, [page.views, page.notice], () =>
    isEmpty ? [element("p", "notice", page.notice)] : page.views.map(drawProgram),
  );
  if (isNew) programs.querySelector(".changed")?.scrollIntoView({ block: "nearest" });
}

document.body.append(element("nav", "", ...tabs.values(), place, open), programs, accesses);
window.addEventListener("message", (event: MessageEvent<Page>) => show(event.data));
send({ type: "ready" });
