// Where something outside Terraform builds a function's code, init leaves that as it is, and offers a builder.

import { existsSync } from "node:fs";
import { basename, dirname, join, parse } from "node:path";
import { familyOf } from "../../aws/lambda/runtimes.ts";
import { handlerFiles } from "../../starts/handlers.ts";
import { ancestors, displayPath, isWithin, relativePath } from "../../system/files/paths.ts";
import { findRepositoryRoot } from "../../system/git/git.ts";
import { quote } from "../../system/text.ts";
import { plain } from "../../terraform/hcl/evaluate/values.ts";
import type { Instance } from "../read/instance.ts";
import { isInRuntime, listedIn, npmInstall } from "./dependencies.ts";
import { flowYaml } from "./entry.ts";
import { commandLineOf, findMaker, projectFiles } from "./makers.ts";
import { type Builder, NPM_INSTALL, SOME_COMMAND, SOME_PATH } from "./recipe.ts";

/** Says what makes `output`, and how lambda-ship could: through the project's own command, or with a builder. */
export function adviseOnOutput(output: string, consumer: Instance, workspace: string): { reason: string; fix: string } {
  const top = findRepositoryRoot(workspace) ?? workspace;
  const files = projectFiles(top);
  const maker = findMaker(output, top, files);
  const entry = builderFor(output, consumer, top, files);
  const offers = [
    maker?.command && `give the package ${flowYaml({ before: commandLineOf(maker.command, workspace) }).slice(2, -2)}`,
    entry && `change the package to ${flowYaml({ ...entry, source: relativePath(workspace, entry.source) })}`,
  ].filter(Boolean);
  const fix = offers.join("; or ") || `change the package to ${flowYaml({ source: SOME_PATH, build: SOME_COMMAND })}`;
  const who = maker ? `, so what makes it (see ${displayPath(maker.file)})` : ", so whatever makes it";
  const reason = `${quote(displayPath(output))} ${existsSync(output) ? "holds no files" : "does not exist"} yet${who} must run before lambda-ship build`;
  return { reason, fix: `to have lambda-ship make it, ${fix}` };
}

/** The folder that holds the handler's source: one that is named like the output, or else the nearest project above it. */
function builderFor(
  output: string,
  consumer: Instance,
  top: string,
  files: readonly string[],
): { source: string; build?: Builder } | undefined {
  const [runtime, handler] = ["runtime", "handler"].map((name) => {
    const value = plain(consumer.given(name) ?? null);
    return typeof value === "string" ? value : undefined;
  });
  const family = familyOf(runtime);
  const [file] = handler && runtime ? handlerFiles(handler, runtime) : [];
  const has = (folder: string, ...names: string[]): boolean => names.some((name) => existsSync(join(folder, name)));
  const holdsHandler = (folder: string): boolean => has(folder, ...handlerFiles(handler ?? "", runtime ?? ""));
  const { name } = parse(file ?? "");
  const entries = ["", "src/"].flatMap((below) => [".ts", ".mts", ".js", ".mjs"].map((end) => below + name + end));
  const entryIn = (source: string): ReturnType<typeof builderFor> => {
    if (family === "python" && holdsHandler(source))
      return { source, ...(has(source, "requirements.txt", "pyproject.toml", "Pipfile") && { build: "python" }) };
    if (family === "node" && holdsHandler(source))
      return { source, ...(listedIn(join(source, "package.json")).length > 0 && { build: npmInstall(source) }) };
    if (family === "node") {
      const entry = entries.find((path) => has(source, path));
      return entry === undefined ? undefined : { source, build: name === "index" ? "node" : { use: "node", entry } };
    }
    if (family === "java") return has(source, "pom.xml") ? { source, build: "maven" } : undefined;
    return family !== "python" && has(source, "main.go") ? { source, build: "go" } : undefined;
  };
  const simplified = (path: string): string => parse(path).name.toLowerCase().replace(/[_-]/g, "");
  const alike = [...new Set(files.map((path) => dirname(path)))].filter(
    (folder) => simplified(folder) === simplified(output),
  );
  const named = alike.flatMap((folder) => entryIn(folder) ?? []);
  const beside = named.filter(({ source }) => dirname(source) === dirname(output));
  if (named.length > 0) return beside[0] ?? (named.length === 1 ? named[0] : undefined);
  const nearest = [...ancestors(dirname(output))].find(
    (folder) => isWithin(top, folder) && existsSync(folder) && !/^(dist|build|out)$/.test(basename(folder)),
  );
  return nearest === undefined ? undefined : (entryIn(nearest) ?? entryIn(join(nearest, "src")));
}

/** `archive_file` zips whatever was installed into its source before Terraform ran, and so does the package. */
export function adviseOnDependencies(
  source: string | undefined,
  files: readonly string[],
): { reason: string; fix: string } | undefined {
  const lists = (name: string): boolean =>
    source !== undefined && files.includes(name) && listedIn(join(source, name)).some((one) => !isInRuntime(one));
  const isNode = lists("package.json");
  if (!isNode && !lists("requirements.txt")) return undefined;
  const [file, builder] = isNode ? ["package.json", flowYaml(NPM_INSTALL as object)] : ["requirements.txt", "python"];
  return {
    reason: `its ${file} lists dependencies that Terraform does not install; if a script installs them there, run lambda-ship build after it`,
    fix: `to have lambda-ship install them, give the package build: ${builder}`,
  };
}
