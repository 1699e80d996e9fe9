import { truncateSync } from "node:fs";
import { expect, test } from "vitest";
import { readPlanFile } from "../../../src/terraform/plan/plan-files.ts";
import { isIgnored } from "../../../src/workspace/ignored-rules.ts";
import { Project } from "../../rig/project.ts";
import { change, planJson } from "./plans.ts";

const ADDRESS = 'module.legacy["a.b"].aws_lambda_function.f[0]';
const PLAN = planJson([change(ADDRESS, "create", { filename: "läte\u001b[2J.zip" })]);
const SETTINGS = { dir: () => "/", binary: () => undefined, varFiles: () => [], workspace: () => undefined };
const read = (content) => readPlanFile(new Project({ plan: content }).path("plan"), SETTINGS, {});

test.each([
  ["UTF-8 with a BOM", Buffer.from(`\ufeff${PLAN}`)],
  ["UTF-16LE", Buffer.from(`\ufeff${PLAN}`, "utf16le")],
  ["UTF-16BE", Buffer.from(`\ufeff${PLAN}`, "utf16le").swap16()],
])("plan JSON is read as %s", async (_, bytes) => {
  expect((await read(bytes)).at(ADDRESS).values.filename).toMatch(/^läte/);
});

test.each([
  ["", "not one whole JSON document"],
  ['{"password": hunter2}', "not one whole JSON document"],
  ['{"@level":"info"}\n{"@level":"info"}', "the log of plan -json"],
  ['{"format_version":"1.0","values":{}}', "planned_values is missing"],
  [planJson([], { format_version: "2.0" }), "format_version"],
  [planJson([{ address: 1 }]), "resource_changes.0.address"],
  [planJson([], { errored: true }), "Terraform failed"],
  ["null", "its top level"],
])("%j is refused", async (content, why) => {
  const error = await read(content).catch((thrown) => thrown);
  expect(error).toMatchObject({ code: "plan-invalid", message: expect.stringContaining(why) });
  expect(error.message).not.toContain("hunter2");
});

test("a plan that is missing, or over the limit, is refused", async () => {
  const project = new Project({ plan: "" });
  truncateSync(project.path("plan"), 256_000_001);
  await expect(readPlanFile(project.path("plan"), SETTINGS, {})).rejects.toMatchObject({ code: "plan-too-large" });
  await expect(readPlanFile(project.dir, SETTINGS, {})).rejects.toMatchObject({ code: "plan-missing" });
});

test.each([
  [undefined, true],
  [ADDRESS, true],
  ["module.legacy", true],
  ['module.legacy["a.b"]', true],
  ["module.legacy.aws_lambda_function.f", true],
  ["*.aws_lambda_function.f", true],
  ["module.leg*", true],
  ["module.leg", false],
  ['module.legacy["a"]', false],
  ["aws_lambda_function.f", false],
])("ignoring %s covers the address: %s", (address, isCovered) => {
  expect(isIgnored([{ rule: "local-package", address }], "local-package", ADDRESS)).toBe(isCovered);
  expect(isIgnored([{ rule: "local-package", address }], "empty-hash", ADDRESS)).toBe(false);
});

test("a finding exits 2, until a flag or the config ignores it", async () => {
  const project = new Project({ plan: PLAN });
  const { code, stdout } = await project.ship(["check", "plan"]);
  expect(code).toBe(2);
  expect(stdout).toContain(`error: ${ADDRESS}  [local-package]`);
  expect(stdout).not.toContain("\u001b");
  expect(await project.json(["check", "plan", "--ignore", "local-package:module.legacy"])).toEqual({
    findings: [],
    ignored: 1,
  });
  project.configure({ packages: {}, check: { ignore: [{ rule: "local-package", address: "module.legacy" }] } });
  expect((await project.ship(["check", "plan"])).stdout).toBe("No findings (1 ignored).\n");
});

test("a plan's JSON with bytes that are not UTF-8 is an error that names the file", async () => {
  const project = new Project({ "plan.json": Buffer.from('{"format_version":"caf\xe9"}', "latin1") });
  expect(await project.failure(["check", "plan.json"])).toMatchObject({
    code: "not-utf8",
    message: "plan.json is not UTF-8 text",
  });
});

test("the guard passes for what the sources would build or a chosen release, and for nothing else", async () => {
  const project = new Project({ "api/app.py": "1" }).configure({ packages: { api: { source: "api" } } });
  const query = (file = undefined) => ({ input: JSON.stringify({ artifacts: JSON.stringify(project.tfvars(file)) }) });
  const { release } = await project.build();
  project.write({ "api/app.py": "2" });
  expect((await project.failure(["check", "--guard"], query())).code).toBe("stale-artifact");

  await project.json(["preview", "--var-file", "planning.json"]);
  expect(await project.ship(["check", "--guard"], query("planning.json"))).toMatchObject({ code: 0, stdout: "{}\n" });
  await project.json(["pull", release]);
  expect((await project.ship(["check", "--guard"], query())).code).toBe(0);
});
