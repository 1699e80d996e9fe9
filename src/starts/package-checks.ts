import { CRLF_SCRIPT, PRIVATE_KEY, TERRAFORM_DATA } from "../archive/file-format.ts";
import type { InspectedFile } from "../archive/manifest/inspector.ts";
import { type PackageFile, sizeOf } from "../archive/package-file.ts";
import { compilePatterns } from "../archive/patterns.ts";
import { MAX_FILES, tooManyFiles } from "../archive/scan/walk.ts";
import { UNZIPPED_LIMIT } from "../aws/lambda/limits.ts";
import { familyOf, KNOWN_RUNTIMES, type Target } from "../aws/lambda/runtimes.ts";
import type { Need } from "../store/records/fingerprints.ts";
import { ShipError } from "../system/errors.ts";
import { formatBytes, listSome, quote } from "../system/text.ts";
import type { ZipPackage } from "../workspace/workspace.ts";
import { HANDLER, handlerFiles, hasScriptHandler, holdsHandler, mayBeOfLayer } from "./handlers.ts";
import { findForeignBinaries } from "./native/binaries.ts";

const LAID_OUT = /^(python|nodejs|java|ruby|extensions)\/|^bootstrap$/;
const LIBRARY_CODE = { python: /^(?!bin\/)([^/]+\/)?[^/]+\.py$/, node: /^node_modules\//, java: /^[^/]+\.jar$/ };

/** The checks that need no file to be read. */
export function checkSize(files: readonly PackageFile[]): void {
  if (files.length === 0) {
    throw new ShipError({
      code: "package-empty",
      message: "there are no files to package",
      fix: "point source at the code, and check that exclude does not match all of it",
    });
  }
  if (files.length > MAX_FILES) throw tooManyFiles("the package");
  const size = files.reduce((total, file) => total + sizeOf(file), 0);
  if (size > UNZIPPED_LIMIT) {
    throw new ShipError({
      code: "package-too-large",
      message: `${formatBytes(size)} unzipped is over Lambda's limit of ${formatBytes(UNZIPPED_LIMIT)} (250 MiB)`,
      detail: `The largest parts:\n${largestParts(files).join("\n")}`,
      fix: "exclude what the function does not need (lambda-ship inspect shows what brought it in), or ship it as a container image",
    });
  }
}

/** Refuses what Lambda would accept and then fail to start. */
export function checkRunnable(
  files: readonly InspectedFile[],
  target: Target,
  foreignBinaries: readonly string[],
): void {
  const script = files.find(
    ({ path, format }) => format === CRLF_SCRIPT && (path === "bootstrap" || path === target.handler),
  )?.path;
  if (script !== undefined) {
    throw new ShipError({
      code: "bootstrap-crlf",
      message: `${script} is a script with CRLF line ends, so Lambda cannot start it`,
      fix: `convert it to LF, and add "${script} text eol=lf" to .gitattributes`,
    });
  }

  const { architecture } = target;
  const isAllowed = compilePatterns(foreignBinaries);
  const foreign = findForeignBinaries(
    files.filter(({ format }) => format !== PRIVATE_KEY && format !== TERRAFORM_DATA),
    architecture,
  ).filter(({ path }) => !isAllowed(path));
  if (foreign.length > 0) {
    throw new ShipError({
      code: "foreign-binary",
      message: `native code that cannot run on linux-${architecture}: ${listSome(
        foreign.map(({ path, format }) => `${quote(path)} (${format})`),
      )}`,
      fix: "set the function's architecture, or install for Lambda with a builder; list files that are never loaded under exclude or foreignBinaries",
    });
  }
}

/** Throws unless the package or its layers may have the handler's file. Returns what is then needed of the layers. */
export function checkHandlerFile(
  files: readonly InspectedFile[],
  { target, layers, allow }: ZipPackage,
): Need | undefined {
  const { handler, runtime } = target;
  if (handler === undefined || holdsHandler(files, handler, runtime)) return undefined;
  const paths = files.map(({ path }) => path);
  const need = {
    kind: "class",
    name: handler,
    by: HANDLER,
    isCertain: true,
    fix: "correct handler or source",
  } as const;
  const isForeign = mayBeOfLayer(paths, target);
  const hasLayers = layers !== undefined && (layers.hasExternal || layers.packages.length > 0);
  if (allow.includes("handler-missing") || (hasLayers && isForeign)) return need;
  const [expected = ""] = hasScriptHandler(target) ? [handler] : handlerFiles(handler, runtime);
  const deeper = paths.find((path) => path.endsWith(`/${expected}`));
  throw new ShipError({
    code: "handler-missing",
    message: `the handler ${quote(handler)} matches no file in the package${runtime ? `: expected ${quote(expected)}` : ""}`,
    detail: deeper && `There is ${quote(deeper)}; a handler starts from the root of the zip.`,
    fix: `${need.fix}; if a layer has the handler, add ${isForeign ? "layers: [external]" : "allow: [handler-missing]"}`,
  });
}

/** Without a runtime a layer's files stay where they are, and no interpreter looks at the root of a layer. */
export function checkLayerLayout(files: readonly PackageFile[], { layer, runtime }: Target): void {
  if (!layer || familyOf(runtime) !== undefined || files.some(({ path }) => LAID_OUT.test(path))) return;
  for (const [family, pattern] of Object.entries(LIBRARY_CODE)) {
    const file = files.find(({ path }) => pattern.test(path));
    if (file === undefined) continue;
    throw new ShipError({
      code: "runtime-needed",
      message: `the layer has ${quote(file.path)} where no runtime looks, and lambda-ship needs its runtime to put it right`,
      fix: `set its runtime, such as runtime: ${KNOWN_RUNTIMES.findLast((known) => familyOf(known) === family)}; if it is loaded by its path in /opt, add allow: [runtime-needed]`,
    });
  }
}

function largestParts(files: readonly PackageFile[]): string[] {
  const sizes = new Map<string, number>();
  for (const file of files) {
    // These folders only hold dependencies; the dependency is the useful name.
    const part = /^(?:(?:nodejs|node_modules|python|\.pnpm|@[^/]+)\/)*[^/]+\/?/.exec(file.path)?.[0] ?? file.path;
    sizes.set(part, (sizes.get(part) ?? 0) + sizeOf(file));
  }
  return [...sizes]
    .sort((a, b) => b[1] - a[1])
    .slice(0, 5)
    .map(([part, size]) => `${formatBytes(size).padStart(10)}  ${quote(part)}`);
}
