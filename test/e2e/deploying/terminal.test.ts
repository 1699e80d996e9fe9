import { readFileSync, statSync } from "node:fs";
import { delimiter, join } from "node:path";
import { describe, expect, test } from "vitest";
import { baseEnv, checkout, cliPath } from "../../rig/environment.ts";
import { waitFor } from "../../rig/process.ts";
import { Project, temporaryFolder } from "../../rig/project.ts";
import { onTerminal } from "../../rig/terminal.ts";
import { Terraform, VARIABLE } from "../../rig/terraform.ts";
import { HANDLER, planFoldersOf } from "./scenario.ts";

// Real Terraform without the AWS provider, which makes these quick. With no function, up ends in no-functions.

function createProject(main, config = {}) {
  const files = { "api/app.py": HANDLER, "main.tf": VARIABLE + main };
  return new Project(files, { env: { TMPDIR: temporaryFolder() } }).configure({
    packages: { api: { source: "api" } },
    ...config,
  });
}

const SECRET = `resource "terraform_data" "one" { input = sensitive("hunter2") }`;

describe("up", () => {
  test("refuses to run without a terminal or --yes, before it builds", async () => {
    const project = createProject(SECRET);
    expect((await project.failure(["up"])).code).toBe("approval-required");
    expect(project.exists("lambda-ship.auto.tfvars.json")).toBe(false);
  });

  test("shows the plan, keeps it private, and applies nothing on a no", async () => {
    const project = createProject(SECRET);
    const terminal = onTerminal(project, "up");
    await terminal.shows("Apply this plan? [y/N]");
    expect(terminal.screen).toContain("# terraform_data.one will be created");
    expect(terminal.screen).not.toContain("hunter2");
    const [folder] = planFoldersOf(project);
    expect(statSync(join(project.env.TMPDIR, folder)).mode & 0o777).toBe(0o700);
    terminal.type("n\r");
    expect(await terminal.code).toBe(1);
    expect(terminal.screen).toContain("[not-approved]");
    expect(project.exists("terraform.tfstate")).toBe(false);
    expect(planFoldersOf(project)).toEqual([]);
  });

  test("waits for another run's lock, and plans again if that run has made its plan stale", async () => {
    const waits = 'provisioner "local-exec" { command = "touch began; until [ -f go ]; do sleep 0.1; done" }';
    const project = createProject(`resource "terraform_data" "slow" {\n${waits}\n}`);
    const terminal = onTerminal(project, "up");
    await terminal.shows("Apply this plan? [y/N]");
    const other = new Terraform(project).apply();
    await waitFor(() => project.exists("began"), "the other run");
    terminal.type("y\r");
    await terminal.shows("for the state's lock").finally(() => project.write({ go: "" }));
    await Promise.all([other, terminal.code]);
    expect(terminal.screen).toMatch(/planning again[\s\S]*\[no-functions\]/);
    expect(terminal.screen).not.toContain("-lock=false");
  });

  test("applies the plan that was shown, even if the configuration changes meanwhile, and asks on any terminal", async () => {
    const project = createProject(SECRET);
    project.env.TERM = "dumb";
    const terminal = onTerminal(project, "up");
    await terminal.shows("Apply this plan? [y/N]");
    project.write({ "more.tf": 'resource "terraform_data" "unseen" {}' });
    terminal.type("y\r");
    await terminal.code;
    expect(terminal.screen).toContain("terraform_data.one: created");
    expect(await new Terraform(project).exec("state", "list")).toBe("terraform_data.one\n");
  });

  test("passes Ctrl-C on once, however often it is pressed, and waits", async () => {
    // Counts interrupts, and outlasts them as a Terraform does that is saving its state.
    const wrapper = `#!/usr/bin/env node
const fs = require("node:fs");
const args = process.argv.slice(2);
if (args[0] !== "apply") process.exit(require("node:child_process").spawnSync("terraform", args, { stdio: "inherit" }).status);
process.on("SIGINT", () => fs.appendFileSync("interrupts", "x"));
fs.writeFileSync("started", "");
setInterval(() => fs.existsSync("saved") && process.exit(1), 20);
`;
    const project = createProject(SECRET, { terraform: { binary: "./slow.cjs" } });
    project.write({ "slow.cjs": { content: wrapper, mode: 0o755 } });
    const terminal = onTerminal(project, "up", "--yes");
    await waitFor(() => project.exists("started"), "the apply");
    for (let press = 0; press < 3; press++) {
      terminal.type("\x03");
      await new Promise((resolve) => setTimeout(resolve, 150));
    }
    await waitFor(() => project.exists("interrupts"), "the interrupt");
    expect(planFoldersOf(project)).toHaveLength(1);
    project.write({ saved: "" });
    expect(await terminal.code).toBe(1);
    expect(terminal.screen).toContain("[interrupted]");
    expect(project.read("interrupts")).toBe("x");
    expect(planFoldersOf(project)).toEqual([]);
  });

  test("lets Terraform save its state and unlock it when CI cancels the job", async () => {
    const project = createProject(`${SECRET}
resource "terraform_data" "slow" {
  depends_on = [terraform_data.one]
  provisioner "local-exec" { command = "touch started && exec sleep 600" }
}`);
    const { child, done } = project.start(["up", "--yes"]);
    await waitFor(() => project.exists("started"), "the apply");
    child.kill("SIGTERM");
    expect(await done).toMatchObject({ code: 1, stderr: expect.stringContaining("[interrupted]") });
    expect(project.exists(".terraform.tfstate.lock.info")).toBe(false);
    expect(await new Terraform(project).exec("state", "list")).toContain("terraform_data.one");
    expect(planFoldersOf(project)).toEqual([]);
  });

  test("reports a failed plan or apply in Terraform's words, and leaves no plan behind", async () => {
    const project = createProject(
      'resource "terraform_data" "bad" {\n provisioner "local-exec" { command = "exit 7" }\n}',
    );
    expect(await project.failure(["up", "--yes"])).toMatchObject({
      code: "terraform-failed",
      detail: expect.stringMatching(/with terraform_data\.bad at main\.tf:\d+\n.*exit status 7/),
    });
    expect((await project.failure(["up", "--yes", "--", "-var", "nothing=1"])).detail).toContain("undeclared variable");
    expect((await project.failure(["up", "--yes", "--", "-destroy"])).code).toBe("usage");
    expect(planFoldersOf(project)).toEqual([]);
  });

  test.each(["terraform", "tofu"])("gives %s an ephemeral variable again to apply", async (binary) => {
    const main = `${SECRET}\nvariable "a" { ephemeral = true }\nvariable "b" { ephemeral = true }`;
    const project = createProject(main, { terraform: { binary, varFiles: ["a.tfvars"] } }).write({
      "a.tfvars": "a = 1",
    });
    expect((await project.failure(["up", "--yes", "--", "-var", "b=2"])).code).toBe("no-functions");
    expect(project.read("terraform.tfstate")).toContain("terraform_data");
  });

  test.each(["terraform", "tofu"])("gives %s an ephemeral variable again although it has a default", async (binary) => {
    const main = `variable "a" {\n ephemeral = true\n default = "unset"\n}
resource "terraform_data" "one" {
  provisioner "local-exec" { command = "echo \${var.a} > seen" }
}`;
    const project = createProject(main, { terraform: { binary, varFiles: ["a.tfvars"] } });
    expect((await project.write({ "a.tfvars": 'a = "set"' }).failure(["up", "--yes"])).code).toBe("no-functions");
    expect(project.read("seen")).toBe("set\n");
  });

  test("gives OpenTofu the passphrase of its encrypted plan and state", async () => {
    const main = `${SECRET}
variable "passphrase" {}
terraform {
  encryption {
    key_provider "pbkdf2" "key" {
      passphrase = var.passphrase
      iterations = 200000
    }
    method "aes_gcm" "main" { keys = key_provider.pbkdf2.key }
    state { method = method.aes_gcm.main }
    plan { method = method.aes_gcm.main }
  }
}`;
    const project = createProject(main, { terraform: { binary: "tofu", varFiles: ["a.tfvars"] } });
    project.write({ "a.tfvars": 'passphrase = "correct horse battery staple"' });
    expect((await project.failure(["up", "--yes"])).detail).toContain("has 1 resource");
  });

  test("names a program that is not there", async () => {
    const project = createProject("", { terraform: { binary: "no-such-terraform" } });
    expect((await project.failure(["up", "--yes"])).code).toBe("terraform-missing");
  });
});

test.each(["terraform", "tofu"])("the guard fails a plain %s plan after a forgotten build", async (binary) => {
  const project = createProject("");
  project.write({ "bin/lambda-ship": { content: `#!/bin/sh\nexec node "${cliPath}" "$@"\n`, mode: 0o755 } });
  project.env.PATH = project.path("bin") + delimiter + baseEnv.PATH;
  const terraform = new Terraform(project, { binary });
  const plan = (...args) => terraform.run("plan", "-input=false", "-no-color", ...args);
  await project.build();
  project.write({ "api/app.py": `${HANDLER}# edited\n` });
  expect((await plan()).code).toBe(0);

  project.write({ "guard.tf": readFileSync(join(checkout, "examples/guard/guard.tf")) });
  await terraform.init();
  const { code, stderr } = await plan();
  expect(code).toBe(1);
  expect(stderr.replace(/\s+/g, " ")).toContain('the sources of the package "api" have changed since the last build');
  expect((await plan("-var=lambda_ship_guard=false")).code).toBe(0);
  await project.build();
  expect((await plan()).code).toBe(0);
});
