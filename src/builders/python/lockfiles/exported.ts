import { basename, dirname } from "node:path";
import { ShipError } from "../../../system/errors.ts";
import { show } from "../../../system/files/lookup.ts";
import { listSome, quote } from "../../../system/text.ts";
import { parseFile } from "../../inputs/text-files.ts";
import type { Requirement } from "../requirements/requirement.ts";
import { isInRange, nameOf, parseDeclared } from "../requirements/specifier.ts";
import { readPyproject, readToml } from "./pyproject.ts";
import { MAY_BE_ABSENT } from "./stale.ts";

interface Entry {
  name: string;
  version?: string | undefined;
  source?: { type?: string; registry?: string };
}

/** A requirements.txt beside a lockfile is taken for its export, which is easily forgotten after locking again. */
export function requireSameVersions(file: string, lines: readonly Requirement[], lockfile: string): void {
  const locked = entriesOf(lockfile);
  const differing = lines
    .flatMap((line) => (line.kind === "remote" && !line.isConstraint ? [line.line.replace(/\s--.*/, "")] : []))
    .map(parseDeclared)
    .filter(({ name, range, url }) => {
      const versions = locked.flatMap((entry) => (nameOf(entry.name) === name && entry.version) || []);
      const isSame = (version: string): boolean => range.startsWith("==") && isInRange(version, range);
      return url === undefined && versions.length > 0 && !versions.some(isSame);
    });
  const listed = new Set(lines.map((line) => ("line" in line ? nameOf(line.line) : "")));
  const isFromIndex = (name: string): boolean =>
    locked.some((entry) => nameOf(entry.name) === name && isReleased(entry));
  const absent = directDependenciesOf(lockfile).filter((name) => isFromIndex(name) && !listed.has(name));
  const names = [...differing.map(({ name }) => name), ...absent.filter((name) => !MAY_BE_ABSENT.includes(name))];
  if (names.length === 0) return;
  throw new ShipError({
    code: "lockfile-ambiguous",
    message: `${show(file)} and ${show(lockfile)} disagree about ${listSome(names.map(quote))}`,
    fix: `delete requirements.txt to install from ${basename(lockfile)}, export it again, or name one of them in build.requirements`,
  });
}

function entriesOf(lockfile: string): Entry[] {
  if (basename(lockfile) !== "Pipfile.lock") {
    const lock = readToml<{ package: Entry[]; packages: Entry[] }>(lockfile);
    return lock.package ?? lock.packages ?? [];
  }
  const lock = parseFile<{ default?: Record<string, { version?: string }> }>(lockfile, JSON.parse);
  return Object.entries(lock.default ?? {}).map(([name, { version }]) => ({
    name,
    version: version?.replace(/^=+/, ""),
  }));
}

/** An export writes the others as paths and URLs, which need not hold their names. */
function isReleased(entry: Entry): boolean {
  const { version, source } = entry;
  const isElsewhere = ["path", "git", "url", "directory", "vcs", "archive"].some((key) => key in entry);
  return (
    version !== undefined && !isElsewhere && (!source || source.type === "legacy" || source.registry !== undefined)
  );
}

/** Those that the project needs on every platform. */
function directDependenciesOf(lockfile: string): string[] {
  const { project, tool } = readPyproject<{ poetry?: { dependencies?: object } }>(dirname(lockfile));
  const table = lockfile.endsWith("Pipfile.lock")
    ? readToml<{ packages: object }>(lockfile.replace(/\.lock$/, "")).packages
    : tool?.poetry?.dependencies;
  const plain = Object.entries(table ?? {}).flatMap(([name, range]) => (typeof range === "string" ? [name] : []));
  return [...plain, ...(project?.dependencies ?? []).filter((line) => !line.includes(";"))].map(nameOf);
}
