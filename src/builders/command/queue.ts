import { join } from "node:path";
import { withLock } from "../../system/files/lock.ts";
import { isWithin } from "../../system/files/paths.ts";
import { sha256 } from "../../system/hash.ts";
import { resolveTyped } from "../../workspace/paths.ts";
import type { Package, Workspace } from "../../workspace/workspace.ts";
import { compiledSourceOf } from "../inputs/main-source.ts";

/** The commands that have started or are waiting to, with the folders that they work in. */
const queue = new Set<{ places: readonly string[]; ended: Promise<unknown> }>();
const configuredPlaces = new WeakMap<Workspace, string[]>();

/** Runs `work` while no other command, of this build or another in the checkout, works in or around `places`. */
export function runExclusively<T>(places: readonly string[], workspace: Workspace, work: () => Promise<T>): Promise<T> {
  const ended = Promise.allSettled(commandsIn(places)).then(() => withLocks(locksFor(places, workspace), work));
  const command = { places, ended };
  queue.add(command);
  return ended.finally(() => queue.delete(command));
}

/** Resolves at a moment when no command of this build is changing `places`. */
export async function whenIdle(places: readonly string[]): Promise<void> {
  for (let busy = commandsIn(places); busy.length > 0; busy = commandsIn(places)) await Promise.allSettled(busy);
}

function commandsIn(places: readonly string[]): Promise<unknown>[] {
  const overlaps = (other: string): boolean => places.some((place) => isWithin(place, other) || isWithin(other, place));
  return [...queue].filter((command) => command.places.some(overlaps)).map((command) => command.ended);
}

/** Places that overlap lie in the same outermost one, which names their lock. Sorted, so that none can deadlock. */
function locksFor(places: readonly string[], workspace: Workspace): string[] {
  const configured = configuredPlaces.get(workspace) ?? workspace.packages.flatMap(placesOf);
  configuredPlaces.set(workspace, configured);
  const outermost = places.map((place) =>
    configured.reduce((outer, other) => (isWithin(other, outer) ? other : outer), place),
  );
  return [...new Set(outermost)].sort().map((place) => join(workspace.root, `command-${sha256(place).slice(0, 16)}`));
}

function placesOf(pkg: Package): string[] {
  if (pkg.kind !== "source" || pkg.build.use !== "command") return [];
  try {
    const { folder } = compiledSourceOf(pkg);
    return [folder, resolveTyped(folder, pkg.build.output)];
  } catch {
    // Its source is missing, so its command cannot run. Building that package says so.
    return [];
  }
}

function withLocks<T>([first, ...rest]: readonly string[], work: () => Promise<T>): Promise<T> {
  return first === undefined ? work() : withLock(first, () => withLocks(rest, work), { hasTimeLimit: false });
}
