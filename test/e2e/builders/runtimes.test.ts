import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { baseEnv, rigDir } from "../../rig/environment.ts";
import { longTest } from "../../rig/long.ts";
import { Project } from "../../rig/project.ts";
import { startMoto } from "../../rig/servers.ts";
import { expectLive, PROVIDER, Terraform } from "../../rig/terraform.ts";
import { unzip } from "../../rig/zip.ts";
import { invoke, javaMachine, runtimesExample } from "./runtimes-support.ts";

const TFVARS = "infra/lambda-ship.auto.tfvars.json";
const tool = (path) => join(rigDir, "tools/toolchains", path);
const NO_NUGET = "<configuration><packageSources><clear /></packageSources></configuration>";

function machine() {
  const java = javaMachine();
  new Project({ ".nuget/NuGet/NuGet.Config": NO_NUGET }, { dir: java.HOME });
  const programs = ["gradle/bin", "dotnet/lib/dotnet", "rust/bin", "ruby/bin"].map(tool);
  return {
    ...java,
    PATH: [...programs, baseEnv.PATH].join(":"),
    JAVA_HOME: tool("gradle/lib/jvm"),
    DOTNET_ROOT: tool("dotnet/lib/dotnet"),
    DOTNET_CLI_TELEMETRY_OPTOUT: "1",
    DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE: "true",
  };
}

/** Lambda's .NET runtime is not here, so a program of the test's calls the handler. */
async function callDotnet(folder, env) {
  const host = new Project(
    {
      "Host.csproj": `<Project Sdk="Microsoft.NET.Sdk"><PropertyGroup><OutputType>Exe</OutputType>
        <TargetFramework>net8.0</TargetFramework><ImplicitUsings>enable</ImplicitUsings></PropertyGroup></Project>`,
      "Host.cs": `dynamic function = System.Reflection.Assembly.LoadFrom(args[0]).CreateInstance("Greeter.Function");
        function.Handle(new MemoryStream("""{"name":"Ada"}"""u8.ToArray())).CopyTo(Console.OpenStandardOutput());`,
    },
    { env },
  );
  return JSON.parse(await host.exec("dotnet", ["run", "--disable-build-servers", join(folder, "Greeter.dll")]));
}

longTest("each example has one hash in two checkouts, deploys, and answers from its zip", async () => {
  const moto = await startMoto();
  onTestFinished(() => moto.stop());
  const project = runtimesExample({ ...moto.env, ...machine() }).write({
    "infra/provider.tf": PROVIDER,
    "ruby/vendor/cache/matrix-0.4.2.gem": readFileSync(tool("ruby/lib/ruby/gems/3.3.0/cache/matrix-0.4.2.gem")),
  });
  await project.commit();
  const other = new Project({}, { env: machine(), dir: project.checkout().dir });
  await other.commit();
  await project.build("--strict");
  await other.build("--strict");
  const artifacts = project.tfvars(TFVARS);
  expect(other.tfvars(TFVARS)).toEqual(artifacts);
  expect(await project.exec("git", ["status", "--porcelain", "maven", "gradle", "dotnet", "rust", "ruby"])).toBe("");
  await project.json(["build", "--check"], { env: { PATH: baseEnv.PATH } });

  const terraform = new Terraform(project, { dir: "infra" });
  await terraform.init();
  await terraform.exec("apply", "-auto-approve");
  for (const [name, entry] of Object.entries(artifacts)) await expectLive(moto, `example-${name}`, entry);

  const unzipped = (name) => unzip(project.path("infra", artifacts[name].filename));
  for (const name of ["maven", "gradle"])
    expect(await invoke(project, name, { name: "ada" })).toEqual({ message: "Hello, Ada" });
  expect(await invoke(project, "node", { name: "Ada" })).toEqual({ message: "Hello, Ada" });
  expect(await invoke(project, "rust", { name: "ada" })).toEqual({ name: "ada" });
  expect(await callDotnet(await unzipped("dotnet"), project.env)).toEqual({ message: "Hello, Ada" });
  const task = await unzipped("ruby");
  const call = `require "${task}/app"; print handler(event: { "rows" => [[1, 2], [3, 4]] }, context: nil)[:determinant],
    Gem.loaded_specs["matrix"].full_gem_path`;
  const gems = join(task, "vendor/bundle/ruby/3.3.0");
  expect(await project.exec("ruby", ["-e", call], { env: { GEM_HOME: gems, GEM_PATH: gems } })).toBe(
    `-2${gems}/gems/matrix-0.4.2`,
  );

  const { components, compositions } = JSON.parse((await project.ship(["sbom"])).stdout);
  expect(components.flatMap(({ purl }) => purl ?? [])).toEqual(
    expect.arrayContaining([
      "pkg:gem/matrix@0.4.2",
      "pkg:maven/com.example/text@1.0-SNAPSHOT",
      "pkg:maven/org.apache.commons/commons-lang3@3.12.0",
    ]),
  );
  expect(compositions[0].assemblies).toEqual(["release", "package:gradle", "package:rust"]);

  const config = project.read("lambda-ship.yaml");
  for (const [name, from, to, code] of [
    ["dotnet", "runtime: dotnet8", "runtime: dotnet6", "runtime-mismatch"],
    ["dotnet", "::Handle", "::Handel", "handler-not-exported"],
    ["ruby", "runtime: ruby3.3", "runtime: ruby3.4", "runtime-mismatch"],
  ]) {
    project.write({ "lambda-ship.yaml": config.replace(from, to) });
    expect(await project.failure(["inspect", name])).toMatchObject({ code });
  }
});
