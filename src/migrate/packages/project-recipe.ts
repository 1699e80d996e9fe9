// Terraform often takes a file that Maven, Gradle, .NET or Cargo has left in its build folder, or a folder that Bundler
// has filled. Such a package gets the recipe that makes it. examples/runtimes shows each one.

import { existsSync, readdirSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { familyOf, type RuntimeFamily } from "../../aws/lambda/runtimes.ts";
import { findUp, isFolder } from "../../system/files/lookup.ts";
import { ancestors, displayPath, isWithin, relativePath } from "../../system/files/paths.ts";
import { readIfExists } from "../../system/files/read.ts";
import { findRepositoryRoot } from "../../system/git/git.ts";
import { listUnignored } from "../../system/git/status.ts";
import { quote, shellWord } from "../../system/text.ts";
import { plain } from "../../terraform/hcl/evaluate/values.ts";
import { noteAt } from "../notes.ts";
import { pipelinesIn, scriptsIn } from "../read/pipelines.ts";
import type { Use } from "../trace/use.ts";
import { listedIn } from "./dependencies.ts";
import type { Builder, Draft } from "./recipe.ts";

/** A folder that may be a project, and the path from there to what Terraform takes. */
interface Place {
  folder: string;
  output: string;
  isArm: boolean;
  /** The file that Lambda starts, where that is a program. */
  program: string;
}

type Found = { build: Builder; source?: string; exclude?: string[] } | undefined;

/** The retired runtime that starts the file which its handler names. */
export const OLD_GO = "go1.x";

const RECIPES: Partial<Record<RuntimeFamily, (place: Place) => Found>> = {
  java: (place) => maven(place) ?? gradle(place),
  dotnet,
  provided: (place) => cargo(place) ?? go(place),
  ruby: bundler,
};

/** The draft with the recipe of the project that makes its code, if there is such a project. */
export function withProjectRecipe(draft: Draft, { producer, consumer }: Use): Draft {
  const { recipe, notes } = draft;
  const [source, second] = recipe.sources;
  const taken = recipe.archive ?? (source && !second && "from" in source && source.to === "" ? source.from : undefined);
  const runtime = plain(consumer.given("runtime") ?? null);
  const family = typeof runtime === "string" ? familyOf(runtime) : undefined;
  const find = runtime === OLD_GO ? go : family && RECIPES[family];
  if (!find || taken === undefined || recipe.build) return draft;
  // Gems may come from a layer, and what is committed is deployed as it is.
  if (family === "ruby" && consumer.block.attributes.has("layers")) return draft;
  const handler = plain(consumer.given("handler") ?? null);
  const program = runtime === OLD_GO && typeof handler === "string" ? handler : "bootstrap";
  const made = family === "ruby" ? "vendor/bundle" : isGoProgram(taken) ? program : "";
  if (isCommitted(join(taken, made))) return draft;

  const isArm = JSON.stringify(plain(consumer.given("architectures") ?? null)).includes("arm64");
  const top = findRepositoryRoot(producer.scope.root.module.dir);
  if (family === "java" && top !== undefined && isZippedByScript(taken, top)) return draft;
  for (const folder of [...ancestors(taken)].filter((each) => top === undefined || isWithin(top, each))) {
    const found = find({ folder, output: relativePath(folder, taken), isArm, program });
    if (found === undefined) continue;
    const { build, source: from = folder, exclude = [] } = found;
    const reason = `the package builds the project in ${quote(displayPath(from))} itself`;
    const fix = "if your own build passes more options, add them to the package's build";
    return {
      ...draft,
      recipe: {
        ...recipe,
        archive: undefined,
        sources: [{ from, to: "" }],
        build,
        exclude: [...recipe.exclude, ...exclude],
      },
      notes: [...notes, noteAt(producer.block, undefined, reason, fix)],
    };
  }
  return draft;
}

/** A pipeline may pack a zip of its own in the build folder, with other contents than the build tool's. */
function isZippedByScript(output: string, top: string): boolean {
  const lines = [...pipelinesIn(top), ...scriptsIn(top)].flatMap(({ text }) => text.split("\n"));
  return lines.some((line) => /(^|[\s(;&])zip\s/.test(line) && line.includes(basename(output)));
}

function isGoProgram(folder: string): boolean {
  const names = isFolder(folder) ? readdirSync(folder).filter((name) => name.endsWith(".go")) : [];
  return /^package main\b/m.test(textOf(folder, ...names));
}

/** Terraform zips the main package's folder after something has compiled it there, or takes just that program. */
function go({ folder, output, program }: Place): Found {
  if ((output !== "." && output !== program) || !isGoProgram(folder) || !findUp(folder, "go.mod")) return undefined;
  const isAsset = (name: string): boolean =>
    name !== program && !/^\.|\.(go|md|zip)$|^go\.(mod|sum)$|^Makefile$/.test(name);
  if (output === "." && readdirSync(folder).some(isAsset)) return undefined;
  return { build: program === "bootstrap" ? "go" : { use: "go", output: program } };
}

function isCommitted(location: string): boolean {
  return existsSync(location) && [...(listUnignored(location)?.values() ?? [])].includes("tracked");
}

function has(folder: string, ...names: string[]): boolean {
  return names.some((name) => existsSync(join(folder, name)));
}

function textOf(folder: string, ...names: string[]): string {
  return names.map((name) => readIfExists(join(folder, name)) ?? "").join("");
}

function maven({ folder, output }: Place): Found {
  return /^target\/[^/]+\.(jar|zip)$/.test(output) && has(folder, "pom.xml") ? { build: "maven" } : undefined;
}

function gradle({ folder, output }: Place): Found {
  if (!/^build\/.+\.(jar|zip)$/.test(output) || !has(folder, "build.gradle", "build.gradle.kts")) return undefined;
  const settings = ["settings.gradle", "settings.gradle.kts"];
  const source = [...ancestors(folder)].find((each) => has(each, ...settings)) ?? folder;
  const task = /-all\.jar$/.test(output) ? "shadowJar" : "build -x test";
  const run = `${has(source, "gradlew") ? "./gradlew" : "gradle"} --no-daemon ${task}`;
  // Without inputs it runs in every build, which is right for a project that reaches outside its folder.
  const inputs = textOf(source, ...settings).includes("../") ? {} : { inputs: [] };
  return { source, build: { use: "command", run, output: relativePath(source, join(folder, output)), ...inputs } };
}

function dotnet({ folder, output, isArm }: Place): Found {
  if (!/^(bin|publish|out)(\/|$)/.test(output) || !existsSync(folder)) return undefined;
  const [project, another] = readdirSync(folder).filter((name) => /\.(cs|fs)proj$/.test(name));
  if (project === undefined || another !== undefined) return undefined;
  const projects = new Set([join(folder, project)]);
  for (const file of projects)
    for (const [, path = ""] of textOf(file, "").matchAll(/<ProjectReference\s[^>]*?Include="([^"$]+)"/g))
      projects.add(resolve(dirname(file), path.replaceAll("\\", "/")));
  const folders = [...projects].map((file) => dirname(file));
  const settings = ["Directory.Build.props", "Directory.Build.targets", "Directory.Packages.props", "global.json"];
  const above = [...ancestors(dirname(folder))].flatMap((each) => settings.map((name) => join(each, name)));
  const inputs = [...folders.slice(1), ...above.filter(existsSync)].map((each) => relativePath(folder, each));
  const common = [...ancestors(folder)].find((each) => folders.every((one) => isWithin(each, one))) ?? folder;
  const top = common === folder ? "pwd -P" : `cd ${relativePath(folder, common)} && pwd -P`;
  const run = [
    `dotnet publish ${shellWord(project)} -c Release -r linux-${isArm ? "arm64" : "x64"} --self-contained false -o bin/lambda`,
    `-p:GenerateRuntimeConfigurationFiles=true -p:PathMap="$(${top})=/src" -p:EnableSourceControlManagerQueries=false`,
  ].join(" ");
  const unwanted = folders.length > 1 ? ["!bin/", "!obj/"] : [];
  return { build: { use: "command", run, output: "bin/lambda", inputs: [...inputs, ...unwanted] } };
}

/** `target` lies at the top of a Cargo workspace, so the source holds all of its members. */
function cargo({ folder, output, isArm }: Place): Found {
  if (!has(folder, "Cargo.toml")) return undefined;
  const flags = `--release${has(folder, "Cargo.lock") ? " --locked" : ""}`;
  const name = /^target\/lambda\/([\w-]+)(\/bootstrap(\.zip)?)?$/.exec(output)?.[1];
  if (name) {
    const run = `cargo lambda build ${flags}${isArm ? " --arm64" : ""} --bin ${name}`;
    return { build: { use: "command", run, output: `target/lambda/${name}/bootstrap`, inputs: [] } };
  }
  if (!/^target\/([\w-]+\/)?release\/bootstrap$/.test(output)) return undefined;
  const triple = basename(dirname(dirname(output)));
  const run = `cargo build ${flags}${triple === "target" ? "" : ` --target ${triple}`}`;
  return { build: { use: "command", run, output, inputs: [] } };
}

function bundler({ folder, output }: Place): Found {
  const gems = listedIn(join(folder, "Gemfile"));
  const isLocked = has(folder, "Gemfile.lock");
  // The runtime has the AWS SDK.
  if (output !== "." || gems.every((gem) => !isLocked && gem.startsWith("aws-sdk"))) return undefined;
  const env = {
    BUNDLE_PATH: "vendor/bundle",
    BUNDLE_WITHOUT: "development:test",
    ...(isLocked && { BUNDLE_FROZEN: "true" }),
  };
  return {
    build: {
      use: "command",
      run: "rm -rf vendor/bundle && bundle install",
      output: ".",
      ...(isLocked && { inputs: [] }),
      env,
    },
    exclude: ["/vendor/cache/", "/vendor/bundle/ruby/*/cache/", "gem_make.out", "mkmf.log"],
  };
}
