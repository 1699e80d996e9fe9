/** What a handler's class file says. */
export interface JavaClass {
  /** The version of Java that it needs. */
  version: number;
  /** False if neither it nor anything that it extends can have the method. */
  mayHaveMethod: boolean;
}

/** The length of a constant by its tag, apart from text. See chapter 4.4 of the JVM's specification. */
const LENGTHS: Record<number, number> = { 5: 8, 6: 8, 7: 2, 8: 2, 15: 3, 16: 2, 19: 2, 20: 2 };
const TAG = { text: 1, class: 7 };
const ADDS_NO_HANDLER = /^(java\/lang\/Object$|java\/io\/|com\/amazonaws\/services\/lambda\/runtime\/Request)/;

/** Null for what is no class file. */
export function readClass(bytes: Buffer, method: string | undefined): JavaClass | null {
  if (bytes.toString("hex", 0, 4) !== "cafebabe") return null;
  try {
    const texts = new Map<number, string>();
    const classes = new Map<number, number>();
    let at = 10;
    for (let index = 1; index < bytes.readUInt16BE(8); index++) {
      const [tag, value] = [bytes.readUInt8(at), bytes.readUInt16BE(at + 1)];
      if (tag === TAG.text) texts.set(index, bytes.toString("utf8", at + 3, at + 3 + value));
      if (tag === TAG.class) classes.set(index, value);
      // A number of eight bytes takes two places.
      if (LENGTHS[tag] === 8) index++;
      at += 1 + (tag === TAG.text ? 2 + value : (LENGTHS[tag] ?? 4));
    }
    const interfaces = Array.from({ length: bytes.readUInt16BE(at + 6) }, (_, index) => at + 8 + 2 * index);
    const parents = [at + 4, ...interfaces].map(
      (place) => texts.get(classes.get(bytes.readUInt16BE(place)) ?? 0) ?? "",
    );
    const mayInherit = !parents.every((name) => ADDS_NO_HANDLER.test(name));
    return {
      version: bytes.readUInt16BE(6) - 44,
      mayHaveMethod: method === undefined || mayInherit || [...texts.values()].includes(method),
    };
  } catch (error) {
    if (error instanceof RangeError) return null;
    throw error;
  }
}
