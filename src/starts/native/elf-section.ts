/** The bytes of a section of a 64-bit ELF file. Empty if it has none, or is no such file. */
export function sectionOf(elf: Buffer, name: string): Buffer {
  const numberAt = (offset: number): number => Number(elf.readBigUInt64LE(offset));
  const headerOf = (index: number): number => numberAt(0x28) + index * elf.readUInt16LE(0x3a);
  if (elf.toString("latin1", 0, 5) !== "\x7fELF\x02") return Buffer.alloc(0);
  try {
    const names = numberAt(headerOf(elf.readUInt16LE(0x3e)) + 0x18);
    for (let index = 0; index < elf.readUInt16LE(0x3c); index++) {
      const header = headerOf(index);
      const start = names + elf.readUInt32LE(header);
      if (elf.toString("latin1", start, start + name.length + 1) !== `${name}\0`) continue;
      return elf.subarray(numberAt(header + 0x18), numberAt(header + 0x18) + numberAt(header + 0x20));
    }
  } catch {
    // A table that is cut short has no such section.
  }
  return Buffer.alloc(0);
}
