import type { Artifacts } from "../store/artifact.ts";
import type { Store } from "../store/store.ts";
import { ShipError } from "../system/errors.ts";
import { sha256 } from "../system/hash.ts";
import { findDeclaredTargets, readModuleTexts } from "../terraform/declared-targets.ts";
import { isIgnored } from "../workspace/ignored-rules.ts";
import { cacheOf } from "../workspace/state-folder.ts";
import type { Workspace } from "../workspace/workspace.ts";

/**
 * Stops a build whose artifacts cannot run with the runtime or architecture that Terraform's files spell out, since a
 * plain apply would deploy them. An unchanged build reads those files, and nothing else.
 */
export async function requireDeclaredFit(workspace: Workspace, store: Store, artifacts: Artifacts): Promise<void> {
  const texts = readModuleTexts(workspace.terraform.dir());
  const packages = workspace.packages.filter(({ name, target }) => artifacts.has(name) && !target.layer);
  const spelled = texts.flatMap((text) => text.match(/(?<=\bruntime\s*=\s*")[\w.]+(?=")|(?<=")arm64(?=")/g) ?? []);
  const mayDiffer = packages.some(
    ({ target: { runtime, architecture } }) =>
      architecture === "arm64" || spelled.some((one) => one === "arm64" || (runtime ?? one) !== one),
  );
  if (!mayDiffer || texts.length === 0) return;

  const cache = cacheOf(workspace);
  const entry = `declared-targets/${workspace.stack ?? "_"}`;
  const declared = await cache.remember(entry, `declared targets 1 ${sha256(texts.join("\0"))}`, () =>
    findDeclaredTargets(texts),
  );
  const pairs = declared
    .filter(({ address }) => !isIgnored(workspace.ignoredRules, "target-mismatch", address))
    .flatMap((lambda) => packages.flatMap((pkg) => ((lambda.package ?? pkg.name) === pkg.name ? { lambda, pkg } : [])))
    .filter(
      ({ lambda: { runtime, architecture }, pkg: { target } }) =>
        (runtime ?? target.runtime) !== (target.runtime ?? runtime) ||
        (architecture ?? target.architecture) !== target.architecture,
    )
    .map((pair) => ({ ...pair, digest: artifacts.get(pair.pkg.name)?.digest ?? "" }));
  if (pairs.length === 0) return;

  const judged = JSON.stringify(pairs.map(({ lambda, pkg, digest }) => [lambda, pkg.target, digest]));
  await cache.remember(`${entry}.fits`, `fitting targets 1 ${sha256(judged)}`, async () => {
    const { findStoredMisfit } = await import("./target-fit.ts");
    for (const { lambda, pkg, digest } of pairs) {
      const misfit = await findStoredMisfit(store, pkg, digest, lambda);
      if (misfit)
        throw new ShipError({ code: "target-mismatch", ...misfit, message: `${lambda.address}: ${misfit.message}` });
    }
    return true;
  });
}
