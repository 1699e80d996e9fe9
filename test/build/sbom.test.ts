import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { Spec, Validation } from "@cyclonedx/cyclonedx-library";
import { expect, test } from "vitest";
import { toCycloneDx } from "../../src/build/sbom/cyclonedx.ts";
import { installedWheel } from "../rig/dependencies.ts";
import { Project } from "../rig/project.ts";

const validator = new Validation.JsonStrictValidator(Spec.Version.v1dot6);
const RECORDS = ".lambda-ship/store/_meta/v1";

function createProject() {
  return new Project({
    "api/app.py": "",
    ...installedWheel("api", "Cloud_Store", "1.0+cpu"),
    ...installedWheel("api", "six", "1.17", { license: "MIT OR Apache-2.0" }),
    "web/index.js": "",
    "web/node_modules/@acme/ui/package.json": '{ "name": "@acme/ui", "version": "2.0.0", "license": "Ask us" }',
    "plain/index.js": "",
    "bundle/index.js": "exports.handler = () => 1;",
  }).configure({
    packages: {
      api: { source: "api" },
      web: { source: "web" },
      plain: { source: "plain" },
      bundle: { source: "bundle", build: "node", runtime: "nodejs22.x", handler: "index.handler" },
    },
    stacks: { a: null, b: null },
  });
}

const reasonsIn = ({ components }) =>
  Object.fromEntries(components.flatMap(({ name, properties }) => (properties ? [[name, properties[0].value]] : [])));

test("lists each zip's hash and dependencies, and passes CycloneDX's validator", async () => {
  const project = createProject();
  const { release } = await project.build();
  const { stdout, stderr } = await project.ship(["sbom", "--strict"]);
  expect([stderr, await validator.validate(stdout)]).toEqual(["", null]);
  const { metadata, components, dependencies, compositions } = JSON.parse(stdout);
  const content = createHash("sha256")
    .update(readFileSync(project.zip("api")))
    .digest("hex");
  expect(metadata.component.version).toBe(release);
  expect(components[0]).toMatchObject({ name: "api", hashes: [{ alg: "SHA-256", content }] });
  expect(components.slice(4).map(({ purl, licenses }) => [purl, ...licenses])).toEqual([
    ["pkg:npm/%40acme/ui@2.0.0", { license: { name: "Ask us" } }],
    ["pkg:pypi/cloud-store@1.0%2Bcpu", { license: { id: "MIT" } }],
    ["pkg:pypi/six@1.17", { expression: "MIT OR Apache-2.0" }],
  ]);
  expect(dependencies).toContainEqual({ ref: "package:web", dependsOn: ["pkg:npm/%40acme/ui@2.0.0"] });
  expect(compositions.map(({ aggregate }) => aggregate)).toEqual(["complete"]);
});

test("a release gives the same bytes without its sources, and after promote", async () => {
  const project = createProject();
  const { release } = await project.build("--stack", "a");
  const { stdout } = await project.ship(["sbom", "--stack", "a"]);
  await project.remove("api", "web", "plain", "bundle").json(["promote", "--from=a", "--to=b", "--release", release]);
  expect(stdout).toContain("pkg:pypi/six");
  expect((await project.ship(["sbom", "--stack", "b"])).stdout).toBe(stdout);
  expect((await project.ship(["sbom", "--stack", "b", "--release", release.slice(0, 6)])).stdout).toBe(stdout);
});

test("a release from before the records is incomplete, with what its zips still say", async () => {
  const project = createProject();
  const { release } = await project.build();
  const path = `${RECORDS}/releases/_default/${release}.json`;
  project.remove(`${RECORDS}/contents`);
  expect(Object.keys(reasonsIn(await project.json(["sbom"])))).toEqual(["bundle"]);
  project.write({ [path]: JSON.stringify({ ...JSON.parse(project.read(path)), builders: undefined }) });
  const sbom = await project.json(["sbom"]);
  expect(Object.keys(reasonsIn(sbom))).toEqual(["api", "bundle", "plain", "web"]);
  expect(sbom.components.map(({ name }) => name)).toContain("six");
  expect((await project.failure(["sbom", "--strict"])).detail).toContain("sbom-incomplete");
});

test("a jar, and output that does not describe itself, are incomplete", async () => {
  const command = (source) => ({ source, build: { use: "command", run: "cp -r src out", output: "out" } });
  const project = new Project({
    "jar/lib/a.jar": "",
    "js/src/index.js": "",
    "opaque/src/app.py": "",
    ...installedWheel("wheels/src", "six", "1.17"),
  }).configure({
    packages: { jar: { source: "jar" }, js: command("js"), opaque: command("opaque"), wheels: command("wheels") },
  });
  await project.build();
  const sbom = await project.json(["sbom"]);
  expect(reasonsIn(sbom)).toEqual({
    jar: 'what is in "lib/a.jar" cannot be told',
    js: 'what is in "index.js" cannot be told',
    opaque: expect.stringContaining("another tool"),
  });
  expect(sbom.compositions).toMatchObject([
    { aggregate: "incomplete", assemblies: ["release", "package:jar", "package:js", "package:opaque"] },
    { aggregate: "complete", assemblies: ["package:wheels"] },
  ]);
  expect(await validator.validate(JSON.stringify(sbom))).toBeNull();
});

test("an image, Go modules and odd licences pass the validator", async () => {
  const digest = "a".repeat(64);
  const dependencies = ["GPL-2.0", "GPL-2.0+", "LicenseRef-x", "mit", "(MIT)", "UNLICENSED", null].map(
    (license, index) => ({
      ecosystem: "golang",
      name: `example.com/m${index}`,
      version: index ? "v2.0.0+incompatible" : null,
      license,
    }),
  );
  const sbom = toCycloneDx("0123456789ab", [
    { name: "go", kind: "zip", digest, sha256: digest, dependencies },
    { name: "model", kind: "image", digest, sha256: digest, dependencies: [], incomplete: "it is an image" },
  ]);
  expect(await validator.validate(JSON.stringify(sbom))).toBeNull();
  expect(await validator.validate(JSON.stringify({ ...sbom, serialNumber: "1" }))).not.toBeNull();
});

test("without a build, or without its zips, it says what to do", async () => {
  const project = createProject();
  expect((await project.failure(["sbom"])).code).toBe("tfvars-missing");
  await project.build();
  expect((await project.remove(".lambda-ship").failure(["sbom"])).code).toBe("artifact-missing");
});
