import type { HclNode } from "./parse.ts";

/** Literal text, or a tag: one `${ … }` or `%{ … }`. */
export type TemplateToken = string | HclNode;

const ESCAPES: Readonly<Record<string, string>> = { n: "\n", r: "\r", t: "\t" };

/** The text between the quotes of an HCL string, decoded. */
export function unescapeText(text: string): string {
  const escapes = /\\(u[\da-fA-F]{4}|U00(?:0[\da-fA-F]|10)[\da-fA-F]{4}|.)|([$%])\2\{/g;
  return text.replace(escapes, (_, code?: string, sign?: string) => {
    if (code === undefined) return `${sign}{`;
    return code.length > 1 ? String.fromCodePoint(Number.parseInt(code.slice(1), 16)) : (ESCAPES[code] ?? code);
  });
}

/** Of a string or heredoc. The texts are cut from the source, because the grammar's own nodes leave out white space. */
export function templateTokens(node: HclNode): TemplateToken[] {
  const { text, startIndex } = node;
  const isHeredoc = node.type === "heredoc_template";
  // In a heredoc, `~` and the indentation go line by line.
  const decode = (literal: string): string[] =>
    literal === "" ? [] : isHeredoc ? literal.replace(/([$%])\1\{/g, "$1{").split(/(?<=\n)/) : [unescapeText(literal)];

  const tokens: TemplateToken[] = [];
  let at = text.indexOf(isHeredoc ? "\n" : '"') + 1;
  for (const tag of tagsIn(node)) {
    tokens.push(...decode(text.slice(at, tag.startIndex - startIndex + tag.text.search(/[$%]\{/))), tag);
    at = tag.endIndex - startIndex;
  }
  tokens.push(...decode(text.slice(at, isHeredoc ? text.lastIndexOf("\n") + 1 : -1)));
  return text.trimStart().startsWith("<<-") ? dedent(strip(tokens)) : strip(tokens);
}

function tagsIn({ namedChildren }: HclNode): HclNode[] {
  return namedChildren.flatMap((child) => {
    if (/^template_(directive|if|for)$/.test(child.type)) return tagsIn(child);
    return /^template_(interpolation|(if|else)_intro|for_start|(if|for)_end)$/.test(child.type) ? child : [];
  });
}

/** `~` at the edge of a tag takes the white space beside it. */
function strip(tokens: readonly TemplateToken[]): TemplateToken[] {
  const has = (tag: TemplateToken | undefined, marker: RegExp): boolean =>
    typeof tag === "object" && marker.test(tag.text);
  return tokens.map((token, index) => {
    if (typeof token !== "string") return token;
    const text = has(tokens[index - 1], /~\}$/) ? token.trimStart() : token;
    return has(tokens[index + 1], /^\s*[$%]\{~/) ? text.trimEnd() : text;
  });
}

/** Lines that are all white space neither count nor change. */
function dedent(tokens: readonly TemplateToken[]): TemplateToken[] {
  const indents = tokens.map((token, index) => {
    const previous = tokens[index - 1] ?? "\n";
    if (typeof previous !== "string" || !previous.endsWith("\n")) return undefined;
    if (typeof token !== "string") return 0;
    return /^\s*\n$/.test(token) ? undefined : token.length - token.trimStart().length;
  });
  const least = indents.reduce<number>((width, own) => Math.min(width, own ?? width), Number.POSITIVE_INFINITY);
  return tokens.map((token, index) =>
    typeof token === "string" && indents[index] !== undefined ? token.slice(least) : token,
  );
}
