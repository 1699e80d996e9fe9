import { dirname, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { currentEnv } from "../../../system/context.ts";
import { ShipError } from "../../../system/errors.ts";
import { exists, inputMissing, show } from "../../../system/files/lookup.ts";
import { readText } from "../../inputs/text-files.ts";
import { withoutCredentials } from "../credentials.ts";
import { fileUrlOf, type Requirement } from "./requirement.ts";

export interface Requirements {
  lines: Requirement[];
  /** The file, and those that it includes. */
  files: string[];
}

export const IS_REMOTE = /^(?!file:)[a-z][\w+]+:\/\//;

const OPTION = /^(--[\w-]+|-\w)[\s=]*(.*)$/;
const LONG_NAMES: Record<string, string> = {
  "-c": "--constraint",
  "-e": "--editable",
  "-f": "--find-links",
  "-i": "--index-url",
  "-r": "--requirement",
};
const NAMED = /^(?:[\w.-]+\s*(?<early>\[[^\]]*\])?\s*@\s*)?/.source;
const LOCAL = new RegExp(String.raw`${NAMED}(?<path>[^;[]+?)(?<late>\[[^\]]*\])?(?<rest>\s*;.*|\s+--.*)?$`);
const GIT = new RegExp(
  String.raw`${NAMED}git\+(?<url>\w+://[^/]*/[^@#\s;]*)(?:@(?<ref>[^#\s;]+))?(?:#(?<fragment>[^\s;]*))?(?<rest>\s*;.*)?$`,
);
// Only wheels are installed, whatever the file prefers.
const OVERRULED = new Set(["--no-binary", "--only-binary", "--prefer-binary"]);

/**
 * Flattens a requirements file, with its variables expanded. A relative path is tried from the file that holds it, then
 * from each of `bases`.
 */
export function readRequirements(file: string, bases: readonly string[]): Requirements {
  const found: Requirements = { lines: [], files: [] };
  const seen = new Set<string>();
  const visit = (location: string, isConstraint: boolean): void => {
    if (seen.has(`${isConstraint} ${location}`)) return;
    seen.add(`${isConstraint} ${location}`);
    found.files.push(location);
    const locate = (typed: string): string => locatePath(typed, [dirname(location), ...bases], location);

    for (const line of logicalLines(readText(location)).map((typed) => expandVariables(typed, location))) {
      const [, typedOption, quoted = ""] = OPTION.exec(line) ?? [];
      const option = typedOption && longName(typedOption);
      const value = quoted.replace(/^(["'])(.*)\1$/, "$2");
      const isLocal = !IS_REMOTE.test(value);
      if (option === undefined) found.lines.push(readRequirement(line, isConstraint, locate));
      else if (option === "--editable") {
        found.lines.push(readRequirement(isLocal && !/^[./]|:/.test(value) ? `./${value}` : value, false, locate));
      } else if (option === "--index-url" || option === "--extra-index-url" || option === "--find-links") {
        found.lines.push({ kind: "index", option, url: isLocal ? fileUrlOf(locate(value)) : value });
      } else if (option === "--requirement" || option === "--constraint") {
        if (isLocal) visit(locate(value), isConstraint || option === "--constraint");
        else found.lines.push({ kind: "option", line: `${option} ${value}`, isConstraint });
      } else if (!OVERRULED.has(option)) found.lines.push({ kind: "option", line, isConstraint });
    }
  };
  visit(file, false);
  return found;
}

/** The location that a path or a `file:` URL names. */
export function locationOf(typed: string, base: string): string {
  const plain = typed.replace(/#(egg|sha256)=.*/, "");
  return resolve(base, plain.startsWith("file:///") ? fileURLToPath(plain) : plain.replace(/^file:(\/\/)?/, ""));
}

/** A line with several options becomes a line for each. */
function logicalLines(text: string): string[] {
  return text
    .replace(/(^|[ \t])#.*/gm, "")
    .replace(/\\\n/g, "")
    .split("\n")
    .map((line) => line.trim())
    .flatMap((line) => (/^-(?!e|-editable)/.test(line) ? line.split(/\s+(?=--?[a-z])/) : line))
    .filter(Boolean);
}

/** pip also takes the start of a long name. */
function longName(option: string): string {
  const matches = [...Object.values(LONG_NAMES), "--extra-index-url"].filter((name) => name.startsWith(option));
  return LONG_NAMES[option] ?? (matches.length === 1 ? (matches[0] as string) : option);
}

/** A credential may be unset, since a runner that finds the record does not need it. */
function expandVariables(typed: string, file: string): string {
  const variables: NodeJS.ProcessEnv = { PROJECT_ROOT: dirname(file), ...currentEnv() };
  const line = typed.replace(/\$\{([A-Z0-9_]+)\}/g, (whole, name: string) => variables[name] ?? whole);
  const unset = /\$\{([A-Z0-9_]+)\}/.exec(withoutCredentials(line))?.[1];
  if (unset === undefined) return line;
  throw new ShipError({
    code: "variable-unset",
    message: `${show(file)} uses the variable ${unset}, which is not set`,
    fix: `set ${unset}, or write its value into the file`,
  });
}

function readRequirement(line: string, isConstraint: boolean, locate: (path: string) => string): Requirement {
  const git = isConstraint ? undefined : GIT.exec(line)?.groups;
  if (git) {
    const fragment = new URLSearchParams(git.fragment);
    const extras = git.early ?? /\[.*\]/.exec(fragment.get("egg") ?? "")?.[0] ?? "";
    const [ref, subdirectory] = [git.ref ?? "HEAD", fragment.get("subdirectory") ?? ""];
    return { kind: "git", url: git.url as string, ref, subdirectory, suffix: extras + (git.rest ?? "") };
  }
  const { early, path = "", late, rest = "" } = LOCAL.exec(line)?.groups ?? {};
  const isPath = !line.replace("file://", "").includes("://") && /^(\.|file:)|[/\\]|\.(whl|zip|tar\.gz)$/.test(path);
  if (!isPath || isConstraint) return { kind: "remote", line, isConstraint };
  const location = locate(path.trim());
  return { kind: location.endsWith(".whl") ? "wheel" : "project", location, suffix: (early ?? late ?? "") + rest };
}

function locatePath(typed: string, bases: readonly string[], namedBy: string): string {
  const candidates = bases.map((base) => locationOf(typed.replace(/^(["'])(.*)\1$/, "$2"), base));
  const location = candidates.find(exists);
  if (location === undefined) throw inputMissing(candidates[0] as string, show(namedBy));
  return location;
}
