import type { Goal } from "../../releases/goal.ts";
import type { Evidence } from "../../releases/running/evidence.ts";
import type { ServingReader } from "../../releases/running/serving.ts";
import type { Shift } from "../../store/records/shifts.ts";
import type { Store } from "../../store/store.ts";
import type { Host } from "../../system/progress.ts";
import type { IgnoredRule } from "../../workspace/ignored-rules.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import type { MissingBlock } from "./missing-blocks.ts";
import type { Subject } from "./subjects.ts";

/** What the judges of one verification share. */
export interface Inspection {
  workspace: Workspace;
  store: Store;
  goal: Goal;
  /** The id of its release. */
  release: string;
  layers: readonly Subject[];
  missingBlocks: readonly MissingBlock[];
  ignore: readonly IgnoredRule[];
  reader: ServingReader;
  /** Reads the store's records the first time: a stack that is live needs none. */
  evidence(): Promise<Evidence>;
  /** Likewise. Only a stack with `traffic` asks. */
  openShift(): Promise<Shift | undefined>;
  /** The command that deploys this stack. */
  up: string;
  /** The same for the functions that the config lists. */
  deploy: string;
  host: Host;
}
