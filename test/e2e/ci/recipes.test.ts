import { createHash } from "node:crypto";
import { cpSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { parse, stringify } from "yaml";
import { baseEnv, checkout, cliPath, rigDir } from "../../rig/environment.ts";
import { Project } from "../../rig/project.ts";
import { startGitHub } from "./github.ts";
import { action } from "./runner.ts";

const read = (path) => readFileSync(join(checkout, path), "utf8");
const script = (text) => ({ content: `#!/bin/sh\n${text}\n`, mode: 0o755 });

test("every workflow, and the action's steps, pass actionlint", async () => {
  const repository = new Project({ ".git/HEAD": "" });
  cpSync(join(checkout, "action.yml"), repository.path("action.yml"));
  // actionlint checks the inputs of an action only if it is in the repository.
  for (const folder of [".github/workflows", "examples/github-actions"])
    for (const name of readdirSync(join(checkout, folder)))
      repository.write({
        [`.github/workflows/${name}`]: read(`${folder}/${name}`).replaceAll("OWNER/lambda-ship@REF", "./"),
      });
  // It reads no action's steps, so they become a workflow's.
  const inputs = Object.fromEntries(Object.keys(action.inputs).map((name) => [name, { type: "string" }]));
  const job = { "runs-on": "ubuntu-latest", steps: action.runs.steps };
  repository.write({ ".github/workflows/steps.yml": stringify({ on: { workflow_call: { inputs } }, jobs: { job } }) });
  expect(await repository.exec("actionlint", [])).toBe("");
});

test("the manual shows the recipe that is linted", () => {
  expect(read("docs/guides/ci.md")).toContain(read("examples/github-actions/deploy.yml").replace(/^#.*\n/, ""));
});

test("the GitLab recipes install the archive, if it has the checksum", async () => {
  const github = await startGitHub();
  onTestFinished(() => github.stop());
  const project = new Project({ "lambda-ship/lambda-ship": script("echo installed") });
  await project.exec("tar", ["-czf", "archive", "lambda-ship"]);
  const archive = readFileSync(project.path("archive"));
  github.downloads["/archive"] = archive;
  for (const name of ["gitlab-ci.yml", "promote.yml"]) {
    const lines = [...parse(read(`examples/gitlab-ci/${name}`)).default.before_script, "lambda-ship"];
    const env = { AWS_WEB_IDENTITY_TOKEN_FILE: "token", LAMBDA_SHIP_URL: `${github.url}/archive`, TMPDIR: project.dir };
    const install = (bytes) =>
      project.exec("sh", ["-ec", lines.join("\n")], {
        env: { ...env, LAMBDA_SHIP_SHA256: createHash("sha256").update(bytes).digest("hex") },
      });
    expect(await install(archive)).toMatch(/installed\n$/);
    await expect(install("other")).rejects.toThrow("FAILED");
  }
});

test("under Atlantis, check and verify use the project's Terraform and not the image's", async () => {
  const server = new Project({
    "image/terraform": script("echo plan files cannot be transferred between different versions >&2; exit 1"),
    "image/lambda-ship": script(`exec node "${cliPath}" "$@"`),
    "data/terraform1.15.5": { link: join(rigDir, "bin/terraform") },
  });
  const project = new Project({
    "api/f": "",
    "main.tf": 'variable "lambda_artifacts" {}\nresource "terraform_data" "a" {}',
  });
  project.configure({ packages: { api: { source: "api" } } });
  const BUILT_IN = {
    init: "terraform1.15.5 init",
    plan: 'terraform1.15.5 plan -out "$PLANFILE"',
    apply: 'terraform1.15.5 apply "$PLANFILE"',
  };
  async function runSteps(steps) {
    const env = {
      PATH: [server.path("image"), baseEnv.PATH, server.path("data")].join(":"),
      ATLANTIS_TERRAFORM_DISTRIBUTION: "terraform",
      ATLANTIS_TERRAFORM_VERSION: "1.15.5",
      DIR: project.dir,
      PLANFILE: project.path("default.tfplan"),
    };
    for (const step of steps) {
      const output = await project.exec("sh", ["-c", step.env?.command ?? step.run ?? BUILT_IN[step]], { env });
      if (step.env) env[step.env.name] = output.trim();
    }
  }
  const { plan, apply } = parse(read("examples/atlantis/repos.yaml")).workflows["lambda-ship"];
  await runSteps(plan.steps);
  await expect(runSteps(plan.steps.slice(-1))).rejects.toThrow("different versions");
  // A function would need the slow AWS provider. To count the resources, verify must have read the state.
  await expect(runSteps(apply.steps)).rejects.toThrow("has 1 resource");
});
