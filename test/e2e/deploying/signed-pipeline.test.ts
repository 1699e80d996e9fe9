import { cpSync, statSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect } from "vitest";
import { baseEnv, checkout, cliPath, rigDir } from "../../rig/environment.ts";
import { longTest } from "../../rig/long.ts";
import { Project } from "../../rig/project.ts";
import { startRelay } from "../../rig/relay.ts";
import { startMoto } from "../../rig/servers.ts";
import { liveFunction, PROVIDER } from "../../rig/terraform.ts";
import { base64Sha256 } from "../../rig/zip.ts";

// The recipes for code signing and for reviewed plans share one deployment, on OpenTofu, since each apply is slow.

let moto;
let signer;
let project;
const jobs = [];

/** moto has no signing jobs. This one "signs" by adding bytes to the zip. */
async function sign({ method, url, body }) {
  if (method === "POST") {
    const { source, destination, profileName } = JSON.parse(body);
    const { bucketName, key, version } = source.s3;
    const jobId = `job-${jobs.length}`;
    const zip = await moto.download({ s3_bucket: bucketName, s3_key: key, s3_object_version: version });
    const signed = Buffer.concat([zip, Buffer.from(jobId)]);
    const s3 = { bucketName: destination.s3.bucketName, key: `${destination.s3.prefix}${jobId}.zip` };
    await moto.put(s3.bucketName, s3.key, signed);
    const times = { createdAt: 1, completedAt: 2, signatureExpiresAt: 3 };
    jobs.push({
      jobId,
      status: "Succeeded",
      profileName,
      source,
      signedObject: { s3 },
      ...times,
      hash: base64Sha256(signed),
    });
  }
  const job = method === "POST" ? jobs.at(-1) : jobs.find(({ jobId }) => url.includes(jobId));
  return { status: 200, headers: { "content-type": "application/json" }, body: JSON.stringify(job) };
}

const live = async () => (await liveFunction(moto, "signed-api")).Configuration;

beforeAll(async () => {
  moto = await startMoto();
  signer = await startRelay(moto, sign);
  const bin = new Project({
    "lambda-ship": { content: `#!/bin/sh\nexec node "${cliPath}" "$@"\n`, mode: 0o755 },
    terraform: { link: join(rigDir, "bin/tofu") },
  }).dir;
  const env = {
    ...moto.env,
    AWS_ENDPOINT_URL_SIGNER: signer.url,
    ARTIFACT_BUCKET: await moto.createBucket(),
    PATH: `${bin}:${baseEnv.PATH}`,
    TF_VAR_signing_profile: "release",
    TF_VAR_code_signing_config_arn: "arn:aws:lambda:us-east-1:123456789012:code-signing-config:csc-0123456789abcdef0",
  };
  project = new Project(
    { "provider.tf": `${PROVIDER}\nephemeral "aws_secretsmanager_random_password" "one" {}` },
    { env },
  );
  cpSync(join(checkout, "examples/code-signing"), project.dir, { recursive: true });
});
afterAll(() => {
  signer.stop();
  return moto.stop();
});

let first;

longTest("signed code is verified against the signed object, and a second up has nothing to do", async () => {
  first = await project.json(["up", "--yes", "--strict"]);
  expect(first).toMatchObject({ status: "live", repaired: [] });
  expect(first.verification.functions).toMatchObject([{ package: "api", expected: jobs[0].hash }]);
  expect(await project.json(["up", "--yes"])).toMatchObject({ status: "live", stages: [], repaired: [] });
});

longTest("a pipeline of reviewed plans gets new code and a new block live, in two saved plans", async () => {
  project.write({
    "api/app.py": "def handler(event, context): return 2\n",
    "token.tf": 'resource "terraform_data" "token" {}',
    "main_override.tf": `resource "aws_lambda_function" "api" {
  environment { variables = { TOKEN = terraform_data.token.id } }
}`,
  });
  const output = await project.exec("sh", ["-c", `yes | "${join(checkout, "examples/reviewed-plans/deploy.sh")}"`]);
  expect(output.match(/Apply this plan\?/g)).toHaveLength(2);
  expect(output).toMatch(/Release \w+ is live/);
  expect(await live()).toMatchObject({
    CodeSha256: jobs[1].hash,
    Environment: { Variables: { TOKEN: expect.any(String) } },
  });
  expect(statSync(project.path("tfplan")).mode & 0o777).toBe(0o600);
});

longTest("rollback knows which release the signed code is, and signs the earlier one again", async () => {
  const result = await project.json(["rollback", "--apply", "--yes"]);
  expect(result).toMatchObject({ status: "live", release: first.release, repaired: [] });
  expect(result.left).toEqual({});
  expect(jobs[2].source).toEqual(jobs[0].source);
  expect((await live()).CodeSha256).toBe(jobs[2].hash);
});
