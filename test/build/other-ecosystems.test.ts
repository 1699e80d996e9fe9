import { expect, test } from "vitest";
import { Project } from "../rig/project.ts";

async function sbomOf(files) {
  const own = Object.entries(files).map(([path, content]) => [`api/${path}`, content]);
  const project = new Project(Object.fromEntries(own)).configure({ packages: { api: { source: "api" } } });
  await project.build();
  const [pkg, ...libraries] = JSON.parse((await project.ship(["sbom"])).stdout).components;
  return {
    libraries: libraries.map(({ purl, licenses }) => [purl, licenses?.[0].license.id]),
    why: pkg.properties?.[0].value,
  };
}

test("a *.deps.json names the NuGet packages, and an assembly that it lacks makes the SBOM incomplete", async () => {
  const name = ".NETCoreApp,Version=v8.0/linux-x64";
  const target = {
    "Shop/1.0.0": { runtime: { "Shop.dll": {} } },
    "Humanizer/2.14.1": {
      runtime: { "lib/net6.0/Humanizer.dll": {} },
      resources: { "lib/net6.0/de/H.resources.dll": {} },
    },
    "Analyzers/1.0.0": {},
  };
  const libraries = {
    "Shop/1.0.0": { type: "project" },
    "Humanizer/2.14.1": { type: "package" },
    "Analyzers/1.0.0": { type: "package" },
  };
  const deps = `\ufeff${JSON.stringify({ runtimeTarget: { name }, targets: { [name]: target }, libraries })}`;
  const files = { "Shop.deps.json": deps, "Shop.dll": "", "Humanizer.dll": "", "de/H.resources.dll": "" };
  expect(await sbomOf(files)).toEqual({ libraries: [["pkg:nuget/Humanizer@2.14.1", undefined]], why: undefined });
  expect((await sbomOf({ ...files, "Other.dll": "" })).why).toContain("Other.dll");
  expect((await sbomOf({ ...files, "Shop.deps.json": "{}" })).why).toContain("Humanizer.dll");
});

test.each(["vendor/bundle/ruby/3.3.0", "ruby/gems/3.3.0"])(
  "gems in %s are listed, but not one from git",
  async (top) => {
    const files = {
      [`${top}/specifications/net-pg-1.5.0-x86_64-linux.gemspec`]:
        '# stub: net-pg 1.5.0 x86_64-linux lib\n s.licenses = ["MIT".freeze]',
      [`${top}/gems/net-pg-1.5.0-x86_64-linux/lib/pg.so`]: "",
      [`${top}/extensions/x86_64-linux/3.3.0/net-pg-1.5.0-x86_64-linux/pg.so`]: "",
    };
    expect(await sbomOf(files)).toEqual({ libraries: [["pkg:gem/net-pg@1.5.0", "MIT"]], why: undefined });
    expect((await sbomOf({ ...files, [`${top}/bundler/gems/a-1f2e/a.gemspec`]: "" })).why).toContain("a.gemspec");
  },
);
