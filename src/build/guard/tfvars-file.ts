// The second tfvars file, which tells the guard in a plan how to start lambda-ship on this machine. Where the file
// is absent, the variable keeps its empty default and the plan has no guard.

import { readFileSync, rmSync } from "node:fs";
import { hostname } from "node:os";
import { join, relative } from "node:path";
import { lastBuildsFolderOf } from "../../builders/last-build/last-build.ts";
import { writeAtomically } from "../../system/files/atomic.ts";
import { realPathOf } from "../../system/files/lookup.ts";
import { distFile } from "../../system/files/paths.ts";
import { readIfExists } from "../../system/files/read.ts";
import { isTerragruntUnit, TERRAGRUNT_CACHE } from "../../system/files/terragrunt-unit.ts";
import { shellWord } from "../../system/text.ts";
import { findTerraformFiles, terraformFilesIn } from "../../terraform/files.ts";
import { localSourceOf } from "../../terraform/terragrunt.ts";
import { GUARD_VARIABLE } from "../../terraform/tfvars/text.ts";
import { GUARD_FILE } from "../../workspace/stack-settings.ts";
import type { Workspace } from "../../workspace/workspace.ts";

const DECLARATION = new RegExp(`^[ \\t]*variable\\s+"?${GUARD_VARIABLE}\\b|"${GUARD_VARIABLE}"\\s*:\\s*\\{`, "m");
const RUNS_REMOTELY = /^[ \t]*(terraform\s*\{\s*)?(cloud|backend\s+"remote")\s*\{/m;

const MOVED =
  "lambda-ship is no longer where it last ran from, as happens when the npx cache is cleaned, so it cannot tell whether the build is current. " +
  "Run lambda-ship build (or npx lambda-ship build), and plan again. To plan once without the guard, set LAMBDA_SHIP_GUARD=off.";

// Given to `node -e`, because no file of ours is sure to exist when Terraform runs. It always exits 0: a program that
// fails would stop `destroy` too. A pipeline's later job may have the build's files, but not lambda-ship.
// Each path is tried from the root module first, since the checkout may have been renamed or copied.
const START = [
  "const { existsSync } = require('node:fs'), { resolve } = require('node:path'), { argv, env } = process;",
  `const unit = process.cwd().split(/.${TERRAGRUNT_CACHE}/)[0];`,
  "const [records, program] = [1, 2].map((n) => [resolve(unit, argv[n + 2]), argv[n]].find(existsSync));",
  "argv[1] = records;",
  "if (env.LAMBDA_SHIP_GUARD === 'off' || !records) console.log('{}');",
  "else if (program) require(program);",
  `else console.log(JSON.stringify(env.CI ? {} : { stale: '${MOVED}' }));`,
].join(" ");

// The file may be carried to a machine or a container that has another Node, or none. But if Node is gone from this very
// machine, it went with lambda-ship's self-contained archive, and the guard must not fall silent. "$3" is the records.
function findNodeScript(): string {
  const isHere = `[ "$(uname -n 2>/dev/null)" = ${shellWord(hostname())} ] && [ -e "$3" ]`;
  return [
    'for node in "$0" node; do command -v "$node" >/dev/null && exec "$node" "$@"; done',
    `if ${isHere} && [ -z "$CI" ] && [ "$LAMBDA_SHIP_GUARD" != off ]`,
    `then echo ${shellWord(JSON.stringify({ stale: MOVED }))}`,
    "else echo {}",
    "fi",
  ].join("; ");
}

export function declaresGuard(rootModule: string): boolean {
  return textsOf(rootModule).some((text) => DECLARATION.test(text));
}

/** Whether plans of this stack have a guard. HCP Terraform would upload the file, and plan on another machine. */
function isGuarded({ config, terraform }: Workspace): boolean {
  const texts = config.guard === false ? [] : textsOf(terraform.dir());
  return texts.some((text) => DECLARATION.test(text)) && !texts.some((text) => RUNS_REMOTELY.test(text));
}

/** Writes the file, or removes it where Terraform would warn of a value for an undeclared variable. True if it is there. */
export function updateGuardFile(workspace: Workspace): boolean {
  if (!workspace.usesTerraform) return false;
  const rootModule = workspace.terraform.dir();
  const path = join(rootModule, GUARD_FILE);
  if (!isGuarded(workspace)) {
    rmSync(path, { force: true });
    return false;
  }
  const [records, program] = [lastBuildsFolderOf(workspace), distFile("guard.js")];
  const fromRootModule = [records, program].map((location) => relative(realPathOf(rootModule), location));
  const node = [process.execPath, "-e", START, records, program, ...fromRootModule];
  const file = {
    "//": "Written by lambda-ship for this machine. Do not commit it.",
    [GUARD_VARIABLE]: process.platform === "win32" ? node : ["/bin/sh", "-c", findNodeScript(), ...node],
  };
  const text = `${JSON.stringify(file, null, 2)}\n`;
  if (readIfExists(path)?.toString() !== text) writeAtomically(path, text);
  return true;
}

function textsOf(rootModule: string): string[] {
  const filesIn = (dir: string): string[] => terraformFilesIn(dir).map((name) => join(dir, name));
  const files = filesIn(rootModule);
  if (isTerragruntUnit(rootModule)) {
    const source = localSourceOf(rootModule);
    files.push(...(source ? filesIn(source) : findTerraformFiles(join(rootModule, TERRAGRUNT_CACHE))));
  }
  return files.map((path) => readFileSync(path, "utf8"));
}
