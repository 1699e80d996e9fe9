import type { PackageFile } from "../../archive/package-file.ts";
import { bytesOf } from "../../archive/read-file.ts";
import { sectionOf } from "../../starts/native/elf.ts";
import type { ContainedPackage } from "../../store/records/contents.ts";

export const STANDARD_LIBRARY = "stdlib";

/** The table of functions as Go 1.20 and later write it. */
const FUNCTION_TABLE = 0xfffffff1;

/**
 * The modules that a Go program lists in itself; none for any other file. Each one's size is that of its machine code,
 * since a stripped binary does not say whose its data is.
 */
export function goModulesIn(file: PackageFile): ContainedPackage[] {
  const binary = bytesOf(file);
  const info = sectionOf(binary, ".go.buildinfo").toString("latin1");
  const toolchain = /go\d+\.\d+(\.\d+|(rc|beta)\d+)?/.exec(info)?.[0];
  if (toolchain === undefined) return [];
  const versions = new Map<string, string | null>([[STANDARD_LIBRARY, toolchain]]);
  for (const [, name = "", version, replacement] of info.matchAll(/^dep\t(\S+)\t(\S+).*(?:\n=>\t[^\t]+\t(\S*))?/gm)) {
    const used = replacement ?? version ?? "";
    versions.set(name, used.startsWith("v") ? used : null);
  }

  const main = /^mod\t(\S+)/m.exec(info)?.[1] ?? "main";
  const longestFirst = [main, ...versions.keys()].sort((a, b) => b.length - a.length);
  const sizes = new Map<string | undefined, number>();
  for (const [path, size] of codeByPackage(sectionOf(binary, ".gopclntab"))) {
    const isStandard = path !== "main" && /^[a-z0-9]+(\/|$)/.test(path);
    const name =
      longestFirst.find((each) => `${path}/`.startsWith(`${each}/`)) ?? (isStandard ? STANDARD_LIBRARY : undefined);
    sizes.set(name, (sizes.get(name) ?? 0) + size);
  }
  return [...versions].map(([name, version]) => ({
    ecosystem: "golang",
    name,
    version,
    license: name === STANDARD_LIBRARY ? "BSD-3-Clause" : null,
    size: sizes.get(name) ?? 0,
    paths: [file.path],
    isEmbedded: true,
    via: [],
  }));
}

/** Bytes by import path. See `pcHeader` in Go's runtime/symtab.go. */
function codeByPackage(table: Buffer): Map<string, number> {
  const sizes = new Map<string, number>();
  if (table.length < 72 || table.readUInt32LE(0) !== FUNCTION_TABLE) return sizes;
  const [count = 0, names = 0, entries = 0] = [8, 32, 64].map((at) => Number(table.readBigUInt64LE(at)));
  for (let entry = entries; entry < entries + count * 8; entry += 8) {
    const start = names + table.readInt32LE(entries + table.readUInt32LE(entry + 4) + 4);
    const name = table.toString("latin1", start, table.indexOf(0, start));
    // As in "gopkg.in/yaml%2ev3.(*parser).parse[...]".
    const path = (/^([^[(]*\/)?[^.]*/.exec(name)?.[0] ?? "").replaceAll("%2e", ".");
    sizes.set(path, (sizes.get(path) ?? 0) + table.readUInt32LE(entry + 8) - table.readUInt32LE(entry));
  }
  return sizes;
}
