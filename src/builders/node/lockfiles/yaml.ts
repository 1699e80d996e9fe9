import { CORE_SCHEMA, loadAll } from "js-yaml";
import { isFile } from "../../../system/files/lookup.ts";
import { parseFile } from "../../inputs/text-files.ts";

/**
 * The last document of a YAML file, since pnpm may put one about itself first; empty if there is none. js-yaml reads a
 * large lockfile several times as fast as the parser that gives the config its line numbers.
 */
export function readYamlFile<T extends object>(location: string): Partial<T> {
  if (!isFile(location)) return {};
  return parseFile<T>(location, (text) => loadAll(text, null, { schema: CORE_SCHEMA }).at(-1) ?? {});
}
