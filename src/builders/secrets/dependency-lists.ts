import { isInDependencyFolder } from "../../archive/dependency-files.ts";
import type { PackageFile } from "../../archive/package-file.ts";
import { bytesOf } from "../../archive/read-file.ts";

// Far quicker than the full expression, which few paths then reach.
const ENDING = /(\.(json|yaml|lock|toml|txt|in)|file)$/;
const LISTS_DEPENDENCIES =
  /(^|\/)(package\.json|\.?package-lock\.json|npm-shrinkwrap\.json|pnpm-(lock|workspace)\.yaml|(yarn|bun|uv|poetry|pdm)\.lock|(pyproject|uv|pdm|bunfig|pylock[^/]*)\.toml|(Pip|Gem)file(\.lock)?|([^/]*requirements[^/]*|constraints[^/]*|requirements\/[^/]+)\.(txt|in)|[^/]+\.dist-info\/direct_url\.json)$/;

/** Neither `ssh://git@` nor a name and password that are variables. */
const CREDENTIAL = /https?:\/\/(?!([^\s/"@:]+:)?\$\{?\w+\}?@)([^\s/"@]+|[^\s/:"@]+:(?![\d$]+\/)[^\s"@]*[^\s"@/])@/;

/** Whether the file lists dependencies or their index, and has a URL with a credential. */
export function mayHoldToken(file: PackageFile): boolean {
  const { kind, path } = file;
  if (kind === "link" || !ENDING.test(path) || !LISTS_DEPENDENCIES.test(path)) return false;
  // Installers write these two, with the URLs that they were given.
  if (isInDependencyFolder(path) && !/\/(\.package-lock|direct_url)\.json$/.test(path)) return false;
  // Without its zero bytes, the UTF-16 of a URL is the URL.
  return holdsToken(bytesOf(file).toString("latin1").replaceAll("\0", ""));
}

export function holdsToken(text: string): boolean {
  return CREDENTIAL.test(text);
}
