import { copyFileSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { cliPath } from "../rig/environment.ts";
import { casesOf } from "../rig/long.ts";
import { Project, temporaryFolder } from "../rig/project.ts";
import { startMoto } from "../rig/servers.ts";
import { changesOf, expectLive, functionPerPackage, Terraform } from "../rig/terraform.ts";

const TFVARS = "lambda-ship.auto.tfvars.json";
let moto;
beforeAll(async () => {
  moto = await startMoto();
});
afterAll(() => moto.stop());

function shop(prefix, store) {
  const files = {
    "api/app.py": "def handler(e, c): return 1\n",
    "api/lib/Über.py": "",
    "api/lib/i.py": "",
    "worker/app.py": "def handler(e, c): return 2\n",
    "main.tf": functionPerPackage(prefix),
  };
  return new Project(files, { env: moto.env }).configure({
    store,
    packages: { api: { source: "api" }, worker: { source: "worker" } },
  });
}

test.each(casesOf(["terraform"], ["tofu"]))(
  "with %s, the plan changes when, and only when, the code does",
  async (binary) => {
    const project = shop(binary, { bucket: await moto.createBucket(), prefix: "shop" });
    await project.commit();
    await project.build();
    const terraform = new Terraform(project, { binary });
    await terraform.init();
    await terraform.apply();
    for (const [name, entry] of Object.entries(project.tfvars())) await expectLive(moto, `${binary}-${name}`, entry);
    await terraform.expectEmptyPlan();

    // A colleague's clone: another path, umask, mtime, time zone and locale.
    const dir = join(temporaryFolder(), "a clone");
    await project.exec("sh", ["-c", 'umask 077 && git clone -q . "$0"', dir]);
    const clone = new Project({}, { dir, env: { ...moto.env, TZ: "Pacific/Kiritimati", LC_ALL: "tr_TR.UTF-8" } });
    utimesSync(clone.path("api/app.py"), 1e9, 1e9);
    await clone.exec("sh", ["-c", 'umask 077 && node "$0" build', cliPath]);
    expect(clone.read(TFVARS)).toBe(project.read(TFVARS));
    copyFileSync(project.path("terraform.tfstate"), clone.path("terraform.tfstate"));
    const inClone = new Terraform(clone, { binary });
    await inClone.init();
    await inClone.expectEmptyPlan();

    await clone.write({ "api/app.py": "def handler(e, c): return 3\n" }).build();
    const plan = await inClone.plan();
    expect(changesOf(plan)).toEqual({ 'aws_lambda_function.each["api"]': "update" });

    // The apply job has the configuration, the state and the saved plan: no sources, no tfvars, no cache.
    const applier = clone.checkout().remove("api", "worker", "lambda-ship.yaml");
    const onApplier = new Terraform(applier, { binary });
    await onApplier.init();
    await onApplier.apply("tfplan");
    const planned = plan.resource_changes.find(({ index }) => index === "api").change.after;
    expect(planned.source_code_hash).not.toBe(project.tfvars().api.source_code_hash);
    await expectLive(moto, `${binary}-api`, planned);
  },
);

test("the local store deploys through the same resource block, and losing it changes no plan", async () => {
  const project = shop("local", undefined);
  await project.build();
  const terraform = new Terraform(project);
  await terraform.init();
  await terraform.apply();
  await expectLive(moto, "local-api", project.tfvars().api);

  await project.remove(".lambda-ship", TFVARS).build();
  await terraform.expectEmptyPlan();
});
