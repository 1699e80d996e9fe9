// Why `deploy` must not give a function its package's code. All of it is known before anything changes.

import { imageExists } from "../../aws/ecr/access.ts";
import { replicaOf } from "../../aws/ecr/uri.ts";
import { LATEST, qualifierOf, shortNameOf } from "../../aws/lambda/arn.ts";
import { findStoredMisfit, type Misfit } from "../../build/target-fit.ts";
import { regionsOf } from "../../releases/running/configured.ts";
import { hashInLambda } from "../../releases/running/match.ts";
import { CONCURRENT_READS } from "../../releases/running/observe.ts";
import { servedBy } from "../../releases/running/serving.ts";
import { holdsHandler } from "../../starts/handlers.ts";
import type { Artifact } from "../../store/artifact.ts";
import { readManifest } from "../../store/records/manifests.ts";
import { mapConcurrently } from "../../system/concurrency.ts";
import { codeOf } from "../../system/errors.ts";
import { quote } from "../../system/text.ts";
import { commandLine } from "../../terraform/next-steps.ts";
import { isIgnored } from "../../workspace/ignored-rules.ts";
import type { Package } from "../../workspace/workspace.ts";
import type { Finding } from "../check/finding.ts";
import { argumentsOf } from "./infrastructure.ts";
import type { Survey, Surveyed } from "./survey.ts";

/** `isChosen`: the code is a release's, which today's config may not describe. */
type Judging = Survey & { isChosen: boolean };

export async function findRefusals(all: readonly Surveyed[], judging: Judging): Promise<Finding[]> {
  const found = await mapConcurrently(all, CONCURRENT_READS, async (one): Promise<Finding[]> => {
    const pkg = judging.workspace.packages.find(({ name }) => name === one.name) as Package;
    const judgesFit = !isIgnored(judging.ignore, "target-mismatch", one.address);
    const [misfit, signed, layer] = await Promise.all([
      judgesFit ? findMisfit(one, pkg, judging) : undefined,
      one.setsCode ? findSigning(one, judging) : undefined,
      findOtherLayer(one, pkg, judging),
    ]);
    const error = (rule: Finding["rule"], fault: Misfit | undefined): Finding[] =>
      fault ? [{ rule, level: "error", address: one.address, ...fault }] : [];
    return [
      ...error("target-mismatch", misfit),
      ...error("signed-code", signed),
      ...error("layer-changed", layer),
      ...judgeAliases(one),
    ];
  });
  return found.flat();
}

async function findMisfit(one: Surveyed, pkg: Package, judging: Judging): Promise<Misfit | undefined> {
  const { artifact, latest, setsCode } = one;
  const kindOf = (isImage: boolean): string => (isImage ? "an image" : "a zip");
  if ((artifact.kind === "image") !== (latest.imageUri !== undefined)) {
    return {
      message: `it runs ${kindOf(latest.imageUri !== undefined)}, and the package ${quote(pkg.name)} is ${kindOf(artifact.kind === "image")}`,
      fix: "Lambda cannot change that: list another function, and have the infrastructure's Terraform create it",
    };
  }
  const misfit = judging.isChosen
    ? undefined
    : await findStoredMisfit(judging.store, pkg, artifact.digest, latest.settings);
  if (misfit || !setsCode) return misfit;
  return (await findOtherHandler(one, pkg, judging)) ?? findOtherRegion(one, judging);
}

async function findOtherHandler(
  { latest, artifact }: Surveyed,
  pkg: Package,
  judging: Judging,
): Promise<Misfit | undefined> {
  const { handler, runtime, variables = {} } = latest.settings;
  const declared = judging.isChosen ? undefined : pkg.target.handler;
  if (artifact.kind === "image" || !handler || runtime?.startsWith("provided") || handler === declared)
    return undefined;
  // A layer may supply the handler, as those of monitoring agents do. A variable then names ours.
  const hasLayers = latest.layers.length > 0;
  if (hasLayers && (declared === undefined || Object.values(variables).includes(declared))) return undefined;
  if (declared !== undefined) {
    return {
      message: `its handler is ${quote(handler)}, but that of the package ${quote(pkg.name)} is ${quote(declared)}`,
      fix: "make them agree; or, if the package's functions have several handlers, remove handler from the package",
    };
  }
  const files = (await readManifest(judging.store, pkg.name, artifact.digest))?.entries;
  if (files === undefined || holdsHandler(files, handler, runtime)) return undefined;
  return {
    message: `its handler ${quote(handler)} matches no file in the package ${quote(pkg.name)}`,
    fix: "correct the package's source, or the function's handler",
  };
}

