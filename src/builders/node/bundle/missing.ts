import { join, posix } from "node:path";
import { reportAbsent } from "../../../starts/node/absent-imports.ts";
import type { Load } from "../../../starts/node/code/loads.ts";
import { runtimeHas, sdkPattern } from "../../../starts/node/sdk.ts";
import { isListed, isPath, packageNameOf } from "../../../starts/node/specifiers.ts";
import { ShipError } from "../../../system/errors.ts";
import { quote } from "../../../system/text.ts";
import { installScriptOf } from "../install/scripts.ts";
import { namesPackage } from "./failure.ts";
import { fileOfExternal, formatOfExternal } from "./interop.ts";
import type { BundleImport, BundleJob } from "./job.ts";
import { labelOf } from "./labels.ts";
import type { Lookups } from "./lookups.ts";
import { outputFor } from "./pass.ts";
import type { BundledEntry } from "./setup.ts";

/** Whether an import that esbuild could not resolve is left for run time, to be judged once the bundle is made. */
export function mayStayMissing(unresolved: BundleImport, lookups: Lookups, { layers, settings }: BundleJob): boolean {
  const { importer, specifier } = unresolved;
  if (lookups.isDependency(importer)) return true;
  if (!namesPackage(unresolved, lookups)) return false;
  const name = packageNameOf(specifier);
  if (layers?.names.includes(name)) return true;
  const { production, development } = lookups.checkout.declaredFor(lookups.packages.placeOf(importer));
  // What package.json lists and the lockfile lacks is a stale lockfile.
  if ([...production, ...development].includes(name)) return false;
  return layers?.isComplete === false || sdkPattern(settings.node).test(specifier);
}

/** The user's own imports that are left to the layers. */
export async function checkLeftToLayers(outcome: BundledEntry, job: BundleJob): Promise<void> {
  const { findings, lookups, pass, entry } = outcome;
  const { layers, settings, context } = job;
  const kept = outputFor(pass, entry).imports.map(({ path }) => path);
  for (const each of [...findings.missing, ...findings.provided]) {
    const { importer, specifier } = each;
    const name = packageNameOf(specifier);
    if (lookups.isDependency(importer) || runtimeHas(name, settings.node) || !kept.includes(specifier)) continue;
    const loads = (await loadsOf(importer, outcome)).filter((load) => load.specifier === specifier);
    if (loads.length > 0 && loads.every(({ when }) => when === "caught")) continue;
    const isProvided = isListed(settings.provided, name);
    const fix = isProvided ? "take it out of build.provided" : "add it to package.json";
    const isCertain = await isAlwaysReached(each, outcome);
    reportAbsent({ name, importer: labelOf(importer, lookups), isCertain, isProvided, fix }, layers, context);
  }
}

/** A dependency may import what is not installed, as long as loading the handler does not come to that import. */
export async function refuseCertainFailures(
  outcome: BundledEntry,
  job: BundleJob,
  isJudgedLater: (name: string) => boolean,
): Promise<void> {
  const { findings, lookups } = outcome;
  const code = "import-missing";
  for (const { importer, specifier } of job.context.allows(code) ? [] : findings.missing) {
    const installed = lookups.packages.packageWith(importer);
    const name = packageNameOf(specifier);
    const isSupplied = runtimeHas(name, job.settings.node) || job.layers?.names.includes(name);
    if (installed === undefined || isSupplied || (specifier.startsWith(".") && isJudgedLater(installed.name))) continue;
    if (!(await isAlwaysReached({ importer, specifier }, outcome))) continue;
    const label = labelOf(importer, lookups);
    if (job.layers?.isComplete === false && !isPath(specifier)) {
      reportAbsent({ name, importer: label, isCertain: true, fix: "add it to package.json" }, job.layers, job.context);
      continue;
    }
    throw new ShipError({
      code,
      message: `${quote(label)} imports ${quote(specifier)} as it loads, and that is not installed`,
      fix: `add ${quote(name)} to package.json and the lockfile; if a layer has it, list it in build.provided; if an install script makes it, set build.scripts to true`,
    });
  }
}

