import { createRequire } from "node:module";
import type * as YAML from "yaml";
import type { CST, Document, Scalar } from "yaml";
import { messageOf } from "../system/errors.ts";
import { distFile } from "../system/files/paths.ts";
import { quote } from "../system/text.ts";
import type { KeyPath } from "./schema-issues.ts";

export interface Yaml {
  data: unknown;
  /** The line of the key at `path`, or of the nearest of its parents that is written down. */
  lineOf(path: KeyPath): number;
}

const DEEPEST_NESTING = 32;
const MAX_ALIASES = 10_000;

const SYNTAX_FIXES: Readonly<Record<string, string>> = {
  TAB_AS_INDENT: "indent with spaces",
  NON_STRING_KEY: 'put a name with placeholders in quotes, as in "{name}":',
  TAG_RESOLVE_FAILED: 'put a pattern that starts with "!" in quotes',
};
const GENERAL_FIX =
  "correct the syntax there; a value with {braces}, a backslash or a leading * or ! is safest in 'single quotes'";

/** A third of the library's bundle, and only a config that is not in the cache needs it. */
function parserLibrary(): typeof YAML {
  return createRequire(import.meta.url)(distFile("yaml.js"));
}

/** Reads YAML or JSON in bounded time and memory. `invalid` makes the error for a fault. */
export function readYaml(text: string, invalid: (line: number, message: string, fix: string) => Error): Yaml {
  const { Composer, Lexer, LineCounter, Parser } = parserLibrary();
  const lines = new LineCounter();
  const lineAt = (offset = 0): number => lines.linePos(offset).line;
  const parser = new Parser(lines.addNewLine);
  const tokens: CST.Token[] = [];
  lines.addNewLine(0);
  for (const lexeme of new Lexer().lex(text)) {
    tokens.push(...parser.next(lexeme));
    // The parser's stack also holds the document and the value being read.
    if (parser.stack.length > DEEPEST_NESTING + 2) {
      throw invalid(lineAt(parser.offset), `nested deeper than the limit of ${DEEPEST_NESTING} levels`, "flatten it");
    }
  }

  // The composer's own check for repeated keys takes quadratic time.
  const composer = new Composer({ merge: true, stringKeys: true, uniqueKeys: false });
  const [document, second] = [...composer.compose([...tokens, ...parser.end()], true)] as [
    Document.Parsed,
    Document.Parsed?,
  ];
  const fault = document.errors[0] ?? document.warnings[0];
  if (fault) throw invalid(lineAt(fault.pos[0]), fault.message, SYNTAX_FIXES[fault.code] ?? GENERAL_FIX);
  if (second) throw invalid(lineAt(second.range[0]), "a second YAML document starts here", "remove the --- line");
  const repeated = findRepeatedKey(document);
  if (repeated) {
    throw invalid(
      lineAt(repeated.range?.[0]),
      `the key ${quote(String(repeated.value))} is given twice`,
      "rename or remove one of the two",
    );
  }

  try {
    return { data: document.toJS({ maxAliasCount: MAX_ALIASES }), lineOf: (path) => lineAt(offsetOf(document, path)) };
  } catch (error) {
    const alias = /: (\S+)$/.exec(messageOf(error))?.[1];
    const line = lineAt(Math.max(0, text.indexOf(`*${alias ?? ""}`)));
    throw invalid(
      line,
      messageOf(error),
      alias ? 'put a pattern that starts with "*" in quotes' : "share settings through defaults",
    );
  }
}

function findRepeatedKey(document: Document): Scalar | undefined {
  const { isScalar, visit } = parserLibrary();
  let repeated: Scalar | undefined;
  visit(document, {
    Map(_key, { items }) {
      const seen = new Set<unknown>();
      for (const key of items.map((item) => item.key).filter((node) => isScalar(node))) {
        if (seen.has(key.value)) repeated ??= key;
        seen.add(key.value);
      }
    },
  });
  return repeated;
}

function offsetOf(document: Document, path: KeyPath): number {
  const { isAlias, isMap, isNode, isScalar, isSeq } = parserLibrary();
  let node: unknown = document.contents;
  let offset = 0;
  for (const key of path) {
    if (isAlias(node)) node = node.resolve(document);
    const pair = isMap(node) ? node.items.find((item) => isScalar(item.key) && item.key.value === key) : undefined;
    node = isSeq(node) ? node.items[Number(key)] : pair?.value;
    const marker = pair?.key ?? node;
    if (!isNode(marker)) break;
    offset = marker.range?.[0] ?? offset;
  }
  return offset;
}
