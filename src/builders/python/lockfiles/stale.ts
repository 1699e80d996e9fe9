import { ShipError } from "../../../system/errors.ts";
import { show } from "../../../system/files/lookup.ts";
import { sha256 } from "../../../system/hash.ts";
import { quote } from "../../../system/text.ts";
import type { Distribution } from "../distributions.ts";
import { describePlatform, fullVersion, type Platform } from "../platform.ts";
import { holds } from "../requirements/markers.ts";
import { type Declared, isInRange } from "../requirements/specifier.ts";
import type { Lockfile } from "./locked.ts";

/** Lambda has the first two, and the managers leave the others out of lockfiles. */
export const MAY_BE_ABSENT = ["boto3", "botocore", "pip", "setuptools", "wheel"];

export function lockfileStale(file: string, reason: string, fix: string): ShipError {
  return new ShipError({ code: "lockfile-stale", message: `${show(file)} ${reason}`, fix });
}

export function lockAgain(command: string): string {
  return `run ${command}, and commit the result`;
}

/** Whether any patch release of the runtime is in `range`. */
export function allowsPython(range: string | undefined, platform: Platform): boolean {
  if (isInRange(fullVersion(platform), range ?? "")) return true;
  return Array.from({ length: 40 }, (_, patch) => `${platform.version}.${patch}`).some((each) =>
    isInRange(each, range ?? ""),
  );
}

/** A lockfile leaves out what only other versions of Python need. */
export function requirePython(file: string, range: string | undefined, platform: Platform, command: string): void {
  if (allowsPython(range, platform)) return;
  throw lockfileStale(
    file,
    `is for Python ${quote(range ?? "")}, and the runtime is python${platform.version}`,
    `correct the package's runtime; or allow Python ${platform.version} in the project, and run ${command}`,
  );
}

/** `environments` are the markers of the platforms that the lockfile was resolved for. */
export function requirePlatform(
  file: string,
  environments: string[] | undefined,
  platform: Platform,
  command: string,
): void {
  if (!environments?.length || environments.some((marker) => holds(marker, platform))) return;
  throw otherPlatform(file, platform, command);
}

export function otherPlatform(file: string, platform: Platform, command: string): ShipError {
  const reason = `was not resolved for ${describePlatform(platform)}`;
  return lockfileStale(file, reason, `add that platform to the project, and run ${command}`);
}

/** Managers do not notice a change to a path dependency's own requirements, and some lock for their host only. */
export function requireComplete(lockfile: Lockfile, installed: readonly Distribution[], platform: Platform): void {
  const { file, command, packages, declared = [], overridden = [] } = lockfile;
  const versions = new Map(installed.map(({ name, version }) => [name, version]));
  const check = (asker: string, { name, range }: Declared, checksVersion: boolean): void => {
    const version = versions.get(name);
    const isMet = version === undefined ? MAY_BE_ABSENT.includes(name) : !checksVersion || isInRange(version, range);
    if (isMet || overridden.includes(name)) return;
    throw lockfileStale(
      file,
      `has ${version ? `${name} ${version}` : `no ${name}`}, and ${asker} needs ${quote(name + range)} on Lambda`,
      `${lockAgain(command)}; if you mean it to differ, list lockfile-stale under allow`,
    );
  };
  for (const dependency of declared) check("the project", dependency, true);
  for (const { name, requires } of installed) {
    const isLocal = packages.some((locked) => locked.name === name && locked.requirement.kind === "project");
    for (const dependency of requires) if (holds(dependency.marker, platform)) check(quote(name), dependency, isLocal);
  }
}

/** The SHA-256 of Python's `json.dumps(value, sort_keys=True)`, by which a manager knows the project that it locked. */
export function contentHash(value: unknown, separators: readonly [string, string] = [", ", ": "]): string {
  const [comma, colon] = separators;
  const dump = (part: unknown): string => {
    if (Array.isArray(part)) return `[${part.map(dump).join(comma)}]`;
    if (typeof part !== "object" || part === null) return JSON.stringify(part ?? null);
    const entries = Object.entries(part).sort(([a], [b]) => (a < b ? -1 : 1));
    return `{${entries.map(([key, inner]) => dump(key) + colon + dump(inner)).join(comma)}}`;
  };
  return sha256(dump(value).replace(/[^ -~]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`));
}
