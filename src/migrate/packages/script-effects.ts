// What a script does, if each of its commands is one that a builder or a list of sources can stand in for.

import { basename, dirname, join, resolve } from "node:path";
import { findUp, isFile, isFolder } from "../../system/files/lookup.ts";
import { hasNodeLockfile } from "./dependencies.ts";
import type { Platform } from "./recipe.ts";
import { isLiteral, optionValue, readOptions, type Step } from "./shell.ts";

/** Paths are absolute. */
export type Effect =
  | { kind: "clear"; paths: string[] }
  /** `to` is the copy's own path. */
  | { kind: "copy"; from: string; to: string }
  | { kind: "export"; project: string; file: string }
  | { kind: "pip"; requirements: string; into: string; platform: Platform }
  | { kind: "npm"; into: string; isLocked: boolean }
  | { kind: "go"; main: string; binary: string; tags: string[]; ldflags: string | undefined }
  /** The zip holds `from`, under the path `prefix`. */
  | { kind: "zip"; zip: string; from: string; prefix: string };

type Reader = (args: string[], step: Step) => Effect[] | undefined;

const NO_EFFECT = /^(|echo\b.*|set -\w+( pipefail)?|mkdir .*|ls\b.*|pwd|go mod (download|tidy))$/s;
const HARMLESS_VARIABLE = /^(env|export|GOOS=linux|GOARCH=\w+|CGO_ENABLED=0|GO111MODULE=on)$/;
const HARMLESS_PIP_OPTION =
  /^(-[Uq]+|--(upgrade|quiet|no-cache-dir|no-compile|no-user|force-reinstall|disable-pip-version-check|platform|only-binary|implementation|python-version|python-platform))$/;

const READERS: readonly [RegExp, Reader][] = [
  [/^rm /, (args, { folder }) => [{ kind: "clear", paths: args.map((path) => resolve(folder, path)) }]],
  [/^cp /, readCopy],
  [/^(poetry run )?(python[\d.]* -m |uv )?pip[\d.]* install /, readPip],
  [/^(poetry|uv) export |^pipenv requirements /, readExport],
  [/^(npm|pnpm|yarn)( |$)/, readNpm],
  [/^go build /, readGo],
  [/^zip /, readZip],
];

