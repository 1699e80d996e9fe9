import { expect, test } from "vitest";
import { Rollout } from "../../src/deploy/rollout.ts";
import { savePlan } from "../../src/deploy/save-plan.ts";
import { loadWorkspace } from "../../src/workspace/load.ts";
import { inProcessContext } from "../rig/context.ts";
import { Project } from "../rig/project.ts";
import { change, planJson } from "./check/plans.ts";

/** Answers the nth plan with plan-n.json, and fails the nth apply if there is an apply-n.json. Logs each call. */
const TERRAFORM = `#!/bin/sh
for last; do case $last in -out=*) out=\${last#-out=};; -target=*|-replace=*) words="$words $last";; esac; done
[ "$1" = show ] && exec cat "$last"
echo "$1$words" >> calls
number=$(grep -c "^$1" calls)
[ "$1" = plan ] && exec cp "plan-$number.json" "$out"
[ ! -f "apply-$number.json" ] || { cat "apply-$number.json"; exit 1; }
`;

const F = "aws_lambda_function.f";
const VALUE = "aws_subnet.new";
const lambda = (name, value) =>
  `resource "aws_lambda_function" "${name}" {\n environment {\n variables = ${value}\n}\n}\n`;
const WAITS = lambda("f", `{ A = ${VALUE}.id }`);
const UNTRACEABLE = lambda("f", "local.in_a_json_file");

const created = (address) => change(address, "create", {}, { after_unknown: { id: true } });
const bare = (action = "no-op", address = F) => change(address, action, { environment: [] });
const gains = (action = "update", address = F) =>
  change(address, action, { environment: [{}] }, { before: { environment: [] } });
const OTHER = change("aws_iam_role.other", "update");
const failure = (detail) =>
  JSON.stringify({ type: "diagnostic", diagnostic: { severity: "error", summary: "No", detail } });
const BLOCK_FAILURE = failure(`${F}: .environment: block count changed from 0 to 1`);

function script({ hcl = "", plans, failures = [] }) {
  const project = new Project({
    terraform: { content: TERRAFORM, mode: 0o755 },
    "main.tf": hcl,
    "api/app.py": "",
    ...Object.fromEntries(plans.map((changes, index) => [`plan-${index + 1}.json`, planJson(changes)])),
    ...Object.fromEntries(failures.map((line, index) => [`apply-${index + 1}.json`, `${line}\n`])),
  }).configure({ terraform: { binary: "./terraform" }, packages: { api: { source: "api" } } });
  const host = { notify: () => {} };
  const within = (work) =>
    inProcessContext(() => work(loadWorkspace({ config: project.path("lambda-ship.yaml") }, host), host));
  return { project, within, calls: () => project.read("calls").trim().split("\n") };
}

/** Resolves to how the rollout ended (a state, or an error's code), and what it asked of Terraform. */
async function roll({ answers = [], filter = undefined, ...scripted }) {
  const { project, within, calls } = script(scripted);
  let changes = 0;
  const end = await within((workspace, host) =>
    new Rollout({
      ...{ workspace, host, filter, rules: {}, planFile: project.path("plan"), planArguments: [] },
      approve: async () => answers.shift() ?? true,
      beforeChange: async () => void changes++,
    }).run(),
  ).catch((error) => error.code ?? Promise.reject(error));
  expect(changes).toBe(calls().filter((call) => call === "apply").length);
  return [...calls(), end];
}

const STAGE = `plan -target=${VALUE}`;
const PROBE = `plan -replace=${F} -target=${F}`;

