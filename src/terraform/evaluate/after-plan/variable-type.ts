import { attributeTypes, type Expression } from "../../hcl/expression.ts";
import { evaluateExpression } from "./evaluate.ts";
import { isMapping, lazyMapping, member, type Value } from "./values.ts";

/** Fills in the `optional(type, default)` attributes of a variable's type, as Terraform does. */
export function withTypeDefaults(value: Value, type: Expression | undefined): Value {
  if (type?.kind !== "call") return value;
  const [inner, fallback] = type.args;
  switch (type.name) {
    case "optional":
      return withTypeDefaults(value ?? (fallback ? evaluateExpression(fallback, () => undefined) : null), inner);
    case "list":
    case "set":
      return Array.isArray(value) ? value.map((item) => withTypeDefaults(item, inner)) : value;
    case "map":
      return isMapping(value) ? lazyMapping(Object.keys(value), (key) => withTypeDefaults(value[key], inner)) : value;
    case "object": {
      const types = attributeTypes(inner);
      if (!isMapping(value)) return value;
      return lazyMapping(types.keys(), (key) => withTypeDefaults(member(value, key), types.get(key)));
    }
    default:
      return value;
  }
}
