import { existsSync, readFileSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { type Document, isAlias, isMap, isNode, isScalar, isSeq, LineCounter, parseDocument } from "yaml";
import { messageOf, ShipError } from "../system/errors.ts";
import { ancestors, decodeText, displayPath } from "../system/files.ts";
import { formatBytes, quote } from "../system/text.ts";
import { type Config, configSchema } from "./schema.ts";
import { type ConfigIssue, explainIssues, invalidName, type KeyPath } from "./schema-issues.ts";

export const CONFIG_NAMES = ["lambda-ship.yaml", "lambda-ship.yml", "lambda-ship.json"] as const;

const LARGEST_CONFIG = 1_000_000;
const DEEPEST_NESTING = 32;
const MOST_ALIASES = 10_000;

export interface ConfigFile {
  /** In a folder whose path holds no symlink. */
  path: string;
  config: Config;
  /** An error that points at the line of `issue.path`. */
  errorAt(issue: ConfigIssue, code?: string): ShipError;
}

/** The config in `start` or the nearest folder above it. */
export function findConfigFile(start: string): string | undefined {
  for (const folder of ancestors(resolve(start))) {
    const found = CONFIG_NAMES.filter((name) => existsSync(join(folder, name)));
    if (found.length > 1) {
      throw new ShipError({
        code: "config-ambiguous",
        message: `${quote(displayPath(folder))} holds both ${found.join(" and ")}`,
        fix: "remove one, or choose with --config",
      });
    }
    if (found[0] !== undefined) return join(folder, found[0]);
  }
  return undefined;
}

export function readConfigFile(named: string): ConfigFile {
  const stats = statSync(named, { throwIfNoEntry: false });
  if (!stats?.isFile()) {
    throw new ShipError({
      code: "config-missing",
      message: `there is no config file at ${quote(displayPath(resolve(named)))}`,
      fix: "correct --config, or run lambda-ship init",
    });
  }
  const path = join(realpathSync.native(dirname(named)), basename(named));
  if (stats.size > LARGEST_CONFIG) {
    throw new ShipError({
      code: "config-too-large",
      message: `${displayPath(path)} is over the limit of ${formatBytes(LARGEST_CONFIG)}`,
      fix: "move shared settings to defaults, and inline content to files",
    });
  }
  return parseConfig(path, decodeText(readFileSync(path)));
}

export function parseConfig(path: string, source: string): ConfigFile {
  // Inline content must not depend on the line ends that the config was saved with.
  const text = source.replace(/\r\n?/g, "\n");
  const lineCounter = new LineCounter();
  const invalid = (line: number, message: string, fix: string, code = "config-invalid"): ShipError =>
    new ShipError({ code, message: `${displayPath(path)}:${line}: ${message}`, fix });

  const deepLine = findDeepNesting(text);
  if (deepLine) throw invalid(deepLine, `nested deeper than the limit of ${DEEPEST_NESTING} levels`, "flatten it");
  const document = parseDocument(text, { lineCounter, merge: true, prettyErrors: false, stringKeys: true });
  const [fault] = [...document.errors, ...document.warnings];
  if (fault) throw invalid(lineCounter.linePos(fault.pos[0]).line, fault.message, syntaxFix(fault.code));

  let data: unknown;
  try {
    data = document.toJS({ maxAliasCount: MOST_ALIASES }) ?? {};
  } catch (error) {
    throw invalid(1, messageOf(error), 'put a pattern that starts with "*" in quotes; share settings through defaults');
  }
  const errorAt = ({ path: keys, message, fix }: ConfigIssue, code?: string): ShipError =>
    invalid(lineCounter.linePos(offsetOf(document, keys)).line || 1, message, fix, code);
  const result = configSchema.safeParse(data, { jitless: true });
  if (!result.success) throw errorAt(explainIssues(result.error.issues, data));
  // The validator skips this one key without a word.
  if (Object.hasOwn((data as Config).packages, "__proto__")) throw errorAt(invalidName(["packages", "__proto__"]));
  return { path, config: result.data, errorAt };
}

function syntaxFix(code: string): string {
  if (code === "DUPLICATE_KEY") return "rename or remove one of the two";
  if (code === "TAB_AS_INDENT") return "indent with spaces";
  if (code === "TAG_RESOLVE_FAILED") return 'put a pattern that starts with "!" in quotes';
  return "correct the syntax there; a value with ${...}, a backslash or a leading * or ! is safest in 'single quotes'";
}

/** The line of a run of opening brackets that would exhaust the parser's stack. */
function findDeepNesting(text: string): number | undefined {
  const deep = new RegExp(`(?:(?:[[{]|- )\\s*(?:"?\\w+"?:\\s*)?){${DEEPEST_NESTING + 1}}`).exec(text);
  return deep ? text.slice(0, deep.index).split("\n").length : undefined;
}

/** Where the key at `path` starts, or the nearest of its parents that is written down. */
function offsetOf(document: Document, path: KeyPath): number {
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
