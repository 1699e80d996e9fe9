import { select } from "../../hcl/evaluate/members.ts";
import { dependenceOf } from "../../hcl/evaluate/unknowns.ts";
import { plain, symbolOf, Traced, Unknown, type Value } from "../../hcl/evaluate/values.ts";
import { Instance } from "../read/instance.ts";
import { isArchive, isCommunityModule, isProducer, isUpload } from "../read/kinds.ts";

/** A function or layer, and what makes its zip. A community module may be both. */
export interface Use {
  consumer: Instance;
  producer: Instance;
  /** The S3 object between the two. */
  upload?: Instance | undefined;
}

/** A function that has to do with some producers, but not in a way that can be followed. */
export interface Tangle {
  reason: string;
  suspects: Instance[];
}

export const ARTIFACT_FIELDS = ["filename", "s3_bucket", "s3_key", "s3_object_version", "source_code_hash"] as const;

/** Follows the code of each function in one root module back to what zips it. */
export class Tracer {
  readonly #archives: Instance[];
  readonly #uploads: Instance[];

  constructor(instances: readonly Instance[]) {
    this.#archives = instances.filter(({ block }) => isArchive(block));
    this.#uploads = instances.filter(({ block }) => isUpload(block));
  }

  /** Undefined when the code comes from somewhere else, such as an image or a zip that was built before. */
  trace(consumer: Instance): Use | Tangle | undefined {
    if (isProducer(consumer)) return { consumer, producer: consumer };
    const { file, bucket, key, hash } = codeSourceOf(consumer);
    const packager = ownerOf(key, (owner, attribute) => isProducer(owner) && attribute === "s3_object.key");
    if (packager) return { consumer, producer: packager };

    const namesakes = key === null ? [] : this.#uploads.filter((other) => says(other, "key", key));
    const upload =
      ownerOf(key, ({ block }, attribute) => isUpload(block) && (attribute === "key" || attribute === "id")) ??
      namesakes.find((other) => says(other, "bucket", bucket));
    const path = upload ? (upload.given("source") ?? null) : file;
    const matches = this.#producersOf(path, consumer, hash);
    if (matches.length === 1) return { consumer, producer: matches[0] as Instance, upload };
    if (matches.length > 1) return { reason: "several archives write the file that it names", suspects: matches };

    const inputs = [path, key, hash, ...namesakes.map((other) => other.given("source") ?? null)];
    const suspects = producersIn(inputs);
    if (suspects.length === 0) return undefined;
    const cause = [path, key].map(plain).find((value) => value instanceof Unknown);
    return { reason: cause?.reason ?? "it does not name the file or object that the archive makes", suspects };
  }

  #producersOf(path: Value, { scope, key }: Instance, hash: Value): Instance[] {
    if (path === null) return [];
    const direct = ownerOf(path, (owner, name) => isProducer(owner) && /^(output_path|local_filename)$/.test(name));
    if (direct) return [direct];
    let matches = this.#archives.filter((one) => scope.pathOf(one.given("output_path") ?? "") === scope.pathOf(path));
    const clues: ((archive: Instance) => boolean)[] = [
      (archive) => !archive.isOff,
      (archive) => producersIn([hash]).includes(archive),
      (archive) => archive.scope === scope,
      (archive) => key !== undefined && archive.key === key,
    ];
    for (const clue of clues) if (matches.some(clue)) matches = matches.filter(clue);
    return matches;
  }
}

export function codeSourceOf(consumer: Instance): Record<"file" | "bucket" | "key" | "hash", Value> {
  const read = (name: string): Value => consumer.given(name) ?? null;
  if (!isCommunityModule(consumer.block)) {
    return { file: read("filename"), bucket: read("s3_bucket"), key: read("s3_key"), hash: read("source_code_hash") };
  }
  const object = read("s3_existing_package");
  const member = (name: string): Value => object && select(object, name);
  return { file: read("local_existing_package"), bucket: member("bucket"), key: member("key"), hash: null };
}

export function producersIn(values: Value[]): Instance[] {
  return dependenceOf(values).origins.filter(
    (origin) => origin instanceof Instance && isProducer(origin),
  ) as Instance[];
}

function says(instance: Instance, argument: string, value: Value): boolean {
  return symbolOf(instance.given(argument) ?? null) === symbolOf(value);
}

/** The first instance that `value` was passed along from, unchanged, for which `fits` holds. */
function ownerOf(value: Value, fits: (owner: Instance, attribute: string) => boolean): Instance | undefined {
  if (!(value instanceof Traced)) return undefined;
  const { origin, attribute } = value;
  return origin instanceof Instance && fits(origin, attribute) ? origin : ownerOf(value.resolve(), fits);
}