/** For packages that are kept apart, and in which esbuild met a fault: Node may meet the same one. */
export async function refuseBrokenPackages(
  names: ReadonlySet<string>,
  outcome: BundledEntry,
  job: BundleJob,
): Promise<void> {
  const code = "import-missing";
  const { packages } = outcome.lookups;
  for (const each of job.context.allows(code) ? [] : outcome.findings.externals) {
    if (!names.has(packageNameOf(each.specifier)) || !(await isAlwaysReached(each, outcome))) continue;
    const isImported = job.settings.format === "esm" && formatOfExternal(each, "import", packages) === "esm";
    const found = fileOfExternal(each, isImported ? "import" : "require", packages);
    const installed = found && packages.packageWith(join(found.folder, found.path));
    // What an install script would make has an error of its own.
    if (
      !found ||
      !installed ||
      installScriptOf(installed.packageJson) ||
      installed.files.some(({ path }) => path === "binding.gyp")
    )
      continue;
    const tree = new (await import("../../../starts/node/code/file-tree.ts")).FileTree(installed.files);
    const lacking = tree
      .follow([tree.find(found.path) ?? []].flat())
      .outward.find(
        ({ importer, specifier, when }) =>
          when === "always" && isPath(specifier) && !posix.join(importer, "..", specifier).startsWith("."),
      );
    if (lacking === undefined) continue;
    throw new ShipError({
      code,
      message: `${quote(`${installed.name}/${lacking.importer}`)} imports ${quote(lacking.specifier)} as it loads, and the package has no such file`,
      fix: `use another version of ${quote(installed.name)}: this one cannot be ${isImported ? "imported" : "required"} by Node either`,
    });
  }
}

/** For a shipped package whose CommonJS entry only requires its ES module, as a newer Node allows and Lambda does not. */
export async function refuseRequiredModules(outcome: BundledEntry, { context }: BundleJob): Promise<void> {
  const code = "esm-required";
  const { packages, checkout } = outcome.lookups;
  for (const each of context.allows(code) ? [] : outcome.findings.externals) {
    if (formatOfExternal(each, "import", packages) === "esm") continue;
    const found = fileOfExternal(each, "require", packages);
    const location = found && join(found.folder, found.path);
    if (location === undefined || !/require\(["'][^"']+\.mjs["']\)/.test(checkout.textOf(location))) continue;
    const load = (await loadsOf(location, outcome)).find(
      ({ specifier, when }) => when === "always" && specifier.endsWith(".mjs"),
    );
    if (load === undefined) continue;
    throw new ShipError({
      code,
      message: `${quote(each.specifier)} requires the ES module ${quote(load.specifier)}, which Lambda's Node does not allow by default`,
      fix: `use an earlier version of it; or set NODE_OPTIONS=--experimental-require-module on the function, and add allow: [${code}]`,
    });
  }
}

/** Whether loading the handler comes to this import, whatever happens. */
async function isAlwaysReached(target: Omit<BundleImport, "resolved">, outcome: BundledEntry): Promise<boolean> {
  const { graph, pass } = outcome;
  if (!(await alwaysLoads(target.importer, target.specifier, outcome))) return false;
  const reached = new Set(graph.paths.filter((each) => pass.locate(each) === target.importer));
  for (const path of reached) {
    if (path === graph.start) return true;
    for (const importer of graph.paths.filter((each) => !reached.has(each))) {
      for (const { kind, original = "" } of graph.importsOf(importer).filter((each) => each.path === path)) {
        if (kind === "import-statement" || (await alwaysLoads(pass.locate(importer), original, outcome)))
          reached.add(importer);
      }
    }
  }
  return false;
}

async function alwaysLoads(location: string, specifier: string, outcome: BundledEntry): Promise<boolean> {
  return (await loadsOf(location, outcome)).some((load) => load.specifier === specifier && load.when === "always");
}

function loadsOf(location: string, { lookups }: BundledEntry): Promise<Load[]> {
  return lookups.checkout.onDisk(["loads", location], async (): Promise<Load[]> => {
    const [{ readCode }, { loadsIn }] = await Promise.all([
      import("./own-code.ts"),
      import("../../../starts/node/code/loads.ts"),
    ]);
    const { program } = await readCode(location, lookups);
    return program ? loadsIn(program) : [];
  });
}
