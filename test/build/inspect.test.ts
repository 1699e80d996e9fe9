import { readdirSync, truncateSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { formatInspection } from "../../src/cli/format/inspect.ts";
import { open } from "../../src/index.ts";
import { Copier } from "../../src/store/copy.ts";
import { openStore } from "../../src/store/open.ts";
import { readContents } from "../../src/store/records/contents.ts";
import { Project } from "../rig/project.ts";

const MIB = 2 ** 20;
const bytes = (count) => "#".repeat(count);

/** Calls the library, as a runner without a cache would. */
async function call(project, method, options = {}) {
  const ship = await open({ cwd: project.remove(".lambda-ship/cache").dir });
  return ship[method](options).finally(() => ship.close());
}
const inspect = (project, name = "api") => call(project, "inspect", { name });

/** As `pip install -t` leaves it. */
function wheel(folder, name, version, headers, files) {
  const info = `${name}-${version}.dist-info`;
  const all = { ...files, [`${info}/METADATA`]: `Name: ${name}\nVersion: ${version}\n${headers}\n\nLicense: text` };
  all[`${info}/RECORD`] = [...Object.keys(all), `${info}/RECORD`].map((path) => `${path},,\n`).join("");
  return Object.fromEntries(Object.entries(all).map(([path, text]) => [`${folder}/${path}`, text]));
}

function pythonProject(more = {}) {
  const files = {
    "api/app.py": "import os, cloud.store\n",
    "api/templates/a.html": bytes(3_000),
    ...wheel("api", "Cloud_Store", "1.0", "License-Expression: MIT\nRequires-Dist: cloud-core>=1", {
      "cloud/store/__init__.py": bytes(1_000),
    }),
    ...wheel(
      "api",
      "cloud_core",
      "2.0",
      "License: Copyright\n  and more\nClassifier: License :: OSI Approved :: BSD License\nRequires-Dist: six",
      {
        "cloud/core.py": bytes(9_000),
      },
    ),
    ...wheel("api", "six", "1.17", "License: Dual License\nClassifier: License :: MIT", { "six.py": bytes(5_000) }),
    ...wheel("deps", "cloud_core", "1.9", "", { "cloud/core.py": "" }),
  };
  return new Project(files).configure({
    defaults: { runtime: "python3.13" },
    packages: { api: { source: "api", layers: ["deps"], ...more }, deps: { source: "deps", layer: true } },
    stacks: { a: null, b: null },
  });
}

test("wheels are told apart, with what brought them in and what has them already", async () => {
  const project = pythonProject();
  const result = await inspect(project);
  expect(result.parts).toMatchObject([
    { name: "cloud-core", version: "2.0", license: "BSD License", inLayers: [{ name: "deps", version: "1.9" }] },
    { name: "six", ecosystem: "pypi", license: "MIT", via: ["app.py", "cloud-store", "cloud-core"], inRuntime: true },
    { name: "templates/", size: 3_000, ecosystem: null },
    { name: "cloud-store", license: "MIT", via: ["app.py"], inRuntime: false, inLayers: [] },
    { name: "app.py" },
  ]);
  expect(result.parts.reduce((total, { size }) => total + size, 0)).toBe(result.unzippedSize);
  expect(project.exists(".lambda-ship/store/api")).toBe(false);

  const text = formatInspection(result, { all: false, bars: true });
  expect(text).toMatch(/9 kB +\d+% +█{16} +cloud-core 2\.0 +via app\.py > cloud-store +also in layer deps \(1\.9\)/);
  expect(text).toMatch(/With deps \(\d+ B\) it is 262\.1 MB below Lambda's limit/);
});

test("node_modules is told apart by package, also where one is nested or broken", async () => {
  const project = new Project({
    "api/index.js": "",
    "api/node_modules/@a/top/package.json": JSON.stringify({
      name: "@a/top",
      version: "1.0.0",
      dependencies: { inner: "1" },
    }),
    "api/node_modules/@a/top/node_modules/inner/package.json": JSON.stringify({ name: "inner", license: "ISC" }),
    "api/node_modules/@a/top/node_modules/inner/data": bytes(2_000),
    "api/node_modules/broken/package.json": "{",
  }).configure({ packages: { api: { source: "api" } } });
  expect((await inspect(project)).parts).toMatchObject([
    { name: "inner", license: "ISC", via: ["@a/top"] },
    { name: "@a/top", version: "1.0.0", via: [] },
    { name: "broken", size: 1 },
    { name: "index.js" },
  ]);
});

test("the record follows an edit to one package.json, and a move of another", async () => {
  const described = (name, version) => JSON.stringify({ name, version });
  const project = new Project({
    "api/node_modules/a/package.json": described("a", "1.0.0"),
    "api/node_modules/b/package.json": described("b", "1.0.0"),
    "api/node_modules/nameless/package.json": "{}",
  }).configure({ packages: { api: { source: "api" } } });
  await project.build();
  project.remove("api/node_modules/nameless").write({
    "api/node_modules/b/package.json": described("b", "2.0.0"),
    "api/node_modules/moved/package.json": "{}",
  });
  await project.build();
  const { parts } = await inspect(project);
  expect(parts.map(({ name, version }) => `${name} ${version}`).sort()).toEqual(["a 1.0.0", "b 2.0.0", "moved null"]);
});

test("the record goes where the zip goes, and gc deletes it with the zip", async () => {
  const project = pythonProject();
  const records = () => readdirSync(project.path(".lambda-ship/store/_meta/v1/contents/api"));
  const first = await call(project, "build");
  const second = await call(project.write({ "api/app.py": "" }), "build");
  expect(records().sort()).toEqual([first, second].map(({ packages }) => `${packages.api.digest}.json`).sort());
  const stores = [".lambda-ship/store", "promoted"].map((path) =>
    openStore({ kind: "local", folder: project.path(path) }, { notify() {} }),
  );
  const [from, to] = await Promise.all(stores);
  const { digest } = second.packages.api;
  await new Copier(from, to).copy({ name: "api", artifact: await from.findArtifact("api", digest), status() {} });
  expect((await readContents(to, "api", digest)).packages).toHaveLength(3);

  const gc = { yes: true, keep: 0, olderThanMs: 0, graceMs: 0, liveCheck: false };
  for (let round = 0; round < 2; round++) await call(project, "gc", gc);
  expect(records()).toEqual([`${second.packages.api.digest}.json`]);
});

test("a name that is no package's gets a suggestion, and a file's name cannot move the cursor", async () => {
  const project = new Project({ "api/\x1b[2J": "" }).configure({ packages: { api: { source: "api" } } });
  await expect(inspect(project, "apu")).rejects.toMatchObject({ code: "package-unknown", fix: 'did you mean "api"?' });
  expect(formatInspection(await inspect(project), { all: true, bars: false })).toContain("\\u001b[2J");
});

describe("maxSize", () => {
  test("stops a build and a preview, also of a zip that is stored, and inspect still explains it", async () => {
    const project = pythonProject({ maxSize: "1 MiB" });
    await call(project, "build");
    const tfvars = project.tfvars();
    project.write({ "lambda-ship.yaml": project.read("lambda-ship.yaml").replace("1 MiB", "10kb") });
    const error = { code: "over-max-size", fix: expect.stringContaining("inspect api") };
    for (const method of ["build", "preview"]) await expect(call(project, method)).rejects.toMatchObject(error);
    expect(project.tfvars()).toEqual(tfvars);
    const { code, stdout } = await project.ship(["inspect", "api"]);
    expect([code, stdout]).toEqual([2, expect.stringContaining("over its maxSize of 10 kB")]);
  });

  test("holds for a bundle whose record is found", async () => {
    const project = new Project({ "api/index.js": `exports.handler = () => "${bytes(2_000)}"` });
    const use = (maxSize) =>
      project.configure({ defaults: { maxSize }, packages: { api: { source: "api", build: "node" } } });
    await call(use("1MB"), "build");
    await expect(call(use("2kB"), "build")).rejects.toMatchObject({ code: "over-max-size" });
  });

  test.each([30, "30", "0MB", "large", "-1MB", "3 constructor"])("%j is not a size", (maxSize) =>
    expect(inspect(pythonProject({ maxSize }))).rejects.toMatchObject({
      code: "config-invalid",
      fix: expect.stringContaining("30MB"),
    }),
  );
});

test("code and layers together are held against Lambda's limit", { tags: ["slow"] }, async () => {
  const project = new Project({ "api/data": "", "deps/data": "" });
  const use = (layers) =>
    project.configure({ packages: { api: { source: "api", layers }, deps: { source: "deps", layer: true } } });
  for (const folder of ["api", "deps"]) truncateSync(project.path(folder, "data"), 140 * MIB);
  const error = { code: "package-too-large", message: expect.stringContaining("and its layers") };
  await expect(call(use(["deps"]), "build")).rejects.toMatchObject(error);
  expect(project.exists("lambda-ship.auto.tfvars.json")).toBe(false);
  expect(await inspect(project)).toMatchObject({ fits: false, layers: [{ name: "deps", unzippedSize: 140 * MIB }] });

  truncateSync(project.path("api/data"), 251 * MIB);
  expect(await inspect(use([]))).toMatchObject({ fits: false, size: null, parts: [{ name: "data", size: 251 * MIB }] });
});
