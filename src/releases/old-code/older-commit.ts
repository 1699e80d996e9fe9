// A checkout that lacks what is deployed: an old pipeline that runs again, or a branch without the hotfix.

import { deploymentLog } from "../../store/records/deployments.ts";
import { listReleases, type Release, readRelease } from "../../store/records/releases.ts";
import { isWithin } from "../../system/files/paths.ts";
import { findRepositoryRoot } from "../../system/git/git.ts";
import { listSome, quote } from "../../system/text.ts";
import { destinationOf } from "../../terraform/destination.ts";
import { commandLine } from "../../terraform/next-steps.ts";
import type { Package, Workspace } from "../../workspace/workspace.ts";
import { readHead } from "../log/checkout.ts";
import { type Digests, hasDigests, releasesWith } from "../running/match.ts";
import { compareWithCheckout } from "./ancestry.ts";
import { allowCommand, type OldCode, type Proposal, withoutAllowed } from "./old-code.ts";

/** What only a plan knows. */
export interface PlannedChange {
  /** The code in Terraform's state. Without it, the last deployment is taken to run. */
  applied?: Digests | undefined;
  /** The addresses of functions and layers. */
  created?: readonly string[];
  destroyed?: readonly string[];
}

const DEPLOYMENTS_COMPARED = 10;
const NEVER_SHIPPED = /\.(md|tf|tofu|tfvars|hcl)$/;

export async function findOlderCommit(proposal: Proposal, planned: PlannedChange = {}): Promise<OldCode[]> {
  const { workspace, digests, recent } = proposal;
  const { applied, created = [], destroyed = [] } = planned;
  if (workspace.allowsDev || findRepositoryRoot(workspace.root) === undefined) return [];
  const release = await findReplaced(proposal, applied);
  const [last] = recent.deployments;
  const { commit, lineage } = (last?.release === release?.id && last?.commit ? last : release) ?? {};
  // Code that a rollback has withdrawn is there to be replaced.
  const isWithdrawn = (name: string, digest: string): boolean =>
    recent.since(last).some((event) => event.kind === "rollback" && event.withdrawn[name] === digest);
  const changing = Object.entries(release?.packages ?? {}).flatMap(([name, { digest }]) =>
    (digests[name] ?? digest) === digest || isWithdrawn(name, digest) ? [] : name,
  );
  if (!commit || changing.length + created.length + destroyed.length === 0) return [];
  const head = await readHead(workspace.root);
  if (head === undefined) return [];

  const standing = await compareWithCheckout(proposal, head, { commit, lineage });
  const [ours, theirs] = [head.commit.slice(0, 7), commit.slice(0, 7)];
  const report = async (names: readonly string[], addresses: readonly string[]): Promise<OldCode[]> => {
    const packages = await withoutAllowed(names, proposal);
    if (packages.length + addresses.length === 0) return [];
    const what = listSome([...packages.map(quote), ...addresses]);
    const override = addresses.length > 0 ? "pass --allow-old-code" : `run ${allowCommand(packages, proposal)}`;
    const [message, fix] =
      standing.kind === "behind"
        ? [
            `takes ${what} back to commit ${ours}, although the later commit ${theirs} is deployed`,
            `deploy from the newest commit; to go back on purpose, use ${commandLine("rollback", workspace)}, or ${override}`,
          ]
        : [
            `undoes what the deployed commit ${theirs} changed in ${what}: commit ${ours} lacks it`,
            `merge or cherry-pick ${theirs}${standing.kind === "unknown" ? ", or fetch it if this clone is only too shallow to show it" : ""}; to undo it on purpose, ${override}`,
          ];
    return [{ packages, addresses, message, fix }];
  };
  if (standing.kind === "includes") return [];
  if (standing.kind === "behind") return report(changing, [...created, ...destroyed]);
  const earlier = await readEarlierReleases(proposal, release as Release);
  const goesBack = (name: string): boolean => earlier.some(({ packages }) => packages[name]?.digest === digests[name]);
  if (standing.kind === "unknown") return report(changing.filter(goesBack), []);

  const missing = standing.files.filter((path) => !NEVER_SHIPPED.test(path));
  const isShared = (path: string): boolean => !workspace.packages.some((pkg) => isSourceOf(pkg, path));
  const lacksChange = (name: string): boolean => {
    const pkg = workspace.packages.find((one) => one.name === name);
    if (missing.some((path) => pkg && isSourceOf(pkg, path))) return true;
    // A builder also reads files beyond the sources, such as a lockfile or a shared library.
    const readsMore = pkg?.kind !== "source" || pkg.build.use !== "files" || goesBack(name);
    return (
      readsMore && missing.some(isShared) && earlier[0]?.packages[name]?.digest !== release?.packages[name]?.digest
    );
  };
  return report(changing.filter(lacksChange), standing.files.some(declaresFunctions(workspace)) ? destroyed : []);
}

function declaresFunctions({ configFile }: Workspace): (path: string) => boolean {
  return (path) => path === configFile || /\.(tf|tofu|tfvars|hcl)(\.json)?$/.test(path);
}

function isSourceOf(pkg: Package, path: string): boolean {
  if (pkg.kind === "image") return pkg.recipe !== undefined && isWithin(pkg.recipe.context, path);
  return pkg.kind === "source" && pkg.sources.some((source) => "from" in source && isWithin(source.from, path));
}

async function findReplaced({ workspace, store, recent }: Proposal, applied?: Digests): Promise<Release | undefined> {
  const [last] = recent.deployments;
  const deployed = last && (await readRelease(store, workspace.stack, last.release));
  if (applied === undefined) return recent.since(last).some(({ kind }) => kind === "rollback") ? undefined : deployed;
  if (Object.keys(applied).length === 0) return undefined;
  if (deployed && hasDigests(deployed, applied)) return deployed;
  return releasesWith(applied, await listReleases(store, workspace.stack), recent)[0] ?? deployed;
}

/** The other releases that were deployed lately, newest first. */
async function readEarlierReleases({ workspace, store }: Proposal, current: Release): Promise<Release[]> {
  const deployments = await deploymentLog(store, destinationOf(workspace)).latest(DEPLOYMENTS_COMPARED);
  const ids = new Set(deployments.map(({ release }) => release).filter((id) => id !== current.id));
  const releases = await Promise.all([...ids].map((id) => readRelease(store, workspace.stack, id)));
  return releases.filter((release) => release !== undefined);
}
