import type { AwsAccess } from "../../aws/access.ts";
import { isLayer, unqualified } from "../../aws/lambda/arn.ts";
import type { LiveReferences } from "../../aws/lambda/live-references.ts";
import { zipPath } from "../../store/artifact.ts";
import type { DeployedFunction } from "../../store/records/deployments.ts";
import type { ZipId } from "../../store/records/marks.ts";
import { stackFolder } from "../../store/records/record.ts";
import type { Release } from "../../store/records/releases.ts";
import type { ListedZip } from "../../store/store.ts";
import { mapConcurrently } from "../../system/concurrency.ts";
import { codeOf, ShipError } from "../../system/errors.ts";
import { type Host, warn } from "../../system/progress.ts";
import { listSome, plural, quote } from "../../system/text.ts";
import { commandLine } from "../../terraform/next-steps.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { liveHashOf } from "../running/match.ts";
import { CONCURRENT_READS, connectToLambda } from "../running/observe.ts";
import { routesOnRecord } from "../running/routes.ts";
import { ServingReader } from "../running/serving.ts";
import { currentDeployments, type StoredLogEntry, type StoredRelease, type StoreRecords, zipsOf } from "./records.ts";
import { unreadable } from "./references.ts";

/** What Lambda has, as far as the stacks' credentials and records reach. */
export class LiveCode {
  /** The artifacts of the releases that run. Deleting any of them would break that release. */
  readonly running = new Set<ZipId>();
  /** The releases that were built since their stack's last deployment. A plain apply may have put them anywhere. */
  readonly unverified: StoredRelease[] = [];
  readonly #references: LiveReferences[] = [];
  #seesAnyStack = false;

  static async read(stacks: readonly Workspace[], records: StoreRecords): Promise<LiveCode> {
    const live = new LiveCode();
    const listings = await listByStack(stacks);
    live.#references.push(...new Set([...listings.values()].flat()));
    for (const folder of new Set(records.releases.map((release) => release.folder))) {
      const stack = stacks.find((one) => stackFolder(one.stack) === folder);
      const listed = stack ? (listings.get(stack) ?? []) : [...listings.values()].flat();
      await live.#lookAtStack(folder, stack ?? (stacks[0] as Workspace), listed, records);
    }
    return live;
  }

  hasZip({ location, name, digest }: ListedZip, hash: string | undefined): boolean {
    const object = `${location.replace("s3://", "")}/${zipPath(name, digest)}`;
    return this.#references.some(({ hashes, objects }) => hashes.has(hash ?? "") || objects.has(object));
  }

  hasImage(digest: string): boolean {
    return this.#references.some(({ hashes }) => hashes.has(digest));
  }

  /** That no function has an artifact is no proof that nothing runs it: another account or region may. */
  withoutUnproven<Item extends { id: ZipId }>(garbage: readonly Item[], workspace: Workspace, host: Host): Item[] {
    const ids = new Set(garbage.map(({ id }) => id));
    const atRisk = this.unverified.filter((release) => zipsOf(release).some((id) => ids.has(id)));
    const folders = [...new Set(atRisk.map(({ folder }) => folder))];
    const [first] = folders;
    if (first === undefined) return [...garbage];
    const whose = folders.join() === stackFolder(null) ? "this project" : `the stack ${listSome(folders.map(quote))}`;
    const stack = workspace.stackNames.includes(first) ? first : null;
    const fix = `run ${commandLine("verify", { ...workspace, stack })} in each account and Terraform workspace that you apply to`;
    if (!this.#seesAnyStack) {
      const reason = `Lambda shows none of the zips of ${whose}, and no deployment on record says which of them run`;
      throw unreadable(reason, `${fix}; or, if nothing runs anywhere, pass --no-live-check`);
    }
    const reason = `${plural(atRisk.length, "old release")} of ${whose} came after the last deployment on record`;
    warn(
      host,
      "stack-unseen",
      `${reason}. A plain apply may have deployed any such release, so none is deleted\n  fix: ${fix}`,
    );
    const unproven = new Set(atRisk.flatMap(zipsOf));
    return garbage.filter(({ id }) => !unproven.has(id));
  }

