import type { PackageFile } from "../../archive/package-file.ts";
import { textOf } from "./locations.ts";

const MANIFEST_OR_LOCKFILE =
  /(^|\/)(package(-lock)?\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml|(yarn|uv|poetry)\.lock|pyproject\.toml|requirements[^/]*\.txt)$/;

/** Apart from `redactUrls`, which may improve: this one shapes digests and fingerprints, so it must not change. */
export function blankTokens(text: string): string {
  return text.replace(/(:\/\/)[^\s/"]+@/g, "$1***@");
}

/** The same file, unless it is a manifest or a lockfile with credentials in a URL. */
export function withoutTokens(file: PackageFile): PackageFile {
  if (file.kind === "link" || !MANIFEST_OR_LOCKFILE.test(file.path)) return file;
  const text = textOf(file);
  const safe = blankTokens(text);
  return safe === text ? file : { ...file, content: Buffer.from(safe) };
}
