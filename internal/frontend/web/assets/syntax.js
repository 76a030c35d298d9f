// Syntax colours for the lines of a diff, by highlight.js.

const byName = { makefile: "makefile", gemfile: "ruby", rakefile: "ruby" };
const byExtension = { vue: "xml", svelte: "xml" };
// Longer text is data or is minified, and would only hold up the page.
const maxHunk = 200_000;
const maxLine = 2000;

// linesOf splits highlighted code into lines. A span may take in several, so each piece gets its own.
function linesOf(html) {
  const template = Object.assign(document.createElement("template"), { innerHTML: html });
  const lines = [[]];
  const walk = (node, className) => {
    if (node.nodeType !== Node.TEXT_NODE) {
      for (const child of node.childNodes) walk(child, node.className || className);
      return;
    }
    for (const [i, textContent] of node.data.split("\n").entries()) {
      if (i > 0) lines.push([]);
      const piece = className ? Object.assign(document.createElement("span"), { className, textContent }) : textContent;
      if (textContent) lines.at(-1).push(piece);
    }
  };
  walk(template.content, "");
  return lines;
}

// colour takes each side of a hunk as one text, so that a comment or a string may span lines.
export async function colour(table, path) {
  const { default: hljs } = await import("./vendor/highlight-11.13.0.min.js");
  const name = path.split("/").at(-1).toLowerCase();
  const extension = name.split(".").at(-1);
  const language = byName[name] ?? byExtension[extension] ?? extension;
  if (typeof language !== "string" || !hljs.getLanguage(language)) return;
  const hunks = [[]];
  for (const row of table.rows) {
    if (row.matches(".hunk")) hunks.push([]);
    else hunks.at(-1).push(row);
  }
  for (const hunk of hunks) {
    for (const side of [".del, .same", ".add, .same"]) {
      const cells = hunk.filter((row) => row.matches(side)).map((row) => row.cells[2]);
      const texts = cells.map((cell) => cell.textContent);
      const code = texts.join("\n");
      if (code.length > maxHunk || texts.some((text) => text.length > maxLine)) continue;
      const lines = linesOf(hljs.highlight(code, { language, ignoreIllegals: true }).value);
      for (const [i, cell] of cells.entries()) cell.replaceChildren(...lines[i]);
    }
  }
}
