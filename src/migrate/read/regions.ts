import { evaluate } from "../../terraform/hcl/evaluate/evaluate.ts";
import { plain, Unknown } from "../../terraform/hcl/evaluate/values.ts";
import type { HclNode } from "../../terraform/hcl/syntax/parse.ts";
import type { Instance, ModuleInstance } from "./instance.ts";

const DEFAULT_PROVIDER = "aws";

/** The region that a function's `region` or its provider's alias gives it. Undefined if it is the default provider's. */
export function ownRegionOf(consumer: Instance): string | Unknown | undefined {
  const home = regionSetting(consumer.scope.root, DEFAULT_PROVIDER);
  const given = consumer.given("region");
  const own = given === undefined ? regionSetting(consumer.scope, providerOf(consumer)) : undefined;
  // Two providers that say `var.region` move together.
  if (given === undefined && (own === undefined || (own.scope === home?.scope && own.node.text === home.node.text)))
    return undefined;
  const region = plain(own ? evaluate(own.node, own.scope.environment()) : (given ?? null));
  if (typeof region !== "string") return region instanceof Unknown ? region : undefined;
  return home?.node.text === JSON.stringify(region) ? undefined : region;
}

/** Such as `aws.us_east_1`. */
function providerOf(consumer: Instance): string {
  return consumer.block.attributes.get("provider")?.value.text ?? passedProvider(consumer, DEFAULT_PROVIDER);
}

/** What a module call passes as the callee's provider `name`. The map holds references, which have no value. */
function passedProvider(call: Instance, name: string): string {
  const pairs = call.block.attributes.get("providers")?.value.text.matchAll(/([\w.-]+)"?\s*[=:]\s*"?([\w.-]+)/g) ?? [];
  return [...pairs].find(([, key]) => key === name)?.[2] ?? name;
}

function regionSetting(scope: ModuleInstance, provider: string): { node: HclNode; scope: ModuleInstance } | undefined {
  const nameOf = (label: string | undefined, alias: HclNode | undefined): string =>
    [label, alias?.text.slice(1, -1)].filter(Boolean).join(".");
  const node = scope.module.blocks
    .find(
      ({ type, labels, attributes }) =>
        type === "provider" && nameOf(labels[0], attributes.get("alias")?.value) === provider,
    )
    ?.attributes.get("region")?.value;
  if (node) return { node, scope };
  return scope.call && regionSetting(scope.call.scope, passedProvider(scope.call, provider));
}
