import { unqualified } from "../../aws/lambda/arn.ts";
import type { LiveCode } from "../../aws/lambda/replies.ts";
import { digestOfLayer } from "../../releases/running/evidence.ts";
import { hashInLambda } from "../../releases/running/match.ts";
import { codeOf } from "../../system/errors.ts";
import { warn } from "../../system/progress.ts";
import { quote } from "../../system/text.ts";
import type { PackageUse } from "../../terraform/package-use.ts";
import { listOf } from "../../terraform/resource.ts";
import type { Inspection } from "./inspection.ts";
import type { Fault } from "./verdict.ts";

/** A version must have the artifact of each of our layers that the state attaches, or that the config lists. */
export async function judgeLayers(use: PackageUse, code: LiveCode, inspection: Inspection): Promise<Fault | undefined> {
  const { workspace, layers, up } = inspection;
  for (const { arn, use: layer } of layers.filter(({ arn }) => listOf(use.resource, "layers").includes(arn))) {
    if (await hasLayer(code, layer.name, inspection)) continue;
    const fix = `run ${up}, which attaches the layer again`;
    return { status: "drifted", message: `it runs without the layer ${arn}`, fix };
  }
  for (const name of workspace.packages.find((pkg) => pkg.name === use.name)?.layers?.packages ?? []) {
    if (await hasLayer(code, name, inspection)) continue;
    const address = layers.find((layer) => layer.use.name === name)?.use.resource.address;
    return {
      status: "not-applied",
      message: `the config gives it the layer ${quote(name)}, and it runs without that layer's artifact`,
      fix: address
        ? `put ${address}.arn into its layers, with no data source or ignore_changes between, and run ${up}`
        : `publish the layer, attach that version, and run ${up}`,
    };
  }
  return undefined;
}

async function hasLayer(code: LiveCode, name: string, inspection: Inspection): Promise<boolean> {
  const { goal, reader, evidence, host } = inspection;
  const artifact = goal.artifacts.get(name);
  const own = inspection.layers.filter(({ use }) => use.name === name).map(({ arn }) => arn);
  // The version in the state has a verdict of its own.
  if (artifact === undefined || code.layers.some((arn) => own.includes(arn))) return true;

  // Another version may have the same files, as after a rollback. Another root module may publish the layer.
  const candidates = code.layers.filter((arn) => own.length === 0 || own.map(unqualified).includes(unqualified(arn)));
  let unread: string | undefined;
  for (const arn of candidates) {
    const hash = await reader.layer(arn).catch((error: unknown) => {
      if (codeOf(error) !== "access-denied") throw error;
      unread = arn;
    });
    if (hash === hashInLambda(artifact)) return true;
    if (hash === undefined && digestOfLayer(arn, await evidence()) === artifact.digest) return true;
  }
  if (unread === undefined || own.length > 0) return false;
  warn(host, "layer-unread", `without lambda:GetLayerVersion, ${unread} is taken to be the layer ${quote(name)}`);
  return true;
}
