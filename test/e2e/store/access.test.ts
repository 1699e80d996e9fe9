import { createHash } from "node:crypto";
import { createServer as createHttpServer } from "node:http";
import { createServer as createHttpsServer } from "node:https";
import { connect, createServer } from "node:net";
import { PutBucketVersioningCommand } from "@aws-sdk/client-s3";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { ACCESS_KEY, SECRET_KEY } from "../../rig/environment.ts";
import { credentialsFor, shippedPolicy } from "../../rig/policies.ts";
import { Project } from "../../rig/project.ts";
import { s3Error, startRelay } from "../../rig/relay.ts";
import { freePort, listen, startMinio } from "../../rig/servers.ts";
import { code, createShop, TFVARS } from "../../rig/shop.ts";

const NO_KEYS = { AWS_ACCESS_KEY_ID: undefined, AWS_SECRET_ACCESS_KEY: undefined };
let minio;
beforeAll(async () => {
  minio = await startMinio({ region: "us-east-1" });
});
afterAll(() => minio.stop());

async function relayTo(...args) {
  const relay = await startRelay(minio, ...args);
  onTestFinished(relay.stop);
  return relay;
}

describe("a store that cannot be used gets its cause and fix, and the old tfvars stays", () => {
  async function failure({ store = {}, env = {} }) {
    const { bucket, project } = await createShop(minio);
    await project.build();
    const before = project.read(TFVARS);
    project
      .write({ "api/app.py": code(2) })
      .configure({ store: { bucket, prefix: "shop", ...store }, packages: { api: { source: "api" } } });
    const error = await project.failure(["build"], { env });
    expect(project.read(TFVARS)).toBe(before);
    expect(JSON.stringify(error)).not.toContain(SECRET_KEY);
    return error;
  }

  test("no credentials", async () => {
    expect(await failure({ env: NO_KEYS })).toMatchObject({
      code: "no-credentials",
      fix: expect.stringContaining("aws sso login"),
    });
  });

  test("wrong credentials", async () => {
    expect((await failure({ env: { AWS_SECRET_ACCESS_KEY: "wrong" } })).code).toBe("bad-credentials");
  });

  test("an unknown profile", async () => {
    expect((await failure({ store: { profile: "prod" } })).message).toContain('profile "prod" does not exist');
  });

  test("no bucket", async () => {
    expect(await failure({ store: { bucket: "not-there" } })).toMatchObject({
      code: "bucket-missing",
      fix: expect.stringContaining("--create-bucket"),
    });
  });

  test("the wrong region, as MinIO and as AWS report it", async () => {
    expect((await failure({ store: { region: "eu-west-1" } })).code).toBe("wrong-region");
    const relay = await relayTo(() => s3Error(301, "PermanentRedirect", { "x-amz-bucket-region": "eu-north-1" }));
    expect((await failure({ env: relay.env })).fix).toContain("set store.region to eu-north-1");
  });

  test("no versioning, also for a role that may not ask about it", async () => {
    const bucket = await minio.createBucket({ versioned: false });
    expect((await failure({ store: { bucket } })).fix).toContain(`put-bucket-versioning --bucket ${bucket}`);
    expect(await minio.versions(bucket)).toEqual([]);
    const allow = {
      Effect: "Allow",
      Action: ["s3:GetObject", "s3:PutObject", "s3:ListBucket", "s3:ListBucketVersions"],
      Resource: "arn:aws:s3:::*",
    };
    expect((await failure({ store: { bucket }, env: await credentialsFor(minio, [allow]) })).code).toBe(
      "bucket-not-versioned",
    );
  });

  test("the fixes for credentials, permissions, the region and versioning lead to a build", async () => {
    const bucket = await minio.createBucket({ versioned: false });
    const { project } = await createShop(minio, { store: { bucket, region: "eu-west-1" } });
    const fixOf = async (expected, env = {}) => {
      const { code, fix } = await project.failure(["build"], { env });
      expect(code).toBe(expected);
      return fix;
    };
    expect(await fixOf("no-credentials", NO_KEYS)).toContain("AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY");
    const [, region] = /set store.region to ([\w-]+)/.exec(await fixOf("wrong-region"));
    project.write({ "lambda-ship.yaml": project.read("lambda-ship.yaml").replace("eu-west-1", region) });
    const [, Bucket, Status] = /--bucket (\S+) .*Status=(\w+)/.exec(await fixOf("bucket-not-versioned"));
    await minio.s3.send(new PutBucketVersioningCommand({ Bucket, VersioningConfiguration: { Status } }));
    await fixOf("access-denied", await credentialsFor(minio, shippedPolicy("publish", bucket, "another")));
    await project.json(["build"], { env: await credentialsFor(minio, shippedPolicy("publish", bucket, "shop")) });
  });

  test("access denied", async () => {
    const env = await credentialsFor(minio, [
      { Effect: "Allow", Action: ["s3:GetObject"], Resource: "arn:aws:s3:::another/*" },
    ]);
    expect(await failure({ env })).toMatchObject({
      code: "access-denied",
      fix: expect.stringContaining("s3:ListBucketVersions"),
    });
  });

  test("an endpoint that refuses connections", async () => {
    expect((await failure({ store: { endpoint: `http://127.0.0.1:${await freePort()}` } })).code).toBe(
      "endpoint-unreachable",
    );
  });

  test.for([
    ["S3", {}, "no answer in time"],
    ["STS", { roleArn: "arn:aws:iam::123456789012:role/publish" }, "timed out"],
  ])("an %s that never answers is given up on, well before the idle timeout", async ([, store, detail], context) => {
    const silent = createServer((socket) => socket.on("error", () => {}).resume());
    context.onTestFinished(() => void silent.close());
    const env = { AWS_ENDPOINT_URL: `http://127.0.0.1:${await listen(silent)}`, LAMBDA_SHIP_IDLE_TIMEOUT: "3600" };
    expect(await failure({ store, env })).toMatchObject({
      code: "endpoint-unreachable",
      detail: expect.stringContaining(detail),
    });
  });
});

