import { createHash } from "node:crypto";
import { join } from "node:path";
import { encodeEach } from "../../system/bytes.ts";
import { currentContext } from "../../system/context.ts";
import { readChecksummed, writeCache } from "../../system/files/checksummed.ts";
import type { PackageFile } from "../package-file.ts";
import { isSettled } from "./stat-cache.ts";

// Below this, making the manifest again is as quick.
export const MIN_FILES = 500;

/** Each list's signature is needed twice: by the search for secrets, and for its digest. */
const signatures = new WeakMap<readonly PackageFile[], string | undefined>();

/** Remembers the digest of a whole file list, so that an unchanged package needs no manifest at all. */
export class DigestMemo {
  readonly #path: string;
  readonly #label: string | undefined;

  /** `context` is whatever else must be the same for the answer to count. */
  constructor(cacheDir: string, name: string, files: readonly PackageFile[], context: unknown) {
    if (!signatures.has(files)) signatures.set(files, files.length < MIN_FILES ? undefined : signatureOf(files));
    const signature = signatures.get(files);
    this.#path = join(cacheDir, "digests", name);
    this.#label = signature && `digest 1 ${signature} ${JSON.stringify(context)}`;
  }

  recall(): string | undefined {
    return this.#label && readChecksummed<string>(this.#path, this.#label)?.value;
  }

  save(digest: string): void {
    if (this.#label) writeCache(this.#path, this.#label, digest);
  }
}

/** Undefined if a file changed so recently that another edit could leave its times the same. */
function signatureOf(files: readonly PackageFile[]): string | undefined {
  // A file that packages share may have been read at any time since the call started.
  const { startedMs } = currentContext();
  const hash = createHash("sha256");
  const numbers = new Float64Array(files.length * 5);
  let scan: string | undefined;
  let at = 0;
  for (const { kind, executable, content } of files) {
    numbers[at] = kind === "link" ? 2 : Number(executable);
    if (content instanceof Uint8Array) {
      hash.update(`${at} ${content.length} `).update(content);
    } else {
      if (content.scan === undefined || !isSettled(content.ctimeMs, startedMs)) return undefined;
      if (content.scan !== scan) hash.update(`${at} ${content.scan} `);
      scan = content.scan;
      numbers[at + 1] = content.size;
      numbers[at + 2] = content.mtimeMs;
      numbers[at + 3] = content.ctimeMs;
      numbers[at + 4] = content.ino;
    }
    at += 5;
  }
  for (const piece of encodeEach(files, ({ path }) => `${path}\0`)) hash.update(piece);
  return hash.update(numbers).digest("hex");
}
