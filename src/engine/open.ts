// The only place outside the CLI that may read the process's folder and variables.

import { realpathSync } from "node:fs";
import { resolve } from "node:path";
import type { Variables } from "../system/context.ts";
import { processEnv } from "../system/context.ts";
import { ShipError } from "../system/errors.ts";
import { isFolder } from "../system/files/lookup.ts";
import type { ProgressEvent } from "../system/progress.ts";
import { quote } from "../system/text.ts";
import type { Config } from "./config-type.ts";
import { Engine } from "./engine.ts";
import { Lifetime } from "./lifetime.ts";
import type { Ask, StackChoice } from "./options.ts";

export interface OpenOptions {
  /** Where the config is looked for, and relative paths start. Default: the process's folder. */
  cwd?: string | undefined;
  /** The config's path, or the config itself. Default: the nearest lambda-ship.yaml at or above `cwd`. */
  config?: string | Config | undefined;
  /** Default: LAMBDA_SHIP_STACK in `env`. A call can name another. */
  stack?: StackChoice | undefined;
  /** All the variables that the engine and its programs see, in place of the process's. */
  env?: Readonly<Record<string, string | undefined>> | undefined;
  /** Aborts the calls that are running, and every later one. */
  signal?: AbortSignal | undefined;
  /** Receives progress and warnings. */
  onEvent?: ((event: ProgressEvent) => void) | undefined;
  /** Approves each change of `up`, `rollback` with `apply`, and `gc`, unless the call has `yes`. */
  ask?: Ask | undefined;
}

/** The config is read anew by each call, so it need not exist yet. */
export async function open(options: OpenOptions = {}): Promise<Engine> {
  const cwd = resolve(options.cwd ?? process.cwd());
  if (!isFolder(cwd)) {
    throw new ShipError({ code: "usage", message: `there is no folder at ${quote(cwd)}`, fix: "correct cwd" });
  }
  const env = copyOf(options.env ?? processEnv());
  const stack = (options.stack ?? env.LAMBDA_SHIP_STACK) || undefined;
  return new Engine(new Lifetime({ ...options, cwd: realpathSync.native(cwd), env, stack }));
}

/** Gives a config object its type, for editors. */
export function defineConfig(config: Config): Config {
  return config;
}

function copyOf(env: Variables): Variables {
  const entries = Object.entries(env).filter(([, value]) => value !== undefined);
  // Windows ignores the case of names, and spells PATH as Path.
  const upperCase = process.platform === "win32" ? entries.map(([name, value]) => [name.toUpperCase(), value]) : [];
  return Object.fromEntries([...upperCase, ...entries]);
}
