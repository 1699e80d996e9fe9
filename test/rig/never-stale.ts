import { cpSync } from "node:fs";
import { basename, join } from "node:path";
import { expect } from "vitest";
import { seeded } from "../e2e/faults/random.ts";
import { askGuard, GUARDED } from "./guard.ts";
import { Project, temporaryFolder } from "./project.ts";

/** Each package's digest, or the code of the error; and the packages for which the build names a gap. */
async function build(project) {
  const { stdout, stderr } = await project.ship(["--json", "build"]);
  const { error, packages = {} } = JSON.parse(stdout);
  if (error?.code === "internal") throw new Error(stderr);
  const line = /^The guard cannot see every change to (.*)/m.exec(stderr)?.[1] ?? "";
  const gaps = line.replace(/ \(.*?\)/g, "").match(/[\w-]+/g) ?? [];
  const digests = Object.entries(packages).map(([name, { digest }]) => [name, digest]);
  return { outcome: error?.code ?? Object.fromEntries(digests), gaps };
}

/** The guard, which sees no variables, must object if `build --check` finds a package stale that has no gap. */
async function expectGuardAgrees(project, gaps, where) {
  const objection = await askGuard(project);
  const { packages = {} } = JSON.parse((await project.ship(["--json", "build", "--check"])).stdout);
  const stale = Object.keys(packages).filter((name) => packages[name].status !== "unchanged" && !gaps.includes(name));
  if (stale.length > 0) expect(objection, `the guard, with ${stale} stale, ${where}`).toBeDefined();
  return stale.length > 0;
}

/** The same files and times at a deeper path, with an empty store and no cache. */
function coldCopy(project, env) {
  const dir = join(temporaryFolder(), "cold", "copy");
  const filter = (path) => !/^\.lambda-ship$|\.auto\.tfvars\.json$/.test(basename(path));
  cpSync(project.dir, dir, { recursive: true, verbatimSymlinks: true, preserveTimestamps: true, filter });
  return new Project({}, { env: { ...project.env, ...env }, dir });
}

/**
 * Invariant 6: after each of a seeded series of edits, `build` gives what it gives with an empty store and empty
 * caches. Invariant 9: the guard fails before that build if `build --check` does, and passes after it. `edits` maps names to `(project, random) => void`, which may also change `project.env`; each is used once in
 * every round. `coldEnv` gives the variables that empty the tools' own caches.
 */
export async function expectNeverStale(project, edits, { rounds = 1, coldEnv = () => ({}) } = {}) {
  const seed = process.env.LAMBDA_SHIP_SEED ?? "1";
  const random = seeded(seed);
  const names = Array.from({ length: rounds }, () => random.shuffle(Object.keys(edits))).flat();
  let last = await build(project.write(GUARDED));
  const outcomes = [last.outcome];
  expect(last.outcome, "the project builds before any edit").toBeTypeOf("object");
  let caught = 0;
  for (const [step, name] of names.entries()) {
    const where = `seed ${seed}, after ${names.slice(0, step + 1).join(", ")}`;
    const variables = JSON.stringify(project.env);
    await edits[name](project, random);
    const isComparable = typeof last.outcome === "object" && variables === JSON.stringify(project.env);
    if (isComparable && (await expectGuardAgrees(project, last.gaps, where))) caught++;
    const cold = coldCopy(project, coldEnv());
    const [incremental, expected] = await Promise.all([build(project), build(cold)]);
    expect(incremental.outcome, where).toEqual(expected.outcome);
    if (typeof incremental.outcome === "object")
      expect(await askGuard(project), `once built, ${where}`).toBeUndefined();
    last = incremental;
    outcomes.push(last.outcome);
    cold.remove(".");
  }
  expect(caught, "stale builds that the guard caught").toBeGreaterThan(0);
  // Edits that only break the build, or change nothing, would prove nothing.
  const built = new Set(outcomes.filter((outcome) => typeof outcome === "object").map((each) => JSON.stringify(each)));
  expect(built.size, "distinct results").toBeGreaterThan(names.length / 4);
}
