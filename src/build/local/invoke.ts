import { parseKnownFiles } from "@smithy/core/config";
import { otherInterpreter } from "../../starts/run/excuses.ts";
import { type RunOutcome, runZip } from "../../starts/run/run-zip.ts";
import { currentEnv, homeFolder, type Variables } from "../../system/context.ts";
import { type Host, warn } from "../../system/progress.ts";
import { redact } from "../../system/secrets.ts";
import { quote } from "../../system/text.ts";
import { selectPackage } from "../../workspace/packages.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { functionOf, withZips } from "./packages.ts";

export interface LocalInvocation {
  name: string;
  /** JSON. */
  event: string;
  env?: Variables | undefined;
  timeoutMs?: number | undefined;
}

const DEFAULT_TIMEOUT_MS = 30_000;
/** What the SDKs need to call AWS as the user does. */
const PASSED_ON = /^AWS_(?!LAMBDA_|EXECUTION_ENV)|^(https?|no)_proxy$|^(NODE_EXTRA_CA_CERTS|SSL_CERT_(FILE|DIR))$/i;

/** Builds a package, and calls its handler on this machine with the user's AWS credentials. */
export async function invokeLocally(workspace: Workspace, call: LocalInvocation, host: Host): Promise<RunOutcome> {
  const pkg = selectPackage(workspace, call.name);
  const { runtime } = functionOf(pkg, workspace);
  const env = { ...(await awsVariables(workspace)), ...pkg.testEnv(), ...call.env };
  const timeoutSeconds = (call.timeoutMs ?? DEFAULT_TIMEOUT_MS) / 1000;
  const outcome = await withZips(workspace, [pkg], host, async (prepareRun) =>
    runZip({ ...(await prepareRun(pkg)), event: call.event, env, timeoutSeconds }),
  );
  const other = otherInterpreter(runtime, outcome);
  if (other && !pkg.allow.includes("other-interpreter"))
    warn(host, "other-interpreter", `package ${quote(pkg.name)} ${other}`);
  return { ...outcome, log: redact(outcome.log, env) };
}

async function awsVariables(workspace: Workspace): Promise<Variables> {
  const store = workspace.storeSettings();
  const env = currentEnv();
  const profile = (await parseKnownFiles({ ignoreCache: true }))[env.AWS_PROFILE || "default"];
  const region = (store.kind === "s3" && store.region) || env.AWS_REGION || env.AWS_DEFAULT_REGION || profile?.region;
  return {
    ...Object.fromEntries(Object.entries(env).filter(([name]) => PASSED_ON.test(name))),
    ...(region && { AWS_REGION: region, AWS_DEFAULT_REGION: region }),
    [process.platform === "win32" ? "USERPROFILE" : "HOME"]: homeFolder(),
  };
}
