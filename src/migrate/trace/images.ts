import { dependenceOf } from "../../terraform/hcl/evaluate/unknowns.ts";
import { symbolOf, type Value } from "../../terraform/hcl/evaluate/values.ts";
import { blocksOf } from "../../terraform/hcl/syntax/nodes.ts";
import { type ChosenValue, packageTypeCondition } from "../read/conditions.ts";
import { scriptsOf } from "../read/generators.ts";
import { Instance } from "../read/instance.ts";
import { isDockerBuildModule } from "../read/kinds.ts";
import { inheritedPrerequisitesOf, prerequisitesOf } from "../read/prerequisites.ts";
import type { Use } from "./use.ts";

export const BUILDS_IMAGE = /\b(docker|podman|finch) (buildx |image )?build\b/;

const PASSES_IMAGE = /^(docker_(image|registry_image|tag)|aws_ecr_image)$/;
const NAMES_IMAGE = ["name", "ecr_repo", "repository_name"];
const ECR_URL = /(\d{12}\.dkr\.ecr\.[\w-]+\.)?(amazonaws\.com(?:\.cn)?\/)([a-z0-9][\w./-]*)(?![\w./<-])/;

/** Finds what, in one root module, builds the image of a function. */
export class ImageTracer {
  readonly #builders: Instance[];
  readonly #repositories: Instance[];

  constructor(instances: readonly Instance[]) {
    this.#builders = instances.filter(isBuilder);
    this.#repositories = instances.filter(
      ({ block }) =>
        block.kind === "aws_ecr_repository" || (block.type === "module" && block.attributes.has("repository_name")),
    );
  }

  trace(consumer: Instance, { value, condition = packageTypeCondition(consumer, "image") }: ChosenValue): Use {
    const base = { consumer, argument: "image_uri", condition };
    const originsOf = (given: Value): Instance[] =>
      dependenceOf(given).origins.filter((origin) => origin instanceof Instance);
    const origins = originsOf(value);
    // With a fixed tag, the digest is often looked up for the hash alone.
    const ofHash = originsOf(consumer.given("source_code_hash") ?? null);
    const chain = new Set([...origins, ...ofHash, ...prerequisitesOf(consumer), ...inheritedPrerequisitesOf(consumer)]);
    for (const instance of chain) {
      if (!PASSES_IMAGE.test(instance.block.kind) && scriptsOf(instance).length === 0) continue;
      for (const earlier of prerequisitesOf(instance, /^(name|triggers|source_image)$/)) chain.add(earlier);
    }
    const own = [symbolOf(value), ...origins.filter(passesImage).flatMap(namesIn)];
    const wanted = this.#repositoryIn(own);
    const fillsIt = (builder: Instance): boolean =>
      wanted !== undefined && this.#repositoryIn(namesIn(builder))?.identity === wanted.identity;
    const linked = [...chain].filter(isBuilder);
    const producer =
      origins.find(isBuilder) ??
      linked.find(fillsIt) ??
      linked[0] ??
      this.#builders.find(fillsIt) ??
      [...chain].find((one) =>
        scriptsOf(one).some(({ text }) => !/\bdocker /.test(text) && /build|image|push/i.test(text)),
      );
    if (producer === undefined)
      return { kind: "external-image", ...base, producer: consumer, between: [], repository: wanted?.name };
    const pushesOnly = (one: Instance): boolean =>
      scriptsOf(one).length > 0 &&
      scriptsOf(one).every(({ text }) => /\bdocker push\b/.test(text)) &&
      prerequisitesOf(one).includes(producer);
    const between = [...chain].filter(
      (one) => !isBuilder(one) && (PASSES_IMAGE.test(one.block.kind) || pushesOnly(one)),
    );
    return {
      kind: "built-image",
      ...base,
      producer,
      between,
      repository: (wanted ?? this.#repositoryIn(namesIn(producer)))?.name,
    };
  }

  /** The first repository that one of `texts` names. `name` is undefined if only Terraform knows it. */
  #repositoryIn(texts: readonly string[]): { identity: string; name: string | undefined } | undefined {
    for (const text of texts) {
      const declared = this.#repositories.find(({ address }) =>
        ["repository_url", "id", "name"].some((key) => text.includes(`<${address}.${key}>`)),
      );
      if (declared) {
        const name = symbolOf(declared.given("name") ?? declared.given("repository_name") ?? "");
        return { identity: name, name: /^[\w./-]+$/.test(name) ? name : undefined };
      }
      // Where only Terraform knows the account, it is taken to be the stack's own.
      const [url, account, , name] = ECR_URL.exec(text) ?? [];
      if (name) return { identity: name, name: account ? url : name };
      if (/^[a-z0-9][\w./-]*$/.test(text)) return { identity: text, name: text };
    }
    return undefined;
  }
}

function passesImage(instance: Instance): boolean {
  return PASSES_IMAGE.test(instance.block.kind) || isDockerBuildModule(instance.block);
}

function isBuilder(instance: Instance): boolean {
  const { block } = instance;
  if (block.type === "resource" && /^docker_(registry_)?image$/.test(block.kind))
    return blocksOf(block, "build").length > 0;
  return isDockerBuildModule(block) || scriptsOf(instance).some(({ text }) => BUILDS_IMAGE.test(text));
}

/** The texts in which a block may name an image's repository. */
function namesIn(instance: Instance): string[] {
  const names = NAMES_IMAGE.flatMap((name) => instance.given(name) ?? []).map(symbolOf);
  return [...names, ...scriptsOf(instance).map(({ text }) => text)];
}
