import type { Repository } from "../../store/records/origin.ts";
import type { Release } from "../../store/records/releases.ts";
import type { Store } from "../../store/store.ts";
import { ShipError } from "../../system/errors.ts";
import { findRepositoryRoot, git, listCommits } from "../../system/git/git.ts";
import { quote } from "../../system/text.ts";
import type { Workspace } from "../../workspace/workspace.ts";

export interface RepositoryOptions {
  /** Go on although another repository has used the prefix. */
  anyRepository?: boolean | undefined;
}

export async function describeRepository(folder: string): Promise<Repository> {
  const [roots = [], remote] = await Promise.all([
    listCommits(folder, "--max-parents=0"),
    git(folder, "config", "--get", "remote.origin.url"),
  ]);
  // A shallow clone takes the commits at which it was cut for the first ones.
  const isWhole = roots.every(({ parents }) => parents.length === 0);
  return { name: remote ? nameOfRemote(remote) : null, roots: isWhole ? roots.map(({ id }) => id) : [] };
}

export async function isShallow(folder: string): Promise<boolean> {
  return (await git(folder, "rev-parse", "--is-shallow-repository"))?.trim() !== "false";
}

export async function hasCommit(folder: string, commit: string): Promise<boolean> {
  return /^[0-9a-f]+$/.test(commit) && (await git(folder, "cat-file", "-e", `${commit}^{commit}`)) !== undefined;
}

/** "github.com/acme/shop", whether it was cloned over SSH or with a token in the URL. */
function nameOfRemote(url: string): string {
  return url
    .trim()
    .replace(/^[\w+]+:\/\//, "")
    .replace(/^.*@/, "")
    .replace(/[?#].*/, "")
    .replace(/^([^/:]+):(\d+\/)?/, "$1/")
    .replace(/(\.git)?\/*$/, "");
}

/**
 * Names the repository of one of these releases, if it is provably not this one. A fork and a moved repository share
 * their first commit, a rewritten history keeps its remote, and a shallow clone proves nothing.
 */
export async function findOtherRepository(
  { root }: Workspace,
  releases: Iterable<Release>,
  known?: Repository,
): Promise<string | undefined> {
  const recorded = new Map<string, Repository>();
  for (const { repository } of releases)
    if (repository?.roots.length) recorded.set(JSON.stringify(repository), repository);
  if (recorded.size === 0 || findRepositoryRoot(root) === undefined) return undefined;
  const own = known ?? (await describeRepository(root));
  if (own.roots.length === 0) return undefined;
  for (const { name, roots } of recorded.values()) {
    if ((name !== null && name === own.name) || roots.some((commit) => own.roots.includes(commit))) continue;
    // A branch may have a first commit of its own.
    if ((await Promise.all(roots.map((commit) => hasCommit(root, commit)))).includes(true)) continue;
    return `${name === null ? "the one" : `${quote(name)},`} whose first commit is ${roots[0]?.slice(0, 12)}`;
  }
  return undefined;
}

export async function requireOwnReleases(
  workspace: Workspace,
  store: Store,
  releases: Iterable<Release>,
  { anyRepository }: RepositoryOptions,
): Promise<void> {
  const other = anyRepository ? undefined : await findOtherRepository(workspace, releases);
  if (other === undefined) return;
  throw new ShipError({
    code: "prefix-shared",
    message: `${store.location} holds releases of another repository: ${other}`,
    detail: "Packages of the same name, releases and deployments cannot be told apart under one prefix.",
    fix: "give each repository its own store.prefix; if those releases are this project's, pass --any-repository",
  });
}
