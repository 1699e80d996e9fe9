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
export const PRIVATE_KEY = "private-key";
/** A saved plan, its JSON, or a state: each holds the values of sensitive variables. */
export const TERRAFORM_DATA = "terraform-data";

const LARGEST_KEY_FILE = 64 * 1024;
const KEY_BLOCK =
  /-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(\s|\\[rn])+([\w-]+: .*\s+)*[\w+/]{40}|^PuTTY-User-Key-File-/;
const TERRAFORM_JSON = /^\W*\{\s*"(format_version": *"[\d.]+"|version": *\d+),\s*"terraform_version"/;
/** Of `{`, and of the byte order marks that PowerShell writes before it. */
const JSON_STARTS = [0x7b, 0xef, 0xff];

/**
 * What the first bytes say of a file: `linux-<cpu>`, `macos`, `windows`, one of the three constants above, or ""
 * for everything else. Computed with the hash and cached with it, so package checks read no file.
 */
export function sniffFormat(content: Uint8Array): string {
  return sniffProgram(content) || sniffSecret(Buffer.from(content.buffer, content.byteOffset, content.length));
}

function sniffSecret(content: Buffer): string {
  const first = content[0] ?? 0;
  // A saved plan is a zip whose first entry has this name, which is 6 bytes long.
  if (first === 0x50 && content[26] === 6 && content.toString("latin1", 30, 36) === "tfplan") return TERRAFORM_DATA;
  if (JSON_STARTS.includes(first) && TERRAFORM_JSON.test(content.toString("latin1", 0, 200).replaceAll("\0", "")))
    return TERRAFORM_DATA;
  const mayBeKey = content.length <= LARGEST_KEY_FILE && (first === 0x50 || content.includes("PRIVATE KEY"));
  return mayBeKey && KEY_BLOCK.test(content.toString("latin1")) ? PRIVATE_KEY : "";
}

function sniffProgram(content: Uint8Array): string {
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
