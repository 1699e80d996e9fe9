import { bind, type Environment, evaluate } from "../hcl/evaluate/evaluate.ts";
import { iterate } from "../hcl/evaluate/members.ts";
import { Lazy, type Unknown, type Value } from "../hcl/evaluate/values.ts";
import type { HclBlock, HclBody } from "../hcl/syntax/parse.ts";
import { nestedName } from "./sources.ts";

/** What a block sets, by name. Nested blocks of one name, written out or dynamic, are a list. */
export function evaluateBody({ attributes, blocks }: HclBody, environment: Environment): Map<string, Value> {
  const read = (name: string): Value => {
    const attribute = attributes.get(name);
    if (attribute) return evaluate(attribute.value, environment);
    return blocks
      .filter((block) => nestedName(block) === name)
      .flatMap<Value>((block) => (block.type === "dynamic" ? expand : evaluateBody)(block, environment));
  };
  return new Map([...attributes.keys(), ...blocks.map(nestedName)].map((name) => [name, new Lazy(() => read(name))]));
}

function expand(block: HclBlock, environment: Environment): Value[] | Unknown {
  const iterator = block.attributes.get("iterator")?.value.text ?? nestedName(block);
  const over = block.attributes.get("for_each");
  return iterate(over ? evaluate(over.value, environment) : null, (key, value) => {
    const inner = bind(environment, { [iterator]: new Map(Object.entries({ key, value })) });
    return block.blocks.map((content) => evaluateBody(content, inner));
  });
}