describe("AWS is reached as the AWS CLI reaches it", () => {
  async function buildWith(awsConfig, { store = {}, env = {}, files = {} }) {
    const { project } = await createShop(minio, { store });
    const home = new Project({ config: awsConfig, ...files });
    const { tfvars } = await project.json(["build"], {
      env: { HOME: home.dir, AWS_CONFIG_FILE: home.path("config"), ...env },
    });
    expect(tfvars).toBe("written");
  }
  const keys = (secret) => `aws_access_key_id = ${ACCESS_KEY}\naws_secret_access_key = ${secret}\n`;

  test("store.profile beats keys in the environment, and gives the region", async () => {
    const env = { AWS_SECRET_ACCESS_KEY: "wrong", AWS_REGION: undefined };
    await buildWith(`[default]\nregion = eu-west-1\n[profile dev]\n${keys(SECRET_KEY)}region = us-east-1\n`, {
      store: { profile: "dev" },
      env,
    });
  });

  test("keys in the environment beat AWS_PROFILE, and AWS_DEFAULT_REGION beats its region", async () => {
    await buildWith(`[profile dev]\n${keys("wrong")}region = eu-west-1\n`, {
      env: { AWS_PROFILE: "dev", AWS_REGION: undefined, AWS_DEFAULT_REGION: "us-east-1" },
    });
  });

  test("roleArn is assumed", async () => {
    const relay = await relayTo();
    await buildWith("", { store: { roleArn: "arn:aws:iam::123456789012:role/publish" }, env: relay.env });
    expect(relay.calls.at(-1).headers["x-amz-security-token"]).toBeTruthy();
  });

  test("an SSO session's cached token is exchanged for credentials", async () => {
    const temporary = await credentialsFor(minio, [{ Effect: "Allow", Action: ["s3:*"], Resource: "arn:aws:s3:::*" }]);
    const roleCredentials = {
      accessKeyId: temporary.AWS_ACCESS_KEY_ID,
      secretAccessKey: temporary.AWS_SECRET_ACCESS_KEY,
      sessionToken: temporary.AWS_SESSION_TOKEN,
      expiration: Date.now() + 3_600_000,
    };
    const portal = await relayTo((call, forward) =>
      call.headers["x-amz-sso_bearer_token"] === "token"
        ? { status: 200, headers: {}, body: JSON.stringify({ roleCredentials }) }
        : forward(call),
    );
    const token = JSON.stringify({ accessToken: "token", expiresAt: new Date(Date.now() + 3_600_000).toISOString() });
    await buildWith(
      `[profile dev]\nsso_session = acme\nsso_account_id = 123456789012\nsso_role_name = dev\n[sso-session acme]\nsso_region = us-east-1\nsso_start_url = ${portal.url}\n`,
      {
        env: { ...NO_KEYS, ...portal.env, AWS_PROFILE: "dev" },
        files: { [`.aws/sso/cache/${createHash("sha1").update("acme").digest("hex")}.json`]: token },
      },
    );
  });

  test("HTTPS_PROXY carries the requests, NO_PROXY exempts them, and AWS_CA_BUNDLE is trusted", async () => {
    const pem = new Project();
    const subject = ["-subj", "/CN=localhost", "-addext", "subjectAltName=DNS:localhost"];
    await pem.exec("openssl", [
      "req",
      "-x509",
      "-newkey",
      "rsa:2048",
      "-nodes",
      "-keyout",
      "key",
      "-out",
      "cert",
      ...subject,
    ]);
    const tls = await relayTo(undefined, (handle) =>
      createHttpsServer({ key: pem.read("key"), cert: pem.read("cert") }, handle),
    );
    let tunnels = 0;
    const proxy = createHttpServer().on("connect", (_request, client) => {
      tunnels++;
      const upstream = connect(tls.port, "127.0.0.1", () => client.write("HTTP/1.1 200 OK\r\n\r\n"));
      client
        .on("error", () => {})
        .pipe(upstream.on("error", () => {}))
        .pipe(client);
    });
    onTestFinished(() => void proxy.close());
    const { project } = await createShop(minio, { env: { AWS_ENDPOINT_URL: `https://localhost:${tls.port}` } });
    expect((await project.failure()).fix).toContain("AWS_CA_BUNDLE");

    const env = { AWS_CA_BUNDLE: pem.path("cert"), HTTPS_PROXY: `http://127.0.0.1:${await listen(proxy)}` };
    await project.json(["build"], { env: { ...env, NO_PROXY: "localhost" } });
    expect(tunnels).toBe(0);
    await project.write({ "api/app.py": code(2) }).json(["build"], { env });
    expect(tunnels).toBeGreaterThan(0);
  });
});
