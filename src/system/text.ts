import { distance } from "fastest-levenshtein";

/** Sets a user's name or path apart in a message, with its control characters escaped. */
export function quote(text: string): string {
  return JSON.stringify(text);
}

/** Makes `text` one word of a POSIX command that we suggest. */
export function shellWord(text: string): string {
  return /^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}

export function plural(count: number, noun: string): string {
  // toLocaleString would load ICU, which takes longer than a small build.
  return `${String(count).replace(/\B(?=(\d{3})+$)/g, ",")} ${noun}${count === 1 ? "" : "s"}`;
}

/** "a, b, c and 4 more" */
export function listSome(items: readonly string[], max = 3): string {
  const shown = items.slice(0, max).join(", ");
  return items.length > max ? `${shown} and ${items.length - max} more` : shown;
}

export function formatBytes(bytes: number): string {
  const size = Math.abs(bytes);
  if (size < 1e3) return `${bytes} B`;
  if (size < 999_500) return `${Math.round(bytes / 1e3)} kB`;
  return size < 999_950_000 ? `${(bytes / 1e6).toFixed(1)} MB` : `${(bytes / 1e9).toFixed(1)} GB`;
}

/** The candidate that `word` is most likely a misspelling of. */
export function nearest(word: string, candidates: Iterable<string>): string | undefined {
  const plain = (text: string): string => text.toLowerCase().replace(/[-_]/g, "");
  const typed = plain(word);
  let best: string | undefined;
  let bestDistance = Math.max(2, typed.length / 3) + 0.5;
  for (const candidate of candidates) {
    const known = plain(candidate);
    const isAbbreviation = typed.length >= 3 && (known.startsWith(typed) || typed.startsWith(known));
    const edits = Math.min(distance(typed, known), isAbbreviation ? 2 : Number.POSITIVE_INFINITY);
    if (edits < bestDistance) [best, bestDistance] = [candidate, edits];
  }
  return best;
}

/** The fix for a name that is not among `known`. */
export function suggest(word: string, known: readonly string[]): string {
  const guess = nearest(word, known);
  return guess === undefined ? `use one of: ${listSome(known, 20)}` : `did you mean ${quote(guess)}?`;
}

/** Orders by UTF-16 code unit, whatever the locale. */
export function compareText(a: string, b: string): number {
  return a < b ? -1 : a > b ? 1 : 0;
}

export function formatTime(iso: string): string {
  return iso.slice(0, 16).replace("T", " ");
}
