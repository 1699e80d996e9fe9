import { listReleaseIds, type Release, readRelease } from "../../store/records/releases.ts";
import type { Store } from "../../store/store.ts";
import { ShipError } from "../../system/errors.ts";
import { quote } from "../../system/text.ts";
import { commandLine } from "../../terraform/next-steps.ts";
import type { Workspace } from "../../workspace/workspace.ts";

/** The release whose id starts with `id`. */
export async function findRelease(workspace: Workspace, store: Store, id: string): Promise<Release> {
  const listed = id.length === 0 ? [] : await listReleaseIds(store, workspace.stack);
  const [match, ...others] = listed.filter((candidate) => candidate.startsWith(id));
  const release = match !== undefined && others.length === 0 && (await readRelease(store, workspace.stack, match));
  if (release) return release;
  throw new ShipError({
    code: "release-unknown",
    message: `${others.length > 0 ? "more than one release" : "no release"} in ${store.location} matches ${quote(id)}`,
    fix: `choose an id from ${commandLine("history", workspace)}`,
  });
}

/** For a release that a deployment names. */
export function releaseMissing(store: Store, id: string): ShipError {
  return new ShipError({
    code: "record-missing",
    message: `the record of the deployed release ${id} is missing from ${store.location}`,
    fix: "restore its previous version, or check out its commit and build it again; or give another release's id",
  });
}
