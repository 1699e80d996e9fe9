import { expect, test } from "vitest";
import { evaluate } from "../../../src/terraform/evaluate/after-plan/evaluate.ts";
import { derivedFrom, Hidden, UNCOMPUTED } from "../../../src/terraform/evaluate/after-plan/values.ts";
import { parseHcl } from "../../../src/terraform/hcl/parse.ts";
import { COMPUTED } from "./expressions.ts";

const NAMES = { subnet: { id: new Hidden(["subnet"], true), cidr: "10.0.0.0/24" }, workspace: UNCOMPUTED };

async function valueFor(text) {
  const { attributes } = await parseHcl("test.tf", `value = ${text}\n`);
  return evaluate(attributes.get("value").value, (name) => NAMES[name]);
}

test.each(COMPUTED)("%s is computed", async (text, value) => {
  expect(await valueFor(text)).toEqual(value);
});

test.each([
  ["length([subnet.id]) > 0", true],
  ["[subnet.id] != null", true],
  ["keys({ A = subnet.id })", ["A"]],
  ["false ? subnet.id : subnet.cidr", "10.0.0.0/24"],
  ["false && subnet.id", false],
  ["<<-EOT\n    ${subnet.cidr} \\n\n      $${b}\n  EOT", "10.0.0.0/24 \\n\n  ${b}\n"],
])("%s needs no unknown value", async (text, value) => {
  expect(await valueFor(text)).toEqual(value);
});

test.each([
  ['"id: ${subnet.id}"', ["subnet"], true],
  ["<<-EOT\n  %{ for n in [1] }${n}${subnet.id}%{ endfor }\n  EOT", ["subnet"], true],
  ["<<-EOT\n  id: ${subnet.id}\n  EOT", ["subnet"], true],
  ['"a ${~ subnet.id}"', ["subnet"], true],
  ["jsonencode({ a = [subnet.id] })", ["subnet"], true],
  ["[for s in [subnet] : s.id]", ["subnet"], true],
  ['formatdate("YYYY", timestamp())', ["timestamp()"], true],
  ["sha256(subnet.cidr)", [], true],
  ['workspace == "prod" ? subnet.id : null', ["subnet"], false],
  ['workspace == "prod" ? subnet.id : "${subnet.id}!"', ["subnet"], true],
])("%s waits for %j; sure: %s", async (text, causes, isSure) => {
  expect(derivedFrom(await valueFor(text))).toEqual({ causes, isSure });
});
