const PIECE_LENGTH = 16_000;

/**
 * The UTF-8 of every item's text, end to end, in small pieces. One long string would take fresh pages from the system,
 * which costs more than filling them.
 */
export function encodeEach<T>(items: readonly T[], textOf: (item: T, index: number) => string): Buffer[] {
  const pieces: Buffer[] = [];
  let text = "";
  for (let index = 0; index < items.length; index++) {
    text += textOf(items[index] as T, index);
    if (text.length < PIECE_LENGTH) continue;
    pieces.push(Buffer.from(text));
    text = "";
  }
  pieces.push(Buffer.from(text));
  return pieces;
}
