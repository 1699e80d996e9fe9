import { isDeepStrictEqual } from "node:util";
import type { Layout } from "../../archive/scan/scanner.ts";
import {
  type BuiltPackage,
  definitionOf,
  identityOf,
  type LastBuild,
  writeLastBuild,
} from "../../builders/last-build/last-build.ts";
import type { InputsSeen } from "../../builders/last-build/saved-inputs.ts";
import { orderingIn } from "../../builders/registry.ts";
import type { Artifacts } from "../../store/artifact.ts";
import { currentEnv } from "../../system/context.ts";
import { displayPath, isWithin } from "../../system/files/paths.ts";
import { listSome } from "../../system/text.ts";
import { unlessUnset } from "../../workspace/variables.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import type { Pipeline } from "./pipeline.ts";

/** Enough to find the user's settings files, and to tell a run through npx. None holds a secret. */
const KEPT_VARIABLES = ["PATH", "HOME", "XDG_CONFIG_HOME", "USERPROFILE", "APPDATA", "npm_lifecycle_event"];

/** What a command has read. */
export interface FinalInputs {
  layout: Layout;
  inputs: InputsSeen;
  earlier: LastBuild | undefined;
}

/** Call when every package is done. */
export async function finalInputsOf(pipeline: Pipeline): Promise<FinalInputs> {
  const { workspace, layout, scanner, inputs, lastBuild } = pipeline;
  if (orderingIn(workspace) && scanner.hasForgotten) await acceptWhatCommandsWrote(pipeline);
  return { layout: { ...layout, ownFiles: scanner.ownFiles }, inputs, earlier: lastBuild };
}

/** `artifacts` are those that the command has chosen: the other packages keep their entries. */
export function saveLastBuild(
  workspace: Workspace,
  { layout, inputs, earlier }: FinalInputs,
  artifacts: Artifacts,
  { isPulled }: { isPulled?: true } = {},
): LastBuild {
  const { stack, terraform } = workspace;
  const [rootModule, own] = [terraform.dir(), new Set(workspace.packages)];
  const packages = new Map<string, BuiltPackage>();
  for (const pkg of workspace.withStack(null).packages) {
    const [artifact, seen, kept] = [artifacts.get(pkg.name), inputs.get(pkg.name), earlier?.packages.get(pkg.name)];
    if (seen && (artifact || (seen.output !== undefined && !own.has(pkg)))) {
      const { fingerprint, reads, gaps, output, shortcut } = seen;
      const chosen = { artifact: artifact && identityOf(artifact, rootModule), isPulled };
      const definition = definitionOf(pkg, workspace);
      packages.set(pkg.name, { ...chosen, definition, fingerprint, reads, gaps, output, shortcut });
    } else if (kept && (own.has(pkg) || artifacts.size < own.size)) {
      packages.set(pkg.name, kept);
    }
  }
  const build: LastBuild = {
    ...layout,
    config: workspace.configFile ?? workspace.config,
    stack,
    rootModule,
    tfvars: workspace.tfvarsPath(),
    terraformWorkspace: unlessUnset(() => terraform.workspace()) ?? currentEnv().TF_WORKSPACE,
    env: Object.fromEntries(KEPT_VARIABLES.map((name) => [name, currentEnv()[name]])),
    packages,
  };
  if (!earlier || !isSame(build, earlier)) writeLastBuild(workspace, build);
  return build;
}

/** Reads that were untouched are the very list that was loaded. */
function isSame(a: LastBuild, b: LastBuild): boolean {
  const withoutReads = (build: LastBuild): unknown =>
    JSON.parse(JSON.stringify([build, [...build.packages].map(([name, built]) => [name, { ...built, reads: 0 }])]));
  return (
    [...a.packages].every(([name, { reads }]) => reads === b.packages.get(name)?.reads) &&
    isDeepStrictEqual(withoutReads(a), withoutReads(b))
  );
}

/** A command may write among a package's inputs in every run. No build would then ever satisfy the guard. */
async function acceptWhatCommandsWrote({ inputs, scanner, checker }: Pipeline): Promise<void> {
  scanner.forget();
  for (const [name, seen] of inputs) {
    const { reads, changed } = await checker.askAgain(seen.reads);
    if (changed.length === 0) continue;
    const isOutput = changed.every((location) => seen.output !== undefined && isWithin(seen.output, location));
    const gaps = isOutput
      ? seen.gaps
      : [...seen.gaps, `${listSome(changed.map(displayPath))} changed during the build`];
    inputs.set(name, { ...seen, reads, gaps, shortcut: undefined });
  }
}
