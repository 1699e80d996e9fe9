import { findPython, versionOf } from "../../starts/interpreters.ts";
import type { PackageConfig } from "../../workspace/schema.ts";

/** Turns bytecode on for the python builder, if this machine has the Python that makes it. */
export async function withCompile(entry: PackageConfig): Promise<PackageConfig> {
  const { runtime } = entry;
  const build = entry.build === "python" ? { use: entry.build } : entry.build;
  if (typeof build !== "object" || !("use" in build) || build.use !== "python" || !runtime?.startsWith("python"))
    return entry;
  const python = await findPython(runtime);
  return python?.version === versionOf(runtime) ? { ...entry, build: { ...build, compile: true } } : entry;
}
