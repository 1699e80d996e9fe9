import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { checkout } from "../rig/environment.ts";
import { Project } from "../rig/project.ts";
import { archive, lambda, runInit } from "./helpers.ts";

const example = join(checkout, "examples/runtimes");
const { packages } = parse(readFileSync(join(example, "lambda-ship.yaml"), "utf8"));

function functionOf(name, values = {}) {
  const { runtime, handler = "bootstrap" } = packages[name];
  return lambda(name, { runtime: `"${runtime}"`, handler: `"${handler}"`, ...values });
}
const prebuilt = (name, path) =>
  functionOf(name, { filename: `"${path}"`, source_code_hash: `filebase64sha256("${path}")` });

function projectWith(main, files = {}) {
  const project = new Project();
  cpSync(example, project.dir, { recursive: true });
  return project.remove("lambda-ship.yaml", "infra").write({ "main.tf": main, ...files });
}

test("init writes the recipes of examples/runtimes", async () => {
  const main = [
    prebuilt("maven", "maven/greeter/target/greeter-1.0-SNAPSHOT.jar"),
    prebuilt("gradle", "gradle/build/distributions/function.zip"),
    prebuilt("dotnet", "dotnet/bin/Release/net8.0/Greeter.zip"),
    archive("rust", { source_dir: undefined, source_file: `"rust/${packages.rust.build.output}"` }) +
      functionOf("rust"),
    archive("ruby") + functionOf("ruby"),
  ];
  const { config, remaining } = await runInit(projectWith(main.join("")));
  expect(remaining).toEqual([]);
  expect(config.packages).toEqual({ ...packages, node: undefined });
});

test("a .NET recipe names the projects and settings outside its folder", async () => {
  const project = projectWith(prebuilt("dotnet", "dotnet/publish/Greeter.zip"), {
    "dotnet/Greeter.csproj": '<ProjectReference Include="..\\shared\\Shared.csproj" />',
    "shared/Shared.csproj": "",
    "global.json": "{}",
  });
  const { build } = (await runInit(project)).config.packages.dotnet;
  expect(build.inputs).toEqual(["../shared", "../global.json", "!bin/", "!obj/"]);
  expect(build.run).toContain('PathMap="$(cd .. && pwd -P)=/src"');
});

test("a committed jar, and one outside a build folder, stay archives", async () => {
  const [committed, elsewhere] = ["maven/greeter/target/a.jar", "gradle/vendor/a.jar"];
  const project = projectWith(prebuilt("maven", committed) + prebuilt("gradle", elsewhere), {
    [committed]: "",
    ".gitignore": "",
  });
  await project.commit();
  const { config } = await runInit(project);
  expect(config.packages).toMatchObject({ maven: { archive: committed }, gradle: { archive: elsewhere } });
});
