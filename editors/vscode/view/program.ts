import type { View } from "../src/protocol";
import { element } from "./dom";

const words = (list: string) => String.raw`\b(?:${list.replaceAll(" ", "|")})\b`;

/** Each group is named after its CSS class. The first that matches wins. */
function grammar(comment: string, keywords: string): RegExp {
  const groups = {
    comment,
    thread: String.raw`"?\b(?:(?:threadIdx|blockIdx|vthread)\.[xyz]|__syncthreads|__syncwarp)\b"?`,
    string: String.raw`"(?:[^"\\]|\\.)*"`,
    keyword: keywords,
    number: String.raw`\b\d[\w.]*`,
  };
  return new RegExp(
    Object.entries(groups)
      .map(([name, pattern]) => `(?<${name}>${pattern})`)
      .join("|"),
    "g",
  );
}

// A webview has no access to the editor's grammars.
const grammars = {
  python: grammar("#.*", words("and as assert class def elif else for from if import in not or return while with")),
  cuda: grammar(
    "//.*",
    String.raw`#\w+|\b__\w+__\b|\b(?:u?int|float|half|double)\d*(?:_t)?\b|` +
      words("asm bool char const else extern for if long return short static unsigned void volatile while"),
  ),
  text: undefined,
};

function coloured(line: string, language: View["language"]): (Node | string)[] {
  const pattern = grammars[language];
  const pieces: (Node | string)[] = [];
  let end = 0;
  for (const match of pattern ? line.matchAll(pattern) : []) {
    const [kind = ""] = Object.entries(match.groups ?? {}).find(([, text]) => text) ?? [];
    pieces.push(line.slice(end, match.index), element("span", kind, match[0]));
    end = match.index + match[0].length;
  }
  return [...pieces, line.slice(end)];
}

export function drawProgram(view: View): HTMLElement {
  const changed = new Set(view.changed);
  const code = element("pre", "");
  for (const [index, line] of view.text.trimEnd().split("\n").entries()) {
    code.append(element("div", changed.has(index) ? "line changed" : "line", ...coloured(line, view.language)));
  }
  return element("section", "program", element("h2", "", view.title), code);
}
