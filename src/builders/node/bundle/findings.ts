import { isBuiltin } from "node:module";
import { dirname } from "node:path";
import { runtimeHas } from "../../../starts/node/sdk.ts";
import { isListed, isPath, packageNameOf } from "../../../starts/node/specifiers.ts";
import { remember } from "../../../system/memo.ts";
import type { NodeRead } from "../checkout.ts";
import type { Answer } from "../locked-reads.ts";
import { packageJsonIn } from "../package-json.ts";
import type { Adjustments } from "./adjust.ts";
import type { BundleImport, BundleJob } from "./job.ts";
import type { Looked, Lookups } from "./lookups.ts";
import { splitAtPackage } from "./package-map.ts";
import { inputsOf, isVirtual, type Pass, unresolvedIn } from "./pass.ts";
import { importKey } from "./plugins.ts";
import type { Tsconfig } from "./tsconfig.ts";

/** What a pass shows about one of its entries, or about one file. */
export interface PassFindings {
  /** The user's own files that were read. */
  ownFiles: string[];
  /** The names of the installed packages that were read or looked for. */
  packageNames: string[];
  /** The imports of `external` packages. */
  externals: BundleImport[];
  /** The imports that do not resolve, and those of `provided` packages. */
  missing: BundleImport[];
  provided: BundleImport[];
  tsconfigs: Tsconfig[];
  reads: NodeRead[];
  answers: Answer[];
  selfImporting: string[];
  redirects: string[];
}

type FileFindings = Promise<Partial<PassFindings>>;

const SDK = /^@?aws-sdk\b/;

/** Goes through the files of a pass, each once, whichever entries have it. */
export class Examiner {
  readonly #pass: Pass;
  readonly #lookups: Lookups;
  readonly #external: readonly string[];
  readonly #provided: readonly string[];
  readonly #named: readonly string[];
  readonly #missing: readonly string[];
  readonly #node: number;
  readonly #files = new Map<string, FileFindings>();
  readonly #plainFiles = new Map<string, FileFindings>();

  constructor(pass: Pass, lookups: Lookups, { request, settings }: BundleJob, { apart, missing }: Adjustments) {
    this.#pass = pass;
    this.#lookups = lookups;
    this.#named = request.options.external ?? [];
    this.#external = [...this.#named, ...Object.keys(apart)];
    this.#missing = missing;
    this.#node = settings.node;
    this.#provided = settings.provided;
  }

