import { select } from "../../terraform/hcl/evaluate/members.ts";
import { dependenceOf } from "../../terraform/hcl/evaluate/unknowns.ts";
import { plain, symbolOf, Traced, Unknown, type Value } from "../../terraform/hcl/evaluate/values.ts";
import { type ChosenValue, chosenValue, packageTypeCondition } from "../read/conditions.ts";
import { scriptsOf } from "../read/generators.ts";
import { Instance } from "../read/instance.ts";
import { isArchive, isCommunityModule, isProducer, isUpload } from "../read/kinds.ts";
import { prerequisitesOf } from "../read/prerequisites.ts";
import { ImageTracer } from "./images.ts";
import type { Untraced, Use, Wired } from "./use.ts";
import { namesVariable, packagesIn } from "./wired.ts";

type Found = Use | Untraced;

/** Follows the code of each function in one root module back to what makes it. */
export class Tracer {
  readonly #archives: Instance[];
  readonly #uploads: Instance[];
  readonly #images: ImageTracer;

  constructor(instances: readonly Instance[]) {
    this.#archives = instances.filter(({ block }) => isArchive(block));
    this.#uploads = instances.filter(({ block }) => isUpload(block));
    this.#images = new ImageTracer(instances);
  }

  /** Its zip, its image, or both where a condition chooses between them. None if it names no code. */
  trace(consumer: Instance): (Found | Wired)[] {
    const image = chosenValue(consumer, "image_uri");
    const isZip = plain(consumer.given("package_type") ?? "Zip") === "Zip";
    const ofImage =
      wiredThrough(consumer, ["image_uri"]) ??
      (image.value !== null && image.isOn && !isZip && this.#images.trace(consumer, image));
    const all = [this.#traceZip(consumer), ofImage].filter((one) => !!one);
    // The other side of a condition is not on offer as a package of its own.
    const local = all.filter(({ kind }) => !kind.startsWith("external"));
    return local.length > 0 ? local : all;
  }

  #traceZip(consumer: Instance): Found | Wired | undefined {
    const otherwise = packageTypeCondition(consumer, "zip");
    if (isProducer(consumer)) {
      const { condition = otherwise } = chosenValue(consumer, "source_path");
      return { kind: "zipped", consumer, producer: consumer, between: [], argument: "source_path", condition };
    }
    const [fileArgument, keyArgument] = isCommunityModule(consumer.block)
      ? ["local_existing_package", "s3_existing_package"]
      : ["filename", "s3_key"];
    const [file, key] = [chosenValue(consumer, fileArgument), chosenValue(consumer, keyArgument)];
    // A signed zip has its own key, so only the hash shows where it came from.
    const wired = wiredThrough(consumer, [
      fileArgument,
      keyArgument,
      ...(file.value === null && key.value !== null ? ["source_code_hash"] : []),
    ]);
    if (wired) return wired;
    const signed = dependenceOf(key.value).origins.find(
      (one) => one instanceof Instance && one.block.kind === "aws_signer_signing_job",
    );
    if ((signed as Instance | undefined)?.block.node.text.includes("var.lambda_artifacts"))
      return { kind: "wired", packages: [] };

    if (signed instanceof Instance) {
      const archives = producersIn([hashOf(consumer)]);
      const reason = `it takes what ${signed.block.address} signs`;
      const fix = "add a package, give its S3 object to that job as examples/code-signing shows, and run init again";
      return { kind: "untraced", argument: keyArgument, reason, archives, fix };
    }

    const base = (argument: string, { condition = otherwise }: ChosenValue): Base => ({
      consumer,
      argument,
      condition,
    });
    const byFile = file.value === null ? undefined : this.#follow(base(fileArgument, file), file.value);
    const byKey = key.value === null ? undefined : this.#traceObject(base(keyArgument, key), key.value);
    // A choice between two ways to deliver one zip has no meaning once the store makes it.
    if (byFile?.kind === "zipped" && byKey?.kind === "zipped" && byFile.producer === byKey.producer) {
      return { ...byKey, condition: otherwise };
    }
    const on = [file.isOn && byFile, key.isOn && byKey].filter((one) => !!one);
    const isReady = (one: Found | undefined): boolean => one?.kind === "zipped" && hasKnownSource(one.producer);
    return on.find(({ kind }) => kind !== "external-zip") ?? [byFile, byKey].find(isReady) ?? on[0];
  }

  #traceObject(base: Base, given: Value): Found {
    const { consumer, argument } = base;
    const [bucket, key] = isCommunityModule(consumer.block)
      ? [select(given, "bucket"), select(given, "key")]
      : [chosenValue(consumer, "s3_bucket").value, given];
    const packager = ownerOf(key, (owner, attribute) => isProducer(owner) && attribute === "s3_object.key");
    if (packager) return { kind: "zipped", ...base, producer: packager, between: [] };

    const withSameKey = this.#uploads.filter((other) => hasArgument(other, "key", key));
    const upload =
      ownerOf(key, ({ block }, attribute) => isUpload(block) && (attribute === "key" || attribute === "id")) ??
      withSameKey.find((other) => hasArgument(other, "bucket", bucket));
    const path = upload ? chosenValue(upload, "source").value : null;
    if (path !== null) return this.#follow(base, path, upload);
    const sources = withSameKey.map((other) => other.given("source") ?? null);
    const archives = producersIn([key, hashOf(consumer), ...sources]);
    if (archives.length > 0) return untraced(argument, key, archives);
    if (upload) return { kind: "untraced", argument, reason: `${upload.block.address} has no source file`, archives };
    // Terraform has a hand in this object, although no upload is known to have its key.
    const origins = dependenceOf(key).origins.filter((origin) => origin instanceof Instance);
    const supplier = [...origins, ...prerequisitesOf(consumer)].find(maySupplyObject);
    if (supplier)
      return { kind: "untraced", argument, reason: `${supplier.block.address} may put its zip into S3`, archives };
    return { kind: "external-zip", ...base, producer: consumer, between: [] };
  }

