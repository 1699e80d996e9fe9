// Finds the project's own way to make a zip or folder that Terraform takes and a fresh clone lacks.

import { basename, dirname, join } from "node:path";
import { findUp, isFile, isFolder } from "../../system/files/lookup.ts";
import { isWithin, relativePath } from "../../system/files/paths.ts";
import { readIfExists } from "../../system/files/read.ts";
import { listUnignored } from "../../system/git/status.ts";
import { shellWord } from "../../system/text.ts";
import { listSource } from "./contents.ts";

interface Command {
  folder: string;
  run: string;
}

export interface Maker {
  /** The script, Makefile, package.json or pipeline that names the output. */
  file: string;
  /** Undefined where it cannot be run from here, or deploys something too. */
  command: Command | undefined;
}

const DEPLOYS =
  /(^|[\s;&|(@"'])(aws|terraform|tofu|terragrunt|kubectl|gcloud|az|ssh|scp|sam|serverless|cdk)\s+[a-z-]|docker push|git push/m;
const NEEDS_ARGUMENT = /\$\{1:\?|\$#|=\s*"?\$\{?1\}?"?\s*$/m;
const INSTALLS: Readonly<Record<string, [tool: string, command: string]>> = {
  "pnpm-lock.yaml": ["pnpm", "install --frozen-lockfile"],
  "yarn.lock": ["yarn", "install --frozen-lockfile"],
  "package-lock.json": ["npm", "ci"],
};
const MAKES =
  /\b(zip|esbuild|tsc|tsup|webpack|rollup|ncc|pip3?|go build|cargo|dotnet|mvn|cp|zipfile|archiver|Compress-Archive)\b/;
const MAY_MAKE =
  /(^|\/)(package\.json|(GNU)?[Mm]akefile|[Jj]ustfile|Jenkinsfile|README\.md|(build|package|zip)[\w-]*\.(py|[cm]?js))$|\.(sh|ps1|bat|ya?ml)$/;

/** The files of the repository that git does not ignore. */
export function projectFiles(top: string): string[] {
  const known = listUnignored(top);
  const all = known
    ? [...known.keys()]
    : listSource({ from: top, to: "" }, ["node_modules/"]).files.map((path) => join(top, path));
  return all.filter((path) => !/[/\\]node_modules[/\\]/.test(path));
}

export function findMaker(output: string, top: string, files: readonly string[]): Maker | undefined {
  const makers = files
    .filter(
      (file) => MAY_MAKE.test(relativePath(top, file)) && isFile(file) && !basename(file).startsWith("lambda-ship."),
    )
    .flatMap((file) => {
      const names = (text: string): boolean => namesOutput(text, output, dirname(file));
      const commands = commandsIn(file, top, names);
      if (commands.length > 0) return commands.map((command): Maker => ({ file, command }));
      const text = textOf(file);
      return MAKES.test(text) && names(text) ? { file, command: undefined } : [];
    });
  const depthOf = ({ file }: Maker): number => (isWithin(dirname(file), output) ? dirname(file).length : 0);
  const isProse = ({ file }: Maker): number => Number(file.endsWith(".md"));
  return makers.sort(
    (a, b) => Number(!a.command) - Number(!b.command) || isProse(a) - isProse(b) || depthOf(b) - depthOf(a),
  )[0];
}

/** The command as it is typed in `from`. */
export function commandLineOf({ folder, run }: Command, from: string): string {
  return folder === from ? run : `(cd ${shellWord(relativePath(from, folder))} && ${run})`;
}

/** One line for each folder, in which an install that several commands need is made once. */
export function commandLines(commands: readonly Command[], from: string): string[] {
  return [...new Set(commands.map(({ folder }) => folder))].map((folder) => {
    const steps = commands.flatMap((command) => (command.folder === folder ? command.run.split(" && ") : []));
    return commandLineOf({ folder, run: [...new Set(steps)].join(" && ") }, from);
  });
}

/** A name as common as `dist` counts only with its folder's, or in a file of that folder. */
function namesOutput(text: string, output: string, folder: string): boolean {
  const has = (words: string): boolean =>
    new RegExp(`(?<![\\w-])${words.replace(/[^\w/]/g, "\\$&")}(?![\\w-])`).test(text);
  const way = isWithin(folder, output) ? relativePath(folder, output) : undefined;
  if (/\.(zip|jar)$/.test(output))
    return has(basename(output)) && (!way?.includes("/") || has(basename(dirname(output))));
  const [first] = way?.split("/") ?? [];
  // The first folder on the way that is missing is what a bundler is told to write.
  if (first !== undefined && (first === way || !isFolder(join(folder, first)))) return has(first);
  return has(`${basename(dirname(output))}/${basename(output)}`);
}

function commandsIn(file: string, top: string, names: (text: string) => boolean): Command[] {
  const [folder, name] = [dirname(file), basename(file)];
  const text = textOf(file).replace(/^\s*(#|echo\b).*$/gm, "");
  if (name === "package.json") return packageScripts(folder, text, names).map((run) => ({ folder, run }));
  if (/makefile$/i.test(name)) {
    const rules = [...text.matchAll(/^([\w./-]+)\s*:(?!=)(.*)((?:\r?\n(?:\t.*)?)*)/gm)];
    const deploys = (rule: RegExpExecArray, seen: string[] = []): boolean =>
      DEPLOYS.test(rule[3] ?? "") ||
      /\$[({](MAKE|TF|TERRAFORM|AWS)/i.test(rule[3] ?? "") ||
      rules.some(
        (other) =>
          rule[2]?.split(/\s+/).includes(other[1] ?? "") &&
          !seen.includes(other[0]) &&
          deploys(other, [...seen, rule[0]]),
      );
    return rules
      .filter(
        (rule) => !/clean|^\./.test(rule[1] ?? "") && MAKES.test(rule[3] ?? "") && names(rule[0]) && !deploys(rule),
      )
      .map(([, target = ""]) => ({ folder, run: `make ${shellWord(target)}` }));
  }
  const callsOthers = /[\w-]\.sh\b/.test(text.replaceAll(name, ""));
  if (!name.endsWith(".sh") || !MAKES.test(text) || !names(text) || DEPLOYS.test(text) || NEEDS_ARGUMENT.test(text))
    return [];
  if (callsOthers && !/build|packag|zip|bundle/.test(name)) return [];
  // A script in scripts/ is usually run from the folder above.
  const start = /^(scripts?|bin|tools|ci|hack)$/.test(basename(folder)) && folder !== top ? dirname(folder) : folder;
  return [{ folder: start, run: `bash ${shellWord(relativePath(start, file))}` }];
}

/** Each script that names the output, itself or in a file that it runs, after the install and the build that it needs. */
function packageScripts(folder: string, text: string, names: (text: string) => boolean): string[] {
  const scripts = scriptsIn(text);
  const withFiles = (line: string): string => {
    const implied = [...line.matchAll(/\b(tsc|webpack|tsup|rollup)\b/g)].flatMap(([tool]) =>
      tool === "tsc" ? "tsconfig.json" : [`${tool}.config.js`, `${tool}.config.ts`],
    );
    const named = [...(line.match(/[\w./-]+\.([cm]?[jt]s|sh|json)\b/g) ?? []), ...implied];
    return [line, ...named.map((path) => textOf(join(folder, path)))].join("\n");
  };
  const lockfile = basename(findUp(folder, ...Object.keys(INSTALLS)) ?? "");
  const [tool, install] = INSTALLS[lockfile] ?? ["npm", "install"];
  const needsInstall = /"(devD|d)ependencies"/.test(text);
  const isSafe = (name: string): boolean =>
    !DEPLOYS.test(withFiles(scripts.get(name) ?? "")) && !/\brun \S*deploy/.test(scripts.get(name) ?? "");
  return [...scripts]
    .filter(
      ([name, line]) =>
        /build|bundle|pack|zip|compile|dist/.test(name) && !/watch|test/.test(name) && names(withFiles(line)),
    )
    .map(([name]) => (scripts.has(name.replace(/^(pre|post)/, "")) ? name.replace(/^(pre|post)/, "") : name))
    .filter(isSafe)
    .map((name) => {
      const line = `${scripts.get(`pre${name}`) ?? ""} ${scripts.get(name)}`;
      const buildsFirst = /pack|zip/.test(name) && !/build|tsc/.test(line) && scripts.has("build") && isSafe("build");
      const steps = [
        ...(needsInstall ? [install] : []),
        ...(buildsFirst ? ["run build"] : []),
        `run ${shellWord(name)}`,
      ];
      return steps.map((step) => `${tool} ${step}`).join(" && ");
    });
}

function scriptsIn(text: string): Map<string, string> {
  try {
    return new Map(Object.entries(JSON.parse(text).scripts ?? {}).map(([name, line]) => [name, String(line)]));
  } catch {
    return new Map();
  }
}

function textOf(file: string): string {
  return isFile(file)
    ? (readIfExists(file)
        ?.toString()
        .replace(/^\uFEFF/, "") ?? "")
    : "";
}
