import { basename } from "node:path";
import { displayPath } from "../../system/files/paths.ts";
import { quote } from "../../system/text.ts";
import { asText, orUnknown } from "../../terraform/hcl/evaluate/convert.ts";
import { dependenceOf } from "../../terraform/hcl/evaluate/unknowns.ts";
import { symbolOf, Unknown } from "../../terraform/hcl/evaluate/values.ts";
import type { Note } from "../notes.ts";
import { describe, type Generator, onlyRunsScripts } from "../read/generators.ts";
import { Instance } from "../read/instance.ts";
import { isArchive, isRemoteCall } from "../read/kinds.ts";
import { sourceOf, unreadMention } from "../read/modules.ts";
import { localPathGivenTo } from "../trace/remote-modules.ts";
import type { Use } from "../trace/use.ts";
import { archiveRecipe } from "./archive-recipe.ts";
import { communityRecipe } from "./community-recipe.ts";
import { imageRecipe } from "./image-recipe.ts";
import { withProjectRecipe } from "./project-recipe.ts";
import { takeOverProvisioners } from "./provisioners.ts";
import { type Draft, Obstacle, orObstacle, type Recipe, SOME_COMMAND, SOME_PATH } from "./recipe.ts";

const PLACEHOLDER = /(^|[\W_])(dummy|placeholder|stub|empty)($|[\W_])/i;

/** The package that gives a function the code that it has today, as far as the Terraform files tell. */
export function draftPackage(use: Use, generators: readonly Generator[]): Draft | Obstacle {
  return orObstacle(() => readUse(use, generators));
}

function readUse(use: Use, generators: readonly Generator[]): Draft {
  const { producer } = use;
  const { block } = producer;
  if (use.kind === "external-zip" || use.kind === "external-image") throw externalCode(use);
  const override = unreadMention(block.module, block.name);
  if (override)
    throw new Obstacle(producer, undefined, `${displayPath(override)} names it, and init does not read that file`);
  if (use.kind === "built-image") return imageRecipe(use);

  const notes: Note[] = [];
  const recipe =
    use.kind === "prebuilt"
      ? { sources: [], archive: pathOfZip(use), exclude: [], executable: [] }
      : (isArchive(block) ? archiveRecipe : communityRecipe)(producer, notes);
  refusePlaceholder(use, recipe);
  const nearby = generators.filter(({ instance }) => instance.scope.root === producer.scope.root);
  return withProjectRecipe(takeOverProvisioners(use, { recipe, replaces: [], notes }, nearby), use);
}

/** Terraform uploads such code once, and a pipeline replaces it. A package of it would overwrite the real code. */
function refusePlaceholder({ producer, consumer }: Use, { sources, archive = "" }: Recipe): void {
  // A pipeline leaves the handler's setting alone, so that names the real code's file.
  const handler = symbolOf(consumer.given("handler") ?? "");
  if (PLACEHOLDER.test(handler) && !sources.some((source) => "content" in source)) return;
  const names = [
    isArchive(producer.block) ? producer.block.name : "",
    basename(archive),
    ...sources.map((source) =>
      "from" in source ? basename(source.from) : (/\b(placeholder|dummy)\b/i.exec(source.content)?.[0] ?? ""),
    ),
  ];
  const name = names.find((one) => PLACEHOLDER.test(one));
  if (name === undefined) return;
  throw new Obstacle(
    producer,
    undefined,
    `${quote(name)} looks like a placeholder, which would overwrite code that something else deploys`,
  );
}

function externalCode(use: Use & { kind: "external-zip" | "external-image" }): Obstacle {
  const { consumer, argument } = use;
  if (use.kind === "external-zip")
    return new Obstacle(consumer, argument, "its zip is in S3, and Terraform does not put it there");
  const reason = "its image is built outside Terraform";
  return new Obstacle(consumer, argument, reason, { image: { repository: use.repository } });
}

function pathOfZip({ producer, path, argument }: Use & { kind: "prebuilt" }): string {
  const text = orUnknown(() => asText(path));
  if (!(text instanceof Unknown)) return producer.scope.pathOf(text);
  const origins = dependenceOf(path).origins.filter((origin) => origin instanceof Instance);
  const call = origins.find(isRemoteCall);
  if (call) {
    const from = localPathGivenTo(call);
    const onlyPackages = /zip|archive|packag|build/i.test(sourceOf(call.block) + call.block.name);
    const reason = `its zip is made by ${describe(call)}, which is not a local module`;
    const known = from ? { sources: [{ from: from.path, to: "" }] } : {};
    throw new Obstacle(producer, argument, reason, known, { replaces: onlyPackages ? [call] : [] });
  }
  const script = origins.find(onlyRunsScripts);
  if (script) {
    const reason = `its zip is made by ${describe(script)}, and its path is known only once that has run`;
    throw new Obstacle(producer, argument, reason, { build: SOME_COMMAND }, { replaces: [script] });
  }
  throw new Obstacle(producer, argument, `the path of its zip cannot be resolved: ${text.reason}`, {
    archive: SOME_PATH,
  });
}
