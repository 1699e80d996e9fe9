import { posix } from "node:path";
import type { PackageFile } from "../../archive/package-file.ts";
import { bytesOf } from "../../archive/read-file.ts";
import type { ContainedPackage } from "../../store/records/contents.ts";
import { addFiles } from "./owners.ts";
import { waysThrough } from "./ways.ts";

interface Wheel extends ContainedPackage {
  requires: string[];
  /** The names that it is imported by. */
  modules: Set<string>;
}

/** `descriptions` are the METADATA files of the `.dist-info` folders. */
export function wheelsIn(files: readonly PackageFile[], descriptions: readonly PackageFile[]): ContainedPackage[] {
  const byPath = new Map(files.map((file) => [file.path, file]));
  const owners = new Map<string, Wheel>();
  // One that is vendored in another comes later, and so gets the files that both list.
  const wheels = descriptions
    .toSorted((a, b) => a.path.split("/").length - b.path.split("/").length)
    .map((metadata) => {
      const wheel = describe(metadata);
      const info = posix.dirname(metadata.path);
      const root = info.replace(/[^/]*$/, "");
      const record = byPath.get(`${info}/RECORD`);
      owners.set(metadata.path, wheel);
      for (const row of record ? bytesOf(record).toString().split("\n") : []) {
        const path = row.replace(/,[^,]*,[^,]*$/, "").replace(/^"(.*)"$/, "$1");
        owners.set(root + path, wheel);
        wheel.modules.add(path.replace(/[./].*/, ""));
      }
      return wheel;
    });
  const ownerOf = (path: string): Wheel | undefined =>
    owners.get(path) ?? owners.get(path.replace(/__pycache__\/([^/.]+)\.[^/]+\.pyc$/, "$1.py"));
  addFiles(files, ownerOf);

  const ways = waysThrough(new Map(wheels.map(({ name, requires }) => [name, requires])));
  const importers = importersIn(files.filter(({ path }) => path.endsWith(".py") && !ownerOf(path)));
  const startOf = (name: string): string[] =>
    [...(wheels.find((wheel) => wheel.name === name)?.modules ?? [])].flatMap((each) => importers.get(each) ?? []);
  return wheels.map(({ requires: _requires, modules: _modules, ...wheel }) => {
    const way = ways.get(wheel.name) ?? [];
    return { ...wheel, via: [...startOf(way[0] ?? wheel.name).slice(0, 1), ...way] };
  });
}

function describe(metadata: PackageFile): Wheel {
  const [head = ""] = bytesOf(metadata)
    .toString()
    .split(/\r?\n\r?\n/, 1);
  const headers = (name: string): string[] =>
    [...head.matchAll(new RegExp(`^${name}: *(.+)`, "gm"))].map(([, value = ""]) => value.trim());
  const classified = headers("Classifier").flatMap((each) => /^License :: (?:.* :: )?(.+)/.exec(each)?.[1] ?? []);
  // The old field often holds the licence's whole text, or words such as "Dual License".
  const named = /^License:.*\r?\n[ \t]/m.test(head) ? [] : headers("License").filter((text) => text !== "UNKNOWN");
  const exact = named.find((text) => /^\S+$|\d/.test(text));
  return {
    ecosystem: "pypi",
    name: normalized(headers("Name")[0] ?? posix.basename(posix.dirname(metadata.path)).replace(/-.*/, "")),
    version: headers("Version")[0] ?? null,
    license: headers("License-Expression")[0] ?? exact ?? (classified.join(", ") || named[0] || null),
    size: 0,
    paths: [],
    isEmbedded: false,
    via: [],
    requires: headers("Requires-Dist")
      .filter((each) => !/\bextra *==/.test(each))
      .map(normalized),
    modules: new Set(),
  };
}

function normalized(requirement: string): string {
  return (/^[\w.-]*/.exec(requirement)?.[0] ?? "").toLowerCase().replace(/[-_.]+/g, "-");
}

/** A file that imports each top-level module. */
function importersIn(files: readonly PackageFile[]): Map<string, string> {
  const importers = new Map<string, string>();
  for (const file of files) {
    const statements = bytesOf(file)
      .toString()
      .matchAll(/^[ \t]*(?:from +(\w+)|import +([\w., ]+))/gm);
    for (const [, from, list = ""] of statements) {
      for (const name of from ? [from] : list.split(",").map((each) => each.trim().replace(/\W.*/, "")))
        if (!importers.has(name)) importers.set(name, file.path);
    }
  }
  return importers;
}
