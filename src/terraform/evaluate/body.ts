import type { HclBlock, HclBody } from "../hcl/parse.ts";
import { evaluate, extendScope, iterate, type Scope } from "./after-plan/evaluate.ts";
import { type Hidden, lazyMapping, type Mapping, UNREADABLE, type Value } from "./after-plan/values.ts";
import { nestedName } from "./modules.ts";

/** What a block sets, by name. Nested blocks of one name, written out or dynamic, are a list. */
export function evaluateBody({ attributes, blocks }: HclBody, scope: Scope): Mapping {
  return lazyMapping([...attributes.keys(), ...blocks.map(nestedName)], (name) => {
    if (attributes.has(name)) return evaluate(attributes.get(name)?.value, scope);
    return blocks
      .filter((block) => nestedName(block) === name)
      .flatMap((block) => (block.type === "dynamic" ? expand(block, scope) : [evaluateBody(block, scope)]));
  });
}

function expand(block: HclBlock, scope: Scope): Value[] | Hidden {
  const iterator = block.attributes.get("iterator")?.value.text ?? nestedName(block);
  const blocks = iterate(evaluate(block.attributes.get("for_each")?.value, scope) ?? UNREADABLE, (key, value) =>
    block.blocks.map((content) => evaluateBody(content, extendScope(scope, { [iterator]: { key, value } }))),
  );
  return blocks ?? UNREADABLE;
}
