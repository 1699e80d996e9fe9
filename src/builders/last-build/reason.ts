import { dirname } from "node:path";
import { changesBetween, knownByTimes, type Read } from "../../archive/reads/saved.ts";
import { isFolder, realPathOf } from "../../system/files/lookup.ts";
import { displayPath, isWithin, relativePath } from "../../system/files/paths.ts";
import { listSome } from "../../system/text.ts";
import type { Package, Workspace } from "../../workspace/workspace.ts";
import { type BuiltPackage, definitionOf } from "./last-build.ts";
import type { SavedInputs } from "./saved-inputs.ts";

/** Why a builder ran: "uv.lock changed". Undefined for its first run in this checkout. */
export function reasonToRun(
  pkg: Package,
  now: SavedInputs,
  last: BuiltPackage | undefined,
  { workspace, refresh }: { workspace: Workspace; refresh: boolean },
): string | undefined {
  if (refresh) return "--refresh was given";
  if (now.gaps[0] !== undefined) return now.gaps[0];
  if (last === undefined) return undefined;
  if (last.definition !== definitionOf(pkg, workspace)) return "its config changed";
  if (last.fingerprint === now.fingerprint) return "the store lacks its zip";
  // Each run writes its output anew.
  const isOfOutput = ({ kind, location }: Read): boolean =>
    kind === "time" || (kind !== "tree" && now.output !== undefined && isWithin(now.output, location));
  const changed = changesBetween(
    last.reads,
    now.reads.filter((read) => !isOfOutput(read)),
  );
  if (changed.length === 0) return "a variable or a setting changed";
  // A file that was known only by its times may just have been touched.
  const byTimes = new Set([...last.reads, ...now.reads].flatMap(knownByTimes));
  const certain = changed.filter((location) => !byTimes.has(location));
  const source = sourceFolderOf(pkg);
  const pathOf = (location: string): string =>
    source !== undefined && isWithin(source, location) ? relativePath(source, location) : displayPath(location);
  return `${listSome((certain.length > 0 ? certain : changed).map(pathOf))} changed`;
}

/** What is in an output is named only if nothing else has changed. */
export function withoutOutput(changed: readonly string[], output: string | undefined): readonly string[] {
  const others = changed.filter((location) => output === undefined || !isWithin(output, location));
  return others.length > 0 ? others : changed;
}

function sourceFolderOf(pkg: Package): string | undefined {
  const [from] = pkg.kind === "source" ? pkg.sources.flatMap((source) => ("from" in source ? source.from : [])) : [];
  return from && realPathOf(isFolder(from) ? from : dirname(from));
}
