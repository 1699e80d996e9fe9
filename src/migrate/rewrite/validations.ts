import { plain, type Value } from "../../terraform/hcl/evaluate/values.ts";
import { hclLiteral } from "../../terraform/hcl/syntax/nodes.ts";
import { type Note, noteAt } from "../notes.ts";
import type { Input } from "../trace/variables.ts";
import type { Edits } from "./edits.ts";

/** Makes a plan fail for a value of a root variable that has no package, so that it cannot deploy another value's code. */
export function addValidations(inputs: readonly (Input & { name: string })[], edits: Edits): Note[] {
  const notes: Note[] = [];
  for (const variable of new Set(inputs.map((input) => input.variable))) {
    const own = inputs.filter((input) => input.variable === variable);
    const blocks = [...new Set(own.map(({ expression }) => expression))].flatMap((expression) => {
      const uses = own.filter((input) => input.expression === expression);
      const values = [...new Map(uses.map(({ value }) => [hclLiteral(toJson(value)), value]))];
      const tests = values.map(([literal, value]) => testFor(expression, literal, value)).join(" || ");
      // An entry that is taken out of a map needs no package.
      const condition = expression === variable.address ? tests : `try(${tests}, true)`;
      if (variable.node.text.includes(condition)) return [];
      const names = [...new Set(uses.map(({ name }) => name))].join(", ");
      const state = `${expression} = ${values.map(([literal]) => literal).join(" or ")}`;
      const fix =
        "For another value, add a package, choose it where var.lambda_artifacts is read, and change this rule.";
      notes.push(
        noteAt(
          variable,
          undefined,
          `the code of ${names} is that for ${state}, so a new validation refuses other values`,
        ),
      );
      const message = hclLiteral(`The code of ${names} in lambda-ship's config is that for ${state}. ${fix}`);
      return `validation {\n  condition     = ${condition}\n  error_message = ${message}\n}`;
    });
    if (blocks.length > 0) edits.in(variable.file).addBlock(variable, blocks.join("\n\n"));
  }
  return notes;
}

/** `==` is false for values of different types, such as a list and a tuple, or a number and the text of a `-var`. */
function testFor(expression: string, literal: string, value: Value): string {
  if (value === null || typeof value === "string") return `${expression} == ${literal}`;
  return typeof value === "object"
    ? `jsonencode(${expression}) == jsonencode(${literal})`
    : `tostring(${expression}) == "${literal}"`;
}

function toJson(given: Value): unknown {
  const value = plain(given);
  if (value instanceof Map) return Object.fromEntries([...value].map(([key, item]) => [key, toJson(item)]));
  return Array.isArray(value) ? value.map(toJson) : value;
}
