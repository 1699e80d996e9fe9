import { referencesIn, targetOf } from "../../terraform/hcl/syntax/nodes.ts";
import type { Instance } from "./instance.ts";

/** What an instance names in `depends_on`, or in an argument that `alsoIn` matches. A module call includes its blocks. */
export function prerequisitesOf({ block, scope, key }: Instance, alsoIn?: RegExp): Instance[] {
  const attributes = [...block.attributes.values()].filter(({ name }) => name === "depends_on" || alsoIn?.test(name));
  const targets = attributes
    .flatMap(({ value }) => referencesIn(value))
    .flatMap((reference) => block.module.declared.get(targetOf(reference)) ?? []);
  return [...new Set(targets)]
    .flatMap((target) => {
      const all = target.type === "variable" ? [] : scope.instancesOf(target);
      // `depends_on` cannot say `[each.key]`, but that is what it means between blocks with the same keys.
      return all.find((one) => key !== undefined && one.key === key) ?? all;
    })
    .flatMap((instance) => [instance, ...(instance.child?.allInstances() ?? [])]);
}

/** What the module calls above an instance wait for. */
export function inheritedPrerequisitesOf({ scope: { call } }: Instance): Instance[] {
  return call ? [...prerequisitesOf(call), ...inheritedPrerequisitesOf(call)] : [];
}
