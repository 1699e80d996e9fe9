import { randomBytes } from "node:crypto";
import { moduleWheel, offlineMachine } from "../e2e/builders/python-support.ts";
import { Project } from "../rig/project.ts";
import { timeBuild } from "./local.ts";
import { interleave, megabytes, seconds } from "./measure.ts";

/** Each member of a uv workspace takes a wheel of its own, of 100 kB, from one shared folder. */
export async function benchUvWorkspace(members, rounds) {
  const names = Array.from({ length: Number(members) }, (_, index) => `fn${index}`);
  const root = '[tool.uv]\nno-index = true\nfind-links = ["wheels"]\n[tool.uv.workspace]\nmembers = ["fn*"]\n';
  const project = new Project({ "pyproject.toml": root }, { env: offlineMachine() });
  for (const name of names) {
    const wheels = await moduleWheel(`lib${name}`, "1.0", `# ${randomBytes(100_000).toString("hex")}`);
    for (const [file, bytes] of Object.entries(wheels)) project.write({ [`wheels/${file}`]: bytes });
    project.write({
      [`${name}/app.py`]: `import lib${name}\ndef handler(event, context): pass\n`,
      [`${name}/pyproject.toml`]: `[project]\nname = "${name}"\nversion = "1"\nrequires-python = ">=3.13"\ndependencies = ["lib${name}"]\n`,
    });
  }
  await project.exec("uv", ["lock"]);
  const packages = Object.fromEntries(names.map((name) => [name, { source: name }]));
  project.configure({ defaults: { build: "python", runtime: "python3.13", handler: "app.handler" }, packages });
  const { cold, unchanged, fresh } = await interleave(
    {
      cold: () => timeBuild(project.remove(".lambda-ship", "lambda-ship.auto.tfvars.json")),
      unchanged: () => timeBuild(project),
      fresh: () => timeBuild(project.remove(".lambda-ship/cache")),
    },
    rounds,
  );
  return {
    members,
    cold: seconds(cold),
    "nothing changed": seconds(unchanged),
    "the same, with no cache": seconds(fresh),
    "memory, cold": megabytes(cold.bytes),
  };
}
