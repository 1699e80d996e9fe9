const ELF_CPUS: Readonly<Record<number, string>> = {
  3: "x86",
  8: "mips",
  20: "powerpc",
  21: "powerpc64",
  22: "s390",
  40: "arm",
  62: "x86_64",
  183: "arm64",
  243: "riscv",
  258: "loongarch",
};

export const CRLF_SCRIPT = "crlf-script";

/**
 * What the first bytes say about where a file can run: `linux-<cpu>`, `macos`, `windows`, `crlf-script`, or ""
 * for everything else. Computed with the hash and cached with it, so package checks read no file.
 */
export function sniffFormat(content: Uint8Array): string {
  const first = content[0];
  if (first === 0x23 && content[1] === 0x21) return content[content.indexOf(0x0a) - 1] === 0x0d ? CRLF_SCRIPT : "";
  if (content.length < 20) return "";
  if (first === 0x4d && content[1] === 0x5a) return "windows";
  if (first !== 0x7f && first !== 0xca && first !== 0xce && first !== 0xcf) return "";

  const header = new DataView(content.buffer, content.byteOffset, 20);
  switch (header.getUint32(0)) {
    case 0x7f454c46: {
      const cpu = ELF_CPUS[header.getUint16(18, content[5] === 1)];
      return cpu === undefined ? "" : `linux-${cpu}`;
    }
    case 0xcefaedfe:
    case 0xcffaedfe:
      return "macos";
    case 0xcafebabe:
      // Java classes share this magic; their version (45 and up) sits where a fat binary counts its slices.
      return header.getUint32(4) < 45 ? "macos" : "";
    default:
      return "";
  }
}
