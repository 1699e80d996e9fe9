import { spawn } from "node:child_process";
import { baseEnv } from "./environment.ts";

/** Starts a program with the rig's environment. A variable set to undefined is removed. */
export function start(command, args, { cwd = undefined, env = {}, input = undefined, detached = false } = {}) {
  const child = spawn(command, args, { cwd, env: { ...baseEnv, ...env }, detached });
  const seen = { stdout: "", stderr: "" };
  for (const stream of ["stdout", "stderr"]) {
    child[stream].setEncoding("utf8").on("data", (text) => {
      seen[stream] += text;
    });
  }
  child.stdin.on("error", () => {}).end(input);
  const done = new Promise((resolve, reject) => {
    child.on("error", reject).on("close", (code, signal) => resolve({ code, signal, ...seen }));
  });
  return { child, seen, done };
}

/** Resolves to `{ code, signal, stdout, stderr }`, whatever the exit code. */
export function run(command, args, options = {}) {
  return start(command, args, options).done;
}

/** Resolves to stdout; fails the test unless the program exits 0. */
export async function succeed(command, args, options = {}) {
  const { code, stdout, stderr } = await run(command, args, options);
  if (code !== 0) throw new Error(`${command} ${args.join(" ")} exited ${code}\n${stdout}\n${stderr}`);
  return stdout;
}

export async function waitFor(condition, what, timeoutMs = 120_000) {
  for (const deadline = Date.now() + timeoutMs; Date.now() < deadline; ) {
    if (await condition()) return;
    await new Promise((resolve) => setTimeout(resolve, 50));
  }
  throw new Error(`timed out waiting for ${what}`);
}