  async #lookAtStack(
    folder: string,
    workspace: Workspace,
    listed: readonly LiveReferences[],
    records: StoreRecords,
  ): Promise<void> {
    const releases = records.releases.filter((release) => release.folder === folder);
    const current = currentDeployments(records).filter((entry) => entry.folder === folder);
    const hashes = new Set(listed.flatMap((listing) => [...listing.hashes]));
    const standing: StoredLogEntry[] = [];
    for (const deployment of current) {
      const { functions } = deployment;
      const unlisted = functions.filter(({ arn }) => !listed.some((listing) => listing.functions.has(arn)));
      const found = await askForHashes(workspace, unlisted);
      for (const hash of found ?? []) hashes.add(hash);
      const isDestroyed = found?.length === 0 && unlisted.length === functions.length;
      if (!isDestroyed) standing.push(deployment);
    }
    this.#references.push({ hashes, objects: new Set(), functions: new Set() });

    const liveCount = ({ packages }: Release): number =>
      Object.values(packages).filter((one) => hashes.has(liveHashOf(one))).length;
    const most = releases.reduce((count, release) => Math.max(count, liveCount(release)), 0);
    if (most > 0)
      for (const id of zipsOf(releases.find((one) => liveCount(one) === most) as Release)) this.running.add(id);
    this.#seesAnyStack ||= most > 0;
    const [since = ""] = (standing.length > 0 ? standing : current).map(({ time }) => time).sort();
    // `dev` makes a release of every save, for functions that it reaches with these credentials.
    this.unverified.push(...releases.filter(({ time, dev }) => time > since && !(dev && most > 0)));
  }
}

/** The code of those that exist. Undefined if that cannot be learned. */
async function askForHashes(workspace: Workspace, all: readonly DeployedFunction[]): Promise<string[] | undefined> {
  const functions = all.filter(({ arn }) => !isLayer(arn));
  if (functions.length === 0) return undefined;
  try {
    const lambda = connectToLambda(workspace, {});
    const reader = new ServingReader(lambda, { notify: () => {} });
    const hashes: (string | undefined)[] = [];
    const layers = new Set<string>();
    // Not only what serves: `$LATEST`, and an alias that stays behind on purpose, may be called too.
    await mapConcurrently(functions, CONCURRENT_READS, async (one) => {
      const { latest, routes } = await reader.read(routesOnRecord(one));
      for (const code of [
        latest,
        latest?.published,
        ...routes.flatMap(({ shares }) => shares.map((share) => share.code)),
      ]) {
        hashes.push(code?.hash);
        for (const layer of code?.layers ?? []) layers.add(layer);
      }
    });
    const ours = new Set(all.map(({ arn }) => unqualified(arn)));
    for (const layer of layers) if (ours.has(unqualified(layer))) hashes.push(await lambda.readLayer(layer));
    return hashes.filter((hash) => hash !== undefined);
  } catch (error) {
    if (codeOf(error) !== "access-denied") throw error;
    return undefined;
  }
}

/** What Lambda lists in the account and the regions of each stack. */
async function listByStack(stacks: readonly Workspace[]): Promise<Map<Workspace, LiveReferences[]>> {
  const { readLiveReferences } = await import("../../aws/lambda/live-references.ts");
  const byAccess = new Map<string, Promise<LiveReferences>>();
  const listings = stacks.map(async (stack) => {
    const store = stack.storeSettings();
    const places: AwsAccess[] = store.kind === "s3" ? [store, ...(store.regions ?? [])] : [{}];
    if (store.kind === "local")
      places.push(
        ...Object.values(store.packageRegions ?? {})
          .flat()
          .map((region) => ({ region })),
      );
    const own = places.map(({ region, profile, roleArn }) => {
      const access = { region, profile, roleArn };
      const listing = byAccess.get(JSON.stringify(access)) ?? readLiveReferences(access);
      byAccess.set(JSON.stringify(access), listing);
      return listing;
    });
    return [stack, await Promise.all(own)] as const;
  });
  try {
    return new Map(await Promise.all(listings));
  } catch (error) {
    const { message, fix } = ShipError.from(error);
    throw unreadable(`Lambda cannot be asked what is live (${message})`, `${fix}; or pass --no-live-check`);
  }
}
