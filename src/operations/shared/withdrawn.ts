import { deploymentLog, rollbackLog } from "../../store/records/deployments.ts";
import { unlessUnreadable } from "../../store/records/record.ts";
import { readRelease } from "../../store/records/releases.ts";
import type { Store } from "../../store/store.ts";
import { type Host, warn } from "../../system/progress.ts";
import { listSome, quote } from "../../system/text.ts";
import { siteOf } from "../../terraform/site.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import type { PackageReport } from "./package-report.ts";

const ROLLBACKS_TO_HEED = 10;

/** Warns of packages whose code a rollback took out of service, unless it has been deployed again since. */
export async function warnOfWithdrawn(
  workspace: Workspace,
  store: Store,
  packages: Iterable<PackageReport>,
  host: Host,
): Promise<void> {
  const reports = [...packages];
  await unlessUnreadable(host, "look for rollbacks", async () => {
    const site = siteOf(workspace);
    const rollbacks = await rollbackLog(store, site).latest(ROLLBACKS_TO_HEED);
    if (rollbacks.length === 0) return;
    const [deployment] = await deploymentLog(store, site).latest(1);
    const deployed = deployment && (await readRelease(store, workspace.stack, deployment.release));

    for (const { from, time, withdrawn } of rollbacks) {
      const isBackInService = ({ name, digest }: PackageReport): boolean =>
        deployment !== undefined && deployment.time > time && deployed?.packages[name]?.digest === digest;
      const returning = reports.filter(
        (report) => withdrawn[report.name] === report.digest && !isBackInService(report),
      );
      if (returning.length === 0) continue;
      const names = listSome(returning.map(({ name }) => quote(name)));
      warn(
        host,
        "rolled-back-code",
        `this build brings back ${names} as in release ${from}, which was rolled back on ${time.slice(0, 10)}`,
      );
    }
  });
}
