import { basename, sep } from "node:path";
import { ShipError } from "../../system/errors.ts";
import { displayPath } from "../../system/files/paths.ts";
import { quote } from "../../system/text.ts";
import { isInDependencyFolder } from "../dependency-files.ts";
import { ruleFor } from "../left-out.ts";
import { literalPattern } from "../patterns.ts";
import type { FoundLink, WalkRules } from "./walk.ts";

export function badLink(link: FoundLink, path: string, fault: string): ShipError {
  return new ShipError({
    code: "bad-symlink",
    message: `the symlink ${quote(displayPath(link.location))} -> ${quote(link.target)} ${fault}`,
    fix: `store it as it is with keepLinks: [${quote(literalPattern(path))}], or leave it out with exclude: [${quote(literalPattern(link.path))}]`,
  });
}

/** Under the link's name, the target would get past the default excludes. */
export function refuseSecretTarget(link: FoundLink, rules: WalkRules, real: string, isFolder: boolean): void {
  const { leavesOut, isKept } = rules;
  const reason = ruleFor(basename(real), real.replaceAll(sep, "/"), isFolder)?.reason;
  const isShipped = leavesOut("env");
  if (!reason || reason === "clutter" || !isShipped || isKept(link.path) || isInDependencyFolder(link.path)) return;
  const pattern = literalPattern(link.path);
  throw new ShipError({
    code: "bad-symlink",
    message: `the symlink ${quote(displayPath(link.location))} leads to ${quote(displayPath(real))}, which may hold secrets`,
    fix: `add ${quote(pattern)} to exclude, or ${quote(`!${pattern}`)} if it is meant to ship`,
  });
}
