import { displayPath } from "../../files/paths.ts";
import { plain, type Value } from "../../hcl/evaluate/values.ts";
import { blocksOf, referencesIn } from "../../hcl/syntax/nodes.ts";
import { quote } from "../../system/text.ts";
import { isLocalSource } from "../../terraform/modules.ts";
import { BY_HAND, type Note, noteAt } from "../notes.ts";
import type { Instance } from "../read/instance.ts";
import { isCommunityModule, isConsumer, isProducer } from "../read/kinds.ts";
import { type Block, type Module, sourceOf } from "../read/modules.ts";
import { ARTIFACT_FIELDS, codeSourceOf, producersIn, Tracer, type Use } from "./tracer.ts";

/** Who deploys what, in one root module and the modules below it. */
export interface Inventory {
  uses: Use[];
  /** Functions that take their code from something that will not be imported. */
  others: Instance[];
  /** The packages that Terraform already takes from `var.lambda_artifacts`. */
  wired: string[];
  /** Producers that a note already accounts for. */
  suspects: Instance[];
  remaining: Note[];
  notes: Note[];
}

const WIRED = "lambda-ship artifact ";

/** A value for `var.lambda_artifacts` that shows, wherever it arrives, which package was read. */
export function markedArtifacts(names: readonly string[]): Value {
  return new Map(names.map((name) => [name, new Map(ARTIFACT_FIELDS.map((field) => [field, WIRED + name]))]));
}

/** Whether a function takes both its code and its hash from one entry of `var.lambda_artifacts`. */
export function isWired(consumer: Instance): boolean {
  const { file, key, hash } = codeSourceOf(consumer);
  const mark = plain(hash);
  return typeof mark === "string" && mark.startsWith(WIRED) && [plain(file), plain(key)].includes(mark);
}

export function takeInventory(instances: readonly Instance[]): Inventory {
  const found: Inventory = { uses: [], others: [], wired: [], suspects: [], remaining: [], notes: [] };
  const tracer = new Tracer(instances);
  for (const instance of instances) {
    if (isConsumer(instance)) addConsumer(found, instance, tracer);
    else if (instance.block.type === "module" && !instance.child) addUnreadCall(found, instance);
  }
  return found;
}

function addConsumer(found: Inventory, consumer: Instance, tracer: Tracer): void {
  const { block } = consumer;
  const traced = tracer.trace(consumer);
  const ignored = ignoredCode(block);
  if (traced && "producer" in traced && !ignored) {
    found.uses.push(traced);
    return;
  }
  found.others.push(consumer);
  if (traced) {
    found.suspects.push(...("producer" in traced ? [traced.producer] : traced.suspects));
    const at = ["filename", "s3_key", "local_existing_package"].find((name) => consumer.given(name) !== undefined);
    const cause = "reason" in traced && `its code cannot be traced to one archive: ${traced.reason}`;
    found.remaining.push(cause ? noteAt(block, at, cause, BY_HAND) : (ignored as Note));
    return;
  }
  const { file, key } = codeSourceOf(consumer);
  const [path, object] = [plain(file), plain(key)];
  const marked = [path, object].find((text) => typeof text === "string" && text.startsWith(WIRED));
  if (typeof marked === "string") found.wired.push(marked.slice(WIRED.length));
  else if (typeof path === "string") {
    const reason = `its code is ${quote(displayPath(consumer.scope.pathOf(path)))}, which no archive_file makes`;
    found.notes.push(noteAt(block, "filename", reason, "a package with the archive key can ship that file"));
  }
}

/** Such a function usually has a placeholder here, and gets its real code from a pipeline. */
export function ignoredCode(block: Block): Note | undefined {
  const list = blocksOf(block, "lifecycle")[0]?.attributes.get("ignore_changes")?.value;
  const words = list ? [...referencesIn(list).map(({ node }) => node.text), ...list.text.split('"')] : [];
  const ignored = words.find((word) => ["all", ...ARTIFACT_FIELDS].includes(word));
  if (ignored === undefined) return undefined;
  const reason = `ignore_changes names ${ignored}, so something else may deploy its code, and migrating would overwrite that`;
  return noteAt(block, list, reason, "if Terraform should deploy the code, remove that and run init again");
}

function addUnreadCall(found: Inventory, call: Instance): void {
  const { block } = call;
  const source = sourceOf(block);
  if (isLocalSource(source)) {
    found.remaining.push(noteAt(block, "source", `${quote(source)} is not a folder`, "correct source"));
  }
  if (isCommunityModule(block)) return;
  for (const name of block.attributes.keys()) {
    const given = name === "depends_on" ? [] : producersIn([call.argument(name) ?? null]);
    // Of a community module that makes a function, others read the ARN and not the zip.
    const producers = given.filter((producer) => !isConsumer(producer));
    if (producers.length === 0) continue;
    found.suspects.push(...producers);
    const reason = `it is given ${producers[0]?.block.address}, and init cannot read a module that is not local`;
    const mayBeLambda = /lambda/i.test(source + block.name) || block.attributes.has("handler");
    (mayBeLambda ? found.remaining : found.notes).push(noteAt(block, name, reason, mayBeLambda ? BY_HAND : undefined));
    return;
  }
}

/** Archives in files that init does not evaluate. */
export function unreadArchives({ unread }: Module): Note[] {
  return unread.flatMap(({ path, text }) => {
    const line = text.split("\n").findIndex((row) => row.includes('"archive_file"')) + 1;
    const reason = "init reads neither JSON nor override files";
    return line > 0 ? [{ path, line, address: "archive_file", reason, fix: BY_HAND }] : [];
  });
}

/** Community modules that only package, and whose zip no function here takes. */
export function idlePackagers(instances: readonly Instance[], uses: readonly Use[]): Instance[] {
  const used = new Set(uses.map(({ producer }) => producer));
  return instances.filter(
    (one) => isCommunityModule(one.block) && isProducer(one) && !isConsumer(one) && !used.has(one),
  );
}
