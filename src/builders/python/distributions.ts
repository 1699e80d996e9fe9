import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { isFile } from "../../system/files/lookup.ts";
import { MANYLINUX_NAMES } from "./platform.ts";
import { type Declared, nameOf, parseDeclared } from "./requirements/specifier.ts";

/** An installed wheel, as its `.dist-info` folder describes it. */
export interface Distribution {
  name: string;
  version: string;
  requires: Declared[];
  /** The minor version of glibc 2 that it needs: 0 for pure Python, and Infinity if its tags do not say. */
  glibc: number;
}

export function distributionsIn(folder: string): Distribution[] {
  return readdirSync(folder)
    .filter((name) => name.endsWith(".dist-info"))
    .map((info) => {
      const headers = (file: string, header: string): string[] => {
        const text = isFile(join(folder, info, file)) ? readFileSync(join(folder, info, file), "utf8") : "";
        const lines = (text.split(/\r?\n\r?\n/, 1)[0] as string).split(/\r?\n/);
        return lines
          .filter((line) => line.startsWith(`${header}:`))
          .map((line) => line.slice(header.length + 1).trim());
      };
      const [, name = "", version = ""] = /^(.*)-([^-]*)\.dist-info$/.exec(info) ?? [];
      return {
        name: nameOf(name),
        version: headers("METADATA", "Version")[0] ?? version,
        requires: headers("METADATA", "Requires-Dist").map(parseDeclared),
        glibc: Math.min(...headers("WHEEL", "Tag").flatMap((tag) => tag.split(".").map(glibcOf))),
      };
    });
}

function glibcOf(tag: string): number {
  if (tag.endsWith("-any")) return 0;
  const named = Object.entries(MANYLINUX_NAMES).find(([, name]) => tag.includes(`${name}_`))?.[0];
  return Number(/manylinux_2_(\d+)_/.exec(tag)?.[1] ?? named ?? Number.POSITIVE_INFINITY);
}
