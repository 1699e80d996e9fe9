import { join } from "node:path";
import { readIfExists } from "../../system/files/read.ts";
import type { FileChange } from "./file-changes.ts";

export const VARIABLE_FILE = "lambda-ship.tf";

// It has no default, so that a plan without a build fails, and does not remove functions.
const variable = (description: string): string => `variable "lambda_artifacts" {
  description = "${description}"
  type = map(object({
    s3_bucket         = string
    s3_key            = string
    s3_object_version = string
    source_code_hash  = string
    filename          = string
    image_uri         = string
  }))
}
`;

/** Declares the variable in a module that lacks it. Only a new file in a root module can do without `--write`. */
export function variableFile(dir: string, isRoot: boolean, edited: readonly FileChange[]): FileChange {
  const path = join(dir, VARIABLE_FILE);
  const before = readIfExists(path)?.toString();
  const declaration = variable(
    `The code of each function, ${isRoot ? "written by lambda-ship build" : "from lambda-ship"}.`,
  );
  const edit = edited.find((change) => change.path === path);
  const after = append(edit ? edit.after : before, declaration);
  return { path, before, after, needsWrite: !isRoot || before !== undefined };
}

export function gitignore(workspace: string): FileChange {
  const path = join(workspace, ".gitignore");
  const before = readIfExists(path)?.toString("latin1");
  // Someone who took the tfvars line out commits that file on purpose.
  const isDone = /^(\*\*)?\/?\.lambda-ship\/?\s*$/m.test(before ?? "");
  const lines = `.lambda-ship/\n${/lambda-ship\..*tfvars/.test(before ?? "") ? "" : "lambda-ship.*.tfvars.json\n"}`;
  return { path, before, after: isDone ? before : append(before, lines), needsWrite: false, encoding: "latin1" };
}

export function append(text: string | undefined, lines: string): string {
  if (!text) return lines;
  const added = `${text.endsWith("\n") ? "" : "\n"}\n${lines}`;
  return text + (text.includes("\r\n") ? added.replaceAll("\n", "\r\n") : added);
}
