// The second source of the list of functions: the config's `functions`. What follows the list does not know which it was.

import { connectToAws } from "../../aws/client-config.ts";
import { regionOf } from "../../aws/clients.ts";
import { shortNameOf, unqualified } from "../../aws/lambda/arn.ts";
import type { LiveCode } from "../../aws/lambda/replies.ts";
import type { Artifact } from "../../store/artifact.ts";
import { mapConcurrently } from "../../system/concurrency.ts";
import { ShipError } from "../../system/errors.ts";
import { type Host, report } from "../../system/progress.ts";
import { quote } from "../../system/text.ts";
import type { PackageUse } from "../../terraform/package-use.ts";
import { FUNCTION } from "../../terraform/resource.ts";
import { type IgnoredRule, isIgnored } from "../../workspace/ignored-rules.ts";
import { trafficOf } from "../../workspace/traffic.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import type { Route, RoutedFunction } from "./routes.ts";
import type { ServingReader } from "./serving.ts";

/** In place of a digest, for code that no release has. */
export const FOREIGN = "";

const CONCURRENT_LOOKUPS = 16;
const LISTED = "listed";

export interface ConfiguredFunction {
  /** The package. */
  name: string;
  /** What messages and `--ignore` call it: as in the config, and with its region if the package has several. */
  address: string;
  /** The address again, if it is listed by name and does not exist. */
  arn: string;
  region: string;
  /** Undefined if it does not exist. */
  latest: LiveCode | undefined;
}

export interface Lookup {
  workspace: Workspace;
  reader: ServingReader;
  host: Host;
}

/** Asks Lambda for the `functions` of these packages. */
export async function findConfigured(names: readonly string[], lookup: Lookup): Promise<ConfiguredFunction[]> {
  const { workspace, reader, host } = lookup;
  const places = await Promise.all(names.map((name) => placesOf(name, workspace)));
  const found = await mapConcurrently(places.flat(), CONCURRENT_LOOKUPS, async ({ typed, ...place }) => {
    const onWait = (): void => report(host, place.address, "working", "waiting for an update to end");
    const isArn = typed.startsWith("arn:");
    const latest = await (isArn
      ? reader.lambda.readFunction(typed, onWait)
      : reader.lambda.findFunction(typed, place.region, onWait));
    const arn = isArn || latest?.arn === undefined ? place.address : unqualified(latest.arn);
    reader.assume(arn, latest);
    return { ...place, arn, latest };
  });
  return withoutRepeats(found);
}

/** The region of the stack's bucket, or else of its credentials. */
async function homeRegionOf(workspace: Workspace): Promise<string> {
  const store = workspace.storeSettings();
  return (store.kind === "s3" && store.region) || (await connectToAws(store.kind === "s3" ? store : {})).config.region;
}

/** Where the package's zips are stored, and where its functions' names are looked up. */
export async function regionsOf(name: string, workspace: Workspace): Promise<readonly string[]> {
  return [workspace.storeSettings().packageRegions?.[name] ?? (await homeRegionOf(workspace))].flat();
}

type Place = Pick<ConfiguredFunction, "name" | "address" | "region"> & { typed: string };

async function placesOf(name: string, workspace: Workspace): Promise<Place[]> {
  const all = workspace.functionsOf(name);
  const regions = all.every((typed) => typed.startsWith("arn:")) ? [] : await regionsOf(name, workspace);
  return all.flatMap((typed) =>
    typed.startsWith("arn:")
      ? { name, typed, address: typed, region: regionOf(typed) }
      : regions.map((region) => ({ name, typed, address: regions.length > 1 ? `${typed}@${region}` : typed, region })),
  );
}

function withoutRepeats(all: readonly ConfiguredFunction[]): ConfiguredFunction[] {
  const byArn = new Map<string, ConfiguredFunction>();
  for (const one of all) {
    const first = byArn.get(one.arn) ?? one;
    byArn.set(one.arn, first);
    if (first.name === one.name) continue;
    throw new ShipError({
      code: "config-invalid",
      message: `the packages ${quote(first.name)} and ${quote(one.name)} both list the function ${one.arn}`,
      fix: "remove it from the functions of one",
    });
  }
  return [...byArn.values()];
}

/** lambda-ship moves the alias that `traffic` names, and others stay. Without `traffic`, every alias should follow. */
export function routesOfConfigured(
  { name, arn, latest }: ConfiguredFunction,
  workspace: Workspace,
  ignore: readonly IgnoredRule[],
): RoutedFunction {
  const alias = latest && trafficOf(workspace, name)?.alias;
  const routes: Route[] =
    alias === undefined
      ? []
      : [{ kind: "alias", arn: `${arn}:${alias}`, address: undefined, mover: "other", weights: {} }];
  const otherAliases = (other: string): Route["mover"] =>
    alias !== undefined || isIgnored(ignore, "not-serving", shortNameOf(other)) ? "nobody" : "other";
  return { arn, routes, hasVersions: latest !== undefined, otherAliases };
}

/** The function as a state would have it. `digest` is of the code that it has, and `version` the one that should serve. */
export function toUse(
  { name, address, arn, latest }: ConfiguredFunction,
  artifact: Artifact,
  { digest = artifact.digest, version }: { digest?: string; version?: string | undefined } = {},
): PackageUse {
  const { runtime, handler, architecture, variables } = latest?.settings ?? {};
  const settings = { runtime, handler, architectures: [architecture], environment: [{ variables }] };
  const resource = {
    address,
    mode: LISTED,
    type: FUNCTION,
    values: { arn, version, layers: latest?.layers, ...settings },
  };
  return { resource, name, artifact, digest, isSigned: false, signingJob: undefined };
}

/** Whether it comes from the config, and so is in no state. */
export function isConfigured({ resource }: PackageUse): boolean {
  return resource.mode === LISTED;
}
