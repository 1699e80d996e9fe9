import { existsSync, readFileSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import type { ErrorCode } from "../system/codes.ts";
import { ShipError } from "../system/errors.ts";
import { ancestors, displayPath, fromWorkingFolder } from "../system/files/paths.ts";
import { decodeText, notUtf8 } from "../system/files/read.ts";
import { installationStamp } from "../system/installation.ts";
import { formatBytes, quote } from "../system/text.ts";
import { type Config, configSchema } from "./schema.ts";
import { type ConfigIssue, explainIssues, invalidName } from "./schema-issues.ts";
import { expandShorthands } from "./shorthands.ts";
import { cacheOf, stateDirOf } from "./state-folder.ts";
import { readYaml } from "./yaml.ts";

export const CONFIG_NAMES = ["lambda-ship.yaml", "lambda-ship.yml", "lambda-ship.json"] as const;

const LARGEST_CONFIG = 1_000_000;

export interface ConfigFile {
  /** In a folder whose path holds no symlink. */
  path: string;
  /** True for a config that a script passed as an object. There is then no file at `path`. */
  isInline: boolean;
  config: Config;
  /** Keeps the validated config in the cache. Parsing it would be a fifth of an unchanged build. */
  keep?(): void;
  /** An error that points at the line of `issue.path`. */
  errorAt(issue: ConfigIssue, code?: ErrorCode): ShipError;
}

/** The config in `start` or the nearest folder above it. */
export function findConfigFile(start: string): string | undefined {
  for (const folder of ancestors(start)) {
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

export function readConfigFile(typed: string): ConfigFile {
  const named = fromWorkingFolder(typed);
  const stats = statSync(named, { throwIfNoEntry: false });
  if (!stats?.isFile()) {
    throw new ShipError({
      code: "config-missing",
      message: `there is no config file at ${quote(displayPath(named))}`,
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
  const text = decodeText(readFileSync(path), path);
  // UTF-16 without a byte order mark passes for UTF-8.
  if (text.includes("\0")) throw notUtf8(path);
  const cache = cacheOf({ stateDir: stateDirOf(dirname(path)) });
  const [entry, label] = [`config/${basename(path)}`, `config 1 ${installationStamp()} ${text}`];
  const config = cache.read<Config>(entry, label)?.value;
  if (config) return { path, isInline: false, config, errorAt: (...args) => parseConfig(path, text).errorAt(...args) };
  const file = parseConfig(path, text);
  return { ...file, keep: () => cache.write(entry, label, file.config) };
}

export function parseConfig(path: string, source: string): ConfigFile {
  // Inline content must not depend on the line ends that the config was saved with.
  const text = source.replace(/\r\n?/g, "\n");
  const invalid = (line: number, message: string, fix: string, code: ErrorCode = "config-invalid"): ShipError => {
    // Text pasted from a web page has them, and they look like the spaces that YAML needs.
    const odd = text.split("\n").findIndex((content) => /(^\s*|:)\u00a0/.test(content)) + 1;
    const advice =
      odd > 0 && code === "config-invalid" ? `replace the no-break space on line ${odd} with a plain one` : fix;
    return new ShipError({ code, message: `${displayPath(path)}:${line}: ${message}`, fix: advice });
  };
  const yaml = readYaml(text, invalid);
  const errorAt = ({ path: keys, message, fix }: ConfigIssue, code?: ErrorCode): ShipError =>
    invalid(yaml.lineOf(keys), message, fix, code);
  return validate({ path, isInline: false, errorAt }, yaml.data ?? {});
}

/** A config that a script passed as an object. Its paths start at the working folder. */
export function inlineConfig(data: object): ConfigFile {
  const errorAt = ({ path: keys, message, fix }: ConfigIssue, code: ErrorCode = "config-invalid"): ShipError =>
    new ShipError({ code, message: `${["config", ...keys.map(String)].join(".")}: ${message}`, fix });
  // Through JSON, so that keys set to undefined drop out and the caller's object is not changed.
  return validate(
    { path: fromWorkingFolder(CONFIG_NAMES[0]), isInline: true, errorAt },
    JSON.parse(JSON.stringify(data)),
  );
}

function validate(file: Omit<ConfigFile, "config">, written: unknown): ConfigFile {
  const { errorAt } = file;
  const data = expandShorthands(written, errorAt);
  const result = configSchema.safeParse(data, { jitless: true });
  if (!result.success) throw errorAt(explainIssues(result.error.issues, data));
  // The validator skips this one key without a word.
  if (Object.hasOwn((data as Config).packages, "__proto__")) throw errorAt(invalidName(["packages", "__proto__"]));
  return { ...file, config: result.data };
}
