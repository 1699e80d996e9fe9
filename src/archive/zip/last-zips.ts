import { readFileSync, rmSync } from "node:fs";
import { basename, join } from "node:path";
import { crc32 } from "node:zlib";
import { encodeEach } from "../../system/bytes.ts";
import type { Cache } from "../../system/files/cache.ts";
import { HASH_LENGTH } from "../../system/hash.ts";
import type { ManifestEntry } from "../manifest/manifest.ts";
import { COMPRESSOR } from "./deflate.ts";
import { type Compressed, readOwnZip } from "./writer.ts";

/** Attached to it: the hex SHA-256 of each entry's content. */
interface Index {
  zip: string;
  /** Of the whole zip. It shows damage as well as a hash does, in a tenth of the time. */
  crc: number;
}

// An entry may be reused only if compressing it again would give the same bytes.
const INDEX_LABEL = `last zip 1 ${COMPRESSOR}`;
// Looking for more than these in the index would take longer than reading the zip.
const FEW_FILES = 20;

/** Keeps each package's last zip in the cache, where the next build finds most of its entries. */
export class LastZips {
  readonly #cache: Cache;
  readonly #folder: string;

  constructor(cache: Cache) {
    this.#cache = cache;
    this.#folder = join(cache.folder, "zips");
  }

  pathFor(name: string, digest: string): string {
    return join(this.#folder, `${name}.${digest}.zip`);
  }

  /** Offers no entry if the zip is gone or damaged, or has none of `wanted`. */
  forEachEntry(
    name: string,
    wanted: readonly { sha256: string }[],
    offer: (contentHash: string, entry: Compressed) => void,
  ): void {
    const index = this.#cache.read<Index>(indexOf(name), INDEX_LABEL);
    const hashes = index?.attachment.toString("latin1") ?? "";
    const mayHelp = wanted.length > FEW_FILES || wanted.some((file) => hashes.includes(file.sha256));
    const bytes = index && mayHelp ? this.#readZip(index.value) : undefined;
    if (bytes === undefined) return;
    let at = 0;
    readOwnZip(bytes, (entry) => {
      offer(hashes.slice(at, at + HASH_LENGTH), entry);
      at += HASH_LENGTH;
    });
  }

  /** Records the package's new zip, and drops the one before it. */
  replace(name: string, path: string, crc: number, entries: readonly ManifestEntry[]): void {
    const previous = this.#cache.read<Index>(indexOf(name), INDEX_LABEL)?.value.zip;
    const index: Index = { zip: basename(path), crc };
    const hashes = encodeEach(entries, (entry) => entry.sha256);
    this.#cache.write(indexOf(name), INDEX_LABEL, index, hashes);
    if (previous !== undefined && previous !== index.zip) rmSync(join(this.#folder, previous), { force: true });
  }

  #readZip({ zip, crc }: Index): Buffer | undefined {
    try {
      const bytes = readFileSync(join(this.#folder, zip));
      return crc32(bytes) === crc ? bytes : undefined;
    } catch {
      return undefined;
    }
  }
}

function indexOf(name: string): string {
  return `zips/${name}.index`;
}
