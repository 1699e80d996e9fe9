import { quote, suggest } from "../system/text.ts";
import type { ConfigFile } from "./config-file.ts";
import type { PackageConfig } from "./schema.ts";
import type { Layers } from "./workspace.ts";

const EXTERNAL = "external";

/** A package's list is all of its layers, so it replaces the default one. Layers and images have none. */
export function readLayers(name: string, config: PackageConfig, file: ConfigFile): Layers | undefined {
  const { packages, defaults } = file.config;
  const path = config.layers ? ["packages", name, "layers"] : ["defaults", "layers"];
  if (config.layer && config.layers) {
    throw file.errorAt({ path, message: `the layer ${quote(name)} cannot have layers`, fix: "remove layers" });
  }
  const listed = config.layer || config.image !== undefined ? undefined : (config.layers ?? defaults?.layers);
  if (listed === undefined) return undefined;

  const known = Object.keys(packages).filter((each) => packages[each]?.layer);
  for (const [index, layer] of listed.entries()) {
    if (layer === EXTERNAL || known.includes(layer)) continue;
    const isPackage = Object.hasOwn(packages, layer);
    throw file.errorAt({
      path: [...path, index],
      message: isPackage ? `package ${quote(layer)} is not a layer` : `there is no layer ${quote(layer)}`,
      fix: isPackage ? "give it layer: true" : suggest(layer, [...known, EXTERNAL]),
    });
  }
  return {
    packages: [...new Set(listed)].filter((layer) => known.includes(layer)),
    hasExternal: listed.includes(EXTERNAL) && !known.includes(EXTERNAL),
  };
}
