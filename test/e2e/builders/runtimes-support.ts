import { cpSync } from "node:fs";
import { join } from "node:path";
import { checkout, rigDir } from "../../rig/environment.ts";
import { Project } from "../../rig/project.ts";

export const MAVEN_REPOSITORY = join(rigDir, "tools/maven");

/** A home folder whose Maven and Gradle take everything from the rig. */
export function javaMachine() {
  const { dir } = new Project({
    ".m2/settings.xml": `<settings><offline>true</offline><localRepository>${MAVEN_REPOSITORY}</localRepository></settings>`,
    ".gradle/gradle.properties": "org.gradle.jvmargs=-XX:TieredStopAtLevel=1",
    ".gradle/init.gradle": `gradle.startParameter.offline = true
      allprojects { repositories { maven { url = "file://${MAVEN_REPOSITORY}" } } }`,
  });
  return {
    HOME: dir,
    GRADLE_USER_HOME: join(dir, ".gradle"),
    MAVEN_OPTS: `-Duser.home=${dir} -XX:TieredStopAtLevel=1`,
  };
}

export function runtimesExample(env) {
  const project = new Project({}, { env });
  cpSync(join(checkout, "examples/runtimes"), project.dir, { recursive: true });
  return project;
}

/** The package URLs in the SBOM, and whether it calls itself complete. */
export async function sbomOf(project) {
  const { components, compositions } = JSON.parse((await project.ship(["sbom"])).stdout);
  return { purls: components.flatMap(({ purl }) => purl ?? []), isComplete: compositions[0].aggregate === "complete" };
}

export async function invoke(project, name, event, code = 0) {
  project.write({ "event.json": JSON.stringify(event) });
  return JSON.parse((await project.json(["invoke", name, "--local", "--event", "event.json"], { code })).payload);
}
