import { basename, posix } from "node:path";
import { isInDependencyFolder } from "../../archive/dependency-files.ts";
import { ruleFor } from "../../archive/left-out.ts";
import type { DiskFile, PackageFile } from "../../archive/package-file.ts";
import { compileKept } from "../../archive/patterns.ts";
import { bytesOf } from "../../archive/read-file.ts";
import type { LeftOut } from "../../archive/scan/walk.ts";
import { isFile } from "../../system/files/lookup.ts";
import { readIfExists } from "../../system/files/read.ts";
import type { ZipPackage } from "../../workspace/workspace.ts";
import type { BuildContext } from "../builder.ts";
import { reportLeftOutOfOutput, withinReach } from "./left-out.ts";

/** Tells which of `files` came with a dependency. */
export function dependencyTest(files: readonly PackageFile[]): (path: string) => boolean {
  let installed: Set<string> | undefined;
  return (path) => {
    if (isInDependencyFolder(path)) return true;
    installed ??= new Set(files.filter((file) => file.path.endsWith(".dist-info/RECORD")).flatMap(listedIn));
    return installed.has(path);
  };
}

function listedIn(record: PackageFile): string[] {
  const folder = posix.join(record.path, "../..");
  const paths = String(bytesOf(record))
    .split("\n")
    .map((line) => line.replace(/,[^,]*,[^,]*$/, "").replace(/^"|"$/g, ""));
  // An install into a folder puts scripts in its bin/, and uv leaves a lock there.
  return [...paths, ".lock"].map((path) => posix.join(folder, path.replace(/^(\.\.\/)+/, "")));
}

/** A zip's entries without the secrets that a folder would lose. Its caches stay: whoever made it may want them. */
export function withoutSecretNames(
  entries: readonly PackageFile[],
  { exclude, target }: ZipPackage,
  context: BuildContext,
): PackageFile[] {
  const isKept = compileKept(exclude);
  const isDependency = dependencyTest(entries);
  const leftOut: LeftOut[] = [];
  const kept = entries.filter(({ path, content }) => {
    let prefix = "";
    for (const name of path.split("/")) {
      const at = prefix + name;
      prefix = `${at}/`;
      const reason = ruleFor(name, at, at !== path)?.reason;
      if (reason === undefined || reason === "clutter" || isKept(at === path ? at : prefix)) continue;
      if (reason !== "registry-login" && isDependency(path)) continue;
      const isNews = (reason === "env" || reason === "credential") && !leftOut.some((file) => file.path === at);
      if (isNews) leftOut.push({ path: at, location: (content as DiskFile).location ?? "", reason });
      return false;
    }
    return true;
  });
  reportLeftOutOfOutput(withinReach(leftOut, target), context);
  return kept;
}

/** Without copies of the config, the tfvars files and the `varFiles`, which a scan knows only by their location. */
export function withoutWorkspaceFiles(
  files: readonly PackageFile[],
  exclude: readonly string[],
  { workspace }: BuildContext,
): PackageFile[] {
  const isKept = compileKept(exclude);
  const originals = [...workspace.ownFiles(), ...workspace.varFiles()].filter(isFile);
  const names = new Set(originals.map((location) => basename(location)));
  const isCopy = (file: PackageFile, name: string): boolean =>
    names.has(name) &&
    originals.some((location) => basename(location) === name && readIfExists(location)?.equals(bytesOf(file)));
  return files.filter((file) => !isCopy(file, posix.basename(file.path)) || isKept(file.path));
}
