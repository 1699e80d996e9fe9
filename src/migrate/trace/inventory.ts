import { quote } from "../../system/text.ts";
import { wildcardMatcher } from "../../system/wildcard.ts";
import { plain } from "../../terraform/hcl/evaluate/values.ts";
import { referencesIn, targetOf } from "../../terraform/hcl/syntax/nodes.ts";
import { isLocalSource } from "../../terraform/modules.ts";
import type { Config } from "../../workspace/schema.ts";
import { BY_HAND, type Note, noteAt, type Verdict } from "../notes.ts";
import type { Instance } from "../read/instance.ts";
import { isCommunityModule, isConsumer, isDockerBuildModule, isProducer, isRemoteCall } from "../read/kinds.ts";
import { type Module, sourceOf } from "../read/modules.ts";
import { ignoredCode } from "./ignored-changes.ts";
import { archivesGivenTo, argumentsOf, readRemoteCall } from "./remote-modules.ts";
import { Tracer } from "./tracer.ts";
import { isExternal, type Use } from "./use.ts";
import { namesVariable, packagesIn } from "./wired.ts";

/** Who deploys what, in one root module and the modules below it. */
export interface Inventory {
  uses: Use[];
  /** The functions that take their code from `var.lambda_artifacts` already, and the packages that each reads. */
  wired: [Instance, string[]][];
  /** Calls of remote modules that seem to make a function, each with its files if Terraform has fetched them. */
  remoteCalls: { call: Instance; fetched: Module[] | undefined }[];
  verdicts: Verdict[];
  /** Archives that must stay, for a reason that is reported elsewhere. */
  needed: Instance[];
  remaining: Note[];
  notes: Note[];
}

export async function takeInventory(instances: readonly Instance[], config: Config): Promise<Inventory> {
  const found: Inventory = { uses: [], wired: [], remoteCalls: [], verdicts: [], needed: [], remaining: [], notes: [] };
  const tracer = new Tracer(instances);
  for (const instance of instances) {
    if (isConsumer(instance)) addConsumer(found, instance, tracer, config);
    else if (isRemoteCall(instance)) await addRemoteCall(found, instance);
  }
  return found;
}

function addConsumer(found: Inventory, consumer: Instance, tracer: Tracer, config: Config): void {
  const { block } = consumer;
  const traced = tracer.trace(consumer);
  const ignored = ignoredCode(block);
  const owner = traced.some(({ kind }) => kind === "wired") ? undefined : packageThatDeploys(consumer, config);
  if (owner !== undefined) {
    for (const one of traced)
      if (one.kind !== "wired")
        found.needed.push(...("archives" in one ? one.archives : [one.producer, ...one.between]));
    const note = noteAt(block, undefined, `lambda-ship deploy owns its code, through the package ${quote(owner)}`);
    found.verdicts.push({ consumer, status: "external", note });
    return;
  }
  if (traced.length === 0)
    found.verdicts.push({ consumer, status: "external", note: noteAt(block, undefined, "it names no code") });
  for (const one of traced) {
    if (one.kind === "wired") found.wired.push([consumer, one.packages]);
    else if (one.kind === "untraced") {
      found.needed.push(...one.archives);
      const note = noteAt(
        block,
        one.argument,
        `its code cannot be traced to one source: ${one.reason}`,
        one.fix ?? BY_HAND,
      );
      found.verdicts.push({ consumer, status: "remaining", note });
    } else if (ignored) {
      found.needed.push(one.producer, ...one.between);
      found.verdicts.push({ consumer, status: isExternal(one) ? "external" : "remaining", note: ignored });
    } else found.uses.push(one);
  }
}

/** The package whose `functions` has this function's name or ARN. */
function packageThatDeploys(consumer: Instance, { packages }: Config): string | undefined {
  const name = plain(consumer.given("function_name") ?? null);
  const patternOf = (listed: string): string => listed.replace(/^.*:function:/, "").replaceAll("{stack}", "*");
  if (typeof name !== "string") return undefined;
  return Object.keys(packages).find((one) => wildcardMatcher((packages[one]?.functions ?? []).map(patternOf))(name));
}

async function addRemoteCall(found: Inventory, call: Instance): Promise<void> {
  const { block } = call;
  const source = sourceOf(block);
  if (isLocalSource(source)) {
    found.remaining.push(noteAt(block, "source", `${quote(source)} is not a folder`, "correct source"));
  }
  if (isCommunityModule(block) || isDockerBuildModule(block)) return;
  const packages = packagesIn(argumentsOf(call));
  const archives = archivesGivenTo(call);
  found.needed.push(...archives);
  if (packages.length > 0 || [...block.attributes.keys()].some((name) => namesVariable(call, name))) {
    found.wired.push([call, packages]);
    return;
  }
  const remote = await readRemoteCall(call);
  if (remote) found.remoteCalls.push({ call, ...remote });
  else if (archives[0]) {
    const reason = `it is given ${archives[0].block.address}, and does not look like a function, so that archive stays`;
    found.notes.push(noteAt(block, undefined, reason));
  }
}

/** Community modules that only package, and whose zip no function here takes. */
export function idlePackagers(instances: readonly Instance[], uses: readonly Use[]): Use[] {
  const used = new Set(uses.map(({ producer }) => producer));
  // Its zip is for some other service.
  const isRead = ({ block: { address, module } }: Instance): boolean =>
    module.blocks.some(
      ({ type, kind, node }) =>
        type === "resource" && !kind.startsWith("aws_lambda_") && referencesIn(node).map(targetOf).includes(address),
    );
  return instances
    .filter(
      (one) => isCommunityModule(one.block) && isProducer(one) && !isConsumer(one) && !used.has(one) && !isRead(one),
    )
    .map((one) => ({
      kind: "zipped",
      consumer: one,
      producer: one,
      between: [],
      argument: "source_path",
      condition: undefined,
    }));
}