/** Lambda reads code only from its own region. */
async function findOtherRegion(
  { name, region, artifact }: Surveyed,
  { workspace }: Judging,
): Promise<Misfit | undefined> {
  if (artifact.kind === "local") return undefined;
  if (artifact.kind === "s3") {
    const regions = await regionsOf(name, workspace);
    if (regions.includes(region)) return undefined;
    return {
      message: `it is in ${region}, where the package ${quote(name)} is not stored`,
      fix: `give the package region: [${[...regions, region].join(", ")}], and the store a bucket under store.regions.${region}`,
    };
  }
  const replica = replicaOf(artifact.uri, region);
  const store = workspace.storeSettings();
  // The repository may be in an account that only Lambda can pull from.
  if (replica === artifact.uri || (await unlessDenied(imageExists(replica, store.kind === "s3" ? store : {}), true)))
    return undefined;
  return {
    message: `it is in ${region}, where ECR does not have ${replica}`,
    fix: `replicate the repository to ${region}; if it is, run the command again when the image has arrived`,
  };
}

async function findSigning({ arn, latest, artifact }: Surveyed, { reader }: Judging): Promise<Misfit | undefined> {
  if (artifact.kind === "image") return undefined;
  if (!latest.isSigned && !(await unlessDenied(reader.lambda.checksSignatures(arn), false))) return undefined;
  return {
    message: "it takes signed code, and deploy does not sign",
    fix: "remove the package's functions, and deploy it with Terraform and an aws_signer_signing_job",
  };
}

async function findOtherLayer(
  { latest, region }: Surveyed,
  pkg: Package,
  judging: Judging,
): Promise<Misfit | undefined> {
  const { workspace, reader, artifacts } = judging;
  const own = (pkg.layers?.packages ?? []).filter((name) => artifacts.has(name));
  if (own.length === 0) return undefined;
  // Another account's layer may be readable by Lambda alone.
  const attached = await Promise.all(latest.layers.map((arn) => unlessDenied(reader.layer(arn), null)));
  const name = own.find((one) => !attached.includes(hashInLambda(artifacts.get(one) as Artifact)));
  if (name === undefined) return undefined;
  const unread = latest.layers.filter((_arn, index) => attached[index] === null);
  const publish = workspace.usesTerraform
    ? `run ${commandLine("up", workspace)}, and attach that layer`
    : `have the infrastructure's Terraform publish and attach a version with ${argumentsOf(artifacts.get(name) as Artifact, region)}`;
  return {
    message: `none of its layers has the present files of the layer ${quote(name)}, and only Terraform publishes and attaches layers`,
    fix: `${publish}; then deploy again${unread.length > 0 ? `. If ${unread.join(" or ")} has them, allow lambda:GetLayerVersion` : ""}`,
  };
}

function judgeAliases({ name, expected, routes, shifted }: Surveyed): Finding[] {
  if (shifted && !shifted.alias) {
    const message = `the traffic of the package ${quote(name)} names this alias, which does not exist`;
    const fix = "add an aws_lambda_alias with lifecycle { ignore_changes = [function_version, routing_config] }";
    return [{ rule: "traffic-setup", level: "error", address: shortNameOf(shifted.arn), message, fix }];
  }
  return routes
    .filter((route) => route !== shifted && route.mover === "other")
    .filter((route) => servedBy(route).some(({ version, code }) => version !== LATEST && code?.hash !== expected))
    .map(({ arn }) => ({
      rule: "not-serving",
      level: "error",
      address: shortNameOf(arn),
      message: `this alias would keep its requests on the old code, since the package ${quote(name)} has no traffic`,
      fix: `give the package traffic: { alias: ${qualifierOf(arn)} }; or, if the alias is meant to stay, add { rule: not-serving, address: ${quote(shortNameOf(arn))} } to check.ignore`,
    }));
}

function unlessDenied<T, Otherwise>(asking: Promise<T>, otherwise: Otherwise): Promise<T | Otherwise> {
  return asking.catch((error: unknown) => (codeOf(error) === "access-denied" ? otherwise : Promise.reject(error)));
}
