import { statSync } from "node:fs";
import type { Artifacts } from "../../store/artifact.ts";
import { unlessUnreadable } from "../../store/records/record.ts";
import { releaseIdOf } from "../../store/records/releases.ts";
import type { Store } from "../../store/store.ts";
import { ShipError } from "../../system/errors.ts";
import { type Host, warn } from "../../system/progress.ts";
import { formatTime } from "../../system/text.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import type { Timeline } from "../log/timeline.ts";
import { type Proposal, readRecentTimeline } from "./old-code.ts";
import { findRolledBack } from "./rolled-back.ts";

export interface BuiltCode {
  /** The whole release. */
  artifacts: Artifacts;
  /** The packages that were built rather than kept, and whether each differs from the build's baseline. */
  built: readonly { name: string; digest: string; hasChanged: boolean }[];
}

/**
 * Starts to read the logs, so that the build need not wait for them. The returned function fails for code that was
 * rolled back. It warns of code that failed to deploy, or that lacks what is deployed.
 */
export function watchForOldCode(
  workspace: Workspace,
  store: Store,
  { allowOldCode }: { allowOldCode?: boolean | undefined },
  host: Host,
): (code: BuiltCode) => Promise<void> {
  const reading = readRecentTimeline(workspace, store);
  // A failure is reported where the result is used, and not at all if the build fails first.
  reading.catch(() => {});
  return (code) =>
    unlessUnreadable(host, "look for rollbacks", async () => {
      const digests = Object.fromEntries(code.built.map(({ name, digest }) => [name, digest]));
      const proposal = { workspace, store, digests, recent: await reading };
      if (!allowOldCode) await requireNoOldCode(proposal, code, host);
      warnOfFailure(code.artifacts, proposal.recent, host);
    });
}

export async function requireNotRolledBack(proposal: Proposal, subject: "build" | "promotion"): Promise<void> {
  const [first, ...others] = await findRolledBack(proposal);
  if (first) {
    const untouched = proposal.workspace.usesTerraform ? ["The tfvars file is as it was."] : [];
    const detail = [...others.map(({ message }) => `It also ${message}.`), ...untouched].join("\n");
    throw new ShipError({ code: "old-code", message: `this ${subject} ${first.message}`, detail, fix: first.fix });
  }
}

async function requireNoOldCode(proposal: Proposal, code: BuiltCode, host: Host): Promise<void> {
  await requireNotRolledBack(proposal, "build");
  if (!mayReplaceDeployment(proposal, code)) return;
  const { findOlderCommit } = await import("./older-commit.ts");
  for (const { message } of await findOlderCommit(proposal)) warn(host, "older-commit", `this build ${message}`);
}

/** Starting git would be a tenth of an unchanged build, so that looks only if another deployment came after it. */
function mayReplaceDeployment({ workspace, recent }: Proposal, { artifacts, built }: BuiltCode): boolean {
  const [last] = recent.deployments;
  if (last === undefined || last.release === releaseIdOf(artifacts)) return false;
  const writtenMs = statSync(workspace.tfvarsPath(), { throwIfNoEntry: false })?.mtimeMs ?? 0;
  return built.some(({ hasChanged }) => hasChanged) || Date.parse(last.time) > writtenMs;
}

function warnOfFailure(artifacts: Artifacts, recent: Timeline, host: Host): void {
  const failure = recent.failureOf(releaseIdOf(artifacts));
  if (failure === undefined || recent.deployments[0]?.release === failure.release) return;
  const { release, time, outcome } = failure;
  const how = outcome === undefined ? "has not finished" : outcome === "failed" ? "failed" : `was ${outcome}`;
  warn(host, "failed-release", `this build is release ${release}, whose deployment of ${formatTime(time)} UTC ${how}`);
}
