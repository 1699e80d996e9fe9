import { posix } from "node:path";
import type { PackageFile } from "../../archive/package-file.ts";
import { bytesOf } from "../../archive/read-file.ts";
import type { ContainedPackage } from "../../store/records/contents.ts";
import { addFiles, unsized } from "./owners.ts";

/** The places of an installed gem, by the folder that holds all gems, and its full name. */
const INSTALLED =
  /^(.*?)(?:gems\/(?!\d+\.\d+\.0\/)|extensions\/[^/]+\/[^/]+\/|(?:specifications|cache)\/(?=[^/]+$))([^/]+?)(?:\/|\.gem(?:spec)?$)/;

/** RubyGems writes the name and version of each gem into a comment of its specification, to read them without running it. */
export function gemsIn(files: readonly PackageFile[], specifications: readonly PackageFile[]): ContainedPackage[] {
  const gems = new Map<string, ContainedPackage>();
  for (const file of specifications) {
    const text = String(bytesOf(file));
    const [, name, version] = /^# stub: (\S+) (\S+) /m.exec(text) ?? [];
    if (name === undefined || version === undefined) continue;
    const licenses = /\.licenses = \[(.*)\]/.exec(text)?.[1]?.match(/(?<=(^|, )")[^"]+/g) ?? [];
    const key = posix.join(file.path, "../..", posix.basename(file.path, ".gemspec"));
    gems.set(key, unsized({ ecosystem: "gem", name, version, license: licenses.join(", ") || null }));
  }
  addFiles(files, (path) => gems.get(INSTALLED.exec(path)?.slice(1).join("") ?? ""));
  return [...gems.values()];
}
