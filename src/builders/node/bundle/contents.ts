import { sizeOf } from "../../../archive/package-file.ts";
import type { ContainedPackage } from "../../../store/records/contents.ts";
import { licenseOf } from "../package-json.ts";
import type { BundlePart } from "./parts.ts";
import { outputFor } from "./pass.ts";

/** The installed packages that have code in one bundle. */
export function bundledIn({ job, outcome, files: [bundle] }: BundlePart): ContainedPackage[] {
  const { graph, pass, entry } = outcome;
  // esbuild counts bytes before they are minified.
  const scale = Math.min(1, (bundle ? sizeOf(bundle) : 0) / (outputFor(pass, entry).bytes || 1));
  return [...graph.sizes].map(([installed, size]) => ({
    ecosystem: "npm",
    name: installed.packageJson.name ?? installed.name,
    version: installed.packageJson.version ?? null,
    license: licenseOf(installed.packageJson),
    size: Math.round(size * scale),
    paths: [job.settings.outfile],
    isEmbedded: true,
    via: namesAlong(graph.wayTo(installed).slice(0, -1), outcome),
  }));
}

/** The user's files by their paths, and packages by their names. */
export function namesAlong(paths: readonly string[], { graph, labels }: BundlePart["outcome"]): string[] {
  return [...new Set(paths.map((path) => graph.packageOf(path)?.name ?? labels.of(path)))];
}
