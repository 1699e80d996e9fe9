import { posix } from "node:path";
import { familyOf, type Target } from "../../aws/lambda/runtimes.ts";
import { nodeVersionOf, runtimeHas } from "../../starts/node/sdk.ts";
import type { ContainedPackage } from "../../store/records/contents.ts";
import { compareText } from "../../system/text.ts";
import type { Measured } from "./measure.ts";

/** A dependency, or a file or folder of the package's own. */
export interface Part {
  name: string;
  /** Unzipped bytes. The sizes of a package's parts add up to its own. */
  size: number;
  /** Null for the package's own files. */
  ecosystem: ContainedPackage["ecosystem"] | null;
  version: string | null;
  license: string | null;
  /** Whether its code is inside a bundle or a binary. */
  embedded: boolean;
  /** The files and packages that lead to it. */
  via: string[];
  /** Whether the runtime comes with some version of it. */
  inRuntime: boolean;
  /** The function's layers that have it too. */
  inLayers: { name: string; version: string | null }[];
}

const IN_PYTHON_RUNTIME = ["boto3", "botocore", "jmespath", "python-dateutil", "s3transfer", "six", "urllib3"];

/** Largest first. */
export function partsOf(measured: Measured, target: Target, layers: ReadonlyMap<string, Measured>): Part[] {
  const parts = new Map<string, Part>();
  for (const dependency of measured.dependencies) {
    const { ecosystem, name, version, license, size, isEmbedded: embedded, via } = dependency;
    // Two bundles, or two folders, may each hold a copy.
    const key = JSON.stringify([ecosystem, name, version, embedded]);
    const earlier = parts.get(key);
    if (earlier) earlier.size += size;
    else {
      const elsewhere = { inRuntime: isInRuntime(dependency, target), inLayers: layersWith(dependency, layers) };
      parts.set(key, { name, size, ecosystem, version, license, embedded, via, ...elsewhere });
    }
  }
  return [...parts.values(), ...ownPartsOf(measured)].sort((a, b) => b.size - a.size || compareText(a.name, b.name));
}

function isInRuntime({ ecosystem, name }: ContainedPackage, target: Target): boolean {
  const family = familyOf(target.runtime);
  if (ecosystem === "npm") return family === "node" && runtimeHas(name, nodeVersionOf(target));
  return ecosystem === "pypi" && family === "python" && IN_PYTHON_RUNTIME.includes(name);
}

function layersWith({ ecosystem, name }: ContainedPackage, layers: ReadonlyMap<string, Measured>): Part["inLayers"] {
  return [...layers].flatMap(([layer, { dependencies }]) => {
    const copy = dependencies.find((each) => each.ecosystem === ecosystem && each.name === name && !each.isEmbedded);
    return copy ? { name: layer, version: copy.version } : [];
  });
}

/** What no dependency accounts for, by file or folder. */
function ownPartsOf({ files, dependencies }: Measured): Part[] {
  const taken = new Set(dependencies.flatMap(({ paths, isEmbedded }) => (isEmbedded ? [] : paths)));
  const isTaken = (path: string): boolean => path !== "." && (taken.has(path) || isTaken(posix.dirname(path)));
  const own = new Map(files.filter(({ path }) => !isTaken(path)).map(({ path, size }) => [path, size]));
  for (const { paths, size } of dependencies.filter(({ isEmbedded }) => isEmbedded)) {
    for (const path of paths.filter((each) => own.has(each))) own.set(path, (own.get(path) as number) - size);
  }

  // A folder that holds all of them says nothing.
  const paths = [...own.keys()];
  let top = paths[0]?.replace(/[^/]*$/, "") ?? "";
  while (!paths.every((path) => path.startsWith(top))) top = top.replace(/[^/]*\/$/, "");
  const sizes = new Map<string, number>();
  for (const [path, size] of own) {
    const name = top + path.slice(top.length).replace(/\/.*/s, "/");
    sizes.set(name, (sizes.get(name) ?? 0) + size);
  }
  const blank = { ecosystem: null, version: null, license: null, embedded: false };
  return [...sizes].map(([name, size]) => ({ name, size, ...blank, via: [], inRuntime: false, inLayers: [] }));
}
