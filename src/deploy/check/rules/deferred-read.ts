import { listSome } from "../../../system/text.ts";
import type { PlanEvaluator } from "../../../terraform/configuration/evaluator.ts";
import { dependenceOf } from "../../../terraform/hcl/evaluate/unknowns.ts";
import type { HclBody } from "../../../terraform/hcl/syntax/parse.ts";
import { addressIn, isInside, moduleSteps, referenceTo } from "../../../terraform/plan/address.ts";
import { isMarked, type Plan, type PlannedResource } from "../../../terraform/plan/plan.ts";
import type { ConfigModule } from "../../../terraform/plan/schema.ts";
import { FUNCTION } from "../../../terraform/resource.ts";
import type { Fault, RuleContext } from "./rule.ts";

/** Why a data source waits for a function. */
interface Wait {
  lambda: PlannedResource;
  fix: string;
}

export function deferredRead({ plan, evaluator }: RuleContext): Fault[] {
  const updated = plan.resources.filter(({ type, action }) => type === FUNCTION && action === "update");
  const deferred = plan.resources.filter(
    // A data source that asks Lambda about the function, or invokes it, does need the update first.
    ({ reason, type }) => reason === "read_because_dependency_pending" && !type.startsWith("aws_lambda_"),
  );
  if (updated.length === 0 || deferred.length === 0) return [];
  const readers = findReaders(plan, evaluator);

  return deferred.flatMap((source): Fault[] => {
    const waits = [...byReference(source, updated, evaluator), ...byDependsOn(source, updated, plan)];
    const [wait] = waits;
    const chains = chainsFrom(source.address, readers, plan);
    const [chain] = chains;
    if (wait === undefined || chain === undefined) return [];
    const consumers = listSome(chains.map((other) => other.at(-1) as string));
    return [
      {
        level: "warning",
        address: source.address,
        message: `it is read only after the function's update, so the plan shows a change to ${consumers} that may not be real: ${[wait.lambda.address, ...chain].join(" → ")}`,
        fix: waits.map(({ fix }) => fix).join("; and "),
      },
    ];
  });
}

/** Terraform defers a read for a resource that the block itself names, and not for one behind a local or an input. */
function byReference(source: PlannedResource, updated: PlannedResource[], evaluator: PlanEvaluator): Wait[] {
  const block = evaluator.blockOf(source);
  const references = [...new Set(block ? functionsNamedIn(block) : [])];
  const lambda = updated.find(
    (one) => one.module === source.module && references.some((reference) => isInside(referenceTo(one), reference)),
  );
  if (lambda === undefined) return [];
  // List every function that it names, since the next plan may update a different one.
  const locals = references.map((reference) => ({
    reference,
    name: reference
      .match(/[\w-]+/g)
      ?.slice(1)
      .join("_"),
  }));
  const additions = locals.map(({ name, reference }) => `locals { ${name} = ${reference} }`).join(" and ");
  const uses = locals.map(({ name }) => `local.${name}`).join(" and ");
  const jsonencode = source.type === "aws_iam_policy_document" ? " (or write the policy with jsonencode)" : "";
  return [{ lambda, fix: `add ${additions}, and use ${uses} in the data source${jsonencode}` }];
}

/** `aws_lambda_function.api.arn`; up to the resource's name where it is indexed by an expression. */
function functionsNamedIn({ attributes, blocks }: HclBody): string[] {
  const own = [...attributes.values()]
    .filter(({ name }) => name !== "depends_on")
    .flatMap(({ value }) => value.descendantsOfType("variable_expr"))
    .filter(({ text }) => text === FUNCTION)
    .map((root) => {
      let reference = root.text;
      for (let step = root.nextSibling; step && /^(\.[\w-]+|\[\d+\])$/.test(step.text); step = step.nextSibling) {
        reference += step.text;
      }
      return reference;
    });
  return [...own, ...blocks.flatMap(functionsNamedIn)];
}

/** The `depends_on` of the data source, or of a module around it. */
function byDependsOn(source: PlannedResource, updated: PlannedResource[], plan: Plan): Wait[] {
  const holders = [{ owner: source.address, module: source.module, targets: plan.configOf(source)?.depends_on }];
  let config: ConfigModule | undefined = plan.json.configuration?.root_module;
  let module = "";
  for (const { name, address } of moduleSteps(source.module)) {
    const call = config?.module_calls?.[name];
    holders.push({ owner: addressIn(module, `module.${name}`), module, targets: call?.depends_on });
    [config, module] = [call?.module, address];
  }
  return holders.flatMap(({ owner, module, targets = [] }) =>
    targets.flatMap((target) => {
      const lambda = updated.find(({ address }) => isInside(addressIn(module, target), address));
      const fix = `remove ${target} from the depends_on of ${owner} (a value in a local or a module input keeps the order)`;
      return lambda ? { lambda, fix } : [];
    }),
  );
}

/** For each address, the existing resources and the data sources whose unknown values come from it. */
function findReaders(plan: Plan, evaluator: PlanEvaluator): Map<string, string[]> {
  const readers = new Map<string, string[]>();
  for (const resource of plan.resources) {
    if (resource.action === "no-op" || resource.action === "create") continue;
    const unknown = [...evaluator.argumentsOf(resource)].filter(([name]) => isMarked(resource.unknown, name));
    for (const { address } of dependenceOf(new Map(unknown)).origins) {
      readers.set(address, [...(readers.get(address) ?? []), resource.address]);
    }
  }
  return readers;
}

/** The shortest way from a data source, through other data sources, to each resource that reads it. */
function chainsFrom(address: string, readers: Map<string, string[]>, plan: Plan): string[][] {
  const chains = new Map([[address, [address]]]);
  for (const [from, chain] of chains) {
    if (plan.at(from)?.mode !== "data") continue;
    for (const reader of readers.get(from) ?? []) if (!chains.has(reader)) chains.set(reader, [...chain, reader]);
  }
  return [...chains].flatMap(([end, chain]) => (plan.at(end)?.mode === "data" ? [] : [chain]));
}
