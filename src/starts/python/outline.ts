// Asks Python itself what a file imports and defines.

import { currentContext } from "../../system/context.ts";
import { distFile } from "../../system/files/paths.ts";
import { type LineServer, startLineServer } from "../../system/line-server.ts";
import { findPython } from "../interpreters.ts";

/** An import that runs, and is not caught if it fails. */
export interface PythonImport {
  module: string;
  /** The number of dots before `module`. */
  level: number;
  /** After `from module import`. */
  names: string[];
  line: number;
  /** The function that it is in. */
  function?: string;
}

export interface Parsed {
  error?: undefined;
  imports: PythonImport[];
  names: string[];
  /** The functions that cannot be a handler. */
  unusable: { name: string; fault: "async" | "parameters" }[];
  /** Whether it may have names or submodules that its text does not show. */
  isDynamic: boolean;
  changesPath: boolean;
}

export type Outline = Parsed | { error: { line: number; message: string } };

/** By the minor version that brought it. */
const NEW_SYNTAX: Record<number, RegExp> = {
  9: /^\s*@|\bwith\s*\(/m,
  10: /^\s*(match|case)\b.*[:([]\s*(#.*)?$|\[.*:=/m,
  11: /\bexcept\s*\*|[[:]\s*\*\w|\[.*,\s*\*\w/,
  12: /^\s*type\s+\w+\s*[=[]|\b(def|class)\s+\w+\s*\[|\b(f|rf|fr)["'][\s\S]*\{/im,
  13: /^\s*type\s+\w+\s*\[|\b(def|class)\s+\w+\s*\[/m,
  14: /\b(t|rt|tr)["']|\bexcept\*?\s+[\w.]+\s*,/i,
};
// Python may notice an unknown construct a few lines after it began.
const LINES_BEFORE = 3;

/** Undefined if this machine has no Python that can tell. */
export async function outlineOf(source: Buffer, runtime: string): Promise<Outline | undefined> {
  const wanted = Number(runtime.split(".")[1]);
  const { server, minor } = await currentContext().resources.share(`outlines ${runtime}`, () => startParser(runtime));
  const answer = await server.ask(`${wanted} ${source.toString("hex")}`);
  if (answer === undefined) return undefined;
  const outline = JSON.parse(answer) as Outline;
  if (outline.error === undefined || minor >= wanted) return outline;
  const { line } = outline.error;
  const near = source
    .toString()
    .split(/\r?\n/)
    .slice(Math.max(0, line - 1 - LINES_BEFORE), line)
    .join("\n");
  const later = Array.from({ length: wanted - minor }, (_, step) => NEW_SYNTAX[minor + 1 + step]);
  return later.some((syntax) => syntax?.test(near) ?? true) ? undefined : outline;
}

async function startParser(runtime: string): Promise<{ server: LineServer; minor: number; close(): void }> {
  const start = (python: string): LineServer =>
    startLineServer(python, ["-I", "-S", "-W", "ignore", distFile("outline.py")]);
  // The program that has the runtime's name is nearly always right, and trying it saves starting Python twice.
  let server = start(runtime);
  let minor = await server.ask("");
  const other = minor === undefined ? await findPython(runtime) : undefined;
  if (other) {
    server = start(other.path);
    minor = await server.ask("");
  }
  return { server, minor: Number(minor), close: () => server.close() };
}
