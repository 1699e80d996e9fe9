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

/** An error if no layer can have it, and a warning if the config does not say what layers there are. */
export function reportAbsent(
  { name, importer, isCertain, isProvided, isUninstalled, fix }: AbsentImport,
  layers: LayerModules | undefined,
  context: StartContext,
): void {
  const code = "import-missing";
  if (isCertain && !MAYBE_IN_RUNTIME.test(name)) context.expectInLayer?.({ name, importer });
  const mayBeInLayer = layers ? layers.names.includes(name) || !layers.isComplete : isProvided;
  if (mayBeInLayer || context.allows(code)) return;
  const where = layers ? "the package, its layers or the runtime" : "the package or the runtime";
  const message = `${quote(importer)} imports ${quote(name)}, which is not in ${where}`;
  const advice = layers ? fix : `${fix}; if a layer has it, list that under layers, or write layers: [external]`;
  if (isCertain && (layers || (isUninstalled && !MAYBE_IN_RUNTIME.test(name))))
    throw new ShipError({ code, message, fix: advice });
  context.warn(code, `${message}; ${advice}`);
}
