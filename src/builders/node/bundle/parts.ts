import { dirname, posix } from "node:path";
import { inlineFile, type PackageFile } from "../../../archive/package-file.ts";
import { bytesOf } from "../../../archive/read-file.ts";
import { packageNameOf } from "../../../starts/node/specifiers.ts";
import { ShipError } from "../../../system/errors.ts";
import { relativePath } from "../../../system/files/paths.ts";
import { quote } from "../../../system/text.ts";
import { withoutTokens } from "../../secrets/index-tokens.ts";
import { explainPass } from "./failure.ts";
import { formatOfExternal } from "./interop.ts";
import type { BundleImport, BundleJob } from "./job.ts";
import { type BundleFiles, outputOf } from "./output.ts";
import { outputFor } from "./pass.ts";
import { formatOf } from "./settings.ts";
import { type FinalEntry, runEsbuild } from "./setup.ts";

/** One bundle of a package: the handler's, or that of a file which is run by its path, such as a worker. */
export interface BundlePart extends BundleFiles {
  job: BundleJob;
  outcome: FinalEntry;
}

/** The handler's comes first. */
export async function bundleParts(job: BundleJob): Promise<[BundlePart, ...BundlePart[]]> {
  const main = await bundleHandler(job);
  const parts: [BundlePart, ...BundlePart[]] = [main];
  const taken = new Set([main.job.settings.outfile, ...job.taken]);
  const isInModule = main.job.settings.format === "esm" && formatOf(main.outcome.entry) === "esm";
  for (const { outcome } of parts) {
    const scripts = [...outcome.own.scripts].filter(([path]) => !taken.has(path));
    for (const [path] of scripts) taken.add(path);
    const made = scripts.map(async ([outfile, source]) => {
      const entry = relativePath(job.request.source, outcome.lookups.packages.placeOf(source));
      const isEsm =
        /\.m[jt]s$/.test(outfile) || (isInModule && !/\.c[jt]s$/.test(outfile) && formatOf(source) === "esm");
      const script = {
        ...job,
        isScript: true,
        settings: { ...job.settings, entry, outfile, format: isEsm ? "esm" : "cjs" },
      } as const;
      return finish(script, await bundleOne(script));
    });
    parts.push(...(await Promise.all(made)));
  }
  return parts;
}

async function bundleHandler(job: BundleJob): Promise<BundlePart> {
  const outcome = await bundleOne(job);
  const { pass, graph } = outcome;
  const isFreeToChoose =
    job.request.options.format === undefined && pass.metafile.inputs[graph.start]?.format === "esm";
  if (!isFreeToChoose || requiredModuleIn(outcome, job) === undefined) return finish(job, outcome);
  const outfile = job.settings.outfile.replace(/\.js$/, ".mjs");
  const asModule = { ...job, settings: { ...job.settings, format: "esm", outfile } } as const;
  return finish(asModule, await bundleOne(asModule));
}

async function bundleOne(job: BundleJob): Promise<FinalEntry> {
  const outcome = await runEsbuild(job);
  const { pass, lookups } = outcome;
  if (pass.errors.length === 0) return outcome;
  // A pass that fails does not say what it read, and the fault may be the cache's.
  await job.checkout.once(["intact", lookups.packages.installs.map(({ folder }) => folder)], () =>
    lookups.packages.requireIntact(),
  );
  throw await explainPass(pass, lookups);
}

async function finish(job: BundleJob, outcome: FinalEntry): Promise<BundlePart> {
  const required = requiredModuleIn(outcome, job);
  if (required === undefined) return { job, outcome, ...(await outputOf(outcome, job)) };
  throw new ShipError({
    code: "esm-required",
    message: `${quote(packageNameOf(required.specifier))} is shipped beside the bundle and is an ES module, which CommonJS cannot require on Lambda`,
    fix: "write the handler as an ES module and set build.format: esm, or load the package with await import()",
  });
}

/** Lambda's Node does not let `require` load an ES module. */
function requiredModuleIn(
  { pass, entry, findings, lookups }: FinalEntry,
  { settings, context }: BundleJob,
): BundleImport | undefined {
  if (settings.format === "esm" || context.allows("esm-required")) return undefined;
  const { imports } = outputFor(pass, entry);
  return findings.externals.find(
    (each) =>
      imports.some(
        ({ path, kind }) => kind === "require-call" && path.replace(/(?<=\w)@[^/]*/, "") === each.specifier,
      ) &&
      formatOfExternal(each, "require", lookups.packages) !== "cjs" &&
      formatOfExternal(each, "import", lookups.packages) === "esm",
  );
}

/** The bundles, and the user's files that they load. Node takes the format of a `.js` file from package.json. */
export function filesOf(parts: readonly [BundlePart, ...BundlePart[]]): PackageFile[] {
  const [main] = parts;
  const files = new Map<string, PackageFile>();
  const loaded = parts.flatMap(({ outcome }) =>
    outcome.own.files.filter(({ path }) => !main.job.taken.has(path)).map(withoutTokens),
  );
  for (const file of [...loaded, ...parts.flatMap((part) => part.files)]) files.set(file.path, file);

  const setType = (folder: string, type: string): void => {
    const path = posix.join(folder, "package.json");
    const shipped = files.get(path);
    const fields = shipped ? (JSON.parse(bytesOf(shipped).toString().trim()) as { type?: string }) : {};
    if (!main.job.taken.has(path) && (fields.type ?? (shipped && "commonjs")) !== type)
      files.set(path, inlineFile(path, `${JSON.stringify({ ...fields, type })}\n`));
  };
  const isInModule = main.job.settings.format === "esm" && formatOf(main.outcome.entry) === "esm";
  const needsType = isInModule && [...files.keys()].some((path) => path.endsWith(".js"));
  if (needsType) setType(".", "module");
  for (const { settings } of parts.map(({ job }) => job)) {
    const isBelowType = needsType || files.has(posix.join(dirname(settings.outfile), "package.json"));
    if (settings.format === "cjs" && settings.outfile.endsWith(".js") && isBelowType)
      setType(dirname(settings.outfile), "commonjs");
  }
  return [...files.values()];
}
