import * as z from "zod/mini";
import { decodeText } from "../system/files/read.ts";

/** What a .NET application's `*.deps.json` says. */
export interface DepsJson {
  /** The major version of .NET that it is built for. */
  version: number;
  /** `type` is "project", "package", "reference" or "runtimepack". */
  libraries: { name: string; version: string; type: string; assets: string[] }[];
}

const paths = z.optional(z.record(z.string(), z.unknown()));
const assets = z.object({ runtime: paths, native: paths, resources: paths, runtimeTargets: paths });
const schema = z.object({
  runtimeTarget: z.object({ name: z.string() }),
  targets: z.record(z.string(), z.record(z.string(), assets)),
  libraries: z.record(z.string(), z.object({ type: z.string() })),
});

/** Undefined for another file of that name. */
export function readDepsJson(bytes: Buffer): DepsJson | undefined {
  try {
    const { runtimeTarget, targets, libraries } = schema.parse(JSON.parse(decodeText(bytes)));
    return {
      version: Number(/^\.NETCoreApp,Version=v(\d+)/.exec(runtimeTarget.name)?.[1] ?? 0),
      libraries: Object.entries(targets[runtimeTarget.name] ?? {}).map(([id, kinds]) => {
        const [name = "", version = ""] = id.split("/");
        const assets = Object.values(kinds).flatMap((files) => Object.keys(files ?? {}));
        return { name, version, type: libraries[id]?.type ?? "reference", assets };
      }),
    };
  } catch {
    return undefined;
  }
}
