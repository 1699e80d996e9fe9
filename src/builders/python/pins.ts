// A requirements file need not pin its indirect dependencies, so the store pins what the first install chose.

import type { Versions } from "../../store/records/pins.ts";
import { ShipError } from "../../system/errors.ts";
import { sha256 } from "../../system/hash.ts";
import { compareText } from "../../system/text.ts";
import type { Pinning } from "../builder.ts";
import { withoutCredentials } from "./credentials.ts";
import type { Request } from "./dependencies.ts";
import type { Distribution } from "./distributions.ts";
import type { Platform } from "./platform.ts";
import { formatRequirement, type Installable } from "./requirements/requirement.ts";
import { nameOf } from "./requirements/specifier.ts";

/** Undefined where nothing is left open, or what is asked for cannot be known. */
export async function pinningOf(
  { dependencies, inputs }: Request,
  platform: Platform,
  installed: () => readonly Distribution[],
): Promise<Pinning | undefined> {
  if (dependencies.origin !== "requirements" || inputs.gaps.length > 0) return undefined;
  const lines = (await dependencies.batches()).flatMap((batch) => batch.lines);
  // With hashes, installers take nothing that is not pinned.
  if (lines.some((line) => "line" in line && /\s--hash[= ]/.test(line.line))) return undefined;
  // Not the indexes, which differ between machines, nor a local project's code, whose edits must move nothing.
  const asked = lines.flatMap((line) =>
    line.kind === "index" ? [] : "location" in line ? line.suffix : JSON.stringify(line),
  );
  const key = sha256(
    JSON.stringify([platform, asked.map((line) => withoutCredentials(line)), await inputs.localRequirements()]),
  );
  return {
    key,
    versionsIn: (contents) =>
      versionsOf(
        contents.flatMap(({ ecosystem, name, version }) => (ecosystem === "pypi" && version ? { name, version } : [])),
      ),
    result: () => versionsOf(installed()),
  };
}

function versionsOf(distributions: readonly Pick<Distribution, "name" | "version">[]): Versions {
  const pairs = distributions.map(({ name, version }) => [nameOf(name), version] as const);
  return Object.fromEntries(pairs.sort(([a], [b]) => compareText(a, b)));
}

export function obeys(installed: readonly Distribution[], versions: Versions): boolean {
  return installed.every(({ name, version }) => (versions[name] ?? version) === version);
}

/** `lines` with the versions as constraints, except on what a line takes from a file, a project or a URL. */
export function withPins(lines: Installable[], versions: Versions = {}): Installable[] {
  const isDirect = (line: Installable): boolean =>
    "suffix" in line || (line.kind === "remote" && line.line.includes("@"));
  const direct = new Set(lines.filter(isDirect).map((line) => nameOf(formatRequirement(line))));
  const pins = Object.entries(versions)
    .filter(([name, version]) => !direct.has(name) && /^[\w.-]+$/.test(name) && /^[\w.!+-]+$/.test(version))
    .map(([name, version]): Installable => ({ kind: "remote", line: `${name}==${version}`, isConstraint: true }));
  return [...lines, ...pins];
}

/** An install that fails with the pins may work without them. */
export function withRefreshOffered(error: unknown): unknown {
  if (!(error instanceof ShipError) || !/^(install-failed|no-wheel)$/.test(error.code)) return error;
  const { code, message, detail, fix } = error;
  return new ShipError({
    code,
    message,
    detail,
    fix: `${fix}; if a version that the store has pinned is gone, build with --refresh`,
    cause: error,
  });
}
