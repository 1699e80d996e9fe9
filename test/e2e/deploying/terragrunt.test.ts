import { readFileSync } from "node:fs";
import { afterAll, beforeAll, expect, test } from "vitest";
import { baseEnv, checkout, cliPath } from "../../rig/environment.ts";
import { longTest } from "../../rig/long.ts";
import { run } from "../../rig/process.ts";
import { Project } from "../../rig/project.ts";
import { startMoto } from "../../rig/servers.ts";
import { code, TFVARS } from "../../rig/shop.ts";
import { expectLive, VARIABLE } from "../../rig/terraform.ts";
import { COMMON, lambda } from "./scenario.ts";

const UNIT = { cwd: "live/dev" };

let moto;
beforeAll(async () => {
  moto = await startMoto();
});
afterAll(() => moto.stop());

/** The unit's source is the whole repository, so its cache holds a copy of the config and of the code. */
function createProject(main) {
  const unit = 'terraform {\n  source = "../..//modules/api"\n}\n';
  const files = { "modules/api/main.tf": main, "api/app.py": code(1) };
  const project = new Project(
    { ...files, "live/dev/terragrunt.hcl": unit, "live/prod/terragrunt.hcl": unit },
    { env: { ...moto.env } },
  );
  const stacks = { dev: { terraform: { dir: "live/dev" } }, prod: { terraform: { dir: "live/prod" } } };
  return project.configure({ packages: { api: { source: "api" } }, stacks });
}

test("both guards pass a current build and stop a stale one, and check finds the unit's plan", async () => {
  const project = createProject(VARIABLE).write({
    "modules/api/guard.tf": readFileSync(`${checkout}/examples/guard/guard.tf`),
    "bin/lambda-ship": { content: `#!/bin/sh\nexec node "${cliPath}" "$@"\n`, mode: 0o755 },
  });
  project.env.PATH = `${project.path("bin")}:${baseEnv.PATH}`;
  const plan = () => run("terragrunt", ["plan", "-no-color", "-out=tfplan"], project.options(UNIT));
  await project.json(["init", "--write"]);
  await project.json(["build"], UNIT);
  expect(await plan()).toMatchObject({ code: 0 });
  await project.json(["check", "tfplan"], UNIT);
  await project.json(["check", "tfplan", "--stack", "dev"]);
  await project.json(["check", "live/dev/tfplan", "--stack", "dev"]);
  await project.json(["check", "--stack", "dev"]);
  expect((await project.failure(["check", "other"], UNIT)).code).toBe("plan-missing");

  project.write({ "api/app.py": code(2) });
  const { code: status, stderr } = await plan();
  expect(status).toBe(1);
  expect(stderr).toContain("The build is stale");
  expect(stderr).toContain("var.lambda_artifacts is stale");
});

longTest("a unit is deployed, rolled back and promoted, from inside it and from the root", async () => {
  const project = createProject(COMMON + lambda("api"));
  const entry = () => project.tfvars(`live/dev/${TFVARS}`).api;
  const first = await project.json(["up", "--yes"], UNIT);
  await expectLive(moto, "api", entry());
  const good = entry();

  await project.write({ "api/app.py": code(2) }).json(["build"], UNIT);
  await project.exec("terragrunt", ["apply", "-auto-approve"], UNIT);
  await expectLive(moto, "api", entry());
  await project.json(["verify", "--stack", "dev"]);
  await project.json(["rollback", "--apply", "--yes"], UNIT);
  await expectLive(moto, "api", good);
  for (const command of ["history", "pull", "preview", "gc"]) await project.json([command], UNIT);
  expect((await project.json(["promote", "--from", "dev", "--to", "prod"], UNIT)).release).toBe(first.release);
});
