import { baseEnv, runsSources } from "./environment.ts";
import { succeed } from "./process.ts";

export const GUARD_FILE = "lambda-ship.guard.auto.tfvars.json";
/** As much of what `init` writes as makes a build turn the guard on. */
export const GUARDED = { "guard.tf": 'variable "lambda_ship_guard_program" {}\n' };

/** Runs the guard's program as the external provider does, and resolves to its message. */
export async function askGuard(project, options = {}) {
  const {
    tfvars = "lambda-ship.auto.tfvars.json",
    dir = ".",
    workspace = "default",
    env = {},
    edit = String,
  } = options;
  const query = { artifacts: project.tfvars(`${dir}/${tfvars}`), workspace };
  const [program, ...args] = JSON.parse(project.read(`${dir}/${GUARD_FILE}`)).lambda_ship_guard_program.map(edit);
  if (runsSources) {
    const ship = await (await import("../../src/index.ts")).open({
      cwd: project.path(dir),
      env: { ...baseEnv, ...env },
    });
    const records = project.path(dir, args.at(-2));
    return ship.findForgottenBuild({ ...query, terraformWorkspace: workspace, records }).finally(() => ship.close());
  }
  const input = JSON.stringify({ ...query, artifacts: JSON.stringify(query.artifacts) });
  return JSON.parse(await succeed(program, args, { cwd: project.path(dir), env, input })).stale;
}