test.each([
  ["an empty plan is not applied", { plans: [[]] }, ["plan", "done"]],
  [
    "nor is one that only opens an ephemeral resource",
    { plans: [[{ ...change("aws_kms_secrets.one", "open"), mode: "ephemeral" }]] },
    ["plan", "done"],
  ],
  ["a plan with changes is applied once", { plans: [[OTHER]] }, ["plan", "apply", "done"]],
  ["a plan that is refused is not applied", { plans: [[OTHER]], answers: [false] }, ["plan", "not-approved"]],
  [
    "a filter that leaves nothing ends it",
    { plans: [[OTHER]], filter: { narrow: async () => undefined } },
    ["plan", "done"],
  ],
  [
    "a filter's plan is applied in place of the whole one",
    { plans: [[], [OTHER]], filter: { narrow: (_, planOnly) => planOnly([VALUE]) } },
    ["plan", STAGE, "apply", "done"],
  ],
  [
    "a finding stops it before any change",
    { hcl: lambda("f", "{ A = uuid() }"), plans: [[OTHER, bare()]] },
    ["plan", "stopped"],
  ],
  [
    "a block's values are applied first",
    { hcl: WAITS, plans: [[created(VALUE), bare()], [created(VALUE)], [gains()]] },
    ["plan", STAGE, "apply", "plan", "apply", "done"],
  ],
  [
    "the rest can be refused after a stage",
    { hcl: WAITS, plans: [[created(VALUE), bare()], [created(VALUE)], [gains()]], answers: [true, false] },
    ["plan", STAGE, "apply", "plan", "not-approved"],
  ],
  [
    "a stage that did not help is not repeated",
    { hcl: WAITS, plans: [[created(VALUE), bare()], [created(VALUE)], [created(VALUE), bare()]] },
    ["plan", STAGE, "apply", "plan", "stopped"],
  ],
  [
    "a stage that holds a waiting function is cut down to what that one waits for",
    {
      hcl: WAITS + lambda("g", "{ A = aws_sqs_queue.later.id }"),
      plans: [
        [created(VALUE), created("aws_sqs_queue.later"), bare(), bare("no-op", "aws_lambda_function.g")],
        [created(VALUE), created("aws_sqs_queue.later"), bare()],
        [created(VALUE)],
        [],
      ],
    },
    ["plan", `${STAGE} -target=aws_sqs_queue.later`, STAGE, "apply", "plan", "done"],
  ],
  [
    "an apply that fails on a dropped block is planned again",
    { plans: [[OTHER], [OTHER]], failures: [BLOCK_FAILURE] },
    ["plan", "apply", "plan", "apply", "done"],
  ],
  [
    "but only once",
    { plans: [[OTHER], [OTHER]], failures: [BLOCK_FAILURE, BLOCK_FAILURE] },
    ["plan", "apply", "plan", "apply", "terraform-failed"],
  ],
  [
    "any other failure ends it",
    { plans: [[OTHER]], failures: [failure("denied")] },
    ["plan", "apply", "terraform-failed"],
  ],
  [
    "a block that may have been left out is applied when the next plan has it",
    { hcl: UNTRACEABLE, plans: [[OTHER, bare()], [gains()]] },
    ["plan", "apply", "plan", "apply", "done"],
  ],
  [
    "a change that every plan shows is not applied twice",
    { hcl: UNTRACEABLE, plans: [[OTHER, bare()], [OTHER, bare()], [bare("delete+create")]] },
    ["plan", "apply", "plan", PROBE, "done"],
  ],
  [
    "a block that only a replacement would have stops it",
    { hcl: UNTRACEABLE, plans: [[bare()], [gains("delete+create")]] },
    ["plan", PROBE, "stopped"],
  ],
  [
    "a block that may hold uuid() is looked for before any change",
    {
      hcl: lambda("f", 'terraform.workspace == "a" ? { A = uuid() } : {}'),
      plans: [[OTHER, bare()], [gains("delete+create")]],
    },
    ["plan", PROBE, "stopped"],
  ],
])("%s", async (_, scripted, expected) => {
  expect(await roll(scripted)).toEqual(expected);
});

test("check --out saves the first stage, then the whole plan, and on a finding removes the earlier file", async () => {
  const plans = [[created(VALUE), bare()], [created(VALUE)], [gains()], [bare()]];
  const { project, within } = script({ hcl: WAITS, plans });
  await project.build();
  const save = async () =>
    (await within((workspace, host) => savePlan(workspace, { out: project.path("tfplan") }, host))).saved;
  expect([await save(), project.read("tfplan")]).toEqual(["stage", project.read("plan-2.json")]);
  expect([await save(), project.read("tfplan")]).toEqual(["plan", project.read("plan-3.json")]);
  project.write({ "main.tf": lambda("f", "{ A = uuid() }") });
  expect([await save(), project.exists("tfplan")]).toEqual([undefined, false]);
});
