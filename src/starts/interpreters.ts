// Finds this machine's Node, Python or Java for a runtime.

import { realpathSync } from "node:fs";
import { basename, join } from "node:path";
import { type CallContext, currentContext, currentEnv, workingFolder } from "../system/context.ts";
import { codeOf } from "../system/errors.ts";
import { programsOnPath, runSubprocess } from "../system/subprocess.ts";

export interface Interpreter {
  path: string;
  /** As much of it as a runtime's name has: "22", "3.13". */
  version: string;
}

export interface Node extends Interpreter {
  flags: string[];
}

export interface Python extends Interpreter {
  /** Where its own packages are installed. */
  sitePackages: string[];
}

const DESCRIBE_NODE = `JSON.stringify({
  path: process.execPath,
  version: process.versions.node.split(".")[0],
  flags: [...process.allowedNodeEnvironmentFlags],
})`.replace(/\s+/g, " ");

const DESCRIBE_PYTHON = [
  "import sys",
  "sys.path[:] = [p for p in sys.path if p]",
  "import json",
  "assert sys.implementation.name == 'cpython' and sys.version_info >= (3, 8)",
  "folders = [p for p in sys.path if p.endswith('-packages')]",
  "print(json.dumps(dict(path=sys.executable, version='%d.%d' % sys.version_info[:2], sitePackages=folders)))",
].join("; ");

const answersByCall = new WeakMap<CallContext, Map<string, Promise<string | undefined>>>();

/** "22" for nodejs22.x, and "3.13" for python3.13. */
export function versionOf(runtime: string): string {
  return /\d+(\.\d+)?/.exec(runtime)?.[0] ?? "";
}

/** The runtime's Node if it is on PATH, else the one that runs lambda-ship. */
export async function findNode(runtime: string): Promise<Node> {
  const programs = new Set([process.execPath, ...programsOnPath("node").map((path) => realpathSync(path))]);
  return (await choose<Node>(programs, ["-p", DESCRIBE_NODE], versionOf(runtime))) as Node;
}

/** The runtime's Python if it is on PATH or uv knows it, else another. */
export async function findPython(runtime: string): Promise<Python | undefined> {
  const version = versionOf(runtime);
  const onPath = [`python${version}`, "python3", "python"].flatMap(programsOnPath);
  // A later python3 on PATH would also be there under its full name.
  const firstOfName = (path: string): boolean => onPath.find((other) => basename(other) === basename(path)) === path;
  const programs = onPath.filter((path) => basename(path).includes(version) || firstOfName(path));
  const args = ["-E", "-c", DESCRIBE_PYTHON];
  const found = await choose<Python>(programs, args, version);
  if (found?.version === version) return found;
  const managed = await lastLineOf("uv", ["python", "find", "--no-project", "--no-python-downloads", version]);
  return (managed && (await choose<Python>([managed], args, version))) || found;
}

/** The runtime's JDK if JAVA_HOME or PATH has it, else the latest. Only one of 11 or later can run our client's source. */
export async function findJava(runtime: string): Promise<Interpreter | undefined> {
  const { JAVA_HOME } = currentEnv();
  const found: Interpreter[] = [];
  for (const path of [...(JAVA_HOME ? [join(JAVA_HOME, "bin", "java")] : []), ...programsOnPath("java")]) {
    const compiler = await lastLineOf(path, ["--describe-module", "jdk.compiler"], /^jdk\.compiler@/);
    const version = Number(/@(\d+)/.exec(compiler ?? "")?.[1]);
    if (version >= 11) found.push({ path, version: String(version) });
    if (String(version) === versionOf(runtime)) return found.at(-1);
  }
  return found.sort((a, b) => Number(b.version) - Number(a.version))[0];
}

/** The first that has `version`, else the first that works. */
async function choose<T extends Interpreter>(
  programs: Iterable<string>,
  args: readonly string[],
  version: string,
): Promise<T | undefined> {
  let first: T | undefined;
  for (const program of programs) {
    const answer = await lastLineOf(program, args);
    const interpreter = answer?.startsWith("{") ? (JSON.parse(answer) as T) : undefined;
    if (interpreter?.version === version) return interpreter;
    first ??= interpreter;
  }
  return first;
}

/** Undefined if the program is missing or fails, as a version manager's shim does. Asked once in a call. */
export function lastLineOf(command: string, args: readonly string[], pattern = /^/): Promise<string | undefined> {
  const answers = answersByCall.get(currentContext()) ?? new Map<string, Promise<string | undefined>>();
  answersByCall.set(currentContext(), answers);
  const key = [command, ...args].join("\0");
  const env = { ...currentEnv(), NODE_OPTIONS: undefined };
  const answer =
    answers.get(key) ??
    runSubprocess({ command, args, cwd: workingFolder(), env, timeoutSeconds: 60 }).then(
      ({ status, output }) =>
        status === 0
          ? output
              .trim()
              .split(/\r?\n/)
              .findLast((line) => pattern.test(line))
          : undefined,
      (error: unknown) => (codeOf(error) === "ENOENT" ? undefined : Promise.reject(error)),
    );
  answers.set(key, answer);
  return answer;
}
