import { posix } from "node:path";
import { listSome, quote } from "../../system/text.ts";
import type { Measured } from "../inspect/measure.ts";

export interface ZipListing extends Pick<Measured, "files" | "dependencies"> {
  /** Whether the store has a record of its contents. */
  hasRecord: boolean;
}

type File = ZipListing["files"][number];

const COMPILED_OR_PACKED = /\.(jar|war|class|dll|so(\.\d+)*|node|wasm|whl|egg|gem|gemspec|zip|pyz|tgz|tar(\.\w+)?)$/i;
const PROGRAM = /(^|\/)bootstrap$|(^|\/)(bin|extensions)\/[^/.]+$/;
const DEPS_JSON = /\.deps\.json$/;
const JAVASCRIPT = /\.[cm]?js$/;
/** Beyond this, a program is no shell script, and a JavaScript file is probably a bundle. */
const MAX_HANDWRITTEN_BYTES = 100_000;

/** The builders that report all the dependencies that they ship. `files` ships only those that describe themselves. */
const OWN_BUILDERS = ["files", "node", "python", "go", "maven"];

/** Why the zip may hold more of other people's code than is listed. Undefined if nothing suggests so. */
export function whyIncomplete(zip: ZipListing, builder: string | undefined): string | undefined {
  // The Node builder always leaves a record, since a bundle does not describe itself.
  if (!zip.hasRecord && (builder === undefined || builder === "node"))
    return "it was stored without a record of its contents";

  const isOwnBuild = OWN_BUILDERS.includes(builder ?? "");
  const mayBeBundle = ({ path, size }: File): boolean =>
    JAVASCRIPT.test(path) && builder !== "node" && (!isOwnBuild || size > MAX_HANDWRITTEN_BYTES);
  const assemblies = zip.files.flatMap(({ path }) => (DEPS_JSON.test(path) ? path.replace(DEPS_JSON, ".dll") : []));
  // Maven and .NET name every dependency, so what remains is the function's own.
  const isOwnCode = ({ path }: File): boolean =>
    assemblies.includes(path) || (builder === "maven" && path.endsWith(".class"));
  const unknown = withoutOwner(zip).filter((file) => (isOpaque(file) && !isOwnCode(file)) || mayBeBundle(file));
  if (unknown.length > 0) return `what is in ${listSome(unknown.map(({ path }) => quote(path)))} cannot be told`;

  const isMadeElsewhere = builder === "command" || builder === "archive";
  return isMadeElsewhere && zip.dependencies.length + assemblies.length === 0
    ? "another tool made its files, and they do not say what they hold"
    : undefined;
}

function isOpaque({ path, size }: File): boolean {
  return COMPILED_OR_PACKED.test(path) || (PROGRAM.test(path) && size > MAX_HANDWRITTEN_BYTES);
}

function withoutOwner({ files, dependencies }: ZipListing): File[] {
  const owned = new Set(dependencies.flatMap(({ paths }) => paths));
  return files.filter((file) => {
    for (let path = file.path; path !== "."; path = posix.dirname(path)) if (owned.has(path)) return false;
    return true;
  });
}
