import { familyOf } from "../../aws/lambda/runtimes.ts";
import { functionOf } from "../../build/local/packages.ts";
import { type HandlerTest, load } from "../../build/local/test.ts";
import { cannotRun } from "../../starts/run/launch.ts";
import type { Artifacts, ZipArtifact } from "../../store/artifact.ts";
import type { Store } from "../../store/store.ts";
import { codeOf, messageOf } from "../../system/errors.ts";
import { installationStamp } from "../../system/installation.ts";
import { redactBuildLog } from "../../system/secrets.ts";
import { quote } from "../../system/text.ts";
import { cacheOf } from "../../workspace/state-folder.ts";
import type { Package, Workspace } from "../../workspace/workspace.ts";

export interface StoredCode {
  workspace: Workspace;
  store: Store;
  artifacts: Artifacts;
}

const TIMEOUT_SECONDS = 30;

/**
 * Loads the very zips that would be deployed. Only a pass is kept: a failure or a skip may be this machine's doing.
 * `planned` are the function's variables, whose values are neither kept nor shown.
 */
export async function loadStoredHandler(
  pkg: Package,
  { workspace, store, artifacts }: StoredCode,
  planned: Readonly<Record<string, string>> = {},
): Promise<HandlerTest> {
  try {
    const fn = functionOf(pkg, workspace);
    if (familyOf(fn.runtime) === "provided")
      throw cannotRun("a bootstrap cannot be kept off the network", "run lambda-ship test");
    const zips = [pkg.name, ...(pkg.layers?.packages ?? [])].map((name): ZipArtifact => {
      const artifact = artifacts.get(name);
      if (artifact && artifact.kind !== "image") return artifact;
      throw cannotRun(`the release has no zip of ${quote(name)}`, "run lambda-ship test");
    });
    const env = pkg.testEnv();
    const cache = cacheOf(workspace);
    const entry = `loaded/${pkg.name}`;
    const label = JSON.stringify([installationStamp(), zips.map(({ digest }) => digest), pkg.target, pkg.layers, env]);
    const known = cache.read<HandlerTest>(entry, label);
    if (known) return known.value;

    const [zip, ...layers] = (await Promise.all(zips.map((one) => store.readArtifact(one)))) as [Buffer, ...Buffer[]];
    const { architecture } = pkg.target;
    const result = await load(pkg, {
      ...fn,
      architecture,
      zip,
      layers,
      env: { ...planned, ...env },
      offline: true,
      timeoutSeconds: TIMEOUT_SECONDS,
    });
    const names = Object.keys(planned);
    if (result.status === "ok" && names.length === 0) cache.write(entry, label, result);
    const hide = (text: string | null): string | null => text && redactBuildLog(text, planned, names);
    return names.length === 0 ? result : { ...result, reason: hide(result.reason), log: hide(result.log) };
  } catch (error) {
    if (!["cannot-run-locally", "variable-unset", "access-denied"].includes(codeOf(error) ?? "")) throw error;
    return { status: "skipped", reason: messageOf(error), initMs: null, log: null };
  }
}
