import { bytesOf } from "../../../archive/read-file.ts";
import { REQUIRE_HOOKS } from "../across-reads.ts";
import { findPackage, wantedBy } from "../closure.ts";
import { idsNamed } from "../lockfiles/signature.ts";
import { SCRIPT } from "../source-data.ts";
import type { InstalledPackage } from "./package-map.ts";
import type { BundledEntry } from "./setup.ts";

/**
 * A tracer patches a package as Node loads it, so it never sees a bundled one. These are the bundled packages whose
 * names are in a tracer's code. `beside` has the places of those that are shipped as folders.
 */
export function tracedPackages({ graph, lookups }: BundledEntry, beside: readonly string[]): InstalledPackage[] {
  const { packages, checkout } = lookups;
  if (!packages.lockfiles.some((lockfile) => REQUIRE_HOOKS.some((hook) => idsNamed(lockfile, hook).length > 0)))
    return [];
  const dependenciesOf = ({ packageJson, place }: InstalledPackage): InstalledPackage[] =>
    wantedBy(packageJson, place).flatMap(
      (wanted) => packages.packageAt(findPackage(wanted, packages.installs)?.location ?? "") ?? [],
    );
  const all = new Set([...graph.packages.keys(), ...beside.flatMap((place) => packages.packageAt(place) ?? [])]);
  for (const each of all) for (const dependency of dependenciesOf(each)) all.add(dependency);
  const usesHook = (each: InstalledPackage): boolean =>
    dependenciesOf(each).some(({ name }) => REQUIRE_HOOKS.includes(name));
  // OpenTelemetry has a package for each library, on top of the one that holds the hook.
  const tracers = [...all].filter((each) => usesHook(each) || dependenciesOf(each).some(usesHook));
  const namesIn = ({ files }: InstalledPackage): string[] =>
    files
      .filter(({ path }) => SCRIPT.test(path))
      .flatMap(
        (file) =>
          bytesOf(file)
            .toString("latin1")
            .match(/(?<!require\(["']|from ["'])(?<=["'])(@[\w.-]+\/)?[\w.-]+(?=["'])/g) ?? [],
      );
  const named = tracers.map((each) => checkout.once(["names", each.location], () => new Set(namesIn(each))));
  return [...graph.packages.keys()].filter(
    (each) => !tracers.includes(each) && named.some((names) => names.has(each.name)),
  );
}
