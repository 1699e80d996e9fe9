import { posix } from "node:path";
import { type PackageFile, sizeOf } from "../../archive/package-file.ts";
import type { ContainedPackage } from "../../store/records/contents.ts";

export type Identity = Pick<ContainedPackage, "ecosystem" | "name" | "version" | "license">;

/** A dependency that has no files yet. */
export function unsized(identity: Identity): ContainedPackage {
  return { ...identity, size: 0, paths: [], isEmbedded: false, via: [] };
}

/** Gives each dependency its size, and as its paths the highest folders that hold nothing else. */
export function addFiles(files: readonly PackageFile[], ownerOf: (path: string) => ContainedPackage | undefined): void {
  const soleOwners = new Map<string, ContainedPackage | undefined>();
  for (const file of files) {
    const owner = ownerOf(file.path);
    if (owner) owner.size += sizeOf(file);
    for (let path = file.path; path !== "."; path = posix.dirname(path)) {
      const isKnown = soleOwners.has(path);
      if (isKnown && [owner, undefined].includes(soleOwners.get(path))) break;
      soleOwners.set(path, isKnown ? undefined : owner);
    }
  }
  for (const [path, owner] of soleOwners) if (soleOwners.get(posix.dirname(path)) !== owner) owner?.paths.push(path);
}
