import { dirname } from "node:path";
import { stringify } from "yaml";
import type { Source } from "../../archive/scan/scanner.ts";
import { relativePath } from "../../system/files/paths.ts";
import type { ConfigFile } from "../../workspace/config-file.ts";
import { type Recipe, SOME_PATH } from "./recipe.ts";
import type { Settings } from "./settings.ts";

/** A package as the config holds it. */
export type Entry = Record<string, unknown>;

/** With only the keys that its defaults do not already give. */
export function toConfigEntry(recipe: Partial<Recipe>, settings: Settings, { path, config }: ConfigFile): Entry {
  const { defaults = {} } = config;
  const { sources = [], exclude = [], executable = [], archive, image } = recipe;
  const items = sources.map((source) => toItem(source, dirname(path)));
  const { runtime, architecture, handler } = settings;
  const ownArchitecture = architecture === (defaults.architecture ?? "x86_64") ? undefined : architecture;
  const locate = (location = SOME_PATH): string =>
    location === SOME_PATH ? location : relativePath(dirname(path), location);
  if (image !== undefined) {
    const { repository = "<repository>", context, dockerfile, ...rest } = image;
    const built = {
      repository,
      context: locate(context),
      ...(dockerfile && { dockerfile: locate(dockerfile) }),
      ...rest,
    };
    return withoutUndefined({ image: built, architecture: ownArchitecture });
  }
  return withoutUndefined({
    ...(archive ? { archive: locate(archive) } : { source: items.length > 1 ? items : (items[0] ?? SOME_PATH) }),
    runtime: runtime === defaults.runtime ? undefined : runtime,
    architecture: ownArchitecture,
    handler: handler === defaults.handler ? undefined : handler,
    build: archive ? undefined : (recipe.build ?? (defaults.build && "files")),
    before: recipe.before,
    layer: recipe.layer,
    region: settings.region === defaults.region ? undefined : settings.region,
    exclude: exclude.length > 0 ? exclude : undefined,
    executable: executable.length > 0 ? executable : undefined,
  });
}

function withoutUndefined(entry: Entry): Entry {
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
