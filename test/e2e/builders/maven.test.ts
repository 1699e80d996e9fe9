import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { elf, machO } from "../../rig/binaries.ts";
import { casesOf, longTest } from "../../rig/long.ts";
import { expectNeverStale } from "../../rig/never-stale.ts";
import { Project } from "../../rig/project.ts";
import { namesIn } from "../../rig/zip.ts";
import { invoke, javaMachine, MAVEN_REPOSITORY, runtimesExample, sbomOf } from "./runtimes-support.ts";
import { treeOf } from "./support.ts";

const FUNCTION = { runtime: "java17", handler: "com.example.Greeter::handle" };
const API = { ...FUNCTION, source: "maven/greeter", build: "maven" };
const PURLS = ["pkg:maven/com.example/text@1.0-SNAPSHOT", "pkg:maven/org.apache.commons/commons-lang3@3.12.0"];
const SHADE = `<build><plugins><plugin><artifactId>maven-shade-plugin</artifactId><version>3.4.1</version>
  <executions><execution><goals><goal>shade</goal></goals></execution></executions></plugin></plugins></build>`;

const shop = (packages = {}) =>
  runtimesExample(javaMachine()).configure({ packages: packages.api ? packages : { api: API, ...packages } });
const edit = (project, path, from, to) => project.write({ [path]: project.read(path).replace(from, to) });
const addToPom = (project, xml) => edit(project, "maven/greeter/pom.xml", "</project>", `${xml}</project>`);

test("a module ships its classes and lib/*.jar, is built once, and has one hash in two checkouts", async () => {
  const project = shop();
  await project.commit();
  const before = treeOf(project).filter((line) => !line.startsWith(".git/"));
  await project.build("--strict");
  expect(treeOf(project).filter((line) => !line.startsWith(".git"))).toEqual(
    before.filter((line) => !line.startsWith(".git")),
  );
  expect((await namesIn(project.zip("api"))).filter((name) => !name.startsWith("META-INF/"))).toEqual([
    "com/example/Greeter.class",
    "lib/commons-lang3-3.12.0.jar",
    "lib/text-1.0-SNAPSHOT.jar",
  ]);
  expect(await invoke(project, "api", { name: "ada" })).toEqual({ message: "Hello, Ada" });
  expect(await sbomOf(project)).toEqual({ purls: PURLS, isComplete: true });
  expect((await project.json(["inspect", "api"])).parts[0]).toMatchObject({ name: "org.apache.commons:commons-lang3" });

  const other = project.checkout();
  await other.json(["build"], { env: { TZ: "Asia/Tokyo" } });
  expect(other.tfvars()).toEqual(project.tfvars());

  // With the store's record, a machine needs no Maven.
  project.remove(".lambda-ship/cache").write({ "maven/greeter/src/test/java/Broken.java": "{" });
  const { packages } = await project.json(["build"], { env: { PATH: "/nonexistent" } });
  expect(packages.api.status).toBe("unchanged");

  const lang = /<version>3.12.0/;
  edit(project, "maven/text/pom.xml", lang, "<version>debian");
  expect((await project.json(["preview"])).packages.api.dependencies).toMatchObject([
    { ecosystem: "maven", name: "org.apache.commons:commons-lang3", from: ["3.12.0"], to: ["debian"] },
  ]);

  const archive = new Project({ "api.zip": readFileSync(other.zip("api")) });
  await archive.configure({ packages: { api: { ...FUNCTION, archive: "api.zip" } } }).build();
  expect(await sbomOf(archive)).toEqual({ purls: PURLS, isComplete: false });
});

test("the project's wrapper runs, its fat jar ships, and a layer gets jars", async () => {
  const project = shop({ text: { source: "maven/text", runtime: "java17", layer: true, build: "maven" } });
  addToPom(project, SHADE).write({
    "maven/mvnw": `#!/bin/sh\r\ntouch '${project.path("wrapped")}'\r\nexec mvn "$@"\r\n`,
  });
  await project.build("--strict");
  expect(project.exists("wrapped")).toBe(true);
  const names = await namesIn(project.zip("api"));
  expect(names).toEqual(
    expect.arrayContaining(["com/example/Text.class", "org/apache/commons/lang3/StringUtils.class"]),
  );
  expect(names.filter((name) => name.endsWith(".jar"))).toEqual([]);
  expect(await namesIn(project.zip("text"))).toEqual([
    "java/lib/commons-lang3-3.12.0.jar",
    "java/lib/text-1.0-SNAPSHOT.jar",
  ]);
  expect(await invoke(project, "api", { name: "ada" })).toEqual({ message: "Hello, Ada" });
  expect(await sbomOf(project)).toEqual({ purls: PURLS, isComplete: true });

  const archive = new Project({ "api.jar": readFileSync(project.zip("api")) });
  await archive.configure({ packages: { api: { ...FUNCTION, archive: "api.jar" } } }).build();
  expect(await sbomOf(archive)).toEqual({ purls: PURLS, isComplete: false });
});

