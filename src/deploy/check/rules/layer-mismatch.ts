import { unzippedSize } from "../../../archive/manifest/manifest.ts";
import { UNZIPPED_LIMIT } from "../../../aws/lambda/limits.ts";
import { formatBytes, listSome, quote } from "../../../system/text.ts";
import type { PlanEvaluator } from "../../../terraform/configuration/evaluator.ts";
import { plain, symbolOf } from "../../../terraform/hcl/evaluate/values.ts";
import { findPackageUses } from "../../../terraform/package-use.ts";
import { isMarked, type PlannedResource } from "../../../terraform/plan/plan.ts";
import { FUNCTION, LAYER, listOf, textOf } from "../../../terraform/resource.ts";
import type { Built, Fault, RuleContext } from "./rule.ts";

/** A function or layer whose files are known. */
interface Deployed extends Pick<Built, "layerImports"> {
  resource: PlannedResource;
  name: string;
  files: NonNullable<Built["files"]>;
}

type Mismatch = Pick<Fault, "message" | "fix"> | undefined;

const MODULE_IN_LAYER = [
  /^nodejs\/(?:node\d+\/)?node_modules\/((?:@[^/]+\/)?[^/]+?)(?:\/|\.(?:js|json|node)$|$)/,
  /^python\/(?:lib\/python[\d.]+\/site-packages\/)?([^/.]+)/,
];

/** Checks each function that has layers against those that the plan gives it. */
export function layerMismatch(context: RuleContext): Fault[] {
  return findMismatches(context, { withLayers: true });
}

/** A function without layers must hold all that it imports. */
export function importMissing(context: RuleContext): Fault[] {
  return findMismatches(context, { withLayers: false });
}

function findMismatches(
  { plan, evaluator, artifacts, expected }: RuleContext,
  { withLayers }: { withLayers: boolean },
): Fault[] {
  const uses = findPackageUses(plan.resources, artifacts ?? expected?.tfvars?.artifacts ?? new Map());
  const deployed = uses.flatMap(({ resource, name, digest }): Deployed[] => {
    const wanted = expected?.wanted.get(name);
    return wanted?.files && wanted.digest === digest ? [{ ...wanted, resource, name, files: wanted.files }] : [];
  });
  const ownLayers = new Map(
    deployed
      .filter(({ resource }) => resource.type === LAYER)
      .map((layer) => [textOf(layer.resource, "arn") ?? `<${layer.resource.address}.arn>`, layer]),
  );
  return deployed
    .filter(({ resource }) => resource.type === FUNCTION)
    .flatMap((code) => {
      const arns = layersOf(code.resource, evaluator);
      if ((arns?.length !== 0) !== withLayers) return [];
      const layers = (arns ?? []).flatMap((arn) => ownLayers.get(arn) ?? []);
      // Another layer may have the module, and so may a folder that a variable adds to the search path.
      const seesAll =
        layers.length === arns?.length && !/(NODE_|PYTHON)PATH/.test(variablesOf(code.resource, evaluator));
      const checksImports = seesAll && !expected?.packages.get(code.name)?.allow.includes("import-missing");
      return [tooLarge(code, layers), checksImports ? lacksImport(code, layers) : undefined].flatMap((mismatch) =>
        mismatch ? { level: "error" as const, address: code.resource.address, ...mismatch } : [],
      );
    });
}

/** ARNs, and for one that is known only after apply, its symbol. Undefined if the list cannot be told. */
function layersOf(resource: PlannedResource, evaluator: PlanEvaluator): string[] | undefined {
  if (!isMarked(resource.unknown, "layers")) return listOf(resource, "layers");
  const listed = plain(evaluator.argumentsOf(resource).get("layers") ?? null);
  return Array.isArray(listed) ? listed.map(symbolOf) : undefined;
}

function variablesOf(resource: PlannedResource, evaluator: PlanEvaluator): string {
  return (
    JSON.stringify(resource.values.environment) + symbolOf(evaluator.argumentsOf(resource).get("environment") ?? null)
  );
}

function tooLarge(code: Deployed, layers: readonly Deployed[]): Mismatch {
  const sizes = [code, ...layers].map(({ name, files }) => ({ name, size: unzippedSize(files) }));
  const total = unzippedSize(sizes);
  if (total <= UNZIPPED_LIMIT) return undefined;
  const parts = sizes.map(({ name, size }) => `${name} ${formatBytes(size)}`).join(", ");
  return {
    message: `its code and layers are ${formatBytes(total)} unzipped (${parts}), over Lambda's limit of ${formatBytes(UNZIPPED_LIMIT)}`,
    fix: `see what is large with lambda-ship inspect ${code.name}, or ship the function as a container image`,
  };
}

function lacksImport({ layerImports }: Deployed, layers: readonly Deployed[]): Mismatch {
  if (layerImports.length === 0) return undefined;
  const paths = layers.flatMap(({ files }) => files.map(({ path }) => path));
  const modules = new Set(paths.flatMap((path) => MODULE_IN_LAYER.flatMap((place) => place.exec(path)?.[1] ?? [])));
  const lacking = layerImports.filter(({ name }) => !modules.has(name));
  if (lacking.length === 0) return undefined;
  const imports = listSome(lacking.map(({ name, importer }) => `${quote(importer)} imports ${quote(name)}`));
  return {
    message: `${imports}, which is not in its package or the runtime, and ${layers.length > 0 ? "none of its layers has it" : "it has no layers"}`,
    fix: "add the dependency to the package, as with build: python or build: node; or attach the layer that has it",
  };
}
