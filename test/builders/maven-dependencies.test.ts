import { expect, test } from "vitest";
import { inlineFile } from "../../src/archive/package-file.ts";
import { contentsOf, readDependencies } from "../../src/builders/maven/dependencies.ts";
import { elf } from "../rig/binaries.ts";
import { Project } from "../rig/project.ts";

test("a native library is listed and accounted for, and what Lambda cannot load is passed over", async () => {
  const project = new Project({ "fast-1-linux.so": elf("x86_64") });
  const rows = ["so:linux", "dylib:osx", "dll", "zip", "pom"].map((kind) => {
    const [type, classifier] = kind.split(":");
    return `   com.example:fast:${kind}:1:compile:${project.path(`fast-1${classifier ? `-${classifier}` : ""}.${type}`)}`;
  });
  project.write({ "api/target/lambda-ship-dependencies.txt": rows.join("\r\n") });
  const dependencies = readDependencies(project.path("api"), project.path("api"));
  expect(dependencies.map(({ fileName }) => fileName)).toEqual(["fast-1-linux.so"]);
  expect(await contentsOf([inlineFile("lib/fast-1-linux.so", elf("x86_64"))], dependencies)).toMatchObject([
    { name: "com.example:fast", version: "1", size: 64 },
  ]);
});
