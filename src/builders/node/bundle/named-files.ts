// Libraries open files that no analysis of ours sees them open. But somebody has to name them: the user's code, the
// library as its default, or another such file. So a loose file of the source ships if it, or a folder of it, is named.

import { dirname, join, posix, relative } from "node:path";
import { type PackageFile, sizeOf } from "../../../archive/package-file.ts";
import { bytesOf } from "../../../archive/read-file.ts";
import { mayName } from "../../../starts/node/code/hints.ts";
import { UNKNOWN, withPlaceholders } from "../../../starts/node/code/paths.ts";
import { namedPathsIn } from "../../../starts/node/code/working-paths.ts";
import { packageNameOf } from "../../../starts/node/specifiers.ts";
import { isWithin, relativePath } from "../../../system/files/paths.ts";
import { isScript } from "../../ignored/used.ts";
import { findPackage } from "../closure.ts";
import { NOT_COMPILED } from "../siblings.ts";
import { SCRIPT } from "../source-data.ts";
import type { BundleJob } from "./job.ts";
import { readCode } from "./own-code.ts";
import type { OwnNeeds } from "./own-files.ts";
import type { InstalledPackage } from "./package-map.ts";
import type { BundledEntry } from "./setup.ts";
import { findTargets } from "./targets.ts";

/** As in `resolve("views")`, `join(process.cwd(), "config")` and `directory: "./migrations"`. */
const DEFAULT_FOLDER =
  /(?:cwd\(\)\s*[,+]|(?<!(?:Promise|require)\.)resolve\()\s*["'`]\/?([\w-]+)\/?["'`]|(?:[=:?]|\|\|)\s*["'`]\.\/([\w-]+)\/?["'`](?!\s*:)/g;
const FILE_NAME = /[\w.][\w./-]*\.\w+/g;
const LARGEST_TEXT = 1 << 20;

/** The working folder is the root of the zip, so the files keep their paths. */
export async function addNamedFiles(needs: OwnNeeds, outcome: BundledEntry, job: BundleJob): Promise<void> {
  const { loose } = needs;
  const { source } = job.request;
  const { packages } = outcome.lookups;
  // Install scripts may have run in a copy of the source.
  const root = join(outcome.entry, relative(packages.placeOf(outcome.entry), source));
  const fileAt = (path: string): PackageFile[] =>
    findTargets({ kind: "path", path, as: "data" }, join(root, "index.js"), needs.reads, outcome, job).map(
      ({ file, wanted }) => ({ ...file, path: relativePath(root, wanted) }),
    );

  const hasFolders = loose.some((path) => path.includes("/"));
  const names = new Set([...(await namesInOwnCode(loose, outcome)), ...(hasFolders ? defaultFolders(outcome) : [])]);
  const chosen = new Set([...names].flatMap((name) => filesNamedBy(name, loose, outcome, job)));
  needs.files.push(...[...chosen].flatMap(fileAt));

  // A schema may import others, and a template may include one.
  const shipped = new Set(needs.files.map(({ path }) => path));
  for (const file of needs.files) {
    const location = file.content instanceof Uint8Array ? undefined : file.content.location;
    if (location === undefined || !isWithin(root, location) || sizeOf(file) > LARGEST_TEXT) continue;
    for (const name of new Set(bytesOf(file).toString("latin1").match(FILE_NAME))) {
      const [path, inZip] = [relativePath(root, join(dirname(location), name)), posix.join(file.path, "..", name)];
      if (shipped.has(inZip) || inZip.startsWith("../") || !loose.includes(path)) continue;
      shipped.add(inZip);
      needs.files.push(...fileAt(path).map((found) => ({ ...found, path: inZip + found.path.slice(path.length) })));
    }
  }
}

function filesNamedBy(name: string, loose: readonly string[], { findings }: BundledEntry, job: BundleJob): string[] {
  const path = posix.normalize(name).replace(/\/$/, "");
  if (loose.includes(path)) return [path];
  const pattern = withPlaceholders(path);
  const fixed = pattern.split(UNKNOWN)[0] as string;
  // Without a folder or a wildcard, `${a}.json` or `a${b}` would take far too much.
  if (fixed !== pattern && !fixed.includes("/") && !/^\*.*\w/.test(path)) return [];
  const literals = pattern.split(UNKNOWN).map((literal) => literal.replace(/[^\w]/g, "\\$&"));
  const fits = new RegExp(`^${literals.join(".*")}(/|$)`);
  const matches = loose.filter((each) => fits.test(each));
  if (!matches.some((each) => SCRIPT.test(each))) return matches;

  // Scripts may be other functions' code, for which a bare word such as a table's name is no reason.
  const folder = join(job.request.source, fixed === pattern ? fixed : fixed.replace(/[^/]*$/, ""));
  const neighbours = entriesOfNeighbours(job);
  const isCodeWanted =
    (neighbours.length === 0 || name.includes("/")) &&
    ![...neighbours, ...findings.ownFiles].some((location) => isWithin(folder, location));
  return matches.filter((each) => isCodeWanted || !SCRIPT.test(each));
}

/** Of the other packages with the same source, without endings. */
function entriesOfNeighbours({ pkg, request: { source }, context }: BundleJob): string[] {
  return context.workspace.withStack(null).packages.flatMap((other) => {
    if (other.name === pkg.name || other.kind !== "source" || other.build.use !== "node") return [];
    const entry = join(source, other.build.entry ?? other.target.handler ?? "index");
    return other.sources.some((each) => "from" in each && each.from === source) ? entry : [];
  });
}

async function namesInOwnCode(loose: readonly string[], { findings, lookups }: BundledEntry): Promise<string[]> {
  const { checkout, packages } = lookups;
  const tops = [...new Set(loose.map((path) => path.split("/")[0] as string))];
  const files = findings.ownFiles.filter(
    (each) => isScript(each) && !packages.split(each) && tops.some((top) => mayName(checkout.textOf(each), top)),
  );
  const found = files.map((location) =>
    checkout.onDisk(["named paths", location], async () => {
      const { program } = await readCode(location, lookups, checkout.textOf(location));
      return program ? namedPathsIn(program) : [];
    }),
  );
  return (await Promise.all(found)).flat();
}

/** Where the bundle's dependencies look by default, from the working folder. */
function defaultFolders({ graph, findings, lookups: { packages, checkout } }: BundledEntry): string[] {
  const beside = findings.externals.flatMap(({ importer, specifier }) => {
    const found = findPackage(
      { name: packageNameOf(specifier), from: packages.placeOf(dirname(importer)) },
      packages.installs,
    );
    return (found && packages.packageAt(found.location)) ?? [];
  });
  const foldersOf = ({ files }: InstalledPackage): string[] =>
    files
      .filter(
        ({ path }) =>
          SCRIPT.test(path) && !NOT_COMPILED.test(path) && !/(^|\/)(bin|cli|examples?|scripts)\b/.test(path),
      )
      .flatMap((file) =>
        [...bytesOf(file).toString("latin1").matchAll(DEFAULT_FOLDER)].map(
          ([, joined, plain]) => `./${joined ?? plain}`,
        ),
      );
  return [...graph.packages.keys(), ...beside].flatMap((each) =>
    checkout.once(["default folders", each.location], () => foldersOf(each)),
  );
}
