import { closeSync, openSync, readSync } from "node:fs";

const READ_AHEAD = 256 * 1024;
const NEARBY = 16 * 1024;

/** Reads parts of zips, with one of them open at a time. */
export class RangeReader {
  #buffer = new Uint8Array(0);
  #window = { zip: "", offset: 0, length: 0 };
  #open: { zip: string; descriptor: number } | undefined;
  #lastEnd = 0;

  close(): void {
    if (this.#open) closeSync(this.#open.descriptor);
    this.#open = undefined;
    this.#window = { zip: "", offset: 0, length: 0 };
  }

  /** Valid until the next call. Parts are mostly wanted in order, so one read serves many. */
  read(zip: string, offset: number, length: number): Uint8Array {
    const window = this.#window;
    if (window.zip === zip && offset >= window.offset && offset + length <= window.offset + window.length) {
      return new Uint8Array(this.#buffer.buffer, offset - window.offset, length);
    }
    if (this.#open?.zip !== zip) {
      this.close();
      this.#open = { zip, descriptor: openSync(zip, "r") };
    }
    const isNext = offset >= this.#lastEnd && offset < this.#lastEnd + NEARBY;
    const followsWindow =
      window.zip === zip && offset >= window.offset && offset < window.offset + window.length + NEARBY;
    this.#lastEnd = offset + length;
    if (!isNext && !followsWindow && length <= NEARBY) {
      // A file that occurs twice sends us elsewhere for one entry; the window stays where the next one is.
      const data = Buffer.allocUnsafe(length);
      return data.subarray(0, readSync(this.#open.descriptor, data, 0, length, offset));
    }
    const wanted = Math.max(length, READ_AHEAD);
    if (this.#buffer.length < wanted) this.#buffer = new Uint8Array(wanted);
    this.#window = { zip, offset, length: readSync(this.#open.descriptor, this.#buffer, 0, wanted, offset) };
    return new Uint8Array(this.#buffer.buffer, 0, Math.min(length, this.#window.length));
  }
}