longTest("a project of one module builds, and a compiler's error is shown", async () => {
  const project = shop({ api: { source: "alone", runtime: "java17", build: "maven" } });
  const pom = project.read("maven/pom.xml").replace(/<packaging>.*<\/modules>/s, "");
  project.write({ "alone/pom.xml": pom, "alone/src/main/java/Api.java": "class Api {" });
  expect(await project.failure()).toMatchObject({ code: "build-failed", detail: expect.stringContaining("Api.java") });
  await project.write({ "alone/src/main/java/Api.java": "class Api {}" }).build();
  expect(await namesIn(project.zip("api"))).toContain("Api.class");
  expect(await sbomOf(project)).toEqual({ purls: [], isComplete: true });
});

longTest("a setting that would hide dependencies is refused, until it moves into its execution", async () => {
  const settings = "<configuration><excludeTransitive>true</excludeTransitive></configuration>";
  const plugin = `<plugin><artifactId>maven-dependency-plugin</artifactId>${settings}</plugin>`;
  const project = addToPom(shop(), `<build><plugins>${plugin}</plugins></build>`);
  expect(await project.failure()).toMatchObject({ code: "build-options" });
  await edit(
    project,
    "maven/greeter/pom.xml",
    settings,
    `<executions><execution>${settings}</execution></executions>`,
  ).build();
  expect(await namesIn(project.zip("api"))).toContain("lib/commons-lang3-3.12.0.jar");
});

longTest("of the dependencies that are no jars, those that Linux can load ship in lib/", async () => {
  const kinds = [["so", "linux-amd64"], ["so", "linux-aarch64"], ["dylib", "osx"], ["dll"], ["zip"], ["pom"]];
  const folder = "repository/com/example/fast/1";
  const contents = { "linux-amd64": elf("x86_64"), "linux-aarch64": elf("arm64"), osx: machO };
  const emptyZip = Buffer.from("504b0506".padEnd(44, "0"), "hex");
  const coordinates = "<groupId>com.example</groupId><artifactId>fast</artifactId><version>1</version>";
  const project = shop({ text: { source: "maven/text", runtime: "java17", layer: true, build: "maven" } });
  for (const [type, classifier] of kinds)
    project.write({
      [`${folder}/fast-1${classifier ? `-${classifier}` : ""}.${type}`]: contents[classifier] ?? emptyZip,
    });
  project.write({
    [`${folder}/fast-1.pom`]: `<project><modelVersion>4.0.0</modelVersion>${coordinates}<packaging>pom</packaging></project>`,
  });
  // Maven would copy them from another repository into the rig's.
  const local = join(project.env.HOME, "repository");
  await project.exec("cp", ["-Rs", MAVEN_REPOSITORY, local]);
  await project.exec("cp", ["-R", "repository/com", local]);
  project.env.MAVEN_OPTS += ` -Dmaven.repo.local=${local}`;
  const dependencies = kinds.map(
    ([type, classifier = ""]) =>
      `<dependency>${coordinates}<type>${type}</type><classifier>${classifier}</classifier></dependency>`,
  );
  await edit(project, "maven/text/pom.xml", "</dependencies>", `${dependencies.join("")}</dependencies>`).build();
  for (const name of ["api", "text"]) {
    expect((await namesIn(project.zip(name))).filter((path) => path.includes("fast"))).toEqual([
      "lib/fast-1-linux-aarch64.so",
      "lib/fast-1-linux-amd64.so",
    ]);
  }
  expect((await sbomOf(project)).purls).toEqual(["pkg:maven/com.example/fast@1", ...PURLS]);
});

longTest("build is never stale", async () => {
  const resources = `<build><resources><resource><directory>../../shared</directory><filtering>true</filtering></resource></resources></build>`;
  const project = addToPom(shop(), resources).write({ "shared/stage.txt": "${env.STAGE}" });
  const text = (random) => random.bytes(4).toString("hex");
  const always = {
    "edit another module": (_, random) =>
      edit(project, "maven/text/src/main/java/com/example/Text.java", "Hello", text(random)),
    "add a shared resource": (_, random) => project.write({ "shared/more.txt": text(random) }),
  };
  const more = {
    "set a variable": (_, random) => Object.assign(project.env, { STAGE: text(random) }),
    "edit the parent": () => edit(project, "maven/pom.xml", />17</g, ">11<"),
    "add Maven's config": () => project.write({ "maven/.mvn/maven.config": "-Dmaven.compiler.debug=false" }),
    "leave classes in target": () => project.write({ "maven/greeter/target/classes/Old.class": "" }),
  };
  await expectNeverStale(project, Object.fromEntries(casesOf(Object.entries(always), Object.entries(more))));
});
