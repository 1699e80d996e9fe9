import { afterAll, beforeAll, expect, test } from "vitest";
import { longTest } from "../../rig/long.ts";
import { startMoto } from "../../rig/servers.ts";
import { liveFunction, Terraform } from "../../rig/terraform.ts";
import { COMMON, createProject, environment, lambda, summarize } from "./scenario.ts";

// On OpenTofu. Locals in a .tf.json file are what lambda-ship cannot see into.

let moto;
let project;
const variablesOf = async (name) => (await liveFunction(moto, name)).Configuration.Environment?.Variables;
const value = (name) => `resource "terraform_data" "${name}" { input = "${name}" }\n`;

// For -replace. The second is not reached by an apply that fails on the function.
const REPLACED = `${value("early")}
resource "terraform_data" "late" {
  depends_on = [aws_lambda_function.loud]
  lifecycle { create_before_destroy = true }
}`;

beforeAll(async () => {
  moto = await startMoto();
  const files = {
    "main.tf": COMMON,
    "functions.tf": ["seen", "loud", "silent", "stamped"].map((name) => lambda(name)).join("") + value("old_name"),
    "replaced.tf": REPLACED,
  };
  project = await createProject(moto, files, { terraform: { binary: "tofu" } });
  await project.build();
  const tofu = new Terraform(project, { binary: "tofu" });
  await tofu.init();
  await tofu.apply();
});
afterAll(() => moto.stop());

test("up does not exit 0 while a block that it cannot trace is left out of an empty plan", async () => {
  project.write({
    "functions.tf": project
      .read("functions.tf")
      .replace(lambda("stamped"), lambda("stamped", environment("local.stamp"))),
    "locals.tf.json": JSON.stringify({ locals: { stamp: { AT: "${timestamp()}" } } }),
  });
  const { findings, stages } = await project.json(["up", "--yes"], { code: 2 });
  expect(summarize(findings)).toEqual(["unknown-block error aws_lambda_function.stamped"]);
  expect(stages).toEqual([]);
});

const FUNCTIONS = `
resource "terraform_data" "new_name" { input = "old_name" }
moved {
  from = terraform_data.old_name
  to   = terraform_data.new_name
}
${value("seen")}
${lambda("seen", environment("{ VALUE = terraform_data.seen.output }"))}
${value("unseen")}
${lambda("loud", `timeout = 9\n${environment("local.unseen")}`)}
${lambda("silent", environment("local.unseen"))}
`;
const LOCALS = JSON.stringify({ locals: { unseen: { VALUE: "${terraform_data.unseen.output}" } } });

longTest(
  "one up gets there despite a pending move, and blocks whose values it cannot trace, and replaces once",
  async () => {
    project.write({ "functions.tf": FUNCTIONS + lambda("stamped"), "locals.tf.json": LOCALS });
    const replace = ["-replace=terraform_data.early", "-replace=terraform_data.late"];
    const { stages, stderr } = await project.json(["up", "--yes", "--", ...replace]);
    expect(stages.map(({ changes }) => Object.keys(changes).sort())).toEqual([
      ["terraform_data.seen"],
      [
        "aws_lambda_function.loud",
        "aws_lambda_function.seen",
        "terraform_data.early",
        "terraform_data.late",
        "terraform_data.unseen",
      ],
      ["aws_lambda_function.loud", "aws_lambda_function.silent", "terraform_data.late"],
    ]);
    expect(stderr).toContain("planning again");
    expect(await variablesOf("seen")).toEqual({ VALUE: "seen" });
    expect(await variablesOf("loud")).toEqual({ VALUE: "unseen" });
    expect(await variablesOf("silent")).toEqual({ VALUE: "unseen" });
  },
);
