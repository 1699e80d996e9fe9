import { posix } from "node:path";
import type { ManifestEntry } from "../archive/manifest/manifest.ts";
import { familyOf } from "../aws/lambda/runtimes.ts";
import type { BuildWarning, Need } from "../store/records/fingerprints.ts";
import { ShipError } from "../system/errors.ts";
import { listSome, quote } from "../system/text.ts";
import type { Package } from "../workspace/workspace.ts";
import { BOOTSTRAP, HANDLER, layerHoldsHandler } from "./handlers.ts";
import { PythonModules } from "./python/modules.ts";

export interface BuiltLayer {
  pkg: Package;
  /** Undefined if the store has lost its manifest. */
  entries: readonly ManifestEntry[] | undefined;
}

const CODES = { module: "import-missing", library: "library-missing", class: "handler-missing" } as const;
const NATIVE_CODE = /\.(node|so(\.\d+)*)$/;

/** Throws for what a function certainly lacks, and returns warnings of what it may lack. */
export function holdAgainstLayers(pkg: Package, needs: readonly Need[], layers: readonly BuiltLayer[]): BuildWarning[] {
  for (const layer of layers) requireFit(pkg, layer);
  const entries = layers.flatMap((layer) => layer.entries ?? []);
  const modules = new PythonModules(entries, { runtime: pkg.target.runtime, layer: true });
  const isMet = ({ kind, name, by }: Need): boolean => {
    if (kind === "class" && by === HANDLER)
      return layerHoldsHandler(
        entries.map(({ path }) => path),
        name,
        pkg.target.runtime,
      );
    if (name === BOOTSTRAP) return entries.some(({ path }) => path === name);
    if (kind === "class") return entries.some(({ path }) => /^java\/lib\/.+\.jar$/.test(path));
    if (kind === "library") return entries.some(({ path }) => posix.basename(path) === name);
    // Code that adds to sys.path can import from any folder of a layer.
    return (
      modules.has(name) ||
      (modules.hasPathFile && modules.findElsewhere(name) !== undefined) ||
      entries.some(({ path }) => !path.startsWith("python/") && `/${path}`.replace(/\.py$/, "/").includes(`/${name}/`))
    );
  };
  const hasUnknownLayer = pkg.layers?.hasExternal || layers.some((layer) => layer.entries === undefined);
  const seesAll = pkg.layers !== undefined && !hasUnknownLayer;

  return (["class", "module", "library"] as const).flatMap((kind) => {
    const code = CODES[kind];
    const unmet = needs.filter(
      (need, index) =>
        need.kind === kind && needs.findIndex(({ name }) => name === need.name) === index && !isMet(need),
    );
    const [first] = unmet;
    if (first === undefined || pkg.allow.includes(code)) return [];
    if (code === "handler-missing") {
      // A custom runtime often comes from a layer that the config does not mention.
      if (first.name === BOOTSTRAP ? !seesAll : hasUnknownLayer) return [];
      throw new ShipError({
        code,
        message: describeAbsentHandler(first, pkg),
        fix: `${first.fix}; if a layer has it, list that under layers`,
      });
    }
    if (hasUnknownLayer) return [];
    const describe = (some: readonly Need[]): string =>
      `${listSome(some.map(({ by, name }) => `${quote(by)} ${kind === "module" ? "imports" : "needs"} ${quote(name)}`))}, which is not in the package${seesAll ? ", its layers" : ""} or the runtime`;
    const certain = unmet.filter(({ isCertain }) => isCertain);
    if (seesAll && certain[0])
      throw new ShipError({ code: CODES.module, message: describe(certain), fix: certain[0].fix });
    const unless =
      pkg.layers || pkg.target.layer ? "" : "; if a layer has it, list that under layers, or write layers: [external]";
    return { code, message: `${describe(unmet)}: ${first.fix}${unless}` };
  });
}

function describeAbsentHandler({ name, by }: Need, { target }: Package): string {
  if (name === BOOTSTRAP)
    return `${target.runtime} starts "bootstrap", which is at the root of neither the package nor a layer`;
  return by === HANDLER
    ? `the handler ${quote(name)} matches no file in the package or its layers`
    : `the handler's class ${quote(name)} is neither in the package nor in a jar in its lib/`;
}

/** A layer's own build held its native code against its own target, which may not be the function's. */
function requireFit({ target, allow }: Package, { pkg: layer, entries = [] }: BuiltLayer): void {
  const { architecture, runtime } = layer.target;
  const native = entries.filter(({ path }) => NATIVE_CODE.test(path));
  const namesCpu = target.architecture === "arm64" ? /arm64|aarch64/ : /x86.64|x64|amd64/;
  const lacksCpu = architecture !== target.architecture && !native.some(({ path }) => namesCpu.test(path));
  if (native[0] && lacksCpu && !allow.includes("foreign-binary")) {
    throw new ShipError({
      code: "foreign-binary",
      message: `it runs on ${target.architecture}, but its layer ${quote(layer.name)} has native code for ${architecture}: ${quote(native[0].path)}`,
      fix: "give both the same architecture, or make a layer for each",
    });
  }
  if (familyOf(target.runtime) !== "python" || runtime === target.runtime || allow.includes("python-abi")) return;
  const [stray] = new PythonModules(entries, { runtime: target.runtime, layer: true }).strays;
  if (stray === undefined) return;
  throw new ShipError({
    code: "python-abi",
    message: `it runs on ${target.runtime}, but its layer ${quote(layer.name)} has ${quote(stray.path)}, built for ${stray.runtime}`,
    fix: "give both the same runtime, or make a layer for each",
  });
}
