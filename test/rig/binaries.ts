const CPUS = { x86_64: 62, arm64: 183 };

/** The header of a native library. */
export function elf(cpu) {
  const header = Buffer.alloc(64);
  header.write("\x7fELF\x02\x01\x01", "latin1");
  header.writeUInt16LE(CPUS[cpu], 18);
  return header;
}

export const machO = Buffer.concat([Buffer.from("cffaedfe", "hex"), Buffer.alloc(60)]);
