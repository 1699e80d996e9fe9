import { readFileSync } from "node:fs";
import { join } from "node:path";
import { checkout, npmEnv } from "../rig/environment.ts";
import { Project, temporaryFolder } from "../rig/project.ts";
import { startMinio } from "../rig/servers.ts";
import { TFVARS } from "../rig/shop.ts";
import { archiveBlocks, timeBuild } from "./local.ts";
import { interleave, measure, megabytes, ratio, seconds } from "./measure.ts";
import { countRequests } from "./s3.ts";
import { describeFolder } from "./workloads.ts";

const DEPENDENCIES = [
  "@aws-sdk/client-s3",
  "@aws-sdk/client-lambda",
  "@aws-sdk/credential-providers",
  "ajv",
  "jszip",
  "proxy-agent",
  "yaml",
  "zod",
];

/** A CI runner with a checkout and nothing else, beside `npm ci` (from a warm npm cache) plus archive_file. */
export async function benchFreshRunner(workload, rounds) {
  const minio = await startMinio();
  try {
    const { devDependencies } = JSON.parse(readFileSync(join(checkout, "package.json"), "utf8"));
    const dependencies = Object.fromEntries(DEPENDENCIES.map((name) => [name, devDependencies[name]]));
    const files = {
      "fn0/package.json": JSON.stringify({ dependencies }),
      "fn0/index.js": "exports.handler = async () => {};\n",
      "peer/main.tf": archiveBlocks(["fn0"]),
    };
    const project = new Project(files, { env: minio.env }).configure({
      store: { bucket: await minio.createBucket(), prefix: "ours" },
      packages: { fn0: { source: "fn0", runtime: "nodejs22.x", build: { use: "node", bundle: false } } },
    });
    await project.exec("npm", ["install"], { cwd: "fn0", env: npmEnv });
    const installed = describeFolder(project.path("fn0"));
    await project.exec("terraform", ["init"], { cwd: "peer" });
    await project.json(["build"], { env: npmEnv });

    const fresh = () => {
      // Nor does it have the code that Node 22 and later keep of the CLI.
      project.env = { ...minio.env, NODE_COMPILE_CACHE: temporaryFolder() };
      return project.remove(".lambda-ship", TFVARS, "fn0/node_modules");
    };
    const { peer, ours } = await interleave(
      {
        peer: () =>
          measure(fresh(), "sh", ["-c", "cd fn0 && npm ci --prefer-offline && cd ../peer && terraform plan"], {
            env: npmEnv,
          }),
        ours: () => timeBuild(fresh()),
      },
      rounds,
    );
    return {
      workload: `${workload}: ${installed.files} files, ${megabytes(installed.bytes)}`,
      "lambda-ship": seconds(ours),
      "`npm ci` + `archive_file`": seconds(peer),
      "×": ratio(peer, ours),
      target: 10,
      "S3 requests": await countRequests(minio, fresh()),
      "peak memory": megabytes(ours.bytes),
    };
  } finally {
    await minio.stop();
  }
}
