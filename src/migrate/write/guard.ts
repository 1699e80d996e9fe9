import { join } from "node:path";
import { isWithin } from "../../system/files/paths.ts";
import { readIfExists } from "../../system/files/read.ts";
import { GUARD_VARIABLE } from "../../terraform/tfvars/text.ts";
import { GUARD_FILE } from "../../workspace/stack-settings.ts";
import type { FileChange } from "./file-changes.ts";
import { append, VARIABLE_FILE } from "./starter-files.ts";

// `count` must not ask `fileexists`: a saved plan that is applied where the answer differs fails halfway.
export const GUARD = `# Fails a plan after a forgotten lambda-ship build. To turn it off, set guard: false in lambda-ship.yaml.
variable "${GUARD_VARIABLE}" {
  description = "Set by lambda-ship build, in a file that git ignores. Without that file, there is no guard."
  type        = list(string)
  default     = []
}

data "external" "lambda_ship" {
  count = length(var.${GUARD_VARIABLE}) > 0 ? 1 : 0

  program = var.${GUARD_VARIABLE}
  query   = { artifacts = jsonencode(var.lambda_artifacts), workspace = terraform.workspace }

  lifecycle {
    postcondition {
      condition     = !can(self.result.stale)
      error_message = try(self.result.stale, "The build is current.")
    }
  }
}
`;

/** Adds the guard to a root module's lambda-ship.tf, after what `changes` do to that file. */
export function guardFile(dir: string, changes: readonly FileChange[]): FileChange {
  const path = join(dir, VARIABLE_FILE);
  const before = readIfExists(path)?.toString();
  const earlier = changes.findLast((change) => change.path === path);
  // The guard needs one more provider, so a project that already has the variable gets it only with --write.
  return {
    path,
    before,
    after: append(earlier ? earlier.after : before, GUARD),
    needsWrite: earlier?.needsWrite ?? true,
  };
}

/**
 * The second tfvars file names this machine's paths, so git must ignore it even where the first is committed.
 * `workspace` is what init does to the workspace's .gitignore anyway.
 */
export function ignoreGuardFile(
  workspace: FileChange,
  root: string,
  folders: readonly string[],
  { needsWrite }: { needsWrite: boolean },
): FileChange[] {
  const withRule = (change: FileChange): FileChange => {
    const covers = /^(\*\*\/)?(\*(\.auto)?\.tfvars(\.json|\*|\.\*)|lambda-ship\.(\*|guard\.auto)\.tfvars\.json)\s*$/m;
    const text = change.after ?? "";
    const isIgnored = covers.test(text) && !/^!.*\*.*tfvars/m.test(text.slice(text.search(covers)));
    if (isIgnored || text.includes(GUARD_FILE)) return change;
    return {
      ...change,
      after: append(text, `${GUARD_FILE}\n`),
      needsWrite: needsWrite && change.before === change.after,
    };
  };
  const outside = folders.filter((dir) => !isWithin(root, dir));
  const ofOutside = outside.map((dir) => {
    const path = join(dir, ".gitignore");
    const before = readIfExists(path)?.toString("latin1");
    return withRule({ ...workspace, path, before, after: before });
  });
  return [outside.length < folders.length ? withRule(workspace) : workspace, ...ofOutside];
}
