import type { HclNode } from "../hcl/parse.ts";
import { childrenOf, evaluate } from "./expression.ts";
import { isMapping, lazyMapping, member, type Value } from "./value.ts";

/** Fills in the `optional(type, default)` attributes of a variable's type, as Terraform does. */
export function withTypeDefaults(value: Value, type: HclNode | undefined): Value {
  const [call] = childrenOf(type, "function_call");
  const [inner, fallback] = childrenOf(childrenOf(call, "function_arguments")[0]);
  switch (call?.firstNamedChild?.text) {
    case "optional":
      return withTypeDefaults(value ?? (fallback ? evaluate(fallback, () => undefined) : null), inner);
    case "list":
    case "set":
      return Array.isArray(value) ? value.map((item) => withTypeDefaults(item, inner)) : value;
    case "map":
      return isMapping(value) ? lazyMapping(Object.keys(value), (key) => withTypeDefaults(value[key], inner)) : value;
    case "object": {
      const elements = childrenOf(inner?.firstNamedChild?.firstNamedChild ?? undefined, "object_elem");
      const types = new Map(elements.map((element) => childrenOf(element)).map(([key, own]) => [key?.text ?? "", own]));
      if (!isMapping(value)) return value;
      return lazyMapping(types.keys(), (key) => withTypeDefaults(member(value, key), types.get(key)));
    }
    default:
      return value;
  }
}
