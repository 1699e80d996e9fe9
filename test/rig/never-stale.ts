import { cpSync } from "node:fs";
import { basename, join } from "node:path";
import { expect } from "vitest";
import { seeded } from "../e2e/faults/random.ts";
import { Project, temporaryFolder } from "./project.ts";

/** Each package's digest, or the code of the error. */
async function outcomeOf(project) {
  const { stdout, stderr } = await project.ship(["--json", "build"]);
  const { error, packages } = JSON.parse(stdout);
  if (error?.code === "internal") throw new Error(stderr);
  return error?.code ?? Object.fromEntries(Object.entries(packages).map(([name, { digest }]) => [name, digest]));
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
 * caches. `edits` maps names to `(project, random) => void`, which may also change `project.env`; each is used once in
 * every round. `coldEnv` gives the variables that empty the tools' own caches.
 */
export async function expectNeverStale(project, edits, { rounds = 1, coldEnv = () => ({}) } = {}) {
  const seed = process.env.LAMBDA_SHIP_SEED ?? "1";
  const random = seeded(seed);
  const names = Array.from({ length: rounds }, () => random.shuffle(Object.keys(edits))).flat();
  const outcomes = [await outcomeOf(project)];
  expect(outcomes[0], "the project builds before any edit").toBeTypeOf("object");
  for (const [step, name] of names.entries()) {
    await edits[name](project, random);
    const cold = coldCopy(project, coldEnv());
    const [incremental, expected] = await Promise.all([outcomeOf(project), outcomeOf(cold)]);
    expect(incremental, `seed ${seed}, after ${names.slice(0, step + 1).join(", ")}`).toEqual(expected);
    outcomes.push(incremental);
    cold.remove(".");
  }
  // Edits that only break the build, or change nothing, would prove nothing.
  const built = new Set(outcomes.filter((outcome) => typeof outcome === "object").map((each) => JSON.stringify(each)));
  expect(built.size, "distinct results").toBeGreaterThan(names.length / 4);
}
