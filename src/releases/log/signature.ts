import type { Actor } from "../../store/records/origin.ts";
import { oncePer, remember } from "../../system/memo.ts";
import type { IgnoredRule } from "../../workspace/ignored-rules.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import type { LambdaAccess } from "../running/observe.ts";
import { describeActor } from "./checkout.ts";

/** The flags of a command that its entries in the log depend on. */
export interface LoggedFlags extends LambdaAccess {
  allowOldCode?: boolean | undefined;
  ignore?: readonly IgnoredRule[] | undefined;
  all?: boolean | undefined;
  test?: boolean | undefined;
  now?: boolean | undefined;
  abort?: boolean | undefined;
  anyRepository?: boolean | undefined;
}

/** A command signs several entries, and asks STS once. */
const identitiesOf = oncePer((_workspace: Workspace) => new Map<string, Promise<string | null>>());

/** The fields of a log entry that say who made it, and which checks they switched off. */
export async function signEntry(workspace: Workspace, flags: LoggedFlags): Promise<Actor> {
  const overrides = [
    ...(flags.test === false ? ["--no-test"] : []),
    ...(flags.now ? ["--now"] : []),
    ...(flags.abort ? ["--abort"] : []),
    ...(flags.allowOldCode ? ["--allow-old-code"] : []),
    ...(flags.ignore ?? []).map(({ rule, address }) => `--ignore ${rule}${address ? `:${address}` : ""}`),
    ...(flags.all ? ["--all"] : []),
    ...(flags.anyRepository ? ["--any-repository"] : []),
  ];
  const [{ readIdentity }, { lambdaAccessesOf }] = await Promise.all([
    import("../../aws/identity.ts"),
    import("../running/observe.ts"),
  ]);
  const access = lambdaAccessesOf(workspace, flags)[0] ?? {};
  const identity = await remember(identitiesOf(workspace), JSON.stringify(access), () => readIdentity(access));
  return { ...describeActor(), identity, ...(overrides.length > 0 && { overrides }) };
}
