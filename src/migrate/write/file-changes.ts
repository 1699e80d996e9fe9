import { accessSync, chmodSync, constants, realpathSync, rmSync, statSync } from "node:fs";
import { dirname } from "node:path";
import { ShipError } from "../../system/errors.ts";
import { writeAtomically } from "../../system/files/atomic.ts";
import { displayPath, relativePath } from "../../system/files/paths.ts";
import { findRepositoryRoot, git } from "../../system/git/git.ts";
import { type Host, warn } from "../../system/progress.ts";
import { listSome } from "../../system/text.ts";

export interface FileChange {
  path: string;
  /** Undefined for a new file. */
  before: string | undefined;
  /** Undefined for a file that is removed. */
  after: string | undefined;
  /** Whether only `--write` makes it. */
  needsWrite: boolean;
  /** latin1 keeps the bytes of a file whose encoding is not known. */
  encoding?: "latin1";
}

/** Git is the undo of `--write`, so it must hold each file as it is now. These are the files that it does not. */
export async function withoutUndo(changes: readonly FileChange[]): Promise<{ dirty: string[]; unprotected: string[] }> {
  const dirty: string[] = [];
  const unprotected: string[] = [];
  for (const { path } of changes.filter(({ needsWrite, before }) => needsWrite && before !== undefined)) {
    const repository = findRepositoryRoot(dirname(path));
    if (repository === undefined) unprotected.push(displayPath(path));
    else if ((await statusOf(repository, path)) !== "") dirty.push(displayPath(path));
  }
  return { dirty, unprotected };
}

export async function refuseUncommitted(changes: readonly FileChange[], host: Host): Promise<void> {
  const { dirty, unprotected } = await withoutUndo(changes);
  if (dirty.length > 0) {
    throw new ShipError({
      code: "uncommitted-changes",
      message: `${listSome(dirty, 10)} ${dirty.length > 1 ? "have" : "has"} uncommitted changes, so nothing was written`,
      fix: "commit or stash them, so that git can undo the migration, and run init --write again",
    });
  }
  if (unprotected.length > 0)
    warn(host, "no-repository", `git cannot undo the edits to ${listSome(unprotected)}: there is no repository`);
}

async function statusOf(repository: string, path: string): Promise<string> {
  const options = ["--porcelain", "--untracked-files=all", "--ignored"];
  const status = await git(
    repository,
    "--literal-pathspecs",
    "status",
    ...options,
    "--",
    relativePath(repository, path),
  );
  if (status !== undefined) return status;
  throw new ShipError({
    code: "git-failed",
    message: `git cannot say whether ${displayPath(path)} has uncommitted changes, so nothing was written`,
    fix: "make git status work in this repository, and run init --write again",
  });
}

export function writeChanges(changes: readonly FileChange[]): void {
  // Half a migration is broken Terraform, so check that every folder can be written to before the first write.
  for (const { path } of changes) accessSync(dirname(path), constants.W_OK);
  for (const { path, before, after, encoding } of changes) {
    if (after === undefined) rmSync(path);
    else if (before === undefined) writeAtomically(path, after);
    else {
      const real = realpathSync.native(path);
      const { mode } = statSync(real);
      writeAtomically(real, Buffer.from(after, encoding));
      chmodSync(real, mode);
    }
  }
}
