import { displayPath } from "../../system/files/paths.ts";
import { lineOf } from "../../terraform/hcl/syntax/parse.ts";
import { type Note, noteAt } from "../notes.ts";
import type { Instance } from "../read/instance.ts";
import { isArchive, isConsumer, isDockerBuildModule, isUpload } from "../read/kinds.ts";
import type { Block, Module } from "../read/modules.ts";
import type { NamedUse } from "./consumers.ts";
import { contains, type Edits, type Place } from "./edits.ts";
import type { Locks } from "./locks.ts";
import { type Mention, pathMentions, referencesOf } from "./mentions.ts";
import { findRedirects } from "./redirects.ts";
import { keepRepository } from "./repository.ts";
import { keepObject } from "./shared.ts";
import { type Removal, removeUnused } from "./unused.ts";
import type { Wiring } from "./wiring.ts";

/** Put above a block that had to stay. It then feeds no function, so a later run could not recognise it otherwise. */
const MARK = "# lambda-ship: replaced by a package. init --write removes this block once nothing uses it.";

export interface Retirement {
  modules: readonly Module[];
  instances: readonly Instance[];
  /** The uses whose function now takes an artifact. */
  moved: readonly NamedUse[];
  /** Producers that some function still takes its code from. */
  busy: ReadonlySet<Instance>;
  replaced: readonly Place[];
  /** The parts of `replaced` that the new values repeat. */
  repeated: readonly Place[];
  locks: Locks;
  wiring: Wiring;
  edits: Edits;
}

export function isHeldBack({ file, node }: Block): boolean {
  return file.text.slice(0, node.startIndex).trimEnd().endsWith(MARK);
}

/** Takes out the archives, S3 objects and provisioners that the moved functions leave behind. */
export function retire(retirement: Retirement): { remaining: Note[]; notes: Note[]; isGone: Removal["isGone"] } {
  const { modules, instances, moved, replaced, locks, wiring, edits } = retirement;
  const { retired, remaining } = chooseRetired(retirement);
  const archives = instances.filter(({ block }) => retired.has(block) && isArchive(block));
  const mentions = retired.size + replaced.length === 0 ? [] : modules.flatMap(referencesOf);
  mentions.push(...pathMentions(archives, instances));

  const repositories = new Map([...retired].filter(isDockerBuildModule).map((call) => [call, keepRepository(call)]));
  const repeated = [...retirement.repeated, ...[...repositories.values()].flatMap((one) => one?.repeated ?? [])];
  const redirects = findRedirects(mentions, moved);
  const canRedirect = (mention: Mention): boolean =>
    redirects.has(mention) && !repeated.some((place) => contains(place, mention));
  const canDrop = (mention: Mention): boolean =>
    mention.isOrdering ? !waitsForOtherWork(mention, moved, retired) : canRedirect(mention);
  const { kept, isGone } = removeUnused({ modules, mentions, retired, replaced, repeated, canDrop, locks }, edits);
  for (const [call, repository] of repositories) {
    if (repository && isGone(call))
      edits.in(call.file).replace(call.node.startIndex, call.node.startIndex, `${repository.text}\n\n`);
  }
  const notes: Note[] = [];
  for (const [mention, { wants, field, isExact }] of redirects) {
    const { from, file, node, reference, module, target } = mention;
    const block = module.declared.get(target) as Block;
    if (!reference || !retired.has(block) || isGone(mention) || locks.of(from) || !canRedirect(mention)) continue;
    // A block that stays still has the value that its output promises.
    if (!isExact && !isGone(block)) continue;
    edits.in(file).replace(node.startIndex, reference.end, `${wiring.artifactFor(from, wants, block.name)}.${field}`);
    if (isExact) continue;
    const reason = `it now gives the ${field} of the package's artifact, since ${target} is removed`;
    notes.push(noteAt(from, node, reason, "if something outside this repository reads it, check that this suits it"));
  }

  for (const { file, node } of [...retired].filter((block) => isHeldBack(block) && isGone(block))) {
    edits.in(file).removeComment(node, MARK);
  }
  for (const [block, needs] of kept) {
    if (!isHeldBack(block)) edits.in(block.file).replace(block.node.startIndex, block.node.startIndex, `${MARK}\n`);
    for (const { from, node, reference } of needs) {
      const how = reference ? `uses ${reference.names.join(".")}` : `names the zip of ${block.address}`;
      const reason = `it ${how}, so that block stays (${displayPath(block.file.path)}:${lineOf(block.node)})`;
      remaining.push(
        noteAt(from, node, reason, "remove this use or point it at var.lambda_artifacts, and run init again"),
      );
    }
  }
  for (const block of [...retired].filter((one) => isUpload(one) && isGone(one))) {
    const byHand = keepObject(block, instances, edits);
    if (byHand) remaining.push(byHand);
    else
      notes.push(
        noteAt(block, undefined, "a removed block, which needs Terraform 1.7, keeps this object in its bucket"),
      );
  }
  for (const mention of mentions) {
    const isRewritten = moved.some(({ consumer }) => consumer.block === mention.module.declared.get(mention.target));
    if (!isRewritten || mention.reference?.names.at(-1) !== "local_filename" || isGone(mention)) continue;
    const reason = `it reads the local_filename of ${mention.target}, which is null with an S3 store`;
    remaining.push(noteAt(mention.from, mention.node, reason, "read the module's s3_object instead"));
  }
  return { remaining, notes: [...notes, ...idleVariables(modules, mentions, isGone, moved)], isGone };
}

