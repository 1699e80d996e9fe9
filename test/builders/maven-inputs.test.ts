import { expect, test } from "vitest";
import { currentContext, withContext as withVariables } from "../../src/system/context.ts";
import { testFingerprint, testRefusals } from "./fingerprint-contract.ts";
import { fingerprint, projectOf } from "./support.ts";

const pom = (name, more = "") =>
  `\ufeff<project>\r\n<parent><artifactId>shop</artifactId></parent><artifactId>${name}</artifactId>${more}</project>`;
const needs = (name, version = "1") =>
  `<dependencies><dependency><artifactId>${name}</artifactId><version>${version}</version></dependency></dependencies>`;
const SHARED = "<build><resources><resource><directory>${shared}/mail</directory></resource></resources></build>";

const maven = {
  pkg: { build: "maven" },
  inputs: {
    "pom.xml": `<project><artifactId>shop</artifactId>
      <modules><module>api</module><module>db</module><module>libs/text</module><module>worker</module></modules>
      <properties><shared>\${project.basedir}/../shared</shared></properties>
      <dependencyManagement>${needs("worker")}</dependencyManagement></project>`,
    mvnw: "",
    ".mvn/maven.config": "",
    "lombok.config": "",
    "api/pom.xml": pom("api", `${needs("db")}${SHARED}<!-- ${needs("worker")} -->`),
    "api/src/main/java/test/Api.java": "",
    "api/src/main/resources/help.md": "",
    "api/src/assembly/zip.xml": "",
    "db/pom.xml": pom("db", needs("text")),
    "db/src/main/java/Db.java": "",
    "libs/text/pom.xml": pom("text"),
    "libs/text/src/main/java/Text.java": "",
    "worker/pom.xml": pom("worker"),
    "shared/mail/hello.txt": "",
  },
  others: {
    "api/README.md": "",
    "api/main.tf": "",
    "api/src/test/java/ApiTest.java": "",
    "api/target/classes/Api.class": "",
    "worker/src/main/java/Worker.java": "",
    "shared/other.txt": "",
    "web/index.js": "",
  },
};

testFingerprint(maven, [
  { args: ["-Plambda"] },
  { output: "target/a.jar" },
  { inputs: ["../worker/*.xml", "../.git/config"] },
]);

testRefusals([
  [{ build: "maven" }, { "api/Api.java": "" }, "input-missing"],
  [{ source: ".", build: "maven" }, maven.inputs, "build-options"],
  [{ build: { use: "maven", inputs: ["../nothing"] } }, maven.inputs, "input-missing"],
]);

test.each([
  ["1.0-SNAPSHOT", "other", false],
  ["[1,2)", "other", false],
  ["${moving}", "other", false],
  ["[1.0]", "other", true],
  ["1.0-SNAPSHOT", "db", true],
])("version %s of the dependency %s is built once: %s", async (version, name, isKnown) => {
  const own = pom("api", `<properties><moving>2-SNAPSHOT</moving></properties>${needs(name, version)}`);
  const project = projectOf(maven.pkg, { ...maven.inputs, "api/pom.xml": own });
  expect((await fingerprint(project)) !== undefined).toBe(isKnown);
});

test("the variables that the POM or a filtered resource names are inputs, and a repository's token is not", async () => {
  const more = "<name>${env.A}</name><filtering>true</filtering><repositories><url>${env.TOKEN}</url></repositories>";
  const project = projectOf(maven.pkg, { "api/pom.xml": pom("api", more), "api/src/main/resources/a.txt": "${env.B}" });
  const under = (env) => withVariables({ ...currentContext(), env }, () => fingerprint(project));
  const base = await under({});
  for (const env of [{ A: "1" }, { B: "1" }, { MAVEN_ARGS: "-B -Pprod" }]) expect(await under(env)).not.toBe(base);
  expect(await under({ TOKEN: "1", MAVEN_ARGS: "-B", MAVEN_OPTS: "-Dmaven.repo.local=/cache" })).toBe(base);
});

test.each(["api/src/main/resources/local.yml", "db/src/main/resources/local.yml", "shared/mail/local.yml"])(
  "the ignored file %s is refused until exclude decides",
  async (path) => {
    const project = projectOf(maven.pkg, { ...maven.inputs, ".gitignore": "local.yml" }).remove(".git");
    await project.commit();
    const withExclude = (exclude) =>
      fingerprint(project.configure({ packages: { api: { source: "api", build: "maven", exclude } } }));
    const [without, beforeKept] = [await withExclude(["local.yml"]), await withExclude(["!local.yml"])];
    project.write({ [path]: "password" });
    await expect(withExclude([])).rejects.toMatchObject({ code: "ignored-file" });
    expect(await withExclude(["local.yml"])).toBe(without);
    expect(await withExclude(["!local.yml"])).not.toBe(beforeKept);
  },
);
