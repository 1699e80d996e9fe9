import { sectionOf } from "../../starts/native/elf-section.ts";

/** NODE_MODULE_VERSION, by Node's major version. */
export const NODE_ABI: Readonly<Record<number, number>> = { 16: 93, 18: 108, 20: 115, 22: 127, 24: 137, 26: 147 };

/** The one Node ABI that a Linux addon loads in. Undefined if it uses Node-API, which every version has. */
export function abiOf(addon: Buffer): number | undefined {
  if (addon.toString("latin1", 0, 5) !== "\x7fELF\x02") return undefined;
  const exported = addon.indexOf("node_register_module_v");
  if (exported !== -1) return Number(/\d+/.exec(addon.toString("latin1", exported, exported + 26))?.[0]) || undefined;
  if (!addon.includes("node_module_register\0")) return undefined;
  // It registers a `node_module`, which starts with the ABI, no flags and a null pointer.
  const data = sectionOf(addon, ".data");
  for (let at = 0; at + 16 <= data.length; at += 8) {
    const abi = data.readUInt32LE(at);
    if (abi >= 64 && abi < 256 && data.subarray(at + 4, at + 16).every((byte) => byte === 0)) return abi;
  }
  return undefined;
}
