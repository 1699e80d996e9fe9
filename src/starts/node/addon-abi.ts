import type { PackageFile } from "../../archive/package-file.ts";
import { bytesOf } from "../../archive/read-file.ts";
import type { Target } from "../../aws/lambda/runtimes.ts";
import { ShipError } from "../../system/errors.ts";
import { quote } from "../../system/text.ts";
import { sectionOf } from "../native/elf.ts";
import { nodeVersionOf } from "./sdk.ts";

/** NODE_MODULE_VERSION, by Node's major version. */
const NODE_ABI: Readonly<Record<number, number>> = { 16: 93, 18: 108, 20: 115, 22: 127, 24: 137, 26: 147 };

/** Refuses a package whose addons are all for another version of Node. */
export function requireAbi(name: string, files: readonly PackageFile[], target: Target): void {
  const node = nodeVersionOf(target);
  const wanted = target.runtime === undefined ? undefined : NODE_ABI[node];
  const forLinux = files.filter(({ path }) => path.endsWith(".node") && !/darwin|win32/.test(path));
  const abis = wanted === undefined ? [] : forLinux.map((file) => abiOf(bytesOf(file)));
  if (abis.length === 0 || abis.some((abi) => abi === undefined || abi === wanted)) return;
  const [builtFor] = Object.entries(NODE_ABI).find(([, abi]) => abi === abis[0]) ?? [];
  throw new ShipError({
    code: "addon-abi",
    message: `the addon of ${quote(name)} is built for ${builtFor ? `Node ${builtFor}` : `Node's ABI ${abis[0]}`}, and cannot load in ${target.runtime}`,
    fix: `put Node ${node} first on PATH, or use a version of ${quote(name)} that has an addon for it`,
  });
}

/** The one Node ABI that a Linux addon loads in. Undefined if it uses Node-API, which every version has. */
function abiOf(addon: Buffer): number | undefined {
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
