import { hclLiteral } from "../hcl/syntax/nodes.ts";
import { isInside, referenceTo } from "../plan/address.ts";
import type { ConfigModule } from "../plan/schema.ts";

/** A made-up function for an expression of which we know only the references. It is unknown if any of them is. */
const SOME_FUNCTION = "some_function";

/**
 * A plan's `configuration` as HCL, by block. It has no locals, dynamic blocks or lifecycle, but it is all there is
 * of .tf.json files, and when a plan is checked away from its configuration.
 */
export function outlineOf({
  resources = [],
  module_calls = {},
  variables = {},
  outputs = {},
}: ConfigModule): [string, string][] {
  const bodies: [string, Record<string, unknown>][] = [
    ...[...resources.map((block) => [referenceTo(block), block] as const), ...prefixed("module", module_calls)].map(
      ([key, { expressions, for_each_expression }]): [string, Record<string, unknown>] => [
        key,
        { ...expressions, for_each: for_each_expression },
      ],
    ),
    ...prefixed("variable", variables).map(([key, variable]): [string, Record<string, unknown>] => [
      key,
      { default: { constant_value: variable.default ?? null } },
    ]),
    ...prefixed("output", outputs).map(([key, { expression }]): [string, Record<string, unknown>] => [
      key,
      { value: expression },
    ]),
  ];
  return bodies.map(([key, body]) => [key, blockText("block", body)]);
}

function prefixed<T>(prefix: string, byName: Record<string, T>): (readonly [string, T])[] {
  return Object.entries(byName).map(([name, item]) => [`${prefix}.${name}`, item] as const);
}

function blockText(type: string, body: unknown): string {
  const lines = Object.entries(body ?? {}).flatMap(([name, value]) => {
    if (Array.isArray(value)) return value.map((nested) => blockText(name, nested));
    return typeof value === "object" && value !== null ? `${name} = ${expressionText(value)}` : [];
  });
  return `${type} {\n${lines.join("\n")}\n}`;
}

function expressionText({ constant_value, references }: { constant_value?: unknown; references?: unknown }): string {
  if (constant_value !== undefined) return hclLiteral(constant_value);
  // Neither a constant nor a reference: it calls a function, which may be timestamp().
  if (!Array.isArray(references)) return "local.unreadable";
  // `aws_subnet.main.id` is listed along with `aws_subnet.main`, all of which it does not need.
  const longest = references.filter(
    (one) => !references.some((other) => other !== one && isInside(one, String(other))),
  );
  return `${SOME_FUNCTION}(${longest.join(", ")})`;
}
