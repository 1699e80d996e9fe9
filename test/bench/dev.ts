import { appendFileSync, cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "yaml";
import { cliPath, rigDir } from "../rig/environment.ts";
import { waitFor } from "../rig/process.ts";
import { Project } from "../rig/project.ts";
import { startMoto } from "../rig/servers.ts";
import { functionPerPackage, Terraform } from "../rig/terraform.ts";
import { createWorkspace } from "./bundles.ts";
import { interleave, measure, megabytes, ratio, seconds } from "./measure.ts";

const BOTO = ["boto3", "botocore", "s3transfer", "jmespath", "dateutil", "urllib3"];
const EDITS = 500;
const IDLE_SECONDS = 20;

const PROJECTS = {
  TS: async () => ({
    project: await createWorkspace(),
    file: "functions/fn0/index.ts",
    line: (number) => `console.debug(${number});\n`,
  }),
  BOTO: () => {
    const project = new Project({ "api/app.py": "import boto3\ndef handler(event, context): pass\n" });
    for (const name of BOTO)
      cpSync(join(rigDir, "lib/python3.13/site-packages", name), project.path("api", name), { recursive: true });
    project.configure({ packages: { api: { source: "api" } } });
    return { project, file: "api/app.py", line: (number) => `print(${number})\n` };
  },
};

/** CPU seconds and resident bytes so far. Linux only. */
function usageOf({ pid }) {
  const fields = readFileSync(`/proc/${pid}/stat`, "utf8")
    .replace(/^.*\) /s, "")
    .split(" ")
    .map(Number);
  return { cpu: (fields[11] + fields[12]) / 100, bytes: fields[21] * 4096 };
}

/** One edit until the function has it: with `dev` running, and with `up`. Our own time includes moto's. */
export async function benchDev(workload, rounds) {
  const moto = await startMoto();
  const { project, file, line } = await PROJECTS[workload]();
  const config = parse(project.read("lambda-ship.yaml"));
  project.env = { ...project.env, ...moto.env };
  const runtime = config.defaults?.runtime ?? "python3.12";
  const main = functionPerPackage("shop").replace("python3.12", runtime);
  project.write({ "main.tf": main.replace("app.handler", config.defaults?.handler ?? "app.handler") });
  // The local store, since moto's S3 gets slower and larger with each zip.
  await new Terraform(project.configure({ ...config, dev: true })).init();
  let edits = 0;
  const edit = () => appendFileSync(project.path(file), line(edits++));
  let dev;
  const startDev = async () => {
    dev = project.start(["dev"]);
    await waitFor(() => dev.seen.stderr.includes("Watching"), "dev");
  };
  const save = async () => {
    const started = performance.now();
    const isLive = new Promise((resolve) => dev.child.stdout.once("data", resolve));
    edit();
    await isLive;
    return { seconds: (performance.now() - started) / 1000, bytes: 0 };
  };
  try {
    await project.json(["up", "--yes"]);
    const results = await interleave(
      {
        up: () => {
          edit();
          return measure(project, "node", [cliPath, "up", "--yes"]);
        },
        dev: async () => {
          await startDev();
          // The first save starts the bundler and the threads.
          await save();
          const result = await save();
          dev.child.kill();
          return dev.done.then(() => result);
        },
      },
      rounds,
    );
    const row = { workload, dev: seconds(results.dev), up: seconds(results.up), "×": ratio(results.up, results.dev) };

    await startDev();
    const before = usageOf(dev.child).cpu;
    await new Promise((resolve) => setTimeout(resolve, IDLE_SECONDS * 1000));
    row["CPU when idle"] = `${(((usageOf(dev.child).cpu - before) / IDLE_SECONDS) * 100).toFixed(1)}%`;
    const memory = [];
    for (let count = 1; count <= (workload === "TS" ? EDITS : 0); count++) {
      await save();
      if (count % 100 === 0) memory.push(megabytes(usageOf(dev.child).bytes));
    }
    return { ...row, "memory after each 100 edits": memory.join(", ") };
  } finally {
    dev?.child.kill();
    await moto.stop();
  }
}
