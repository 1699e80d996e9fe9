import { unzippedSize as totalOf } from "../../archive/manifest/manifest.ts";
import { UNZIPPED_LIMIT } from "../../aws/lambda/limits.ts";
import { openStore } from "../../store/open.ts";
import { readFingerprint } from "../../store/records/fingerprints.ts";
import type { Maker } from "../../store/records/origin.ts";
import { ShipError } from "../../system/errors.ts";
import type { Host } from "../../system/progress.ts";
import { quote, suggest } from "../../system/text.ts";
import type { Workspace, ZipPackage } from "../../workspace/workspace.ts";
import { withPipeline } from "../pipeline/pipeline.ts";
import { resolvePackages } from "../pipeline/resolve-all.ts";
import { type Measured, measure } from "./measure.ts";
import { type Part, partsOf } from "./parts.ts";

export interface Inspection {
  /** The package's name. */
  name: string;
  /** The hash of its manifest, which lists its files. */
  digest: string;
  /** Of the zip. Null for a package that is too large to be zipped. */
  size: number | null;
  /** The size of its files in bytes. */
  unzippedSize: number;
  /** The package's `maxSize`, in bytes. */
  maxSize: number | null;
  /** Those of its layers that are built here. */
  layers: { name: string; unzippedSize: number }[];
  /** Whether it has others too, whose size is not known. */
  externalLayers: boolean;
  /** Lambda's, for the package and its layers together, unzipped. */
  limit: number;
  /** Whether it is within both `maxSize` and `limit`. */
  fits: boolean;
  /** What it holds, largest first. */
  parts: Part[];
  /** From the record of its inputs. Null if there is none, or if an earlier version wrote it. */
  builtBy: Maker | null;
}

/** What the package's sources come to, by dependency. Writes nothing to the store, and builds only what it lacks. */
export async function inspect(workspace: Workspace, name: string, host: Host): Promise<Inspection> {
  const pkg = zipPackageNamed(workspace, name);
  const ownLayers = workspace.withStack(null).packages.filter((each) => pkg.layers?.packages.includes(each.name));
  const store = await openStore(workspace.storeSettings(), host);
  let fingerprint: string | undefined;
  const all = await withPipeline({ workspace, store, host, acceptsAnySize: true }, (pipeline) =>
    resolvePackages([pkg, ...ownLayers], pipeline, (each, resolution) => {
      if (each === pkg && resolution.state === "known") fingerprint = resolution.fingerprint;
      return measure(each.name, resolution, pipeline);
    }),
  );
  const measured = all.get(name) as Measured;
  all.delete(name);

  const record = fingerprint === undefined ? undefined : await readFingerprint(store, name, fingerprint);
  const unzippedSize = totalOf(measured.files);
  const layers = [...all].map(([layer, each]) => ({ name: layer, unzippedSize: totalOf(each.files) }));
  const withLayers = layers.reduce((total, layer) => total + layer.unzippedSize, unzippedSize);
  return {
    name,
    digest: measured.digest,
    size: measured.size ?? null,
    unzippedSize,
    maxSize: pkg.maxSize ?? null,
    layers,
    externalLayers: pkg.layers?.hasExternal ?? false,
    limit: UNZIPPED_LIMIT,
    fits: withLayers <= UNZIPPED_LIMIT && unzippedSize <= (pkg.maxSize ?? UNZIPPED_LIMIT),
    parts: partsOf(measured, pkg.target, all),
    builtBy: record?.value?.builtBy ?? null,
  };
}

function zipPackageNamed({ packages }: Workspace, name: string): ZipPackage {
  const pkg = packages.find((each) => each.name === name);
  if (pkg === undefined) {
    const names = packages.map((each) => each.name);
    const message = `there is no package ${quote(name)}`;
    throw new ShipError({ code: "package-unknown", message, fix: suggest(name, names) });
  }
  if (pkg.kind !== "image") return pkg;
  throw new ShipError({
    code: "usage",
    message: `package ${quote(name)} is an image, and inspect looks only into zips`,
    fix: "run docker history on the image",
  });
}
