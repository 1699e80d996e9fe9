import { encodeEach } from "../../system/bytes.ts";

export interface ManifestEntry {
  path: string;
  kind: "file" | "link";
  executable: boolean;
  sha256: string;
  size: number;
}

const OPENING = '{"entries":[';
const CLOSING = '],"format":1}';
/** Occurs nowhere else, since a quote in a path is escaped. */
const ENTRY_START = '{"executable":';
const UP_TO_PATH = {
  file: `${ENTRY_START}false,"kind":"file","path":"`,
  executable: `${ENTRY_START}true,"kind":"file","path":"`,
  link: `${ENTRY_START}false,"kind":"link","path":"`,
};
const NEEDS_NO_ESCAPE = /^[ !#-[\]-~]*$/;

/** The canonical bytes (RFC 8785 JSON). Every key in every store depends on them: they must never change. */
export function encodeManifest(entries: readonly ManifestEntry[]): Buffer {
  const pieces = encodeEach(entries, ({ executable, kind, path, sha256, size }, index) => {
    const start = kind === "link" ? UP_TO_PATH.link : executable ? UP_TO_PATH.executable : UP_TO_PATH.file;
    const escaped = NEEDS_NO_ESCAPE.test(path) ? path : JSON.stringify(path).slice(1, -1);
    return `${index === 0 ? "" : ","}${start}${escaped}","sha256":"${sha256}","size":${size}}`;
  });
  return Buffer.concat([Buffer.from(OPENING), ...pieces, Buffer.from(CLOSING)]);
}

/** The entries of a manifest, leaving out so many of its first and last bytes. */
export function decodeEntries(bytes: Buffer, head = OPENING.length, tail = CLOSING.length): ManifestEntry[] {
  return JSON.parse(`[${bytes.toString("utf8", head, bytes.length - tail)}]`) as ManifestEntry[];
}

/** Each manifest's entries, without the runs at either end that both have. An edit leaves few to decode. */
export function decodeDifference(a: Buffer, b: Buffer): [ManifestEntry[], ManifestEntry[]] {
  const shortest = Math.min(a.length, b.length);
  const sameHead = longestMatch(shortest, (from, to) => a.compare(b, from, to, from, to) === 0);
  const head = Math.max(OPENING.length, a.subarray(0, sameHead).lastIndexOf(ENTRY_START));
  const sameTail = longestMatch(
    shortest - head,
    (from, to) => a.compare(b, b.length - to, b.length - from, a.length - to, a.length - from) === 0,
  );
  const next = a.indexOf(`,${ENTRY_START}`, a.length - sameTail);
  const tail = next === -1 ? CLOSING.length : a.length - next;
  return [decodeEntries(a, head, tail), decodeEntries(b, head, tail)];
}

/** How far `matches` holds, counted from 0, by bisection. */
function longestMatch(most: number, matches: (from: number, to: number) => boolean): number {
  let known = 0;
  for (let limit = most; known < limit; ) {
    const middle = Math.ceil((known + limit) / 2);
    if (matches(known, middle)) known = middle;
    else limit = middle - 1;
  }
  return known;
}
