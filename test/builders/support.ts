import { readFileSync } from "node:fs";
import { fingerprintOf } from "../../src/build/pipeline/fingerprint.ts";
import { withPipeline } from "../../src/build/pipeline/pipeline.ts";
import { prepareBuild } from "../../src/builders/prepare.ts";
import { openStore } from "../../src/store/open.ts";
import { loadWorkspace } from "../../src/workspace/load.ts";
import { Project } from "../rig/project.ts";

/** A repository with the one package `api`, whose source is `api/` unless `pkg` says otherwise. */
export function projectOf(pkg, files) {
  const origin = pkg.archive ? {} : { source: "api" };
  return new Project({ ".git/config": "", ...files }).configure({ packages: { api: { ...origin, ...pkg } } });
}

export async function withContext(project, use, warnings = []) {
  const host = { notify: (event) => event.type === "warning" && warnings.push(event.message) };
  const workspace = loadWorkspace({ config: project.path("lambda-ship.yaml") }, host);
  const [pkg] = workspace.packages;
  const store = await openStore(workspace.storeSettings(), host);
  return withPipeline({ workspace, host, store }, ({ contextFor }) => use(contextFor(pkg.name), pkg));
}

function withPlan(project, use, warnings = []) {
  return withContext(project, async (context, pkg) => use(await prepareBuild(pkg, context), pkg), warnings);
}

export function fingerprint(project) {
  return withPlan(project, ({ inputs: { values, gaps } }, pkg) =>
    values === undefined || gaps.length > 0 ? undefined : fingerprintOf(pkg, values),
  );
}

/** Runs the builder in this process. Resolves to path → text, with `*` after an executable's path and `@` after a link's. */
export function build(project, warnings = []) {
  const read = async (plan) => {
    const files = await plan.run();
    await plan.check?.(files);
    const entries = files.map(({ path, kind, executable, content }) => [
      path + (kind === "link" ? "@" : executable ? "*" : ""),
      String(content.location ? readFileSync(content.location) : content),
    ]);
    return Object.fromEntries(entries);
  };
  return withPlan(project, read, warnings);
}

/** Appends to each of `paths` in turn, and resolves to those that moved the fingerprint. */
export async function inputsAmong(project, paths) {
  const moved = [];
  let last = await fingerprint(project);
  for (const path of paths) {
    const addition = path.endsWith("requirements.txt") || path.endsWith(".in") ? "\nmore==1" : "\n";
    const next = await fingerprint(
      project.write({ [path]: (project.exists(path) ? project.read(path) : "") + addition }),
    );
    if (next !== last) moved.push(path);
    last = next;
  }
  return moved;
}
