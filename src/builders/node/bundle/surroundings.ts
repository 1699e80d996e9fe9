// esbuild heeds a tsconfig above the repository, and none below a node_modules folder. Where the checkout lies must not
// change a bundle, so in those two cases it is told the settings.

import { dirname, join, sep } from "node:path";
import { isDeepStrictEqual } from "node:util";
import type { BuildOptions } from "esbuild";
import { ShipError } from "../../../system/errors.ts";
import { show } from "../../../system/files/lookup.ts";
import { isScript } from "../../ignored/used.ts";
import type { Lookups } from "./lookups.ts";
import type { BundledEntry } from "./setup.ts";

const HEEDED =
  /^(experimentalDecorators|jsx\w*|importsNotUsedAsValues|preserveValueImports|target|useDefineForClassFields|verbatimModuleSyntax)$/;

export function isBelowNodeModules(location: string): boolean {
  return location.includes(`${sep}node_modules${sep}`);
}

/** They hold for dependencies too, so strict mode is a banner, and aliases are left to `redirectPlugin`. */
export function tsconfigOverride(entry: string, { format }: BuildOptions, lookups: Lookups): BuildOptions {
  if (!isMisread(entry, lookups)) return {};
  const { compilerOptions, isStrict } = heededFor(entry, lookups);
  return { tsconfigRaw: { compilerOptions }, ...(isStrict && format === "cjs" && { banner: { js: '"use strict";' } }) };
}

/** One tsconfig stands in for all, and nothing can hide a package.json. Stops where that gives another bundle. */
export function refuseSurroundings({ entry, findings, lookups }: BundledEntry): void {
  const { disk } = lookups.checkout;
  const isOverridden = isMisread(entry, lookups);
  for (const location of findings.ownFiles.filter(isScript)) {
    const packageFile = disk.nearest(dirname(location), "package.json");
    if (packageFile !== undefined && disk.isAboveRepository(packageFile)) {
      const { type, sideEffects = true } = disk.packageJsonIn(dirname(packageFile));
      if (type === "module" || sideEffects !== true) throw wouldHeed(packageFile, "package.json", lookups);
    }
    const isWrong = isOverridden ? !fitsOverride(location, entry, lookups) : isMisread(location, lookups);
    if (!isWrong) continue;
    const stray = disk.nearestTsconfig(dirname(isOverridden ? entry : location), { evenAbove: true });
    if (stray !== undefined && !isBelowNodeModules(location)) throw wouldHeed(stray, "tsconfig.json", lookups);
    throw new ShipError({
      code: "build-failed",
      message: `${show(location)} has other tsconfig settings than the entry, and esbuild reads no tsconfig below a node_modules folder`,
      fix: "move the checkout out of node_modules",
    });
  }
}

function isMisread(location: string, { checkout: { disk }, packages }: Lookups): boolean {
  if (packages.split(location)) return false;
  const seen = isBelowNodeModules(location) ? undefined : disk.nearestTsconfig(dirname(location), { evenAbove: true });
  return seen !== disk.nearestTsconfig(dirname(location));
}

function fitsOverride(location: string, entry: string, lookups: Lookups): boolean {
  const { paths, baseUrl } = lookups.tsconfigFor(dirname(location)).compilerOptions;
  if (lookups.packages.split(location)) return true;
  if ((paths || baseUrl) && !isBelowNodeModules(location)) return false;
  return (
    /\.[cm]?js$/.test(location) ||
    isDeepStrictEqual(heededFor(location, lookups).compilerOptions, heededFor(entry, lookups).compilerOptions)
  );
}

function heededFor(location: string, lookups: Lookups): { compilerOptions: object; isStrict: boolean } {
  const all = lookups.tsconfigFor(dirname(location)).compilerOptions;
  const compilerOptions = Object.fromEntries(Object.entries(all).filter(([name]) => HEEDED.test(name)));
  return { compilerOptions, isStrict: all.alwaysStrict ?? all.strict ?? false };
}

function wouldHeed(stray: string, name: string, { checkout }: Lookups): ShipError {
  return new ShipError({
    code: "build-failed",
    message: `esbuild would heed ${show(stray)}, which is outside the repository, so a clone elsewhere would give another bundle`,
    fix: `write {} into ${show(join(checkout.repository, name))}`,
  });
}
