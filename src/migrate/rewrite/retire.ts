import { displayPath } from "../../files/paths.ts";
import { lineOf } from "../../hcl/syntax/parse.ts";
import { type Note, noteAt } from "../notes.ts";
import type { Instance } from "../read/instance.ts";
import { isArchive, isConsumer, isUpload } from "../read/kinds.ts";
import type { Block, Module } from "../read/modules.ts";
import type { Use } from "../trace/tracer.ts";
import type { Edits, Place } from "./edits.ts";
import type { Locks } from "./locks.ts";
import { type Mention, pathMentions, referencesOf } from "./mentions.ts";
import { type Removal, removeUnused } from "./unused.ts";
import type { Want, Wiring } from "./wiring.ts";

/** How a later run knows an archive that had to stay, which by then feeds no function. */
const MARK = "# lambda-ship: replaced by a package. init --write removes this block once nothing uses it.";

export interface NamedUse extends Use {
  name: string;
}

export interface Retirement {
  modules: readonly Module[];
  instances: readonly Instance[];
  /** The uses whose function now takes an artifact. */
  moved: readonly NamedUse[];
  /** Producers that some function still takes its code from. */
  busy: ReadonlySet<Instance>;
  replaced: readonly Place[];
  locks: Locks;
  wiring: Wiring;
  edits: Edits;
}

export function isHeldBack({ file, node }: Block): boolean {
  return file.text.slice(0, node.startIndex).trimEnd().endsWith(MARK);
}

/** Takes out the archives and S3 objects that the moved functions leave behind. */
export function retire(retirement: Retirement): { remaining: Note[]; notes: Note[] } {
  const { modules, instances, moved, replaced, locks, wiring, edits } = retirement;
  const { retired, remaining } = chooseRetired(retirement);
  const archives = instances.filter(({ block }) => retired.has(block) && isArchive(block));
  const mentions = retired.size + replaced.length === 0 ? [] : modules.flatMap(referencesOf);
  mentions.push(...pathMentions(archives, instances));

  const canRedirect = (mention: Mention): boolean => hashWants(mention, moved) !== undefined;
  const { kept, isGone } = removeUnused({ modules, mentions, retired, replaced, canRedirect, locks }, edits);
  for (const mention of mentions) {
    const block = mention.module.declared.get(mention.target) as Block;
    const wants = retired.has(block) && !isGone(mention) && !locks.of(mention.from) && hashWants(mention, moved);
    if (!wants || !mention.reference) continue;
    const hash = `${wiring.artifactFor(mention.from, wants, block.name)}.source_code_hash`;
    edits.in(mention.file).replace(mention.node.startIndex, mention.reference.end, hash);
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
  const deleted = [...retired].filter((block) => isUpload(block) && isGone(block));
  const notes = deleted.map((block) => noteAt(block, undefined, "the next apply deletes this object from its bucket"));
  for (const mention of mentions) {
    const isRewritten = moved.some(({ consumer }) => consumer.block === mention.module.declared.get(mention.target));
    if (!isRewritten || mention.reference?.names.at(-1) !== "local_filename" || isGone(mention)) continue;
    const reason = `it reads the local_filename of ${mention.target}, which is null with an S3 store`;
    remaining.push(noteAt(mention.from, mention.node, reason, "read the module's s3_object instead"));
  }
  return { remaining, notes: [...notes, ...idleVariables(modules, mentions, isGone)] };
}

function chooseRetired({ instances, moved, busy, locks }: Retirement): { retired: Set<Block>; remaining: Note[] } {
  const left = new Set(moved.flatMap(({ producer, upload }) => (upload ? [producer, upload] : [producer])));
  const marked = instances.filter(({ block }) => isHeldBack(block));
  const retired = new Set<Block>();
  const remaining: Note[] = [];
  for (const block of new Set([...left, ...marked].map((instance) => instance.block))) {
    const siblings = instances.filter((instance) => instance.block === block);
    // A community module that makes a function has been rewritten, and a busy archive has a note already.
    if (siblings.some((one) => isConsumer(one) || busy.has(one))) continue;
    const stray = isHeldBack(block) ? undefined : siblings.find((one) => !one.isOff && !left.has(one));
    const reason = stray ? `${stray.address} feeds no function` : locks.of(block)?.reason;
    if (reason === undefined) retired.add(block);
    else remaining.push(noteAt(block, undefined, `it stays, because ${reason}`, "remove what is no longer used"));
  }
  return { retired, remaining };
}

/** For a reference to an archive's hash: the one package that it stands for in each instance of its module. */
function hashWants({ reference, module, target }: Mention, moved: readonly NamedUse[]): Want[] | undefined {
  if (reference?.names.at(-1) !== "output_base64sha256" || reference.hasSplat) return undefined;
  const uses = moved.filter(({ producer }) => producer.block === module.declared.get(target));
  const wants = uses.map(({ producer, name }) => ({ scope: producer.scope, key: undefined, name, producer }));
  const isClear = wants.every((a) => wants.every((b) => a.scope !== b.scope || a.name === b.name));
  // Behind a count, the reference may stand in a try() that expects it to fail.
  const isSingle = uses.every(({ producer }) => !producer.isOff && producer.key === undefined);
  return wants.length > 0 && isClear && isSingle ? wants : undefined;
}

/** A root module's variables stay, since a tfvars file or a pipeline may set them. */
function idleVariables(modules: readonly Module[], mentions: readonly Mention[], isGone: Removal["isGone"]): Note[] {
  return modules
    .filter(({ calls }) => calls.length === 0)
    .flatMap(({ blocks }) => blocks.filter(({ type }) => type === "variable"))
    .filter((block) => {
      const own = mentions.filter((one) => one.module === block.module && one.target === block.address);
      return own.length > 0 && own.every((one) => one.from === block || isGone(one)) && own.some(isGone);
    })
    .map((block) => noteAt(block, undefined, "nothing reads it any more; the config holds what it resolved to"));
}
