import { isMap, isScalar, isSeq, type Node, parseDocument, stringify, type YAMLMap } from "yaml";

const STYLE = { lineWidth: 0, aliasDuplicateObjects: false } as const;

export const STARTER_CONFIG = `# Each package becomes an entry of var.lambda_artifacts.
packages: {}
`;

export const EXAMPLE_PACKAGE = `#  api:
#    source: services/api
#    runtime: python3.13
#    handler: app.handler
`;

/** Adds a key that the config lacks. In block-style YAML, every line that was there stays as it is. */
export function addKey(source: string, path: readonly string[], value: unknown): string {
  const lineEnd = source.includes("\r\n") ? "\r\n" : "\n";
  return addToText(source.replaceAll("\r\n", "\n"), path, value).replaceAll("\n", lineEnd);
}

/** Adds a name to a list that the config has. The rest of the text stays as it is. */
export function appendItem(text: string, path: readonly string[], item: string): string {
  const list = parseDocument(text).getIn(path, true);
  // An alias shares its list with other stacks.
  if (!isSeq(list)) return text;
  const word = /^\s*\{\s*"/.test(text) ? JSON.stringify(item) : stringify(item).trim();
  const [start, end] = (list.items.at(-1) as Node | undefined)?.range ?? [];
  const splice = (at: number, added: string): string => text.slice(0, at) + added + text.slice(at);
  if (start === undefined || end === undefined) return splice((list.range?.[0] ?? 0) + 1, word);
  if (list.flow) return splice(end, `, ${word}`);
  const dash = text.slice(text.lastIndexOf("\n", start) + 1, start);
  return splice(end + text.slice(end).search(/\r?\n|$/), `${text.includes("\r\n") ? "\r\n" : "\n"}${dash}${word}`);
}

function addToText(text: string, path: readonly string[], value: unknown): string {
  const document = parseDocument(text);
  const isJson = /^\s*\{\s*"/.test(text);
  const [parentPath, key] = [path.slice(0, -1), path.at(-1) as string];
  const parent = document.getIn(parentPath, true);
  if (parent === undefined) return addToText(text, parentPath, { [key]: value });
  if (isMap(parent) && !parent.flow) return insert(text, parent, key, value, parentPath.length === 0);
  const top = document.contents;
  if (isMap(parent) && parent.items.length === 0 && parentPath.length === 1 && isMap(top) && !top.flow) {
    const [start = 0, end = 0] = parent.range ?? [];
    const restOfLine = /^.*/.exec(text.slice(end))?.[0] ?? "";
    const entry = indented(stringify({ [key]: value }, STYLE), 2);
    return `${text.slice(0, start).trimEnd()}${restOfLine}\n${entry}${text.slice(end + restOfLine.length + 1)}`;
  }
  // A stack with no settings is null.
  if (isScalar(parent)) document.setIn(parentPath, { [key]: value });
  else document.setIn(path, value);
  if (!isJson) return document.toString(STYLE);
  return `${JSON.stringify(document.toJS(), null, /^[ \t]+/m.exec(text)?.[0] ?? 2)}\n`;
}

function insert(text: string, parent: YAMLMap, key: string, value: unknown, isTop: boolean): string {
  const startOf = (node: unknown): number => (node as Node).range?.[0] ?? 0;
  const lineStart = (index: number): number => text.slice(0, index).lastIndexOf("\n") + 1;
  const first = startOf(parent.items[0]?.key);
  const entry = indented(stringify({ [key]: value }, STYLE), first - lineStart(first));

  // Settings read best above the list of packages, and above that list's comment.
  const packages = parent.items.find((item) => isScalar(item.key) && item.key.value === "packages");
  if (isTop && packages && key !== "stacks") {
    const above = text
      .slice(0, lineStart(startOf(packages.key)))
      .replace(/(^#(?! yaml-language-server).*\n)+(?![\s\S])/m, "");
    return `${above}${entry}\n${text.slice(above.length)}`;
  }
  const end = (parent.items.at(-1)?.value as Node | null)?.range?.[1] ?? text.length;
  const at = end - 1 + text.slice(end - 1).search(/\n|$/);
  return `${text.slice(0, at)}\n${isTop ? "\n" : ""}${entry}${text.slice(at + 1)}`;
}

function indented(text: string, spaces: number): string {
  return text.replace(/^(?=.)/gm, " ".repeat(spaces));
}
