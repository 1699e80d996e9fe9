import { onTestFinished, vi } from "vitest";
import { noteDeployment } from "../../src/releases/log/record.ts";
import { openStore } from "../../src/store/open.ts";
import { readTfvars } from "../../src/terraform/tfvars/file.ts";
import { loadWorkspace } from "../../src/workspace/load.ts";
import { Cloud, functionArn } from "./cloud.ts";
import { Project } from "./project.ts";
import { code } from "./shop.ts";

const clouds = new WeakMap();

/**
 * Makes the project's tfvars run on a Lambda of its own, and records that as a passing `verify` does. For tests that
 * have no Terraform.
 */
export async function markDeployed(project, stack = undefined) {
  const cloud = clouds.get(project.env) ?? (await Cloud.start());
  clouds.set(Object.assign(project.env, cloud.env), cloud);
  // So that the record is the same whether or not the tests run in CI.
  vi.stubEnv("GITHUB_ACTOR", "tester").stubEnv("CI_JOB_URL", "https://ci.example.com/1");
  const host = { notify: () => {} };
  const workspace = loadWorkspace({ config: project.path("lambda-ship.yaml"), stack }, host);
  const store = await openStore({ ...workspace.storeSettings(), endpoint: project.env.AWS_ENDPOINT_URL }, host);
  const tfvars = readTfvars(workspace);
  const functions = [...tfvars.artifacts].map(([name, { hash, digest }]) => {
    cloud.functions.set(functionArn(stack, name), hash ?? digest);
    return { arn: functionArn(stack, name), package: name };
  });
  await noteDeployment(workspace, store, { goal: tfvars, functions, isDeliberate: true }, host);
  return cloud;
}

/** moto gives a function only a role that exists. */
export async function createRole(moto, accessKey = "rig") {
  const body = new URLSearchParams({
    Action: "CreateRole",
    Version: "2010-05-08",
    RoleName: "lambda",
    AssumeRolePolicyDocument: "{}",
  });
  const authorization = `AWS4-HMAC-SHA256 Credential=${accessKey}/20260101/us-east-1/iam/aws4_request`;
  return /<Arn>(.*?)<\/Arn>/.exec(
    await (await fetch(moto.url, { method: "POST", body, headers: { authorization } })).text(),
  )[1];
}

/** A project with the packages `api` and `worker` in the local store, which deploys to a Cloud of its own. */
export class Shop extends Project {
  static async open(config = {}, finished = onTestFinished) {
    const cloud = await Cloud.start();
    finished(() => cloud.stop());
    const shop = new Shop({ "main.tf": "", ".gitignore": ".lambda-ship\n*.tfvars.json\n" }, { env: { ...cloud.env } });
    shop.cloud = cloud;
    shop.config = { packages: { api: { source: "api" }, worker: { source: "worker" } }, ...config };
    shop.config.terraform = { binary: cloud.binary, ...config.terraform };
    return shop.configure(shop.config).edit({ api: 1, worker: 1 });
  }

  /** Gives each of these packages the code of that version. */
  edit(versions) {
    const files = Object.entries(versions).map(([name, version]) => [`${name}/app.py`, code(`${name} ${version}`)]);
    return this.write(Object.fromEntries(files));
  }

  /** Each of these resolves to the release's id. */
  async up(versions, ...args) {
    return (await this.edit(versions).json(["up", "--yes", ...args])).release;
  }

  async justBuild(versions, ...args) {
    return (await this.edit(versions).build(...args)).release;
  }

  async buildAndApply(versions) {
    const id = await this.justBuild(versions);
    this.apply();
    return id;
  }

  /** `up` fails, or gets `signal`, after it has updated this many functions. */
  async failUp(versions, after, signal = undefined) {
    const id = await this.justBuild(versions);
    const args = ["up", "--yes"];
    const interrupt = new AbortController();
    const { child, done } =
      signal === "SIGKILL" ? this.start(args) : { done: this.ship(args, { signal: interrupt.signal }) };
    const kill = () => (child ? child.kill(signal) : interrupt.abort(signal));
    this.cloud.fault = { after, kill: signal && kill, hangs: signal === "SIGINT" };
    if ((await done).code === 0) throw new Error("up succeeded");
    return id;
  }

  apply() {
    return this.cloud.apply("default", this.tfvars());
  }

  async chosenBy(...args) {
    return (await this.json(args)).release;
  }

  async entryOf(id, ...args) {
    return (await this.json(["history", ...args])).releases.find((release) => release.id === id);
  }
}