/** Undefined if some step is not understood in full. */
export function effectsOf(steps: readonly Step[]): Effect[] | undefined {
  const effects: Effect[] = [];
  for (const step of steps) {
    const line = step.words.join(" ");
    if (!step.variables.every((variable) => HARMLESS_VARIABLE.test(variable))) return undefined;
    if (NO_EFFECT.test(line) && !/[>|`]|\$\(/.test(line)) continue;
    const [start, read] = READERS.find(([pattern]) => pattern.test(line)) ?? [];
    const args = step.words.slice(start?.exec(line)?.[0].trim().split(" ").length);
    const isPlain = args.every((word) => isLiteral(word) || (word === ">" && read === readExport));
    const own = isPlain ? read?.(args, step) : undefined;
    if (own === undefined) return undefined;
    effects.push(...own);
  }
  return effects;
}

function readCopy(args: string[], { folder }: Step): Effect[] | undefined {
  const { options, operands } = readOptions(args, /^$/);
  const destination = operands.pop() ?? "";
  if (options.some(([name]) => !/^-[rRafpv]+$/.test(name))) return undefined;
  const into = resolve(folder, destination);
  const copies = operands.map((operand): Effect | undefined => {
    const from = resolve(folder, operand.replace(/(^|\/)\*$/, ""));
    if (isFolder(from) && /(^|\/)[*.]$/.test(operand)) return { kind: "copy", from, to: into };
    // Without a slash at its end, what `cp` makes of a folder depends on whether the destination exists by then.
    const isInto = /(^\.|\/)$/.test(destination) || operands.length > 1;
    if (isInto && (isFile(from) || (isFolder(from) && !operand.endsWith("/")))) {
      return { kind: "copy", from, to: join(into, basename(from)) };
    }
    if (!isFile(from)) return undefined;
    return { kind: "copy", from, to: /\.\w+$/.test(destination) ? into : join(into, basename(from)) };
  });
  return copies.every((copy) => copy !== undefined) ? copies : undefined;
}

function readPip(args: string[], { folder }: Step): Effect[] | undefined {
  const { options, operands } = readOptions(
    args,
    /^(-[rt]|--(requirement|target|platform|only-binary|implementation|python-\w+))$/,
  );
  const [requirements, into] = [optionValue(options, /^(-r|--requirement)$/), optionValue(options, /^(-t|--target)$/)];
  const others = options.filter(([name]) => !HARMLESS_PIP_OPTION.test(name));
  if (requirements === undefined || into === undefined || others.length > 2 || operands.length > 0) return undefined;
  const [, minor] = /^3\.?(\d+)/.exec(optionValue(options, /^--python-version$/) ?? "") ?? [];
  const machine = optionValue(options, /^--(python-)?platform$/) ?? "";
  const platform: Platform = {
    runtime: minor && `python3.${minor}`,
    architecture: machine.includes("aarch64") ? "arm64" : undefined,
  };
  return [{ kind: "pip", requirements: resolve(folder, requirements), into: resolve(folder, into), platform }];
}

function readExport(args: string[], { folder, words }: Step): Effect[] | undefined {
  const { options } = readOptions(
    args.map((word) => (word === ">" ? "-o" : word)),
    /^(-[of]|--(output(-file)?|format))$/,
  );
  const file = optionValue(options, /^(-o|--output(-file)?)$/);
  const isUsual = options.every(([name]) =>
    /^(-[ofq]|--(output(-file)?|format|frozen|locked|no-[\w-]+|without-hashes))$/.test(name),
  );
  const project = join(folder, words[0] === "pipenv" ? "Pipfile" : "pyproject.toml");
  return file !== undefined && isUsual ? [{ kind: "export", project, file: resolve(folder, file) }] : undefined;
}

function readNpm(args: string[], { folder, words }: Step): Effect[] | undefined {
  const { options, operands } = readOptions(args, /^(--(prefix|cwd|dir|omit|only)|-C)$/);
  const [verb = words[0] === "yarn" ? "install" : "", ...packages] = operands;
  if (!/^(ci|install|i)$/.test(verb) || packages.length > 0) return undefined;
  if (options.some(([name]) => /^(-g|--(global|registry|modules-folder|workspaces?))$/.test(name))) return undefined;
  const into = resolve(folder, optionValue(options, /^(--(prefix|cwd|dir)|-C)$/) ?? ".");
  return [{ kind: "npm", into, isLocked: verb === "ci" || hasNodeLockfile(into) }];
}

function readGo(args: string[], step: Step): Effect[] | undefined {
  const { options, operands } = readOptions(args, /^-(o|C|tags|ldflags|mod)$/);
  const folder = resolve(step.folder, optionValue(options, /^-C$/) ?? ".");
  const [binary, [first = "."]] = [optionValue(options, /^-o$/), operands];
  const main = first.endsWith(".go") ? dirname(resolve(folder, first)) : resolve(folder, first);
  const isUsual = options.every(([name]) => /^-(o|C|v|a|tags|ldflags|mod|trimpath|buildvcs)$/.test(name));
  if (binary === undefined || !isUsual || !isFolder(main) || !findUp(main, "go.mod")) return undefined;
  const tags = (optionValue(options, /^-tags$/) ?? "").split(/[ ,]/).filter((tag) => tag && tag !== "lambda.norpc");
  return [{ kind: "go", main, binary: resolve(folder, binary), tags, ldflags: optionValue(options, /^-ldflags$/) }];
}

function readZip(args: string[], { folder }: Step): Effect[] | undefined {
  const { options, operands } = readOptions(args, /^$/);
  const [zip, item, another] = operands;
  if (zip === undefined || item === undefined || another !== undefined) return undefined;
  if (options.some(([name]) => !/^-[rqjX\d]+$/.test(name))) return undefined;
  const path = item.replace(/^\.\//, "").replace(/(^|\/)[*.]?$/, "");
  if (/[*?]|^\/|\.\./.test(path)) return undefined;
  const dropsFolders = options.some(([name]) => name.includes("j"));
  if (dropsFolders && (path === "" || isFolder(resolve(folder, path)))) return undefined;
  return [
    {
      kind: "zip",
      zip: resolve(folder, zip),
      from: resolve(folder, path),
      prefix: dropsFolders ? basename(path) : path,
    },
  ];
}
