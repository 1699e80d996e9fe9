import { expect, test } from "vitest";
import { change, review } from "./plans.ts";

const BARE = { vpc_config: [], environment: [] };
const created = (address) => change(address, "create", { name: "known" }, { after_unknown: { id: true } });
const SUBNET = 'resource "aws_subnet" "new" {}\n';
const variables = (text) => `environment {\n variables = ${text}\n}`;
const dynamic = (forEach, text) =>
  `dynamic "environment" {\n for_each = ${forEach}\n content {\n variables = ${text}\n}\n}`;
const lambda = (body) => `resource "aws_lambda_function" "f" {\n${body}\n}\n`;
const WAITS = "{ A = aws_subnet.new.id }";

async function verdictOn(body, { action = "no-op", after = BARE, files = {}, more = [] } = {}) {
  const changes = [created("aws_subnet.new"), change("aws_lambda_function.f", action, after), ...more];
  const { dropped, findings } = await review(changes, { files: { "main.tf": SUBNET + lambda(body), ...files } });
  expect(findings).toHaveLength(dropped.filter(({ certainty }) => certainty === "certain").length);
  return dropped.map(({ certainty, waitsFor, neverKnown }) => `${certainty} ${neverKnown ?? waitsFor}`).join();
}

test.each([
  ["no block", ""],
  ["an empty block", variables("{}")],
  ["an empty vpc_config", "vpc_config {\n subnet_ids = []\n security_group_ids = []\n}"],
  ["an ignored block", `${variables(WAITS)}\nlifecycle { ignore_changes = [tags, environment] }`],
  ["a function that ignores everything", `${variables(WAITS)}\nlifecycle { ignore_changes = all }`],
  ["a dynamic block that is switched off", dynamic("[]", WAITS)],
  ["a branch that is not taken", variables(`false ? ${WAITS} : {}`)],
  ["a filter on a known attribute", variables('{ for s in [aws_subnet.new] : "A" => s.id if s.name == "other" }')],
])("%s is healthy", async (_, body) => {
  expect(await verdictOn(body)).toBe("");
});

test("a new or replaced function, and one whose plan has the block, is healthy", async () => {
  expect(await verdictOn(variables(WAITS), { action: "create" })).toBe("");
  expect(await verdictOn(variables(WAITS), { action: "delete+create" })).toBe("");
  expect(await verdictOn(variables(WAITS), { after: { ...BARE, environment: [{}] } })).toBe("");
});

test.each([
  [variables(WAITS), "certain aws_subnet.new"],
  [`${variables(WAITS)}\nlifecycle { ignore_changes = [environment[0].variables["B"]] }`, "certain aws_subnet.new"],
  [dynamic("[aws_subnet.new]", "{ A = environment.value.id }"), "certain aws_subnet.new"],
  [dynamic('aws_subnet.new.id == "a" ? [1] : []', '{ A = "a" }'), "certain aws_subnet.new"],
  [variables("{ A = uuid() }"), "certain uuid()"],
  [dynamic('terraform.workspace == "prod" ? [1] : []', WAITS), "possible aws_subnet.new"],
  [variables("local.in_a_json_file"), "possible "],
])("%s: %s", async (body, verdict) => {
  expect(await verdictOn(body)).toBe(verdict);
});

test("a resource that takes timestamp() is unknown in every plan, unless it ignores that", async () => {
  const through = (lifecycle) =>
    verdictOn(variables("{ A = terraform_data.t.id }"), {
      files: { "t.tf": `resource "terraform_data" "t" {\n triggers_replace = timestamp()\n${lifecycle}\n}` },
      more: [created("terraform_data.t")],
    });
  expect(await through("")).toBe("certain timestamp() in terraform_data.t");
  expect(await through("lifecycle { ignore_changes = [triggers_replace] }")).toBe("certain terraform_data.t");
});

test("an override file replaces a block", async () => {
  expect(await verdictOn(variables(WAITS), { files: { "a_override.tf": lambda(variables("{}")) } })).toBe("");
});

test("values are followed through outputs, locals, optional attributes and installed modules", async () => {
  const files = {
    "main.tf": `
module "network" { source = "./network" }
locals { functions = { inside = { in_vpc = true }, outside = {} } }
module "outer" {
  source   = "acme/outer/aws"
  for_each = local.functions
  settings = merge(each.value, { subnets = module.network.ids })
}`,
    "network/main.tf": 'resource "aws_subnet" "new" { count = 2 }\noutput "ids" { value = aws_subnet.new[*].id }',
    ".terraform/modules/modules.json": JSON.stringify({
      Modules: [{ Key: "outer", Dir: ".terraform/modules/outer" }],
    }),
    ".terraform/modules/outer/main.tf": `
variable "settings" { type = object({ in_vpc = optional(bool, false), subnets = list(string) }) }
module "inner" {
  source = "./inner"
  ids    = var.settings.in_vpc ? var.settings.subnets : []
}`,
    ".terraform/modules/outer/inner/main.tf": `variable "ids" {}\n${lambda(`
dynamic "vpc_config" {
  for_each = length(var.ids) > 0 ? [var.ids] : []
  iterator = ids
  content { subnet_ids = ids.value }
}`)}`,
  };
  const inner = { inner: { source: "./inner", module: {} } };
  const module_calls = {
    network: { source: "./network" },
    outer: { source: "acme/outer/aws", module: { module_calls: inner } },
  };
  const address = (key) => `module.outer["${key}"].module.inner.aws_lambda_function.f`;
  const subnets = [0, 1].map((index) => `module.network.aws_subnet.new[${index}]`);
  const changes = [
    ...subnets.map(created),
    ...["inside", "outside"].map((key) => change(address(key), "update", BARE)),
  ];
  const { dropped, findings } = await review(changes, { files, configuration: { root_module: { module_calls } } });
  expect(dropped).toMatchObject([{ resource: { address: address("inside") }, waitsFor: subnets }]);
  expect(findings[0].fix).toContain(`terraform apply -target='${subnets[0]}' -target='${subnets[1]}'`);
});

test("away from its HCL, a plan's own outline still shows a block that is written out", async () => {
  const block = (type, name, expressions) => ({ address: `${type}.${name}`, mode: "managed", type, name, expressions });
  const uses = (attribute) => ({
    environment: [{ variables: { references: [`aws_subnet.new.${attribute}`, "aws_subnet.new"] } }],
  });
  const resources = [
    block("aws_subnet", "new"),
    block("aws_lambda_function", "f", uses("id")),
    block("aws_lambda_function", "g", uses("name")),
  ];
  const changes = [
    created("aws_subnet.new"),
    ...["f", "g"].map((name) => change(`aws_lambda_function.${name}`, "no-op", BARE)),
  ];
  const { findings } = await review(changes, { configuration: { root_module: { resources } } });
  expect(findings).toMatchObject([{ rule: "unknown-block", address: "aws_lambda_function.f" }]);
});
