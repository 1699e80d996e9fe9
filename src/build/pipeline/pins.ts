import type { Pinned, Pinning } from "../../builders/builder.ts";
import { findStoredBaseline } from "../../releases/compare/baseline.ts";
import { readContents } from "../../store/records/contents.ts";
import { hasPins, type PinOwner, readPin, type StoredPin, writePin } from "../../store/records/pins.ts";
import { warnIfReadOnly } from "../../store/records/record.ts";
import { oncePer } from "../../system/memo.ts";
import { quote } from "../../system/text.ts";
import type { Package } from "../../workspace/workspace.ts";
import type { Pipeline } from "./pipeline.ts";
import type { Resolution } from "./resolution.ts";

/** Undefined under `--refresh`, which decides anew. */
export async function currentPin(
  pkg: Package,
  key: string | undefined,
  pipeline: Pipeline,
): Promise<StoredPin | undefined> {
  return key === undefined || pipeline.refresh ? undefined : readPin(pipeline.store, ownerOf(pkg, pipeline), key);
}

/** A package's first pin is what its deployed zip holds, so that an upgrade of lambda-ship moves nothing. */
export async function deployedVersions(
  pkg: Package,
  pinning: Pinning,
  pipeline: Pipeline,
): Promise<Pinned | undefined> {
  const { store, refresh } = pipeline;
  if (refresh) return undefined;
  const [isPinned, baseline] = await Promise.all([hasPins(store, ownerOf(pkg, pipeline)), baselineOf(pipeline)]);
  const digest = isPinned ? undefined : baseline?.packages.get(pkg.name)?.digest;
  const contents = digest === undefined ? undefined : await readContents(store, pkg.name, digest);
  return contents && { versions: pinning.versionsIn(contents.packages), isGuess: true };
}

const baselineOf = oncePer(({ workspace, store, host }: Pipeline) => findStoredBaseline(workspace, store, host));

/** Call once the zip is stored: a build that fails must move nobody. */
export async function storePin(pkg: Package, resolution: Resolution, pipeline: Pipeline): Promise<void> {
  const pin = resolution.state === "built" ? resolution.pending?.pin : undefined;
  if (pin === undefined) return;
  await warnIfReadOnly(pipeline.host, `pin the versions of ${quote(pkg.name)}`, () =>
    writePin(pipeline.store, ownerOf(pkg, pipeline), pin, { moves: pipeline.refresh }),
  );
}

function ownerOf({ name }: Package, { workspace }: Pipeline): PinOwner {
  return { name, isDev: workspace.allowsDev };
}
