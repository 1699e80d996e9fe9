import { basename, dirname, join, posix, relative } from "node:path";
import type { PackageFile } from "../../../archive/package-file.ts";
import { mayHaveUses, mayHaveWorkingPaths } from "../../../starts/node/code/hints.ts";
import type { RuntimeUse } from "../../../starts/node/code/uses.ts";
import { commonFolder } from "../../../system/files/lookup.ts";
import { isWithin, relativePath } from "../../../system/files/paths.ts";
import type { NodeRead } from "../checkout.ts";
import { looseFilesIn } from "../source-data.ts";
import type { BundleImport, BundleJob } from "./job.ts";
import type { SourceRewrite } from "./own-code.ts";
import type { BundledEntry } from "./setup.ts";

/** What the user's own code in a bundle needs at run time. */
export interface OwnNeeds {
  /** To ship as they are. */
  files: PackageFile[];
  /** To bundle by themselves, such as workers: the source of each path in the zip. */
  scripts: Map<string, string>;
  /** Of packages, where esbuild does not see them. */
  imports: BundleImport[];
  loadsByName: boolean;
  rewrites: Record<string, SourceRewrite>;
  reads: NodeRead[];
  /** See `looseFilesIn`. */
  loose: string[];
}

const CODE = /\.[cm]?[jt]sx?$/;
const DECORATOR = /(^|[(,{;}]|\bexport(\s+default)?)\s*@[\w$]/m;
/** In the zip, for files that are not below the entry's folder. */
const ELSEWHERE = "_files";

export function noNeeds(): OwnNeeds {
  return { files: [], scripts: new Map(), imports: [], loadsByName: false, rewrites: {}, reads: [], loose: [] };
}

export async function findOwnNeeds(outcome: BundledEntry, job: BundleJob): Promise<OwnNeeds> {
  const { findings, lookups } = outcome;
  const needs = noNeeds();
  for (const location of findings.ownFiles.filter((each) => CODE.test(each) && !lookups.packages.split(each))) {
    const text = lookups.checkout.textOf(location);
    const { experimentalDecorators, emitDecoratorMetadata } = lookups.tsconfigFor(dirname(location)).compilerOptions;
    if (experimentalDecorators && emitDecoratorMetadata && /tsx?$/.test(location) && DECORATOR.test(text))
      needs.rewrites[location] = { hasDecoratorMetadata: true };
    if (mayHaveWorkingPaths(text)) await addWorkingPaths(needs, location, outcome, job);
    if (!mayHaveUses(text)) continue;
    const { uses, patterns } = await lookups.checkout.onDisk(["uses", location], async () => {
      const [{ readCode }, { usesIn }] = await Promise.all([
        import("./own-code.ts"),
        import("../../../starts/node/code/uses.ts"),
      ]);
      const { program } = await readCode(location, lookups, text);
      return program ? usesIn(program) : { uses: [], patterns: [] };
    });
    for (const { name } of patterns) {
      const found = (await import("./linked-patterns.ts")).matchesWithLinks(name, location, lookups.checkout.disk);
      const rewrite = needs.rewrites[location];
      if (found) needs.rewrites[location] = { ...rewrite, matches: { ...rewrite?.matches, [name]: found } };
    }
    await addUses(needs, location, uses, outcome, job);
  }
  const bundled = findings.ownFiles.map((location) => lookups.packages.placeOf(location));
  needs.loose = looseFilesIn(job.request, bundled, lookups.checkout, job.context);
  if (needs.loose.length > 0) await (await import("./named-files.ts")).addNamedFiles(needs, outcome, job);
  return needs;
}

/** The working folder is taken to be the package's source, whose files keep their paths in the zip. */
async function addWorkingPaths(
  needs: OwnNeeds,
  importer: string,
  outcome: BundledEntry,
  job: BundleJob,
): Promise<void> {
  const { lookups } = outcome;
  const paths = await lookups.checkout.onDisk(["working paths", importer], async (): Promise<string[]> => {
    const [{ readCode }, { workingPathsIn }] = await Promise.all([
      import("./own-code.ts"),
      import("../../../starts/node/code/working-paths.ts"),
    ]);
    const { program } = await readCode(importer, lookups, lookups.checkout.textOf(importer));
    return program ? workingPathsIn(program) : [];
  });
  const { findTargets } = await import("./targets.ts");
  // Install scripts may have run in a copy of the source.
  const root = join(outcome.entry, relative(lookups.packages.placeOf(outcome.entry), job.request.source));
  for (const path of paths) {
    const targets = findTargets({ kind: "path", path, as: "data" }, join(root, "index.js"), needs.reads, outcome, job);
    needs.files.push(...targets.map(({ file, wanted }) => ({ ...file, path: relativePath(root, wanted) })));
  }
}

async function addUses(
  needs: OwnNeeds,
  importer: string,
  uses: readonly RuntimeUse[],
  outcome: BundledEntry,
  job: BundleJob,
): Promise<void> {
  const { findTargets, asJavaScript } = await import("./targets.ts");
  const { entry, lookups } = outcome;
  const targets = uses.flatMap((use) => {
    if (use.kind === "computed") needs.loadsByName = true;
    if (use.kind === "package") needs.imports.push({ importer, specifier: use.specifier, resolved: undefined });
    if (use.kind !== "path") return [];
    const name = lookups.packages.split(join(lookups.packages.placeOf(dirname(importer)), use.path))?.name;
    if (name !== undefined) needs.imports.push({ importer, specifier: name, resolved: undefined });
    return name === undefined ? findTargets(use, importer, needs.reads, outcome, job) : [];
  });
  if (targets.length === 0) return;

  // The files keep their places relative to the code that looks for them.
  const { folder, inZip } = job.home;
  const placeOf = (location: string): string => lookups.packages.placeOf(location);
  const places = [importer, ...targets.map(({ wanted }) => wanted)].map(placeOf);
  const isAtHome = places.every((place) => isWithin(folder, place));
  const top = commonFolder(job.checkout.repository, places);
  const pathOf = (location: string): string =>
    isAtHome
      ? posix.join(inZip, relativePath(folder, placeOf(location)))
      : posix.join(ELSEWHERE, relativePath(top, placeOf(location)));
  for (const { wanted, file, source, isCode } of targets) {
    if (isCode) needs.scripts.set(pathOf(wanted), source);
    else needs.files.push({ ...file, path: pathOf(wanted) });
  }

  const own = pathOf(join(dirname(importer), asJavaScript(basename(importer))));
  const place = posix.relative(`/${posix.dirname(job.settings.outfile)}`, `/${own}`);
  const runsItself = importer !== entry && targets.some(({ source }) => source === importer);
  if (!place.includes("/") && !runsItself) return;
  needs.rewrites[importer] = { ...needs.rewrites[importer], place };
  // A path such as `${__dirname}/../a.html` works only if its first folder exists.
  if (!targets.some(({ wanted }) => isWithin(dirname(importer), wanted)))
    needs.files.push({ path: posix.join(own, "../.keep"), kind: "file", executable: false, content: new Uint8Array() });
}
