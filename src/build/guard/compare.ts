// The guard that `init` writes: it compares the sources with what the last build saw.

import { existsSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import { identityOf, type LastBuild, readLastBuilds } from "../../builders/last-build/last-build.ts";
import type { Artifacts } from "../../store/artifact.ts";
import { currentContext, currentEnv, withContext, workingFolder } from "../../system/context.ts";
import { realPathOf } from "../../system/files/lookup.ts";
import { decodeText, readIfExists } from "../../system/files/read.ts";
import { isTerragruntUnit, outsideTerragruntCache } from "../../system/files/terragrunt-unit.ts";
import type { Host } from "../../system/progress.ts";
import { listSome, quote } from "../../system/text.ts";
import { commandLine } from "../../terraform/next-steps.ts";
import { givenArtifacts } from "../../terraform/tfvars/given-artifacts.ts";
import { parseTfvars, type Tfvars } from "../../terraform/tfvars/text.ts";
import { loadWorkspace } from "../../workspace/load.ts";
import { changesSince, isPulled } from "./changes.ts";
import { directUpdatesOf } from "./direct-update.ts";

export interface PlanQuery {
  /** The folder of the records, as the second tfvars file names it. */
  records: string;
  /** The plan's `var.lambda_artifacts`. */
  artifacts: unknown;
  terraformWorkspace?: string | undefined;
}

/** What to tell someone whose plan comes after a forgotten build. Undefined if nothing shows that it does. */
export async function findForgottenBuild(query: PlanQuery, host: Host): Promise<string | undefined> {
  const builds = readLastBuilds(query.records);
  if (builds.length === 0)
    return "The record of the last build is damaged, or from another version. Run lambda-ship build, and plan again.";
  const stacks = builds.flatMap((build) => {
    const tfvars = isPlannedHere(build) ? tfvarsInUse(build, query.artifacts) : undefined;
    return tfvars ? [{ build, tfvars }] : [];
  });
  // Stacks that share a root module and a store can have equal files. A plan may be for any of those that are left.
  const inWorkspace = stacks.filter(({ build }) => build.terraformWorkspace === query.terraformWorkspace);
  const messages: string[] = [];
  for (const { build, tfvars } of inWorkspace.length > 0 ? inWorkspace : stacks) {
    const context = { ...currentContext(), cwd: build.root, env: { ...currentEnv(), ...build.env } };
    const message = await withContext(context, () => objectionTo(build, tfvars, host));
    if (message === undefined) return undefined;
    messages.push(message);
  }
  return messages.length > 0 ? messages.join("\n") : undefined;
}

async function objectionTo(build: LastBuild, tfvars: Tfvars, host: Host): Promise<string | undefined> {
  const { stack, config, rootModule } = build;
  const wasPulled = isPulled(tfvars, build);
  // A release that was chosen as a whole can be planned even where the config is broken.
  if (!wasPulled && tfvars.pinned.length > 0 && tfvars.pinned.length === tfvars.artifacts.size) return undefined;
  const whole = loadWorkspace({ config }, host);
  if (whole.config.guard === false || (stack !== null && !whole.stackNames.includes(stack))) return undefined;
  const workspace = whole.withStack(stack);
  const run = (command: string): string =>
    typeof config === "string"
      ? withContext({ ...currentContext(), cwd: rootModule }, () => commandLine(command, workspace, ""))
      : `the ${command}`;

  const { changes, files } = await changesSince(build, tfvars, workspace);
  if (changes.length > 0) {
    const [problem, fix] = wasPulled
      ? [
          "What pull chose may be out of date",
          `${run("build")} to deploy the sources, or ${run("pull")} to keep what runs now`,
        ]
      : ["The build is stale", run("build")];
    const edited = files.length > 0 ? ` Changed: ${listSome(files, 5)}` : "";
    return `${problem}: ${changes.join("; ")}. Run ${fix}, and plan again.${edited}`;
  }
  const updated = directUpdatesOf(workspace);
  if (updated.length === 0) return undefined;
  return `dev has changed the code of ${listSome(updated.map(quote))}, which an apply would not notice. Run ${run("up")}, or ${run("verify")} if that code is meant to stay.`;
}

/** A workspace's stacks may have other root modules, and the second tfvars file may have been copied to one. */
function isPlannedHere({ rootModule, config }: LastBuild): boolean {
  if (typeof config === "string" && !existsSync(config)) return false;
  const here = outsideTerragruntCache(workingFolder());
  // Terragrunt can be told to keep its cache anywhere.
  return here === realPathOf(rootModule) || (here === workingFolder() && isTerragruntUnit(rootModule));
}

/** The stack's tfvars, if the plan has that file's artifacts. */
function tfvarsInUse({ tfvars: output, rootModule, stack }: LastBuild, value: unknown): Tfvars | undefined {
  const bytes = readIfExists(output);
  const tfvars = bytes && parseTfvars(decodeText(bytes), output, rootModule);
  const identities = (artifacts: Artifacts | undefined): Map<string, string> =>
    new Map([...(artifacts ?? [])].map(([name, artifact]) => [name, identityOf(artifact, rootModule)]));
  const isGiven = isDeepStrictEqual(identities(tfvars?.artifacts), identities(givenArtifacts(value, rootModule)));
  return isGiven && tfvars?.stack === stack ? tfvars : undefined;
}
