// Fills in each new package's `layers` from what Terraform attaches to its functions.

import type { PackageFile } from "../../archive/package-file.ts";
import { placeInLayer } from "../../builders/layer.ts";
import { dependenceOf } from "../../terraform/hcl/evaluate/unknowns.ts";
import { plain } from "../../terraform/hcl/evaluate/values.ts";
import type { Config } from "../../workspace/schema.ts";
import type { Instance } from "../read/instance.ts";
import { isLayer } from "../read/kinds.ts";
import type { ImportedPackage } from "./assign.ts";
import { agreeOnSettings } from "./settings.ts";

const EXTERNAL = "external";

/** `packageOf` has the package of each function and layer that has one. */
export function addLayers(
  packages: readonly ImportedPackage[],
  packageOf: ReadonlyMap<Instance, string>,
  config: Config,
): void {
  const attachedTo = (consumer: Instance): string[] => {
    const list = plain(consumer.given("layers") ?? []);
    const names = (Array.isArray(list) ? list : [list]).flatMap((item) => {
      const ours = dependenceOf(item).origins.filter(
        (origin) => packageOf.has(origin as Instance) && isLayer(origin as Instance),
      );
      // Of a choice between several, any one may be attached.
      return ours.length === 1 && Array.isArray(list) ? (packageOf.get(ours[0] as Instance) as string) : EXTERNAL;
    });
    return [...new Set(names)];
  };
  const functions = [...packageOf.keys()].filter((consumer) => !isLayer(consumer));
  for (const layer of packages) {
    const users = functions.filter((consumer) => attachedTo(consumer).includes(layer.name));
    if (users.length > 0) markAsLayer(layer, users, config);
  }

  const isMarked = (name: string): boolean =>
    (packages.find((one) => one.name === name)?.entry ?? config.packages[name])?.layer === true;
  for (const { entry, uses } of packages) {
    if (entry === undefined || uses.length === 0 || entry.image || uses.some(({ consumer }) => isLayer(consumer)))
      continue;
    const lists = uses.map(({ consumer }) => attachedTo(consumer));
    const isEverywhere = (name: string): boolean => isMarked(name) && lists.every((list) => list.includes(name));
    const layers = [...new Set(lists.flat().map((name) => (isEverywhere(name) ? name : EXTERNAL)))];
    if (layers.length > 0 || config.defaults?.layers) entry.layers = layers;
  }
}

/** `layer: true` moves files to where the runtime looks for them, so it is set only where it surely moves none. */
function markAsLayer({ entry, files, uses }: ImportedPackage, users: readonly Instance[], { defaults }: Config): void {
  if (entry === undefined || !uses.every(({ consumer }) => isLayer(consumer))) return;
  const ofUsers = agreeOnSettings(users, undefined, []);
  const own = (entry.runtime as string | undefined) ?? defaults?.runtime;
  const target = { runtime: own ?? ofUsers.runtime, architecture: "x86_64", handler: undefined, layer: true } as const;
  const listed = files?.map((path) => ({ path }) as PackageFile);
  const isLaidOut =
    entry.layer === true || (entry.build === undefined && listed && placeInLayer(listed, target) === listed);
  if (!isLaidOut && own !== undefined) return;
  entry.layer = true;
  if (!isLaidOut) return;
  if (own === undefined && ofUsers.runtime) entry.runtime = ofUsers.runtime;
  if (entry.architecture === undefined && ofUsers.architecture === "arm64" && defaults?.architecture !== "arm64") {
    entry.architecture = ofUsers.architecture;
  }
}
