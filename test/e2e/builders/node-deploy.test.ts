import { afterAll, beforeAll, expect, test } from "vitest";
import { cliPath } from "../../rig/environment.ts";
import { casesOf } from "../../rig/long.ts";
import { Project } from "../../rig/project.ts";
import { startMoto } from "../../rig/servers.ts";
import { expectLive, functionPerPackage, Terraform } from "../../rig/terraform.ts";
import { install, json, nodeMachine, startNodeRegistry, workspaceFiles } from "./node-support.ts";

let moto;
let registry;
beforeAll(async () => {
  [moto, registry] = await Promise.all([startMoto(), startNodeRegistry()]);
});
afterAll(() => Promise.all([moto.stop(), registry.stop()]));

test.each(casesOf(["pnpm12"], ["yarn4"]))("a monorepo of %s goes from a fresh clone to Lambda", async (manager) => {
  const service = (name) => ({
    [`services/${name}/package.json`]: json({ name, dependencies: { "@shop/lib": "workspace:*", word: "2.0.0" } }),
    [`services/${name}/src/index.ts`]: `import { text } from "@shop/lib";\nimport word from "word";\nexport const handler = () => "${name}" + text + word;\n`,
  });
  const files = {
    ...workspaceFiles(manager, registry, ["services/*", "lib"]),
    ...service("orders"),
    ...service("users"),
    ".gitignore": "node_modules\n.pnp.*\n.yarn\n",
    "lib/package.json": json({ name: "@shop/lib", exports: "./index.ts", dependencies: { old: "1.0.0" } }),
    "lib/index.ts": 'export { default as text } from "old";\n',
    "main.tf": functionPerPackage(manager).replace("python3.12", "nodejs22.x").replace("app.handler", "index.handler"),
  };
  const origin = (await install(new Project(files, nodeMachine(manager, registry)), manager)).configure({
    store: { bucket: await moto.createBucket(), prefix: "shop" },
    defaults: { runtime: "nodejs22.x", build: "node" },
    packages: { orders: { source: "services/orders" }, users: { source: "services/users" } },
  });
  await origin.commit();
  const cloneOn = async (machine) => {
    const clone = new Project({}, { env: { ...machine.env, ...moto.env } });
    await clone.exec("git", ["clone", "-q", origin.dir, "."]);
    return clone;
  };

  const clone = await cloneOn(nodeMachine(manager, registry));
  await new Terraform(clone).init();
  await clone.exec("sh", ["-c", 'node "$0" build && terraform apply -auto-approve', cliPath]);
  for (const [name, entry] of Object.entries(clone.tfvars())) await expectLive(moto, `${manager}-${name}`, entry);

  // A fresh runner checks what was recorded, and neither installs nor bundles.
  const runner = nodeMachine(manager, registry);
  const second = await cloneOn(runner);
  expect((await second.build()).stderr).toBe("");
  expect(runner.calls()).toEqual([]);
  expect(second.tfvars()).toEqual(clone.tfvars());
});
