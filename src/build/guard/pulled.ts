import { ReadLog } from "../../archive/reads/log.ts";
import { savedReadsOf } from "../../archive/reads/saved.ts";
import { readLastBuild } from "../../builders/last-build/last-build.ts";
import type { InputsSeen } from "../../builders/last-build/saved-inputs.ts";
import type { Artifacts } from "../../store/artifact.ts";
import { openStore } from "../../store/open.ts";
import { type ReadList, readReadLists } from "../../store/records/reads.ts";
import { throwIfAborted } from "../../system/abort.ts";
import { mapConcurrently } from "../../system/concurrency.ts";
import { readOwnTfvars } from "../../terraform/tfvars/file.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { saveLastBuild } from "../pipeline/save-inputs.ts";
import { layoutOf, withWorkbench } from "../pipeline/workbench.ts";
import { describe } from "./describe.ts";
import { updateGuardFile } from "./tfvars-file.ts";

const QUIET = { notify: (): void => {} };
const AT_ONCE = 16;

/** Notes the sources as `pull` found them. Its choice holds until they change: newer ones may have been deployed. */
export async function notePull(workspace: Workspace): Promise<void> {
  if (!updateGuardFile(workspace)) return;
  const artifacts: Artifacts = readOwnTfvars(workspace)?.artifacts ?? new Map();
  const inputs: InputsSeen = new Map();
  const layout = layoutOf(workspace);
  const store = await openStore(workspace.storeSettings(), QUIET);
  await withWorkbench({ workspace, host: QUIET }, layout, ({ contextFor }) =>
    mapConcurrently(workspace.packages, AT_ONCE, async (pkg) => {
      const reads = new ReadLog();
      const newestList = async (): Promise<ReadList | undefined> => (await readReadLists(store, pkg.name)).lists[0];
      // `pull` needs no sources. If they are absent or broken, what was read up to there counts.
      const found = await describe(pkg, contextFor(pkg.name), reads, newestList).catch(() => void throwIfAborted());
      const fingerprint = found?.fingerprint ?? found?.digest;
      inputs.set(pkg.name, {
        fingerprint,
        reads: savedReadsOf(reads, workspace.stateDir),
        gaps: [],
        output: undefined,
      });
    }),
  );
  saveLastBuild(workspace, { layout, inputs, earlier: readLastBuild(workspace) }, artifacts, { isPulled: true });
}
