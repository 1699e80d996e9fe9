import { posix } from "node:path";
import { bytesOf } from "../../archive/read-file.ts";
import type { Target } from "../../aws/lambda/runtimes.ts";
import { requireAbi } from "../../starts/node/addon-abi.ts";
import { FileTree } from "../../starts/node/code/file-tree.ts";
import { UNKNOWN } from "../../starts/node/code/paths.ts";
import { usesIn } from "../../starts/node/code/uses.ts";
import { isGenerated, isListed, isPath, packageNameOf } from "../../starts/node/specifiers.ts";
import { ShipError } from "../../system/errors.ts";
import { quote } from "../../system/text.ts";
import type { BuildContext } from "../builder.ts";
import type { ShippedPackage } from "./closure.ts";
import type { NodeOptions } from "./install/inputs.ts";
import { installScriptOf, scriptNeeded } from "./install/scripts.ts";
import { entryPathsOf } from "./siblings.ts";

const WRITES =
  /\b(writeFile|copyFile|cp|rename|symlink|mkdir|exec|execFile|spawn)(Sync)?\)?\(|createWriteStream|download/;
/** What Prisma's own install script writes where it finds no schema. */
const PRISMA_STUB = "@prisma/client did not initialize yet";
const HARMLESS_COMMAND = /^(node|echo|printf|true|exit|test|\[)(\s[^>]*)?$|^node (-e|-p|--eval) /;

/** Refuses dependencies that are shipped as folders and would not load on Lambda. */
export function checkShipped(
  packages: readonly ShippedPackage[],
  target: Target,
  options: NodeOptions,
  context: BuildContext,
): void {
  for (const each of packages) {
    if (!context.allows("lockfile-lacks-platform")) requirePlatformPackage(each, target, options);
    if (!context.allows("addon-abi")) requireAbi(each.name, each.files, target);
    if (!each.isInstalled || context.allows("install-script-needed")) continue;
    requireGenerated(each);
    checkInstallScript(each, options, context);
  }
}

/** Native code often comes as an optional package for each platform, and npm may lock only the one that it ran on. */
function requirePlatformPackage(
  shipped: ShippedPackage,
  { architecture }: Target,
  { provided = [] }: NodeOptions,
): void {
  const cpu = architecture === "arm64" ? /arm64|aarch64/ : /x64|x86[-_]64|amd64/;
  const wanted = Object.keys(shipped.packageJson.optionalDependencies ?? {})
    .filter((name) => /linux/.test(name) && cpu.test(name) && !/musl/.test(name))
    .sort((a, b) => a.length - b.length);
  const isAbsent = (name: string): boolean => shipped.absent.includes(name) && !isListed(provided, name);
  if (wanted[0] === undefined || !wanted.every(isAbsent) || shipped.isOptional) return;
  throw new ShipError({
    code: "lockfile-lacks-platform",
    message: `${quote(shipped.name)} needs ${quote(wanted[0])} on Lambda, and the lockfile does not install it`,
    fix: "delete the lockfile and node_modules together, install again without omitting optional dependencies, and commit the lockfile",
  });
}

/** A client that is generated from the project's schema needs the project's own script. */
function requireGenerated({ name, files, generated, isOptional }: ShippedPackage): void {
  const texts = files
    .filter(({ path }) => /^((client\/)?(index|default))\.js$/.test(path))
    .map((file) => bytesOf(file).toString());
  const wanted = texts.flatMap(
    (text) => /^(?:module\.exports = |\s*\.\.\.)require\(["'](\.\w[^"'/]*)\//m.exec(text)?.[1] ?? [],
  );
  const isStub = isGenerated(name) && texts.some((text) => text.includes(PRISMA_STUB));
  const folder = isStub ? name : isOptional ? undefined : wanted.find((each) => !generated.includes(each));
  if (folder === undefined) return;
  const generator = folder === ".prisma" ? "prisma generate" : "<the generator>";
  throw new ShipError({
    code: "install-script-needed",
    message: `the client in ${quote(`node_modules/${folder}`)} has not been generated`,
    fix: `set build.scripts to true, with "postinstall": "${generator}" in package.json; or generate it into your source with before, and import it from there`,
  });
}

/** Goes by what the package's code needs, since a script cannot be asked what it would make. */
function checkInstallScript(shipped: ShippedPackage, { scripts }: NodeOptions, context: BuildContext): void {
  const { name, packageJson, files, isOptional } = shipped;
  const compiles = files.some(({ path }) => path === "binding.gyp");
  const script = installScriptOf(packageJson) ?? (compiles ? "node-gyp rebuild" : undefined);
  if (script === undefined) return;
  const tree = new FileTree(files);
  const hasBinary = files.some(({ path }) => path.endsWith(".node")) || packageJson.optionalDependencies !== undefined;
  const writes = !scripts && !hasBinary && mayWrite(script, tree);
  const lacking = compiles && !hasBinary ? "its addon" : lackingFileOf(shipped, tree, writes);
  if (lacking !== undefined && !isOptional) throw scriptNeeded(name, lacking);
  if (lacking === undefined && !writes) return;
  context.warn(
    "install-script-skipped",
    `the install script of ${quote(name)} was not run; if it is needed, set build.scripts to true`,
  );
}

function mayWrite(script: string, tree: FileTree): boolean {
  const isInline = /^node (-e|-p|--eval) (["']).*\2$/.test(script);
  const commands = isInline ? [] : script.split(/\s*(?:&&|\|\||;)\s*/);
  if (!commands.every((command) => HARMLESS_COMMAND.test(command))) return true;
  const start = script.split(/[\s"'()]+/).flatMap((word) => (word && tree.find(word)) || []);
  const texts = [script, ...tree.follow(start).files.map((path) => tree.textOf(path))];
  // Banners note in the temporary folder that they were shown.
  return texts.some((text) => WRITES.test(text) && !text.includes("tmpdir"));
}

/** `countsPaths` is for a script that writes. Otherwise a path that leads nowhere is one that the code only tries. */
function lackingFileOf(
  { packageJson, files, generated }: ShippedPackage,
  tree: FileTree,
  countsPaths: boolean,
): string | undefined {
  const { exports, main } = packageJson;
  const own = typeof exports === "object" && exports !== null && "." in exports ? exports["."] : exports;
  const entries = entryPathsOf({ main, exports: own }).filter((path) => !path.includes("*"));
  const start = [...entries, "index"].flatMap((path) => tree.find(path) ?? []);
  if (start.length === 0) return entries[0] && quote(entries[0]);

  const { files: reached, outward } = tree.follow(start);
  const isLacking = (specifier: string): boolean =>
    isPath(specifier) || (specifier.startsWith(".") && !generated.includes(packageNameOf(specifier)));
  const load = outward.find(({ specifier, when }) => isLacking(specifier) && (when === "always" || countsPaths));
  if (load !== undefined) return quote(load.specifier);
  for (const file of countsPaths ? reached : []) {
    const program = tree.programOf(file);
    for (const use of program ? usesIn(program).uses : []) {
      const path = use.kind === "path" ? posix.join(posix.dirname(file), use.path) : ".";
      if (path.includes(UNKNOWN) || path.startsWith(".") || tree.find(path)) continue;
      if (!files.some((each) => each.path.startsWith(`${path}/`))) return quote(path);
    }
  }
  return undefined;
}
