import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { cliPath } from "../../rig/environment.ts";
import { succeed } from "../../rig/process.ts";
import { Project, temporaryFolder } from "../../rig/project.ts";
import { startMoto } from "../../rig/servers.ts";
import { expectLive, functionPerPackage } from "../../rig/terraform.ts";
import { unzip } from "../../rig/zip.ts";
import { moduleWheel, offlineMachine, POETRY, POETRY_BACKEND, poetryCore } from "./python-support.ts";
import { startIndex, TOKEN } from "./support.ts";

test("a Poetry monorepo goes from a fresh clone to lambda-ship build && terraform apply", async () => {
  const wheels = await Promise.all(
    ["rates", "mailer", "devtool"].map((name) => moduleWheel(name, "1.0", `name = "${name}"`)),
  );
  const [moto, index] = await Promise.all([startMoto(), startIndex(Object.assign(poetryCore(), ...wheels))]);
  onTestFinished(() => Promise.all([moto.stop(), index.stop()]));
  const newMachine = () =>
    offlineMachine({ ...moto.env, POETRY_HTTP_BASIC_ACME_USERNAME: "ci", POETRY_HTTP_BASIC_ACME_PASSWORD: TOKEN });
  const handler = (imports, result) => `import ${imports}\ndef handler(event, context): return ${result}\n`;
  const files = {
    "pyproject.toml": `[tool.poetry]\npackage-mode = false
[tool.poetry.dependencies]\npython = "^3.12"\ndomain = { path = "libs/domain", develop = true }
[tool.poetry.group.notify.dependencies]\nmailer = "^1"\n[tool.poetry.group.dev.dependencies]\ndevtool = "*"
[[tool.poetry.source]]\nname = "acme"\nurl = "${index.url}/private/simple"\n`,
    "libs/domain/pyproject.toml": `[project]\nname = "domain"\nversion = "1"\ndependencies = ["rates"]\n${POETRY_BACKEND}`,
    "libs/domain/src/domain/__init__.py": "from rates import name\n",
    "services/orders/app.py": handler("domain", "domain.name"),
    "services/notify/app.py": handler("domain, mailer", "mailer.name"),
    "services/ping/app.py": handler("json", "json.dumps(1)"),
    "main.tf": functionPerPackage("poetry"),
  };
  const build = { use: "python", requirements: "../../pyproject.toml" };
  const origin = new Project(files, newMachine()).configure({
    store: { bucket: await moto.createBucket(), prefix: "shop" },
    defaults: { runtime: "python3.12", handler: "app.handler" },
    packages: {
      orders: { source: "services/orders", build },
      notify: { source: "services/notify", build: { ...build, groups: ["notify"] } },
      ping: { source: "services/ping", build: "python" },
    },
  });
  await origin.exec(POETRY, ["lock"]);
  await origin.commit();

  const dir = join(temporaryFolder(), "clone");
  await origin.exec("git", ["clone", "-q", ".", dir]);
  const clone = new Project({}, { dir, env: newMachine().env });
  const deploy = 'node "$0" build --strict && terraform init -input=false && terraform apply -auto-approve';
  await clone.exec("sh", ["-c", deploy, cliPath]);

  const results = {};
  for (const [name, entry] of Object.entries(clone.tfvars())) {
    await expectLive(moto, `poetry-${name}`, entry);
    const cwd = await unzip(new Project({ "code.zip": await moto.download(entry) }).path("code.zip"));
    results[name] = (await succeed("python3", ["-S", "-c", "import app; print(app.handler(0, 0))"], { cwd })).trim();
  }
  expect(results).toEqual({ orders: "rates", notify: "mailer", ping: "1" });
});
