import type { AwsAccess } from "../../aws/access.ts";
import type { LiveReferences } from "../../aws/lambda/live-references.ts";
import { zipPath } from "../../store/artifact.ts";
import type { ZipId } from "../../store/records/marks.ts";
import { stackFolder } from "../../store/records/record.ts";
import type { Release } from "../../store/records/releases.ts";
import type { ListedZip } from "../../store/store.ts";
import { ShipError } from "../../system/errors.ts";
import { type Host, warn } from "../../system/progress.ts";
import { listSome, quote } from "../../system/text.ts";
import { commandLine } from "../../terraform/next-steps.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { liveHashOf } from "../running/match.ts";
import { askLambda, connectToLambda, isLayer } from "../running/observe.ts";
import { type StoreRecords, zipsOf } from "./records.ts";
import { unreadable } from "./references.ts";

/** What Lambda has, as far as the stacks' credentials and records reach. */
export class LiveCode {
  /** The zips of the releases that run. Deleting any of them would delete the release's record too. */
  readonly running = new Set<ZipId>();
  /** By the folder of a stack whose functions were not seen: the zips that may run there nonetheless. */
  readonly #unseen = new Map<string, Set<ZipId>>();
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

  has({ location, name, digest }: ListedZip, hash: string | undefined): boolean {
    const object = `${location.replace("s3://", "")}/${zipPath(name, digest)}`;
    return this.#references.some(({ hashes, objects }) => hashes.has(hash ?? "") || objects.has(object));
  }

  /** Seeing no function is no proof that nothing runs: it may be in another account or region. */
  withoutUnproven<Zip extends { id: ZipId }>(garbage: readonly Zip[], workspace: Workspace, host: Host): Zip[] {
    const atRisk = [...this.#unseen].filter(([, zips]) => garbage.some(({ id }) => zips.has(id)));
    const [[folder] = []] = atRisk;
    if (folder === undefined) return [...garbage];
    const stack = workspace.stackNames.includes(folder) ? folder : null;
    const reason = `Lambda shows none of the zips of ${atRisk.length === 1 && folder === stackFolder(null) ? "this project" : `the stack ${listSome(atRisk.map(([name]) => quote(name)))}`}, and no deployment on record says which of them run`;
    const fix = `with credentials for the functions' account, run ${commandLine("verify", { ...workspace, stack })}`;
    if (!this.#seesAnyStack) throw unreadable(reason, `${fix}; or, if nothing runs anywhere, pass --no-live-check`);
    warn(host, "stack-unseen", `${reason}, so they are kept\n  fix: ${fix}`);
    return garbage.filter(({ id }) => !atRisk.some(([, zips]) => zips.has(id)));
  }

  async #lookAtStack(
    folder: string,
    workspace: Workspace,
    listed: readonly LiveReferences[],
    { releases: all, logs }: StoreRecords,
  ): Promise<void> {
    const releases = all.filter((release) => release.folder === folder);
    const deployments = logs.filter((entry) => entry.folder === folder && entry.log === "deployed");
    const latest = deployments.filter(
      (entry) => entry === deployments.find(({ destination }) => destination === entry.destination),
    );
    const unlisted = latest.map(({ functions }) =>
      functions.filter(({ arn }) => isLayer(arn) || !listed.some((listing) => listing.functions.has(arn))),
    );
    const hashes = new Set(listed.flatMap((listing) => [...listing.hashes]));
    const blindSince: string[] = [];
    for (const [index, functions] of unlisted.entries()) {
      if (functions.every(({ arn }) => isLayer(arn))) continue;
      try {
        for (const { hash } of await askLambda(connectToLambda(workspace, {}), functions, { current: false }))
          if (hash !== undefined) hashes.add(hash);
      } catch (error) {
        if (!(error instanceof ShipError) || error.code !== "access-denied") throw error;
        blindSince.push(latest[index]?.time ?? "");
      }
    }
    this.#references.push({ hashes, objects: new Set(), functions: new Set() });

    const liveCount = ({ packages }: Release): number =>
      Object.values(packages).filter((one) => hashes.has(liveHashOf(one))).length;
    const most = releases.reduce((count, release) => Math.max(count, liveCount(release)), 0);
    if (most > 0)
      for (const id of zipsOf(releases.find((one) => liveCount(one) === most) as Release)) this.running.add(id);
    else blindSince.push(...(latest.length === 0 ? [""] : latest.map(({ time }) => time)));
    this.#seesAnyStack ||= most > 0;
    // A plain apply may have deployed any release that was built after the last deployment on record.
    const unproven = releases.filter(({ time }) => blindSince.some((since) => time > since));
    this.#unseen.set(folder, new Set(unproven.flatMap(zipsOf)));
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
