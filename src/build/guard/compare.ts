// The guard that `init` writes: it compares the sources with what the last build saw.

import { existsSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import type { Artifacts } from "../../store/artifact.ts";
import { currentContext, withContext, workingFolder } from "../../system/context.ts";
import { realPathOf } from "../../system/files/lookup.ts";
import { decodeText, readIfExists } from "../../system/files/read.ts";
import { isTerragruntUnit, outsideTerragruntCache } from "../../system/files/terragrunt-unit.ts";
import type { Host } from "../../system/progress.ts";
import { listSome, quote } from "../../system/text.ts";
import { commandLine } from "../../terraform/next-steps.ts";
import { givenArtifacts } from "../../terraform/tfvars/given-artifacts.ts";
import { parseTfvars, type Tfvars } from "../../terraform/tfvars/text.ts";
import { loadWorkspace } from "../../workspace/load.ts";
import type { Package, Workspace } from "../../workspace/workspace.ts";
import { inputsHold, withDisk } from "./inputs.ts";
import { type BuildRecord, type BuiltPackage, definitionOf, identityOf, readRecords } from "./record.ts";

export interface PlanQuery {
  /** The folder of the records, as the second tfvars file names it. */
  records: string;
  /** The plan's `var.lambda_artifacts`. */
  artifacts: unknown;
  terraformWorkspace?: string | undefined;
}

/** What to tell someone whose plan comes after a forgotten build. Undefined if nothing shows that it does. */
export async function findForgottenBuild(query: PlanQuery, host: Host): Promise<string | undefined> {
  const stacks = readRecords(query.records).flatMap((record) => {
    const tfvars = isPlannedHere(record) ? tfvarsInUse(record, query.artifacts) : undefined;
    return tfvars ? [{ record, tfvars }] : [];
  });
  // Stacks that share a root module and a store can have equal files. A plan may be for any of those that are left.
  const inWorkspace = stacks.filter(({ record }) => record.terraformWorkspace === query.terraformWorkspace);
  const messages: string[] = [];
  for (const { record, tfvars } of inWorkspace.length > 0 ? inWorkspace : stacks) {
    const context = { ...currentContext(), cwd: record.root, env: record.env };
    const changes = await withContext(context, () => changesSince(record, tfvars, host));
    if (changes.length === 0) return undefined;
    const configFile = typeof record.config === "string" ? record.config : undefined;
    const fromUnit = { ...context, cwd: record.rootModule };
    const build = withContext(fromUnit, () => commandLine("build", { stack: record.stack, configFile }));
    messages.push(
      `The build is stale: ${changes.join("; ")}. Run ${configFile ? build : "the build"}, and plan again.`,
    );
  }
  return messages.length > 0 ? messages.join("\n") : undefined;
}

/** The second tfvars file may have been copied, with a checkout, from the one that the record describes. */
function isPlannedHere({ rootModule, config }: BuildRecord): boolean {
  if (typeof config === "string" && !existsSync(config)) return false;
  const here = outsideTerragruntCache(workingFolder());
  // Terragrunt can be told to keep its cache anywhere.
  return here === realPathOf(rootModule) || (here === workingFolder() && isTerragruntUnit(rootModule));
}

/** The stack's tfvars, if the plan has that file's artifacts. */
function tfvarsInUse({ output, rootModule, stack }: BuildRecord, value: unknown): Tfvars | undefined {
  const bytes = readIfExists(output);
  const tfvars = bytes && parseTfvars(decodeText(bytes), output, rootModule);
  const identities = (artifacts: Artifacts | undefined): Map<string, string> =>
    new Map([...(artifacts ?? [])].map(([name, artifact]) => [name, identityOf(artifact, rootModule)]));
  const isGiven = isDeepStrictEqual(identities(tfvars?.artifacts), identities(givenArtifacts(value, rootModule)));
  return isGiven && tfvars?.stack === stack ? tfvars : undefined;
}

async function changesSince(record: BuildRecord, { artifacts, pinned }: Tfvars, host: Host): Promise<string[]> {
  const built = [...artifacts.keys()].filter((name) => !pinned.includes(name));
  // A release that was chosen as a whole can be planned even where the config is broken.
  if (built.length === 0 && pinned.length > 0) return [];
  const whole = loadWorkspace({ config: record.config }, host);
  if (whole.config.guard === false || (record.stack !== null && !whole.stackNames.includes(record.stack))) return [];
  const workspace = whole.withStack(record.stack);
  const names = workspace.packages.map(({ name }) => name);

  const known = new Map(Object.entries(record.packages));
  const compared = workspace.packages.flatMap((pkg) => {
    const [artifact, last] = [artifacts.get(pkg.name), known.get(pkg.name)];
    // A tfvars file that is committed may hold an artifact that someone else built.
    const isOurs = artifact && built.includes(pkg.name) && last?.artifact === identityOf(artifact, record.rootModule);
    return isOurs ? [{ pkg, last }] : [];
  });
  const redefined = compared.filter(({ pkg, last }) => definitionOf(pkg, workspace) !== last.definition);
  const edited = await withEditedSources(
    compared.filter((one) => !redefined.includes(one)),
    workspace,
    record,
  );
  const describe = (list: string[], say: (names: string) => string): string[] =>
    list.length > 0 ? [say(listSome(list.map(quote)))] : [];
  return [
    ...describe(edited, (list) => `the sources of ${list} have changed`),
    ...describe(
      redefined.map(({ pkg }) => pkg.name),
      (list) => `the config of ${list} has changed`,
    ),
    // A release that was chosen on purpose may be older than a package.
    ...describe(
      pinned.length > 0 ? [] : names.filter((name) => !artifacts.has(name)),
      (list) => `the config now has ${list}`,
    ),
    ...describe(
      built.filter((name) => !names.includes(name)),
      (list) => `the config no longer has ${list}`,
    ),
  ];
}

function withEditedSources(
  packages: readonly { pkg: Package; last: BuiltPackage }[],
  workspace: Workspace,
  record: BuildRecord,
): Promise<string[]> {
  return withDisk(workspace, record, async (contextFor) => {
    const edited: string[] = [];
    for (const { pkg, last } of packages) {
      if (last.inputs === undefined) continue;
      // The build could read them, so a failure now is a change, which the next build will explain.
      if (!(await inputsHold(pkg, last.inputs, contextFor(pkg), record).catch(() => false))) edited.push(pkg.name);
    }
    return edited;
  });
}
