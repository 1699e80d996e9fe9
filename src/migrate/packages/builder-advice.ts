// Where something outside Terraform builds a function's code, init leaves that as it is, and offers a builder.

import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { familyOf } from "../../aws/lambda/runtimes.ts";
import { ancestors, isWithin, relativePath } from "../../system/files/paths.ts";
import { readIfExists } from "../../system/files/read.ts";
import { findRepositoryRoot } from "../../system/git/git.ts";
import { plain } from "../../terraform/hcl/evaluate/values.ts";
import type { Instance } from "../read/instance.ts";
import { flowYaml } from "./entry.ts";
import { type Builder, NPM_INSTALL, SOME_COMMAND, SOME_PATH } from "./recipe.ts";

/** Offers the builder of the nearest project above `output`, which is a file or folder that does not exist yet. */
export function adviseOnOutput(output: string, consumer: Instance, workspace: string): string {
  const runtime = plain(consumer.given("runtime") ?? null);
  const family = typeof runtime === "string" ? familyOf(runtime) : undefined;
  const builderIn = (folder: string): Builder | undefined => {
    const has = (...names: string[]): boolean => names.some((name) => existsSync(join(folder, name)));
    const command = (run: string): Builder => ({ use: "command", run, output: relativePath(folder, output) });
    if (family === "node" && has("package.json")) return "node";
    if (family === "python" && has("requirements.txt", "pyproject.toml", "Pipfile")) return "python";
    if (has("go.mod")) return "go";
    if (has("pom.xml")) return "maven";
    if (has("gradlew")) return command("./gradlew build");
    return has("Makefile") ? command("make") : undefined;
  };
  const top = findRepositoryRoot(workspace) ?? workspace;
  const project = [...ancestors(dirname(output))].find((folder) => isWithin(top, folder) && builderIn(folder));
  const entry = project
    ? { source: relativePath(workspace, project), build: builderIn(project) }
    : { source: SOME_PATH, build: SOME_COMMAND };
  return `to have lambda-ship make it, change the package to ${flowYaml(entry)}`;
}

/** `archive_file` zips whatever was installed into its source before Terraform ran, and so does the package. */
export function adviseOnDependencies(
  source: string | undefined,
  files: readonly string[],
): { reason: string; fix: string } | undefined {
  const lists = (name: string, pattern: RegExp): boolean =>
    source !== undefined && files.includes(name) && pattern.test(readIfExists(join(source, name))?.toString() ?? "");
  const isNode = lists("package.json", /"dependencies"\s*:\s*\{\s*"/);
  if (!isNode && !lists("requirements.txt", /^\s*[^#\s]/m)) return undefined;
  const [file, builder] = isNode ? ["package.json", flowYaml(NPM_INSTALL as object)] : ["requirements.txt", "python"];
  return {
    reason: `its ${file} lists dependencies that Terraform does not install; if a script installs them there, run lambda-ship build after it`,
    fix: `to have lambda-ship install them, give the package build: ${builder}`,
  };
}