  /** `source` is the package's folder. */
  async examine(entry: string, source: string): Promise<PassFindings> {
    const pass = this.#pass;
    const read = new Set<FileFindings>();
    for (const path of inputsOf(pass, entry)) read.add(remember(this.#files, path, () => this.#ofInput(path)));
    const unresolved = unresolvedIn(pass);
    const failedIn = new Set(pass.errors.flatMap(({ location }) => (location ? pass.locate(location.file) : [])));
    const failed = [...failedIn].map((file) =>
      this.#ofFile(
        file,
        unresolved.filter(({ importer }) => importer === file),
      ),
    );
    const parts = await Promise.all([...read, ...failed]);

    const tsconfigs = new Set([
      this.#lookups.tsconfigFor(dirname(entry)),
      ...parts.flatMap((part) => part.tsconfigs ?? []),
    ]);
    const named = this.#named.filter((pattern) => !pattern.includes("*")).map((name) => ({ name, from: source }));
    const packages = [...[...tsconfigs].flatMap((tsconfig) => tsconfig.packages), ...named];
    parts.push(
      ...(await Promise.all(packages.map(({ name, from }) => this.#lookups.ofPackage(from, name)))).map(toPart),
    );
    // The entry may be a link.
    parts.push({ reads: [["name", entry], ...[...tsconfigs].flatMap(({ reads }) => reads)] });
    return { ...merged(parts), tsconfigs: [...tsconfigs] };
  }

  /** Most files are a dependency's and import only their neighbours. Those of one package have the same findings. */
  #ofInput(path: string): FileFindings {
    const location = this.#pass.locate(path);
    const { imports = [] } = this.#pass.metafile.inputs[path] ?? {};
    const isPlain = imports.every(({ original = "", external }) => !external && isPath(original));
    const name =
      isPlain && this.#missing.length === 0 && this.#lookups.isDependency(location) && splitAtPackage(location)?.name;
    return name
      ? remember(this.#plainFiles, name, async () => ({ packageNames: [name] }))
      : this.#ofFile(location, this.#importsOf(path));
  }

  async #ofFile(location: string, allImports: readonly BundleImport[]): Promise<Partial<PassFindings>> {
    const lookups = this.#lookups;
    const isProvided = ({ specifier }: BundleImport): boolean =>
      !isPath(specifier) && isListed(this.#provided, specifier);
    const isInRuntime = (each: BundleImport): boolean =>
      !each.resolved &&
      this.#pass.errors.length === 0 &&
      !lookups.isDependency(location) &&
      runtimeHas(packageNameOf(each.specifier), this.#node) &&
      !isListed(this.#external, each.specifier);
    const imports = allImports.filter(
      (each) => !each.specifier.startsWith("/opt/") && !isProvided(each) && !isInRuntime(each),
    );
    const ofPackages = imports.filter(
      ({ specifier }) => /^[@\w]/.test(specifier) && !isPath(specifier) && !isBuiltin(specifier),
    );
    const externals = ofPackages.filter(({ specifier, resolved }) => !resolved && isListed(this.#external, specifier));
    const missing = imports.filter((each) => this.#missing.includes(importKey(each)) && !externals.includes(each));
    const packageNames = [
      splitAtPackage(location)?.name ?? [],
      ofPackages.map(({ specifier }) => packageNameOf(specifier)),
    ].flat();
    if (lookups.isDependency(location)) {
      const looked = await Promise.all(ofPackages.map((each) => lookAsDependency(each, lookups)));
      return {
        packageNames,
        externals,
        missing,
        reads: looked.flatMap(({ reads }) => reads),
        answers: looked.flatMap(({ answers }) => answers),
      };
    }
    const looked = await Promise.all(imports.map((each) => lookups.of(each)));
    const folder = dirname(location);
    const usesSdk = allImports.some(({ specifier }) => SDK.test(specifier));
    return {
      ownFiles: [location],
      packageNames,
      externals,
      missing,
      provided: allImports.filter(isProvided),
      tsconfigs: [lookups.tsconfigFor(folder)],
      reads: [
        ["file", location],
        ["scope", folder],
        ...(usesSdk ? [["declared", lookups.packages.placeOf(folder)] as const] : []),
        ...looked.flatMap(({ reads }) => reads),
      ],
      answers: looked.flatMap(({ answers }) => answers),
      selfImporting: looked.flatMap(({ selfImporting }) => selfImporting ?? []),
      redirects: imports.filter((_, index) => looked[index]?.needsRedirect).map(({ specifier }) => specifier),
    };
  }

  #importsOf(path: string): BundleImport[] {
    const { metafile, locate } = this.#pass;
    return (metafile.inputs[path]?.imports ?? []).flatMap(
      ({ original, path: target, external, kind }): BundleImport[] => {
        // For an external, the metafile has only the name that `outsidePlugin` gave it.
        const specifier = original ?? target.replace(/^((?:@[^/]+\/)?\w[^/@]*)@[^/]*/, "$1");
        // What esbuild dropped as an unused import of types is listed as external too, and so is a pattern.
        const found = {
          importer: locate(path),
          specifier,
          resolved: external || isVirtual(target) ? undefined : locate(target),
        };
        const isUnused =
          external &&
          kind === "import-statement" &&
          !isListed([...this.#external, ...this.#provided], specifier) &&
          !this.#missing.includes(importKey(found)) &&
          !SDK.test(specifier) &&
          !specifier.includes("*");
        return isUnused || specifier.startsWith("node:") || specifier === "<runtime>" ? [] : [found];
      },
    );
  }
}

/** With each item once. */
function merged(parts: readonly Partial<PassFindings>[]): PassFindings {
  const all = <Key extends keyof PassFindings>(key: Key): PassFindings[Key] => {
    const items = new Set<unknown>();
    for (const part of parts) part[key]?.forEach((item) => void items.add(item));
    return [...items] as PassFindings[Key];
  };
  return {
    ownFiles: all("ownFiles"),
    packageNames: all("packageNames"),
    externals: all("externals"),
    missing: all("missing"),
    provided: all("provided"),
    tsconfigs: all("tsconfigs"),
    reads: all("reads"),
    answers: all("answers"),
    selfImporting: all("selfImporting"),
    redirects: all("redirects"),
  };
}

function toPart({ reads, answers }: Looked): Partial<PassFindings> {
  return { reads, answers };
}

/** What a dependency declares is covered by the signature of whatever brought it in. Anything else is not. */
async function lookAsDependency({ importer, specifier, resolved }: BundleImport, lookups: Lookups): Promise<Looked> {
  const { packages, checkout } = lookups;
  const { folder = "", name: own = "" } = splitAtPackage(importer) ?? {};
  const name = packageNameOf(specifier);
  const root = packages.installWith(importer)?.lockfile.root ?? "";
  // A dependency may have a workspace package as its peer.
  if (resolved !== undefined && !lookups.isDependency(resolved)) return lookups.ofPackage(root, specifier);
  const location = `${folder}/node_modules/${own}`;
  const { dependencies, optionalDependencies } = checkout.once(["package", location], () => packageJsonIn(location));
  const isDeclared = name === own || name in (dependencies ?? {}) || name in (optionalDependencies ?? {});
  return { reads: isDeclared ? [] : [["bundled", root, "", name]], answers: [] };
}
