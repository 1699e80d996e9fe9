import type { LayerModules } from "../../../starts/node/absent-imports.ts";
import type { ReadList } from "../../../store/records/reads.ts";
import type { SourcePackage } from "../../../workspace/workspace.ts";
import type { BuildContext } from "../../builder.ts";
import type { NodeCheckout } from "../checkout.ts";
import type { InstallRequest } from "../install/inputs.ts";
import type { NodeLockfile } from "../lockfiles/lockfile.ts";
import type { BundleSettings } from "./settings.ts";

/** One package to bundle. */
export interface BundleJob {
  pkg: SourcePackage;
  request: InstallRequest;
  settings: BundleSettings;
  /** The folder of the handler's entry, and where that is in the zip. */
  home: { folder: string; inZip: string };
  /** For a file that the function runs by its path, such as a worker. */
  isScript?: true;
  layers: LayerModules | undefined;
  /** The paths of the package's other sources, which win over files that the code is found to load. */
  taken: ReadonlySet<string>;
  /** The one nearest to its source. */
  lockfile: NodeLockfile | undefined;
  /** Whether to hold a workspace package's output against its sources. `before` is trusted to have made it. */
  checksOutput: boolean;
  /** What its last build read, as far as that is known. */
  earlierReads: ReadList;
  checkout: NodeCheckout;
  context: BuildContext;
}

/** An import that esbuild met. */
export interface BundleImport {
  /** A real location: in the checkout, or in the dependency cache. */
  importer: string;
  specifier: string;
  /** Undefined if it is external, or was not found. */
  resolved: string | undefined;
}
