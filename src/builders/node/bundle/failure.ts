import { dirname } from "node:path";
import type { Message } from "esbuild";
import { isPath, packageNameOf } from "../../../starts/node/specifiers.ts";
import { ShipError } from "../../../system/errors.ts";
import { displayPath } from "../../../system/files/paths.ts";
import { redact } from "../../../system/secrets.ts";
import { quote } from "../../../system/text.ts";
import { findPackage } from "../closure.ts";
import { installScriptOf, scriptNeeded } from "../install/scripts.ts";
import { lockfileMissing, lockfileStale } from "../lockfiles/lockfile.ts";
import { packageJsonIn, rangesOf } from "../package-json.ts";
import { siblingUnbuilt } from "../siblings.ts";
import type { BundleImport } from "./job.ts";
import { labelOf } from "./labels.ts";
import type { Lookups } from "./lookups.ts";
import { CLIMB, type Pass, unresolvedIn } from "./pass.ts";

export const MESSAGES_SHOWN = 10;

/** It does not name the entry, so that twenty packages with one broken library have one failure. */
export async function explainPass(pass: Pass, lookups: Lookups): Promise<ShipError> {
  const text = pass.errors.map((message) => message.text).join("\n");
  const detail = pass.errors
    .slice(0, MESSAGES_SHOWN)
    .map((message) => describeMessage(message, pass, lookups))
    .join("\n");
  const [unresolved] = unresolvedIn(pass);
  const known = unresolved && (await explainImport(unresolved, lookups));
  if (known) return new ShipError({ code: known.code, message: known.message, fix: known.fix, detail });

  let fix = "correct what esbuild reports";
  if (/Top-level await/.test(text)) fix = "set build.format to esm";
  else if (/is a directory/.test(text)) fix = 'name the file in tsconfig\'s "extends", not its folder';
  else if (unresolved && !namesPackage(unresolved, lookups))
    fix = "correct the import; if the file is generated, make it with before";
  else if (unresolved) {
    fix = `add ${quote(packageNameOf(unresolved.specifier))} to package.json and the lockfile; if the runtime or a layer has it, list it in build.provided, or name the layer in layers`;
  }
  return new ShipError({ code: "build-failed", message: "esbuild could not bundle it", detail, fix });
}

/** esbuild names files from its scratch folder, in the text too. */
export function describeMessage({ text, location }: Message, { locate }: Pass, lookups: Lookups): string {
  const nameOf = (path: string): string => {
    const file = locate(path);
    return lookups.isDependency(file) ? labelOf(file, lookups) : displayPath(lookups.packages.placeOf(file));
  };
  // An import that does not resolve is quoted as it was written.
  const plain = text.startsWith("Could not resolve")
    ? text
    : text.replace(/"([^"]+)"/g, (quoted, path: string) => (path.startsWith(CLIMB) ? quote(nameOf(path)) : quoted));
  return redact(location ? `${nameOf(location.file)}:${location.line}:${location.column + 1}: ${plain}` : plain);
}

export function namesPackage({ importer, specifier }: BundleImport, lookups: Lookups): boolean {
  const isAlias =
    !lookups.isDependency(importer) &&
    lookups
      .tsconfigFor(dirname(importer))
      .aliases(specifier)
      .some((path) => !path.endsWith(specifier));
  return /^(@[\w-]|\w)/.test(specifier) && !isPath(specifier) && !isAlias;
}

async function explainImport(unresolved: BundleImport, lookups: Lookups): Promise<ShipError | undefined> {
  const { importer, specifier } = unresolved;
  if (lookups.isDependency(importer) || !namesPackage(unresolved, lookups)) return undefined;
  const folder = lookups.packages.placeOf(dirname(importer));
  const { lockfile, locked } = (await lookups.of(unresolved)).answers.at(-1) ?? {};
  if (locked?.kind === "link") return siblingUnbuilt(specifier, locked.folder);
  const place = findPackage({ name: packageNameOf(specifier), from: folder }, lookups.packages.installs)?.location;
  const installed = place === undefined ? undefined : lookups.packages.packageAt(place);
  if (installed?.name === specifier && (installed.hasAddon || installScriptOf(installed.packageJson)))
    return scriptNeeded(specifier, "its main file");
  const project = dirname(lookups.checkout.disk.nearest(folder, "package.json") ?? importer);
  const isDeclared = rangesOf(packageJsonIn(project)).some(([name]) => name === packageNameOf(specifier));
  if (
    lockfile === undefined ||
    (isDeclared && !lockfile.projects.get(project)?.ranges.size && project !== lockfile.root)
  ) {
    return lockfileMissing(project, `the code imports ${quote(specifier)}`);
  }
  return isDeclared && locked?.kind === "absent" ? lockfileStale(lockfile) : undefined;
}
