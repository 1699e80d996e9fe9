import { rmSync } from "node:fs";
import { writeAtomically } from "../system/files/atomic.ts";
import { readIfExists } from "../system/files/read.ts";
import type { Workspace } from "../workspace/workspace.ts";

/** Returns the function that makes the tfvars file what it is now again. */
export function backUpTfvars(workspace: Workspace): () => void {
  const path = workspace.tfvarsPath();
  const content = readIfExists(path);
  return () => {
    if (content === undefined) rmSync(path, { force: true });
    else writeAtomically(path, content, { durable: true });
  };
}
