import { type BuiltPackage, definitionOf, identityOf, type LastBuild } from "../../builders/last-build/last-build.ts";
import { withoutOutput } from "../../builders/last-build/reason.ts";
import type { Artifact } from "../../store/artifact.ts";
import { relativePath } from "../../system/files/paths.ts";
import { listSome, quote } from "../../system/text.ts";
import type { Tfvars } from "../../terraform/tfvars/text.ts";
import type { Package, Workspace } from "../../workspace/workspace.ts";
import { type Workbench, withWorkbench } from "../pipeline/workbench.ts";

type Verdict = { is: "edited"; files: readonly string[] } | { is: "current" | "redefined" | "foreign" };

/** Whether it was `pull` that chose the pinned artifacts, and not a later `rollback` or `promote`. */
export function isPulled({ artifacts, pinned }: Tfvars, { packages, rootModule }: LastBuild): boolean {
  const known = pinned.flatMap((name) =>
    packages.has(name) ? { last: packages.get(name), artifact: artifacts.get(name) } : [],
  );
  return (
    known.length > 0 &&
    known.every(
      ({ last, artifact }) => last?.isPulled && artifact && last.artifact === identityOf(artifact, rootModule),
    )
  );
}

/** How the workspace differs from what tfvars was made of, as parts of a sentence, and the files that show it. */
export async function changesSince(
  build: LastBuild,
  tfvars: Tfvars,
  workspace: Workspace,
): Promise<{ changes: string[]; files: string[] }> {
  const { artifacts, pinned } = tfvars;
  const exempt = isPulled(tfvars, build) ? pinned.filter((name) => !build.packages.has(name)) : pinned;
  const names = workspace.packages.map(({ name }) => name);
  const compared = workspace.withStack(null).packages.filter(({ name }) => {
    const last = build.packages.get(name);
    const isProducer = last !== undefined && last.artifact === undefined && exempt.length === 0;
    return names.includes(name) ? artifacts.has(name) && !exempt.includes(name) : isProducer;
  });
  const verdicts = new Map<string, Verdict>();
  // Findings are the build's to report.
  await withWorkbench({ workspace, host: { notify: () => {} }, writesNothing: true }, build, async (workbench) => {
    for (const pkg of compared) verdicts.set(pkg.name, await judge(pkg, artifacts.get(pkg.name), build, workbench));
  });

  const those = (is: Verdict["is"]): string[] =>
    [...verdicts].flatMap(([name, verdict]) => (verdict.is === is ? name : []));
  const files = new Set([...verdicts.values()].flatMap((verdict) => (verdict.is === "edited" ? verdict.files : [])));
  const say = (list: string[], text: (names: string) => string): string[] =>
    list.length > 0 ? [text(listSome(list.map(quote)))] : [];
  const changes = [
    ...say(those("edited"), (list) => `the sources of ${list} have changed`),
    ...say(those("redefined"), (list) => `the config of ${list} has changed`),
    ...say(those("foreign"), (list) => `another checkout built ${list}, and nothing shows that it had these sources`),
    // A release that was chosen on purpose may be older than a package.
    ...say(
      pinned.length > 0 ? [] : names.filter((name) => !artifacts.has(name)),
      (list) => `the config now has ${list}`,
    ),
    ...say(
      [...artifacts.keys()].filter((name) => !pinned.includes(name) && !names.includes(name)),
      (list) => `the config no longer has ${list}`,
    ),
  ];
  return { changes, files: [...files].map((location) => relativePath(build.root, location)) };
}

async function judge(
  pkg: Package,
  artifact: Artifact | undefined,
  build: LastBuild,
  workbench: Workbench,
): Promise<Verdict> {
  const last = build.packages.get(pkg.name);
  const context = workbench.contextFor(pkg.name);
  const edits = async ({ reads, output }: BuiltPackage): Promise<readonly string[]> =>
    withoutOutput((await workbench.checker.askAgain(reads)).changed, output);

  if (artifact && last?.artifact !== identityOf(artifact, build.rootModule)) {
    const { isBuiltOfTheseSources } = await import("./second-look.ts");
    return { is: (await isBuiltOfTheseSources(pkg, artifact, context)) ? "current" : "foreign" };
  }
  if (last === undefined || last.definition !== definitionOf(pkg, workbench.workspace)) return { is: "redefined" };
  const files = await edits(last);
  if (files.length === 0) return { is: "current" };
  const { comesToTheSame } = await import("./second-look.ts");
  return (await comesToTheSame(pkg, last, artifact, context)) ? { is: "current" } : { is: "edited", files };
}