  #follow(base: Base, path: Value, upload?: Instance): Found {
    const { consumer, argument } = base;
    const between = upload ? [upload] : [];
    const [producer, second, ...more] = this.#producersOf(path, consumer);
    if (producer && second) {
      const reason = "several archives write the file that it names";
      return { kind: "untraced", argument, reason, archives: [producer, second, ...more] };
    }
    if (producer) return { kind: "zipped", ...base, producer, between };
    const archives = producersIn([path, base.condition ? null : hashOf(consumer)]);
    if (archives.length > 0) return untraced(argument, path, archives);
    return {
      kind: "prebuilt",
      ...base,
      argument: upload ? "source" : argument,
      producer: upload ?? consumer,
      between,
      path,
    };
  }

  #producersOf(path: Value, consumer: Instance): Instance[] {
    const { scope, key } = consumer;
    const direct = ownerOf(path, (owner, name) => isProducer(owner) && /^(output_path|local_filename)$/.test(name));
    if (direct) return [direct];
    let matches = this.#archives.filter((one) => scope.pathOf(one.given("output_path") ?? "") === scope.pathOf(path));
    const clues: ((archive: Instance) => boolean)[] = [
      (archive) => !archive.isOff,
      (archive) => producersIn([hashOf(consumer)]).includes(archive),
      (archive) => archive.scope === scope,
      (archive) => key !== undefined && archive.key === key,
    ];
    for (const clue of clues) if (matches.some(clue)) matches = matches.filter(clue);
    return matches;
  }
}

type Base = Pick<Use, "consumer" | "argument" | "condition">;

function wiredThrough(consumer: Instance, names: readonly string[]): Wired | undefined {
  const chosen = names.map((name) => ({ name, ...chosenValue(consumer, name) }));
  const packages = packagesIn(chosen.map(({ value }) => value));
  const isWired = packages.length > 0 || chosen.some(({ name, isOn }) => isOn && namesVariable(consumer, name));
  return isWired ? { kind: "wired", packages } : undefined;
}

function untraced(argument: string, value: Value, archives: Instance[]): Untraced {
  const cause = plain(value);
  const reason = cause instanceof Unknown ? cause.reason : "it does not name the file or object that the archive makes";
  return { kind: "untraced", argument, reason, archives };
}

function maySupplyObject(instance: Instance): boolean {
  const { block } = instance;
  if (block.kind === "aws_signer_signing_job") return true;
  const isZipUpload = isUpload(block) && /\.(zip|jar)\b/.test(symbolOf(instance.given("source") ?? null));
  return isZipUpload || scriptsOf(instance).some(({ text }) => /\bs3\b|build|packag|upload|deploy/i.test(text));
}

function hashOf(consumer: Instance): Value {
  return consumer.given("source_code_hash") ?? null;
}

function hasKnownSource(archive: Instance): boolean {
  return ["source_dir", "source_file"].some((name) => typeof plain(chosenValue(archive, name).value) === "string");
}

export function producersIn(values: Value[]): Instance[] {
  return dependenceOf(values).origins.filter(
    (origin) => origin instanceof Instance && isProducer(origin),
  ) as Instance[];
}

function hasArgument(instance: Instance, argument: string, value: Value): boolean {
  return symbolOf(instance.given(argument) ?? null) === symbolOf(value);
}

/** The first instance that `value` was passed along from, unchanged, for which `fits` holds. */
function ownerOf(value: Value, fits: (owner: Instance, attribute: string) => boolean): Instance | undefined {
  if (!(value instanceof Traced)) return undefined;
  const { origin, attribute } = value;
  return origin instanceof Instance && fits(origin, attribute) ? origin : ownerOf(value.resolve(), fits);
}
