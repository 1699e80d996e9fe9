import { bytesOf } from "../../../archive/read-file.ts";
import { isListed, isPath, packageNameOf } from "../../../starts/node/specifiers.ts";
import type { NodeRead } from "../checkout.ts";
import { findApart } from "./apart.ts";
import { TYPES_IMPORT } from "./helpers.ts";
import { formatOfExternal } from "./interop.ts";
import type { BundleImport, BundleJob } from "./job.ts";
import { mayStayMissing, refuseBrokenPackages, refuseCertainFailures } from "./missing.ts";
import type { SourceRewrite } from "./own-code.ts";
import { findOwnNeeds, type OwnNeeds } from "./own-files.ts";
import { unresolvedIn } from "./pass.ts";
import { importKey, type Outside } from "./plugins.ts";
import type { BundledEntry } from "./setup.ts";

/** How a pass must differ from plain esbuild for the bundle to behave as its source does. */
export interface Adjustments extends Omit<Outside, "aliases"> {
  /** The packages that are shipped as folders, each with the reason if it has one of its own. */
  apart: Readonly<Record<string, string | null>>;
  rewrites: Readonly<Record<string, SourceRewrite>>;
}

/** What the passes have shown so far. A later one no longer sees into the packages that are kept apart. */
export interface Learned {
  own: OwnNeeds;
  /** Packages to ship although the bundle does not import them. */
  imports: BundleImport[];
  loadsByName: boolean;
  /** The packages that import a file of their own which they lack. */
  incomplete: string[];
  reads: NodeRead[];
}

const CANNOT_BUNDLE = "code that esbuild cannot bundle";

export const NO_ADJUSTMENTS: Adjustments = { apart: {}, rewrites: {}, commonJs: [], missing: [], typesOnly: [] };

/** After a pass that failed: lets imports stay unresolved that may. */
export function allowMissing(current: Adjustments, { pass, lookups }: BundledEntry, job: BundleJob): Adjustments {
  const unresolved = unresolvedIn(pass);
  const types = unresolved.filter(({ line }) => line.includes(TYPES_IMPORT));
  const missing = unresolved.filter((each) => !types.includes(each) && mayStayMissing(each, lookups, job));
  return {
    ...current,
    missing: sorted([...current.missing, ...missing.map(importKey)]),
    typesOnly: sorted([...current.typesOnly, ...types.map(importKey)]),
  };
}

/** After a pass that failed for this entry alone: Node may well load what esbuild refuses in a dependency. */
export function setAsideFailures(current: Adjustments, { pass, lookups }: BundledEntry): Adjustments {
  const names = pass.errors.flatMap(
    ({ location }) => (location && lookups.packages.packageWith(pass.locate(location.file))?.name) ?? [],
  );
  const reasons = Object.fromEntries(names.map((name) => [name, CANNOT_BUNDLE]));
  return { ...current, apart: merged(current.apart, reasons) };
}

/** After a pass that succeeded. Adds to `learned`. */
export async function adjust(
  current: Adjustments,
  learned: Learned,
  outcome: BundledEntry,
  job: BundleJob,
): Promise<Adjustments> {
  const { findings, lookups } = outcome;
  const own = await findOwnNeeds(outcome, job);
  learned.own = own;
  const mayLoadByName = own.loadsByName || learned.loadsByName || own.files.some(({ path }) => /\.[cm]?js$/.test(path));
  const unseen = [...own.imports, ...(mayLoadByName ? namedInCode(own, outcome, job) : [])];
  const apart = await findApart(outcome, [...findings.externals, ...unseen], job);
  if (mayLoadByName || Object.keys(apart.reasons).length > 0) learned.reads.push(["declared", job.request.source]);
  await refuseCertainFailures(outcome, job, (name) => Boolean(apart.reasons[name]));
  for (const { importer, specifier } of findings.missing) {
    const name = lookups.packages.packageWith(importer)?.name;
    if (name !== undefined && isPath(specifier)) learned.incomplete.push(name);
  }
  const refused = Object.keys(current.apart).filter((name) => current.apart[name] === CANNOT_BUNDLE);
  await refuseBrokenPackages(new Set([...learned.incomplete, ...refused]), outcome, job);
  learned.loadsByName ||= apart.loadsByName;
  learned.imports.push(...apart.imports, ...unseen);
  learned.reads.push(...findings.reads, ...own.reads);

  const isCommonJs = (each: BundleImport): boolean => formatOfExternal(each, "import", lookups.packages) === "cjs";
  const commonJs = job.settings.format === "esm" ? findings.externals.filter(isCommonJs) : [];
  return {
    ...current,
    apart: merged(current.apart, apart.reasons),
    rewrites: { ...current.rewrites, ...own.rewrites },
    commonJs: sorted([...current.commonJs, ...commonJs.map(({ specifier }) => specifier)]),
  };
}

/** The function's dependencies that its code names other than in an import, as in `target: "pino-pretty"`. */
function namedInCode(
  own: OwnNeeds,
  { findings, lookups, entry }: BundledEntry,
  { request, settings }: BundleJob,
): BundleImport[] {
  const shipped = own.files.filter(({ path }) => /\.([cm]?js|json)$/.test(path) && !path.endsWith("package.json"));
  const texts = [
    ...findings.ownFiles
      .filter((location) => /(?<!package)\.json$|\.[cm]?[jt]sx?$/.test(location))
      .map((location) =>
        lookups.checkout
          .textOf(location)
          .replace(/\b(from|import\s*\(?|require\s*\()\s*(["'])[^"'\n]*\2(?!\s*\+)/g, ""),
      ),
    ...shipped.map((file) => bytesOf(file).toString()),
  ];
  const quoted = new Set(
    texts.flatMap((text) =>
      [...text.matchAll(/["'`](@?\w[\w./-]*)(?=["'`])/g)].map(([, name]) => packageNameOf(name as string)),
    ),
  );
  return lookups.checkout
    .declaredFor(request.source)
    .production.filter((name) => quoted.has(name) && !isListed(settings.provided, name))
    .map((specifier) => ({ importer: entry, specifier, resolved: undefined }));
}

function merged(first: Adjustments["apart"], second: Adjustments["apart"]): Adjustments["apart"] {
  return Object.fromEntries(
    sorted(Object.keys({ ...first, ...second })).map((name) => [name, first[name] ?? second[name] ?? null]),
  );
}

function sorted(texts: readonly string[]): string[] {
  return [...new Set(texts)].sort();
}
