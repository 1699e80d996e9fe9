import type { PackageFile } from "../../archive/package-file.ts";
import { textOf } from "./text-files.ts";

const LISTS_DEPENDENCIES =
  /(^|\/)(package(-lock)?\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml|(yarn|uv|poetry)\.lock|pyproject\.toml|requirements[^/]*\.txt)$/;

/** Apart from `redactUrls`, which may improve: this one shapes digests and fingerprints, so it must not change. */
export function blankTokens(text: string): string {
  return text.replace(/(:\/\/)[^\s/"]+@/g, "$1***@");
}

/** The same file, unless it lists dependencies and has credentials in a URL. */
export function withoutTokens(file: PackageFile): PackageFile {
  if (file.kind === "link" || !LISTS_DEPENDENCIES.test(file.path)) return file;
  const text = textOf(file);
  const safe = blankTokens(text);
  return safe === text ? file : { ...file, content: Buffer.from(safe) };
}
