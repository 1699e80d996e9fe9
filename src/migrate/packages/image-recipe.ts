import { resolve } from "node:path";
import { asText, entriesOf } from "../../terraform/hcl/evaluate/convert.ts";
import { evaluate } from "../../terraform/hcl/evaluate/evaluate.ts";
import { plain, type Value } from "../../terraform/hcl/evaluate/values.ts";
import { blocksOf } from "../../terraform/hcl/syntax/nodes.ts";
import { noteAt } from "../notes.ts";
import { onlyRunsScripts, scriptsOf } from "../read/generators.ts";
import type { Instance } from "../read/instance.ts";
import { isDockerBuildModule, isSetTo } from "../read/kinds.ts";
import { BUILDS_IMAGE } from "../trace/images.ts";
import type { Use } from "../trace/use.ts";
import { type Draft, type ImageBuild, Obstacle, resolved } from "./recipe.ts";
import { isLiteral, optionValue, readOptions, stepsOf } from "./shell.ts";

type ImageSettings = Omit<ImageBuild, "repository">;

/** The commands around a `docker build` that lambda-ship does by itself. */
const ONLY_PUBLISHES =
  /^(|(echo|set|sleep|eval .*aws ecr|\$\(aws ecr|aws ecr get-login|(docker|podman) (login|logout|tag|push|buildx (create|use|inspect)))\b.*)$/s;
const TAKES_VALUE =
  /^(-[ft]|--(file|tag|build-arg|target|platform|output|builder|progress|provenance|label|cache-\w+))$/;
const HARMLESS_OPTION = /^(-q|--(quiet|push|load|pull|no-cache|rm|sbom))$/;

/** Reads what builds a function's image: a provisioner, the docker provider, or the community docker-build module. */
export function imageRecipe({ producer, repository, between }: Use & { kind: "built-image" }): Draft {
  const replaces = [producer, ...between];
  const refuse = (reason: string, known: Partial<ImageSettings> = {}, removable = replaces): Obstacle =>
    new Obstacle(producer, undefined, reason, { image: { ...known, repository } }, { replaces: removable });
  const inputs = scriptsOf(producer).length > 0 ? fromScripts(producer, refuse) : fromArguments(producer, refuse);
  if (repository === undefined) throw refuse("the name of the image's repository cannot be resolved", inputs);
  if (isDockerBuildModule(producer.block) && ownsRepository(producer) && isRepeated(producer)) {
    const reason = "it also manages the image's repository, once for each instance: move that to resources of your own";
    throw refuse(reason, inputs, []);
  }
  const isKept = onlyRunsScripts(producer) || replaces.some((one) => isSetTo(one, "keep_remotely", true));
  const reason = `lambda-ship builds this image from now on${isKept ? "" : "; the next apply deletes the old one from its registry"}`;
  const recipe = { sources: [], exclude: [], executable: [], image: { repository, ...inputs } };
  return { recipe, replaces, notes: [noteAt(producer.block, undefined, reason)] };
}

function ownsRepository({ block }: Instance): boolean {
  return (
    block.attributes.has("ecr_repo_lifecycle_policy") ||
    (block.attributes.get("create_ecr_repo")?.value.text ?? "false") !== "false"
  );
}

function isRepeated({ block }: Instance): boolean {
  return block.attributes.has("count") || block.attributes.has("for_each");
}

type Refuse = (reason: string, known?: Partial<ImageSettings>, removable?: Instance[]) => Obstacle;

function fromArguments(builder: Instance, refuse: Refuse): ImageSettings {
  const { block, environment, scope } = builder;
  const body = blocksOf(block, "build")[0] ?? block;
  const read = <T>(names: string[], convert: (value: Value) => T): T | undefined => {
    const attribute = names.map((name) => body.attributes.get(name)).find(Boolean);
    const value = attribute ? evaluate(attribute.value, environment) : null;
    if (!attribute || plain(value) === null) return undefined;
    return resolved(builder, attribute.name, () => convert(value), attribute.value, { image: {} });
  };
  const context = read(["context", "path", "source_path"], (path) => scope.pathOf(asText(path)));
  if (context === undefined) throw refuse("it names no folder to build");
  const args = read(["build_args", "build_arg"], (map) => entriesOf(map).map((entry) => entry.map(asText))) ?? [];
  const dockerfile = resolve(context, read(["dockerfile", "docker_file_path"], asText) ?? "Dockerfile");
  const inputs = withoutDefaults(context, dockerfile, args, read(["target", "build_target"], asText));
  if (blocksOf(body, "secrets").length > 0) throw refuse("it is built with secrets", inputs);
  return inputs;
}

function fromScripts(builder: Instance, refuse: Refuse): ImageSettings {
  const steps = scriptsOf(builder).flatMap(stepsOf);
  const [build, second] = steps.filter(({ words }) => BUILDS_IMAGE.test(words.join(" ")));
  if (build === undefined) throw refuse("it runs a script that may build the image, which init cannot tell", {}, []);
  if (second) throw refuse("it builds several images", {}, []);
  const { options, operands } = readOptions(build.words.slice(build.words.indexOf("build") + 1), TAKES_VALUE);
  const args = options.filter(([name]) => name === "--build-arg").map(([, pair]) => pair.split(/=(.*)/s, 2));
  const [file, target] = [optionValue(options, /^(-f|--file)$/), optionValue(options, /^--target$/)];
  const isUsual = options.every(([name]) => TAKES_VALUE.test(name) || HARMLESS_OPTION.test(name));
  const isKnown =
    [...operands, file ?? "", target ?? "", ...args.flat()].every(isLiteral) &&
    isLiteral(build.folder.replaceAll("\\", "/"));
  if (operands.length !== 1 || !isUsual || !isKnown || args.some(({ length }) => length < 2)) {
    throw refuse("its docker build has arguments that init cannot resolve or carry over");
  }
  const context = resolve(build.folder, operands[0] as string);
  const inputs = withoutDefaults(
    context,
    file ? resolve(build.folder, file) : resolve(context, "Dockerfile"),
    args,
    target,
  );
  const isAll = steps.every((step) => step === build || ONLY_PUBLISHES.test(step.words.join(" ")));
  if (isAll && onlyRunsScripts(builder)) return inputs;
  throw refuse("it builds the image, but does other work too: keep only that work in it", inputs, []);
}

function withoutDefaults(
  context: string,
  dockerfile: string,
  args: string[][],
  target: string | undefined,
): ImageSettings {
  return {
    context,
    ...(dockerfile !== resolve(context, "Dockerfile") && { dockerfile }),
    ...(args.length > 0 && { args: Object.fromEntries(args) }),
    ...(target && { target }),
  };
}
