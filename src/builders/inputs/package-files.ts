import { constants, copyFileSync, mkdirSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { hasSameStats, type PackageFile, sourceChanged } from "../../archive/package-file.ts";
import { compilePatterns } from "../../archive/patterns.ts";
import { isMissing } from "../../system/files/read.ts";
import type { BuildContext } from "../builder.ts";

/** Left out of installed dependencies, where the rest of the default list could break a library. */
export const CREDENTIAL_FILES: readonly string[] = [".npmrc", ".netrc", ".pypirc"];

/** All of a folder that lambda-ship filled itself. */
export function listAll(folder: string, context: BuildContext, { temporary }: { temporary: boolean }): PackageFile[] {
  return context.scanner.scan([{ from: folder, to: "" }], { noDefaults: true, keepLinks: ["*"], temporary }).files;
}

/** Applies `build.prune`. */
export function pruned(files: readonly PackageFile[], prune: readonly string[] = []): PackageFile[] {
  const isPruned = compilePatterns([...CREDENTIAL_FILES, ...prune]);
  return files.filter(({ path }) => !isPruned(path));
}

export async function digestOf(files: readonly PackageFile[], context: BuildContext): Promise<string> {
  return (await context.inspector.manifestOf(files)).digest;
}

export function copyFile(file: PackageFile, destination: string): void {
  const { kind, content } = file;
  mkdirSync(dirname(destination), { recursive: true });
  if (content instanceof Uint8Array) {
    if (kind === "link") symlinkSync(Buffer.from(content), destination);
    else writeFileSync(destination, content);
    return;
  }
  try {
    copyFileSync(content.location, destination, constants.COPYFILE_FICLONE);
  } catch (error) {
    throw isMissing(error) ? sourceChanged(content.location) : error;
  }
  requireUnchanged(file);
}

/** Call after reading a file again: what was made of it must not be kept under the digest of its old content. */
export function requireUnchanged({ content }: PackageFile): void {
  if (content instanceof Uint8Array) return;
  const stats = statSync(content.location, { throwIfNoEntry: false });
  if (stats === undefined || !hasSameStats(content, stats)) throw sourceChanged(content.location);
}
