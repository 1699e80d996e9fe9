import { parseImageUri } from "../../../aws/ecr/uri.ts";
import { ARCHITECTURES } from "../../../aws/lambda/runtimes.ts";
import { architectureMisfit, fitsArchitecture, fitsRuntime, runtimeMisfit } from "../../../build/target-fit.ts";
import { holdsHandler } from "../../../starts/handlers.ts";
import { quote } from "../../../system/text.ts";
import { findPackageUses } from "../../../terraform/package-use.ts";
import { isMarked, type Plan, type PlannedResource } from "../../../terraform/plan/plan.ts";
import { holdsCode, LAYER, listOf, textOf } from "../../../terraform/resource.ts";
import type { Package } from "../../../workspace/workspace.ts";
import type { Built, Expectations, Fault, RuleContext } from "./rule.ts";

type Mismatch = Pick<Fault, "message" | "fix"> | undefined;

/** A function or layer, and the package that it deploys. */
interface Pairing {
  plan: Plan;
  resource: PlannedResource;
  pkg: Package;
  files: Built["files"];
}

export function targetMismatch({ plan, artifacts, expected }: RuleContext): Fault[] {
  const holders = plan.resources.filter(holdsCode);
  const found = holders.map((resource): [PlannedResource, Mismatch] => [
    resource,
    wrongRegion(plan, resource, expected),
  ]);
  for (const { resource, name, digest } of findPackageUses(
    plan.resources,
    artifacts ?? expected?.tfvars?.artifacts ?? new Map(),
  )) {
    const pkg = expected?.packages.get(name);
    const wanted = expected?.wanted.get(name);
    // We do not know the files of any other artifact. The rule stale-artifact reports those.
    if (pkg === undefined || wanted?.digest !== digest) continue;
    const pairing = { plan, resource, pkg, files: wanted.files };
    // The config describes today's sources, which a release that was chosen on purpose may predate.
    const tests = expected?.tfvars?.pinned.includes(name)
      ? [wrongHandler]
      : [wrongRuntime, wrongArchitecture, wrongHandler];
    for (const test of tests) found.push([resource, test(pairing)]);
  }
  return found.flatMap(([{ address }, mismatch]) => (mismatch ? { level: "error", address, ...mismatch } : []));
}

function wrongRuntime({ plan, resource, pkg, files }: Pairing): Mismatch {
  const attribute = resource.type === LAYER ? "compatible_runtimes" : "runtime";
  const runtimes = resource.type === LAYER ? listOf(resource, attribute) : [textOf(resource, attribute) ?? []].flat();
  if (runtimes.length === 0 || runtimes.some((one) => fitsRuntime(pkg, files, one))) return undefined;
  return runtimeMisfit(pkg, attribute, plan.show(resource, attribute, runtimes.join(", ")));
}

function wrongArchitecture({ plan, resource, pkg, files }: Pairing): Mismatch {
  const attribute = resource.type === LAYER ? "compatible_architectures" : "architectures";
  const cpus = listOf(resource, attribute);
  // Left out, a new function's is unknown in the plan, and x86_64 in Lambda.
  const isDefault = resource.type !== LAYER && plan.configOf(resource)?.expressions?.[attribute] === undefined;
  const cpu = ARCHITECTURES.find((one) => one === cpus[0]) ?? (isDefault ? "x86_64" : undefined);
  if (cpu === undefined || cpus.includes(pkg.target.architecture) || fitsArchitecture(pkg, files, cpu))
    return undefined;
  return architectureMisfit(pkg, attribute, plan.show(resource, attribute, cpu));
}

function wrongHandler({ plan, resource, pkg, files }: Pairing): Mismatch {
  const handler = textOf(resource, "handler");
  const runtime = textOf(resource, "runtime");
  // A layer may supply the handler, as those of monitoring agents do.
  const hasLayers = listOf(resource, "layers").length > 0 || isMarked(resource.unknown, "layers");
  if (!handler || !runtime || !files || hasLayers || holdsHandler(files, handler, runtime)) return undefined;
  const declared = pkg.target.handler;
  const suggestion =
    declared && holdsHandler(files, declared, runtime)
      ? quote(declared)
      : "a file at the root of the zip and its function";
  return {
    message: `its handler ${plan.show(resource, "handler")} matches no file in the package ${quote(pkg.name)} for the runtime ${plan.show(resource, "runtime")}`,
    fix: `set handler to ${suggestion}, or correct the runtime or the package's source`,
  };
}

function wrongRegion(plan: Plan, resource: PlannedResource, expected: Expectations | undefined): Mismatch {
  const region = regionOf(plan, resource);
  const bucket = expected?.buckets.find(({ name }) => name === resource.values.s3_bucket);
  const [attribute, home, what] = textOf(resource, "image_uri")
    ? ["image_uri", parseImageUri(textOf(resource, "image_uri") ?? "")?.region, "repository"]
    : ["s3_bucket", bucket?.region, "bucket"];
  if (region === undefined || home === undefined || region === home) return undefined;
  return {
    message: `it is in ${plan.show(resource, "region", region)}, but its ${what} is in ${plan.show(resource, attribute, home)}, and Lambda reads code only from its own region`,
    fix:
      what === "bucket"
        ? "give the package that region, and the store a bucket there under store.regions; or move the function"
        : "use a repository in the function's region, or move the function",
  };
}

/**
 * AWS provider 6 puts `region` in the plan. With older ones, it is known only from an existing resource or a constant.
 */
function regionOf(plan: Plan, resource: PlannedResource): string | undefined {
  const provider = plan.json.configuration?.provider_config?.[plan.configOf(resource)?.provider_config_key ?? ""];
  const constant = (provider?.expressions?.region as { constant_value?: unknown } | undefined)?.constant_value;
  const fallback = typeof constant === "string" && !isMarked(resource.unknown, "region") ? constant : undefined;
  return textOf(resource, "region") ?? textOf(resource, "arn")?.split(":")[3] ?? fallback;
}