/** A block that is no function and waits for a script may need something else that the script makes. */
function waitsForOtherWork(
  { from, module, target }: Mention,
  moved: readonly NamedUse[],
  retired: ReadonlySet<Block>,
): boolean {
  const isScript = /^(null_resource|terraform_data|external)$/.test(module.declared.get(target)?.kind ?? "");
  const isAbove = (instance: Instance | undefined): boolean =>
    !!instance && (instance.block === from || isAbove(instance.scope.call));
  return isScript && !retired.has(from) && !moved.some(({ consumer }) => isAbove(consumer));
}

function chooseRetired({ instances, moved, busy, locks }: Retirement): { retired: Set<Block>; remaining: Note[] } {
  const left = new Set(
    moved.flatMap(({ producer, between, replaces, kind }) => [
      ...(kind === "built-image" ? [] : [producer, ...between]),
      ...replaces,
    ]),
  );
  const marked = instances.filter(({ block }) => isHeldBack(block));
  const retired = new Set<Block>();
  const remaining: Note[] = [];
  for (const block of new Set([...left, ...marked].map((instance) => instance.block))) {
    const siblings = instances.filter((instance) => instance.block === block);
    // A function is rewritten and not removed, and what is busy has been reported with the function that needs it.
    if (siblings.some((one) => isConsumer(one) || busy.has(one))) continue;
    const stray = isHeldBack(block) ? undefined : siblings.find((one) => !one.isOff && !left.has(one));
    const reason = stray ? `${stray.address} feeds no function` : locks.of(block)?.reason;
    if (reason === undefined) retired.add(block);
    else remaining.push(noteAt(block, undefined, `it stays, because ${reason}`, "remove what is no longer used"));
  }
  return { retired, remaining };
}

/** A root module's variables stay, since a tfvars file or a pipeline may set them. */
function idleVariables(
  modules: readonly Module[],
  mentions: readonly Mention[],
  isGone: Removal["isGone"],
  moved: readonly NamedUse[],
): Note[] {
  const validated = new Set(moved.flatMap(({ inputs }) => inputs.map(({ variable }) => variable)));
  return modules
    .filter(({ calls }) => calls.length === 0)
    .flatMap(({ blocks }) => blocks.filter((block) => block.type === "variable" && !validated.has(block)))
    .filter((block) => {
      const own = mentions.filter((one) => one.module === block.module && one.target === block.address);
      return own.length > 0 && own.every((one) => one.from === block || isGone(one)) && own.some(isGone);
    })
    .map((block) => noteAt(block, undefined, "nothing reads it any more, so its value no longer decides the code"));
}
