import { ReadLog } from "../../archive/reads/log.ts";
import type { BuildContext, Inputs } from "../../builders/builder.ts";
import type { Traced } from "../../builders/trace.ts";
import type { LayerImport } from "../../store/records/contents.ts";
import type { BuildWarning } from "../../store/records/fingerprints.ts";
import type { StoredPin } from "../../store/records/pins.ts";
import type { Package, ZipPackage } from "../../workspace/workspace.ts";
import type { Pipeline } from "./pipeline.ts";

/** One package on its way through the pipeline, and what has been learned of it. */
export class Job<Pkg extends Package = ZipPackage> {
  readonly pkg: Pkg;
  readonly pipeline: Pipeline;
  readonly context: BuildContext;
  readonly warnings: BuildWarning[] = [];
  readonly layerImports = new Map<string, LayerImport>();
  inputs: Inputs = { values: undefined, reads: new ReadLog(), gaps: [] };
  fingerprint: string | undefined;
  /** For a builder that leaves versions open: their key, and what the store has pinned under it. */
  pinKey: string | undefined;
  pin: StoredPin | undefined;
  /** Once the builder has run: how many of the warnings came before it. */
  warnedBeforeRun: number | undefined;

  constructor(pkg: Pkg, pipeline: Pipeline) {
    this.pkg = pkg;
    this.pipeline = pipeline;
    const shared = pipeline.contextFor(pkg.name);
    this.context = {
      ...shared,
      expectInLayer: (wanted) => void this.layerImports.set(wanted.name, wanted),
      warn: (code, message) => {
        this.warnings.push({ code, message });
        shared.warn(code, message);
      },
      warnOfCheckout: (code, message) => {
        this.inputs.reads.noteUnrepeatable();
        shared.warnOfCheckout(code, message);
      },
    };
  }

  addTrace({ reads, gaps }: Traced): void {
    this.inputs.reads.include(reads);
    this.inputs = { ...this.inputs, gaps: [...new Set([...this.inputs.gaps, ...gaps])] };
  }
}
