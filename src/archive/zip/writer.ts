import { createHash } from "node:crypto";
import { type ManifestEntry, unzippedSize } from "../manifest/manifest.ts";

/** An entry's bytes as a zip holds them: deflated, or as they are when that is no smaller. */
export interface Compressed {
  /** They are `bytes[start..end]`. */
  bytes: Uint8Array;
  start: number;
  end: number;
  crc: number;
}

export interface Written {
  size: number;
  /** Base64 SHA-256 of the zip: Lambda's `CodeSha256`. */
  hash: string;
}

/** Past this, the classic end record cannot count the entries. */
export const MAX_ENTRIES_WITHOUT_ZIP64 = 0xfffe;

const LOCAL_SIGNATURE = 0x04034b50;
const LOCAL_HEADER = 30;
const CENTRAL_HEADER = 46;
const END_RECORDS = 56 + 20 + 22;
const MADE_ON_UNIX = (3 << 8) | 20;
const UTF8_NAMES = 1 << 11;
// 2000-01-01 00:00. The epoch of zip, 1980, lands before it in some time zones, which tools reject.
const FIXED_DATE = ((2000 - 1980) << 9) | (1 << 5) | 1;
const OUTPUT_BUFFER = 256 * 1024;

export function unixMode({ kind, executable }: ManifestEntry): number {
  if (kind === "link") return 0o120777;
  return executable ? 0o100755 : 0o100644;
}

/** Visits the entries of a zip that `ZipWriter` wrote, in order. */
export function readOwnZip(zip: Uint8Array, visit: (entry: Compressed) => void): void {
  // A Buffer's views are slower to make than a plain array's.
  const bytes = new Uint8Array(zip.buffer, zip.byteOffset, zip.length);
  const view = new DataView(zip.buffer, zip.byteOffset, zip.length);
  for (let at = 0; view.getUint32(at, true) === LOCAL_SIGNATURE; ) {
    const start = at + LOCAL_HEADER + view.getUint16(at + 26, true);
    const end = start + view.getUint32(at + 18, true);
    visit({ bytes, start, end, crc: view.getUint32(at + 14, true) });
    at = end;
  }
}

/** Streams a zip. Its bytes depend on nothing but the entries. Lambda's limit keeps offsets in 32 bits. */
export class ZipWriter {
  readonly #sink: (piece: Uint8Array) => void;
  readonly #hash = createHash("sha256");
  readonly #capacity: number;
  readonly #output: Buffer;
  readonly #directory: Buffer;
  readonly #directoryView: DataView;
  #buffered = 0;
  #directoryLength = 0;
  #written = 0;
  #count = 0;

  /** A piece is valid until `sink` returns. */
  constructor(entries: readonly ManifestEntry[], sink: (piece: Uint8Array) => void) {
    // UTF-8 needs at most three bytes for each UTF-16 unit.
    const room = entries.reduce((total, entry) => total + CENTRAL_HEADER + entry.path.length * 3, END_RECORDS);
    this.#capacity = Math.min(OUTPUT_BUFFER, 2 * room + unzippedSize(entries));
    // One buffer for both, so that headers are copied between them without making views.
    this.#output = Buffer.alloc(this.#capacity + room);
    this.#directory = this.#output.subarray(this.#capacity);
    this.#directoryView = new DataView(this.#directory.buffer, this.#directory.byteOffset, room);
    this.#sink = sink;
  }

  add(entry: ManifestEntry, { bytes, start, end, crc }: Compressed): void {
    this.#addHeaders(entry, end - start, crc);
    this.#append(bytes.subarray(start, end));
  }

  /** Adds a file as it is, a piece at a time. */
  addStored(entry: ManifestEntry, crc: number, pieces: Iterable<Uint8Array>): void {
    this.#addHeaders(entry, entry.size, crc);
    for (const piece of pieces) this.#append(piece);
  }

  #addHeaders(entry: ManifestEntry, length: number, crc: number): void {
    const view = this.#directoryView;
    const at = this.#directoryLength;
    const nameLength = writeName(this.#directory, at + CENTRAL_HEADER, entry.path);
    view.setUint32(at, 0x02014b50, true);
    view.setUint16(at + 4, MADE_ON_UNIX, true);
    view.setUint16(at + 6, 20, true);
    view.setUint16(at + 8, UTF8_NAMES, true);
    view.setUint16(at + 10, length < entry.size ? 8 : 0, true);
    view.setUint16(at + 14, FIXED_DATE, true);
    view.setUint32(at + 16, crc, true);
    view.setUint32(at + 20, length, true);
    view.setUint32(at + 24, entry.size, true);
    view.setUint16(at + 28, nameLength, true);
    view.setUint16(at + 40, unixMode(entry), true);
    view.setUint32(at + 42, this.#written + this.#buffered, true);
    this.#directoryLength += CENTRAL_HEADER + nameLength;
    this.#count++;

    // A local header repeats 26 bytes of the central one, and the name.
    if (this.#buffered + LOCAL_HEADER + nameLength > this.#capacity) this.#flush();
    const local = this.#output.writeUInt32LE(LOCAL_SIGNATURE, this.#buffered);
    const central = this.#capacity + at;
    this.#output.copyWithin(local, central + 6, central + 32);
    this.#output.copyWithin(local + 26, central + CENTRAL_HEADER, central + CENTRAL_HEADER + nameLength);
    this.#buffered += LOCAL_HEADER + nameLength;
  }

  finish(): Written {
    const start = this.#written + this.#buffered;
    const length = this.#directoryLength;
    const view = this.#directoryView;
    const needsZip64 = this.#count > MAX_ENTRIES_WITHOUT_ZIP64;
    let at = length;
    if (needsZip64) {
      view.setUint32(at, 0x06064b50, true);
      view.setUint32(at + 4, 44, true);
      view.setUint16(at + 12, (3 << 8) | 45, true);
      view.setUint16(at + 14, 45, true);
      view.setUint32(at + 24, this.#count, true);
      view.setUint32(at + 32, this.#count, true);
      view.setUint32(at + 40, length, true);
      view.setUint32(at + 48, start, true);
      view.setUint32(at + 56, 0x07064b50, true);
      view.setUint32(at + 64, start + length, true);
      view.setUint32(at + 72, 1, true);
      at += 76;
    }
    view.setUint32(at, 0x06054b50, true);
    view.setUint16(at + 8, needsZip64 ? 0xffff : this.#count, true);
    view.setUint16(at + 10, needsZip64 ? 0xffff : this.#count, true);
    view.setUint32(at + 12, length, true);
    view.setUint32(at + 16, start, true);
    this.#append(this.#directory.subarray(0, at + 22));
    this.#flush();
    return { size: this.#written, hash: this.#hash.digest("base64") };
  }

  #append(data: Uint8Array): void {
    if (this.#buffered + data.length > this.#capacity) this.#flush();
    if (data.length > this.#capacity) {
      this.#write(data);
    } else {
      this.#output.set(data, this.#buffered);
      this.#buffered += data.length;
    }
  }

  #flush(): void {
    this.#write(this.#output.subarray(0, this.#buffered));
    this.#buffered = 0;
  }

  #write(data: Uint8Array): void {
    this.#hash.update(data);
    this.#sink(data);
    this.#written += data.length;
  }
}

/** Returns its length in bytes. For a short ASCII name, a loop is several times as quick as a call into Node. */
function writeName(buffer: Buffer, at: number, name: string): number {
  for (let index = 0; index < name.length; index++) {
    const code = name.charCodeAt(index);
    if (code > 0x7f) return buffer.write(name, at);
    buffer[at + index] = code;
  }
  return name.length;
}
