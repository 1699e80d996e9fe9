import { appendFileSync, existsSync } from "node:fs";
import { join } from "node:path";
import { CreateFunctionCommand, LambdaClient } from "@aws-sdk/client-lambda";
import { cliPath, rigDir } from "../rig/environment.ts";
import { succeed } from "../rig/process.ts";
import { Project } from "../rig/project.ts";
import { createRole } from "../rig/releases.ts";
import { startMoto } from "../rig/servers.ts";
import { code } from "../rig/shop.ts";
import { functionPerPackage, Terraform } from "../rig/terraform.ts";
import { interleave, measure, ratio, seconds, spread } from "./measure.ts";
import { startQuotas } from "./quotas.ts";

const EMPTY_ZIP = Buffer.from(`504b0506${"00".repeat(18)}`, "hex");

async function installAwsCli() {
  const prefix = join(rigDir, "tools/awscli");
  const channel = ["--override-channels", "--channel", "conda-forge"];
  if (!existsSync(prefix))
    await succeed("micromamba", ["create", "--yes", "--prefix", prefix, ...channel, "awscli"], { env: process.env });
  return join(prefix, "bin/aws");
}

/** `count` Python packages in an S3 store. With `prefix`, each lists a function, which is created with a placeholder. */
async function createProject(moto, count, prefix = undefined) {
  const names = Array.from({ length: count }, (_, index) => `fn${index}`);
  const own = (name) => ({ source: name, functions: prefix && [`${prefix}-${name}`] });
  const project = new Project(Object.fromEntries(names.map((name) => [`${name}/app.py`, code(name)])), {
    env: moto.env,
  });
  project.configure({
    store: { bucket: await moto.createBucket(), prefix: "shop" },
    defaults: { runtime: "python3.13", handler: "app.handler" },
    packages: Object.fromEntries(names.map((name) => [name, own(name)])),
  });
  const lambda = new LambdaClient(moto.clientConfig);
  const settings = prefix && { Role: await createRole(moto), Runtime: "python3.13", Handler: "app.handler" };
  for (const name of prefix ? names : [])
    await lambda.send(
      new CreateFunctionCommand({ FunctionName: `${prefix}-${name}`, ...settings, Code: { ZipFile: EMPTY_ZIP } }),
    );
  return { project, names, edit: (name) => appendFileSync(project.path(name, "app.py"), "# edited\n") };
}

/** From an edit of one function of twenty until it is live. */
export async function benchDeploy(_workload, rounds) {
  const [moto, aws] = await Promise.all([startMoto(), installAwsCli()]);
  try {
    const [app, both] = [await createProject(moto, 20, "app"), await createProject(moto, 20)];
    await new Terraform(both.project.write({ "main.tf": functionPerPackage("both") })).init();
    await both.project.json(["up", "--yes", "--no-test", "--", "-parallelism=20"]);
    await app.project.json(["deploy", "--yes", "--no-test"]);
    const timed =
      ({ project, edit }, line, edited = ["fn0"]) =>
      () => {
        edited.forEach(edit);
        return measure(project, "sh", ["-c", line, cliPath, aws]);
      };
    const byHand = [
      "(cd fn0 && zip -qr ../fn0.zip .)",
      '"$1" lambda update-function-code --function-name both-fn0 --zip-file fileb://fn0.zip',
      '"$1" lambda wait function-updated-v2 --function-name both-fn0',
    ];
    const { deploy, ...others } = await interleave(
      {
        deploy: timed(app, 'node "$0" deploy --yes'),
        "deploy NAME": timed(app, 'node "$0" deploy fn0 --yes'),
        "deploy, nothing changed": timed(app, 'node "$0" deploy --yes', []),
        "zip, update-function-code and its wait": timed(both, byHand.join(" && ")),
        "build && terraform apply": timed(both, 'node "$0" build && terraform apply -auto-approve -input=false'),
      },
      rounds,
    );
    return Object.entries({ deploy, ...others }).map(([way, time]) => ({
      way,
      time: seconds(time),
      "× deploy": ratio(time, deploy),
      range: spread(time, deploy),
    }));
  } finally {
    await moto.stop();
  }
}

/** 200 functions behind Lambda's quotas. */
export async function benchManyFunctions() {
  const moto = await startMoto();
  const quotas = await startQuotas(moto);
  try {
    const { project, edit } = await createProject(moto, 200, "app");
    const rows = [];
    for (const change of ["all", "one", "nothing"]) {
      if (change === "one") edit("fn0");
      const [requests, throttled] = [quotas.calls.length, quotas.throttled];
      const time = await measure(project, "node", [cliPath, "deploy", "--yes", "--no-test"], { env: quotas.env });
      rows.push({
        change,
        time: seconds(time),
        "requests to Lambda": quotas.calls.length - requests,
        throttled: quotas.throttled - throttled,
      });
    }
    return rows;
  } finally {
    quotas.stop();
    await moto.stop();
  }
}
