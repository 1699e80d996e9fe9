// Without `code_sha256`, Terraform does not notice code that `dev` gave a function, and an apply would leave it there.

import { rmSync } from "node:fs";
import { join } from "node:path";
import { readChecksummed, writeChecksummed } from "../../system/files/checksummed.ts";
import type { Workspace } from "../../workspace/workspace.ts";

type Stack = Pick<Workspace, "stateDir" | "stack">;

const LABEL = "direct updates 1";

/** The packages whose functions got code outside Terraform, since `up` or `verify` last passed. */
export function directUpdatesOf(stack: Stack): string[] {
  return readChecksummed<string[]>(pathOf(stack), LABEL)?.value ?? [];
}

export function noteDirectUpdate(stack: Stack, packageNames: readonly string[]): void {
  writeChecksummed(pathOf(stack), LABEL, [...new Set([...directUpdatesOf(stack), ...packageNames])]);
}

export function clearDirectUpdates(stack: Stack): void {
  rmSync(pathOf(stack), { force: true });
}

function pathOf({ stateDir, stack }: Stack): string {
  return join(stateDir, "direct-updates", stack ?? "_");
}
