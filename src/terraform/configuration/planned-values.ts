import type { Functions } from "../hcl/evaluate/functions.ts";
import { fromJson, type Origin, Unknown, type Value } from "../hcl/evaluate/values.ts";
import type { PlannedResource } from "../plan/plan.ts";

/** Terraform calls these only during apply, so their result is unknown in every plan. */
const IMPURE: readonly Origin[] = ["timestamp()", "uuid()", "bcrypt()"].map((address) => ({ address }));

/** A plan was made from other files than are here now, or on another machine, so no function reads one. */
export const PLAN_FUNCTIONS: Functions = {
  ...Object.fromEntries(IMPURE.map((call) => [call.address.slice(0, -2), () => awaited(call, call.address)])),
  sensitive: (value) => value,
  nonsensitive: (value) => value,
};

export function isImpureCall(origin: Origin): boolean {
  return IMPURE.includes(origin);
}

/** Terraform has it, but the plan does not say. */
export function unrecorded(name: string): Unknown {
  return new Unknown(`the plan does not record ${name}`, `<${name}>`, { isSure: true });
}

/** We cannot even tell whether Terraform has it. */
export function unreadable(name: string): Unknown {
  return new Unknown(`${name} cannot be read`);
}

/** The attributes of an instance, where those that are known only after apply wait for it. */
export function attributesOf(resource: PlannedResource): Value {
  const read = (known: unknown, marks: unknown, path: string): Value => {
    if (marks === true) return awaited(resource, path);
    if (typeof marks !== "object" || marks === null) return fromJson(known);
    const [values, inner] = [known ?? {}, marks] as Record<string, unknown>[];
    const keys = [...new Set([...Object.keys(known ?? {}), ...Object.keys(marks)])];
    const member = (key: string): Value => read(values?.[key], inner?.[key], `${path}.${key}`);
    return Array.isArray(marks) ? keys.map(member) : new Map(keys.map((key) => [key, member(key)]));
  };
  return read(resource.values, resource.unknown, resource.address);
}

function awaited(origin: Origin, name: string): Unknown {
  return new Unknown(`${name} is known only after apply`, `<${name}>`, { origins: [origin], isSure: true });
}
