// What git and the CI service say about where a build or a deployment comes from.

import { userInfo } from "node:os";
import { basename, join } from "node:path";
import type { InputsSeen } from "../../builders/last-build/saved-inputs.ts";
import type { Lineage, Maker } from "../../store/records/origin.ts";
import type { Origin } from "../../store/records/releases.ts";
import { currentEnv } from "../../system/context.ts";
import { findRepositoryRoot, git, listCommits } from "../../system/git/git.ts";
import { oncePer } from "../../system/memo.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { describeBuiltInValues } from "../built-in-values.ts";
import { describeRepository } from "../choose/repository.ts";

export interface Head {
  commit: string;
  lineage: Lineage;
}

/** `inputs` are those that a build under way has read. Without them, those of the last build count. */
export async function describeCheckout(workspace: Workspace, inputs?: InputsSeen): Promise<Origin> {
  const top = findRepositoryRoot(workspace.root);
  const values = describeBuiltInValues(workspace);
  if (top === undefined) return { commit: null, values };
  const [head, dirty, repository] = await Promise.all([
    readHead(top),
    isDirty(workspace, top, inputs),
    describeRepository(top),
  ]);
  return head ? { ...head, dirty, repository, values } : { commit: null, values };
}

export async function readHead(folder: string): Promise<Head | undefined> {
  if (findRepositoryRoot(folder) === undefined) return undefined;
  const [[head] = [], branch] = await Promise.all([listCommits(folder, "--max-count=1"), readBranch(folder)]);
  if (head === undefined) return undefined;
  return { commit: head.id, lineage: { parents: head.parents, committedAt: head.committedAt.toISOString(), branch } };
}

/** Most CI services check out a commit, and name its branch in a variable. */
async function readBranch(folder: string): Promise<string | undefined> {
  const { GITHUB_REF_NAME, CI_COMMIT_BRANCH, BUILDKITE_BRANCH, CIRCLE_BRANCH, BRANCH_NAME } = currentEnv();
  const checkedOut = (await git(folder, "symbolic-ref", "--short", "--quiet", "HEAD"))?.trim();
  return [checkedOut, GITHUB_REF_NAME, CI_COMMIT_BRANCH, BUILDKITE_BRANCH, CIRCLE_BRANCH, BRANCH_NAME].find(Boolean);
}

/** Whether a package's inputs differ from the commit. An edit elsewhere in the repository does not count. */
async function isDirty(workspace: Workspace, top: string, inputs: InputsSeen | undefined): Promise<boolean | null> {
  const status = await git(top, "--no-optional-locks", "status", "--porcelain", "-z", "--no-renames", "-uall");
  if (status === undefined) return null;
  const { bundlesIgnoredCode, inputTestOf } = await import("../../builders/last-build/uncommitted.ts");
  if (bundlesIgnoredCode(workspace, inputs)) return true;
  if (status === "") return false;
  const outputs = workspace.ownFiles().filter((path) => path !== workspace.configFile);
  const isInput = inputTestOf(workspace, inputs);
  return status.split("\0").some((row) => {
    const path = join(top, row.slice(3));
    if (row === "" || outputs.includes(path) || basename(path) === ".terraform.lock.hcl") return false;
    return isInput(path, !row.startsWith("??"));
  });
}

/** Asks git once for all the packages of a build. */
export const describeMaker = oncePer(async ({ root }: Workspace): Promise<Maker> => {
  const commit = findRepositoryRoot(root) && (await git(root, "rev-parse", "--verify", "--quiet", "HEAD"))?.trim();
  return { ...describeActor(), commit: commit || null, time: new Date().toISOString() };
});

export function describeActor(env: NodeJS.ProcessEnv = currentEnv()): { by: string | null; run: string | null } {
  const inCi =
    env.GITHUB_TRIGGERING_ACTOR ||
    env.GITHUB_ACTOR ||
    env.GITLAB_USER_LOGIN ||
    env.BUILDKITE_BUILD_CREATOR ||
    env.CIRCLE_USERNAME ||
    (env.ATLANTIS_TERRAFORM_VERSION && env.USER_NAME);
  const onGitHub =
    env.GITHUB_RUN_ID &&
    `${env.GITHUB_SERVER_URL ?? "https://github.com"}/${env.GITHUB_REPOSITORY}/actions/runs/${env.GITHUB_RUN_ID}`;
  const run =
    onGitHub ||
    env.CI_JOB_URL ||
    env.CI_PIPELINE_URL ||
    env.BUILDKITE_BUILD_URL ||
    env.CIRCLE_BUILD_URL ||
    env.CODEBUILD_BUILD_URL ||
    env.BUILD_URL;
  return { by: inCi || loginName(), run: run ? run.replace(/\/\/[^/]*@/, "//") : null };
}

function loginName(): string | null {
  try {
    return userInfo().username;
  } catch {
    // A container's user may have no name.
    return null;
  }
}
