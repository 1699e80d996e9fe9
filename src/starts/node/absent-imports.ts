import { ShipError } from "../../system/errors.ts";
import { quote } from "../../system/text.ts";
import type { StartContext } from "../examination.ts";

/** The packages that a function can import from its layers. */
export interface LayerModules {
  names: string[];
  /** False if a layer is external, or shows its files only once it is built. */
  isComplete: boolean;
}

// The runtime has more parts of the SDK than it promises.
const MAYBE_IN_RUNTIME = /^@(aws-sdk|aws-crypto|smithy)\//;

/** An import of a package that is in neither the zip nor the runtime. */
export interface AbsentImport {
  name: string;
  importer: string;
  /** Whether the handler cannot load without it. */
  isCertain: boolean;
  /** Whether `build.provided` lists it. */
  isProvided?: boolean;
  /** Whether package.json lists it, and no builder installs that. */
  isUninstalled?: boolean;
  fix: string;
}

/** An error if no layer can have it, and a warning if that cannot be known. */
export function reportAbsent(
  { name, importer, isCertain, isProvided, isUninstalled, fix }: AbsentImport,
  layers: LayerModules | undefined,
  context: StartContext,
): void {
  const code = "import-missing";
  if (isCertain && !MAYBE_IN_RUNTIME.test(name)) context.expectInLayer?.({ name, importer });
  if (layers?.names.includes(name) || (isProvided && !layers?.isComplete) || context.allows(code)) return;
  const where = layers?.isComplete ? "the package, its layers or the runtime" : "the package or the runtime";
  const message = `${quote(importer)} imports ${quote(name)}, which is not in ${where}`;
  if (isCertain && layers?.isComplete) throw new ShipError({ code, message, fix });
  if (isCertain && isUninstalled && layers === undefined && !MAYBE_IN_RUNTIME.test(name))
    throw new ShipError({
      code,
      message,
      fix: `${fix}; if a layer has it, list that under layers, or write layers: [external]`,
    });
  context.warn(code, `${message}; ${layers?.isComplete ? "" : "unless a layer has it, "}${fix}`);
}
