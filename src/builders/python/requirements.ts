import { dirname, resolve } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { inputMissing, isFile, isFolder, show } from "../shared/locations.ts";
import { readText } from "../shared/text-files.ts";

/** One line of a requirements file. */
export type Requirement =
  /** A package from an index or a URL, or an option. */
  | { kind: "remote" | "option"; line: string; isConstraint: boolean }
  /** `suffix` has its extras and markers. */
  | { kind: "wheel" | "project"; location: string; suffix: string }
  | { kind: "find-links"; location: string };

export interface Requirements {
  lines: Requirement[];
  /** The file, and those that it includes. */
  files: string[];
}

const OPTION = /^(--[\w-]+|-\w)[\s=]*(.*)$/;
const IS_REMOTE = /^(?!file:)[a-z][\w+]+:\/\/|^\$\{/;
const LOCAL =
  /^(?:[\w.-]+\s*(?<early>\[[^\]]*\])?\s*@\s*)?(?<path>[^;[]+?)(?<late>\[[^\]]*\])?(?<rest>\s*;.*|\s+--.*)?$/;
// Only wheels are installed, whatever the file prefers.
const OVERRULED = new Set(["--no-binary", "--only-binary", "--prefer-binary"]);

/** Flattens a requirements file. A relative path is tried from the file that holds it, then from each of `bases`. */
export function readRequirements(file: string, bases: readonly string[]): Requirements {
  const found: Requirements = { lines: [], files: [] };
  const seen = new Set<string>();
  const visit = (location: string, isConstraint: boolean): void => {
    if (seen.has(`${isConstraint} ${location}`)) return;
    seen.add(`${isConstraint} ${location}`);
    found.files.push(location);
    const locate = (typed: string): string => locatePath(typed, [dirname(location), ...bases], location);

    for (const line of logicalLines(readText(location))) {
      const [, option, value = ""] = OPTION.exec(line) ?? [];
      const isLocal = !IS_REMOTE.test(value);
      if (option === undefined) found.lines.push(readRequirement(line, isConstraint, locate));
      else if (/^(-e|--editable)$/.test(option)) {
        found.lines.push(readRequirement(isLocal && !/^[./]|:/.test(value) ? `./${value}` : value, false, locate));
      } else if (isLocal && /^(-r|--requirement)$/.test(option)) visit(locate(value), isConstraint);
      else if (isLocal && /^(-c|--constraint)$/.test(option)) visit(locate(value), true);
      else if (isLocal && /^(-f|--find-links)$/.test(option)) {
        found.lines.push({ kind: "find-links", location: locate(value) });
      } else if (!OVERRULED.has(option)) found.lines.push({ kind: "option", line, isConstraint });
    }
  };
  visit(file, false);
  return found;
}

/** The line to give the installer. A project has been made a wheel by then. */
export function formatRequirement(requirement: Requirement): string {
  if ("line" in requirement) return requirement.line;
  const url = pathToFileURL(requirement.location).href;
  if (requirement.kind === "find-links") return `--find-links ${url}`;
  const [, extras = "", rest = ""] = /^(\[[^\]]*\])?(.*)$/.exec(requirement.suffix) ?? [];
  return `${/([^/-]+)-[^/]*$/.exec(url.slice(url.lastIndexOf("/")))?.[1]}${extras} @ ${url} ${rest.trim()}`;
}

/** The requirements that two installs could satisfy with different versions. */
export function findUnpinned(lines: readonly Requirement[]): string[] {
  const remote = lines.flatMap((requirement) => (requirement.kind === "remote" ? [requirement] : []));
  const isPinned = (line: string): boolean => /^[^;]*(==[^;*,]+(,|;|$)|@|:\/\/)/.test(line);
  const pinned = new Set(remote.filter(({ line }) => isPinned(line)).map(({ line }) => nameOf(line)));
  const names = remote.filter(({ isConstraint }) => !isConstraint).map(({ line }) => nameOf(line));
  return [...new Set(names)].filter((name) => !pinned.has(name));
}

/** The normalized name that a requirement starts with. */
export function nameOf(requirement: string): string {
  return (/^[\w.-]*/.exec(requirement.trim())?.[0] ?? "").toLowerCase().replace(/[-_.]+/g, "-");
}

function logicalLines(text: string): string[] {
  return text
    .replace(/(^|[ \t])#.*/gm, "")
    .replace(/\\\n/g, "")
    .split("\n")
    .map((line) => line.trim())
    .filter(Boolean);
}

function readRequirement(typed: string, isConstraint: boolean, locate: (path: string) => string): Requirement {
  // In a URL a variable is a credential, which the installer expands. Elsewhere it decides what is installed.
  const line = /:\/\/|@\s*\$/.test(typed) && !typed.includes("file:") ? typed : expandVariables(typed);
  const { early, path = "", late, rest = "" } = LOCAL.exec(line)?.groups ?? {};
  const isPath = !line.replace("file://", "").includes("://") && /^(\.|file:)|[/\\]|\.(whl|zip|tar\.gz)$/.test(path);
  if (!isPath || isConstraint || IS_REMOTE.test(path)) return { kind: "remote", line, isConstraint };
  const location = locate(path.trim());
  return { kind: location.endsWith(".whl") ? "wheel" : "project", location, suffix: (early ?? late ?? "") + rest };
}

function expandVariables(line: string): string {
  return line.replace(/\$\{([A-Z0-9_]+)\}/g, (whole, name: string) => process.env[name] ?? whole);
}

function locatePath(typed: string, bases: readonly string[], namedBy: string): string {
  const plain = typed.replace(/^(["'])(.*)\1$/, "$2").replace(/#egg=.*/, "");
  const path = plain.startsWith("file:///") ? fileURLToPath(plain) : plain.replace(/^file:(\/\/)?/, "");
  const candidates = bases.map((base) => resolve(base, path));
  const location = candidates.find((candidate) => isFile(candidate) || isFolder(candidate));
  if (location === undefined) throw inputMissing(candidates[0] as string, show(namedBy));
  return location;
}
