import { dirname } from "node:path";
import { stringify } from "yaml";
import type { Source } from "../../archive/scan/scanner.ts";
import { relativePath } from "../../files/paths.ts";
import type { ConfigFile } from "../../workspace/config-file.ts";
import type { Recipe } from "./recipe.ts";
import type { Settings } from "./settings.ts";

/** A package as the config holds it, with only the keys that its defaults do not already give. */
export function toConfigEntry(recipe: Partial<Recipe>, settings: Settings, { path, config }: ConfigFile): object {
  const { defaults = {} } = config;
  const { sources = [], exclude = [], executable = [] } = recipe;
  const items = sources.map((source) => toItem(source, dirname(path)));
  const { runtime, architecture, handler } = settings;
  const entry = {
    source: items.length > 1 ? items : (items[0] ?? "<path>"),
    runtime: runtime === defaults.runtime ? undefined : runtime,
    architecture: architecture === (defaults.architecture ?? "x86_64") ? undefined : architecture,
    handler,
    build: recipe.build ?? (defaults.build && "files"),
    layer: recipe.layer,
    exclude: exclude.length > 0 ? exclude : undefined,
    executable: executable.length > 0 ? executable : undefined,
  };
  return Object.fromEntries(Object.entries(entry).filter(([, value]) => value !== undefined));
}

function toItem(source: Source, root: string): string | object {
  if ("content" in source) return source;
  const from = relativePath(root, source.from);
  return source.to === "" ? from : { from, to: source.to };
}

export function flowYaml(entry: object): string {
  return stringify(entry, { collectionStyle: "flow", lineWidth: 0, doubleQuotedAsJSON: true }).trim();
}
