import { randomBytes } from "node:crypto";
import { existsSync } from "node:fs";
import { afterAll, beforeAll, expect, test } from "vitest";
import { GUARD } from "../../../src/migrate/write/guard.ts";
import { ACCOUNT, registryOf, startEcr } from "../../rig/ecr.ts";
import { baseEnv, cliPath } from "../../rig/environment.ts";
import { succeed } from "../../rig/process.ts";
import { Project, temporaryFolder } from "../../rig/project.ts";
import { startMoto } from "../../rig/servers.ts";
import { PROVIDER, ROLE, Terraform, VARIABLE } from "../../rig/terraform.ts";

const PROD = "210987654321";
const NO_TOOLS = { env: { PATH: temporaryFolder() } };

let moto;
let ecr;
beforeAll(async () => {
  moto = await startMoto();
  ecr = await startEcr(moto, [ACCOUNT, PROD]);
});
afterAll(async () => {
  await ecr.stop();
  await moto.stop();
});

/** One image, in an immutable repository of its own. */
async function createProject({ files = {}, image = {}, pkg = {}, config = {} } = {}) {
  const repository = `team/r${randomBytes(4).toString("hex")}`;
  await ecr.createRepository(repository);
  const all = { "app/Dockerfile": "FROM scratch\nCOPY . /\n", "app/app.py": "1", ...files };
  const packages = { app: { image: { repository, context: "app", ...image }, ...pkg } };
  return new Project(all, { env: { ...ecr.env } }).configure({ packages, ...config });
}

const uriOf = (project, file = undefined) => project.tfvars(file).app.image_uri;
const filesOf = async (uri) => succeed("tar", ["tzv"], { input: (await ecr.download(uri)).layers.at(-1) });

async function pushBase(project, name, architecture = "amd64") {
  const reference = `${ecr.host}/base:${name}`;
  project.write({ "base/Dockerfile": "FROM scratch\nCOPY mark /\n", "base/mark": randomBytes(8) });
  const id = (await project.exec("buildah", ["build", "-q", "--arch", architecture, "base"])).trim();
  await project.exec("buildah", ["push", "--creds", `AWS:${ecr.password}`, id, reference]);
  return reference;
}

test("an image is built once for the team, and again when it is edited or deleted", async () => {
  const store = { bucket: await moto.createBucket(), prefix: "shop" };
  const project = await createProject({
    files: {
      "main.tf": GUARD,
      "app/Dockerfile":
        "FROM scratch AS one\nARG KIND\nARG API_TOKEN\nENV SEEN=$KIND-$API_TOKEN\nCOPY . /\nFROM scratch\n",
      "app/.dockerignore": "*.md",
      "app/notes.md": "",
      "app/private": { content: "x", mode: 0o600 },
    },
    image: { args: { KIND: "a b", API_TOKEN: "${API_TOKEN}" }, secrets: { api: "API_TOKEN" }, target: "one" },
    pkg: { architecture: "arm64", allow: ["secret-in-image"] },
    config: { store },
  });
  project.env.API_TOKEN = "very-secret-value";
  const writes = ecr.writes();
  const { packages } = await project.json(["preview"], NO_TOOLS);
  expect(packages.app).toMatchObject({ status: "created", pending: "image to build" });
  expect((await project.failure(["build"], NO_TOOLS)).code).toBe("tool-missing");
  expect(ecr.writes()).toBe(writes);

  await project.build();
  const first = uriOf(project);
  expect(first).toMatch(/^123456789012\.dkr\.ecr\.us-east-1\.amazonaws\.com\/team\/\w+@sha256:[0-9a-f]{64}$/);
  const { config } = await ecr.download(first);
  expect([config.architecture, config.config.Env.at(-1)]).toEqual(["arm64", "SEEN=a b-very-secret-value"]);
  expect(await filesOf(first)).toMatch(/-rw-r--r--.* private/);
  expect(await filesOf(first)).not.toContain("notes.md");
  for (const { Key } of await moto.versions(store.bucket))
    expect(String(await moto.download({ s3_bucket: store.bucket, s3_key: Key }))).not.toContain("very-secret");

  const built = ecr.writes();
  const runner = project.checkout().write({ "app/notes.md": "edited" });
  await runner.json(["build"], NO_TOOLS);
  expect([uriOf(runner), ecr.writes()]).toEqual([first, built]);

  const askGuard = async () => {
    const [program, ...args] = JSON.parse(project.read("lambda-ship.guard.auto.tfvars.json")).lambda_ship_guard_program;
    const input = JSON.stringify({ artifacts: JSON.stringify(project.tfvars()), workspace: "default" });
    return JSON.parse(await succeed(program, args, { cwd: project.dir, input })).stale;
  };
  expect(await askGuard()).toBeUndefined();
  project.write({ "app/app.py": "2" });
  expect(await askGuard()).toContain('the sources of "app" have changed');
  await project.json(["build", "--check"], { code: 2 });
  const { release } = await project.build();
  const second = uriOf(project);
  expect(second).not.toBe(first);

  await ecr.deleteImage(second);
  expect((await project.failure(["pull", release])).code).toBe("artifact-missing");
  await project.build();
  expect(await filesOf(uriOf(project))).toContain("app.py");
  expect((await project.json(["preview"], { env: { API_TOKEN: "other" } })).packages.app.status).toBe("updated");
});

test("a retagged base is taken by --refresh only, also where nothing but ECR is shared", async () => {
  const project = await createProject();
  project.write({ "app/Dockerfile": `FROM ${await pushBase(project, "moving")}\nCOPY app.py /\n` });
  await project.build();
  const first = uriOf(project);
  await pushBase(project, "moving");
  const runner = project.checkout();
  await runner.json(["build"], NO_TOOLS);
  expect(uriOf(runner)).toBe(first);

  await project.build("--refresh");
  const [before, after] = await Promise.all([first, uriOf(project)].map(ecr.download));
  expect(after.layers[0].equals(before.layers[0])).toBe(false);
  expect((await project.build()).packages.app.status).toBe("unchanged");
});

test("two runners that build at once end with one image", async () => {
  const one = await createProject({ config: { store: { bucket: await moto.createBucket(), prefix: "shop" } } });
  const other = one.checkout();
  await Promise.all([one.build(), other.build()]);
  expect(uriOf(one)).toBe(uriOf(other));
});

test("a failed build, a refused push and a wrong CPU are explained, and tfvars stays", async () => {
  const project = await createProject();
  await project.build();
  const good = uriOf(project);
  expect(await project.write({ "app/Dockerfile": "FROM scratch\nCOPY absent /\n" }).failure()).toMatchObject({
    code: "image-build-failed",
    detail: expect.stringContaining("absent"),
  });
  ecr.settings.refusesPushes = true;
  const refused = await project.write({ "app/Dockerfile": "FROM scratch\nCOPY app.py /new\n" }).failure();
  ecr.settings.refusesPushes = false;
  expect(refused).toMatchObject({ code: "image-push-failed", detail: expect.stringContaining("denied") });
  project.write({ "app/Dockerfile": `FROM ${await pushBase(project, "arm", "arm64")}\nCOPY app.py /\n` });
  expect((await project.failure()).code).toBe("image-architecture");
  expect(uriOf(project)).toBe(good);

  project.configure({ packages: { app: { image: good, architecture: "arm64" } } });
  expect((await project.failure()).message).toContain("only for linux/amd64");
  project.configure({ packages: { app: { image: good.replace(/@.*/, ":later") } } });
  expect((await project.json(["preview"])).packages.app.pending).toBe("image not pushed yet");
});

test("promote copies the digest to the stack's registry without a tool, and a build there keeps it", async () => {
  const stacks = { dev: {}, prod: { registry: registryOf(PROD) } };
  const project = await createProject({ files: { "app/big": randomBytes(3e6) }, config: { stacks } });
  // The promotion is from another machine than the one that pushed.
  await project.checkout().build("--stack", "dev");
  const { release } = await project.json(["build", "--stack", "dev"], NO_TOOLS);
  const promote = ["promote", "--from", "dev", "--to", "prod", "--release", release];
  ecr.settings.refusesPushes = true;
  const refused = await project.failure(promote, NO_TOOLS);
  ecr.settings.refusesPushes = false;
  expect([refused.code, project.exists("lambda-ship.prod.tfvars.json")]).toEqual(["access-denied", false]);

  await project.json(promote, NO_TOOLS);
  const [dev, prod] = ["dev", "prod"].map((stack) => uriOf(project, `lambda-ship.${stack}.tfvars.json`));
  expect(prod).toBe(dev.replace(ACCOUNT, PROD));
  expect(await filesOf(prod)).toBe(await filesOf(dev));
  const writes = ecr.writes();
  await project.json(promote, NO_TOOLS);
  expect((await project.json(["build", "--stack", "prod"], NO_TOOLS)).packages.app.status).toBe("unchanged");
  expect(ecr.writes()).toBe(writes);
});

// No Docker engine runs in CI, so this docker notes how it was called and hands the work to buildah.
const DOCKER = `#!/bin/bash
[ "$2" = version ] && echo github.com/docker/buildx v0.34.1 && exit
echo "$@" > "$NOTES/arguments"
echo "$NPM_TOKEN $DOCKER_CONFIG" > "$NOTES/variables"
cp -rL "$DOCKER_CONFIG" "$NOTES/config"
context=\${!#}
while [ "$1" != --tag ]; do shift; done
grep -o '"auths":.*}}' "$DOCKER_CONFIG/config.json" | sed 's/,"credHelpers.*//; s/.*/{&}/' > "$NOTES/auth.json"
buildah build -t "$2" "$context" && buildah push --authfile "$NOTES/auth.json" "$2"
`;

test("Docker gets one platform, no attestations, and the token in a private copy of its config", async () => {
  const own = JSON.stringify({ credsStore: "desktop", auths: { "ghcr.io": { auth: "eDp5" } } });
  const project = await createProject({
    files: { "bin/docker": { content: DOCKER, mode: 0o755 }, "own/config.json": own, "own/cli-plugins/buildx": "" },
    image: { args: { PORT: 80, NPM_TOKEN: "npm_secret" }, secrets: { notes: "NOTES" } },
  });
  const env = {
    PATH: `${project.path("bin")}:${baseEnv.PATH}`,
    NOTES: project.dir,
    DOCKER_CONFIG: project.path("own"),
  };
  await project.json(["build", "--refresh"], { env });
  expect(project.read("arguments")).toMatch(
    /^buildx build --platform linux\/amd64 --file \S+ --build-arg PORT=80 --build-arg NPM_TOKEN --secret id=notes,env=NOTES --provenance=false --sbom=false --progress=plain --tag \S+ --push --pull --no-cache \S+\n$/,
  );
  expect(JSON.parse(project.read("config/config.json"))).toEqual({
    credsStore: "desktop",
    auths: { "ghcr.io": { auth: "eDp5" }, [ecr.host]: { auth: ecr.token } },
    credHelpers: { [ecr.host]: "" },
  });
  const [secret, config] = project.read("variables").trim().split(" ");
  expect([secret, project.exists("config/cli-plugins/buildx")]).toEqual(["npm_secret", true]);
  expect([existsSync(config), project.read("own/config.json")]).toEqual([false, own]);
});

test("the command in the error creates a missing repository, and nothing else", async () => {
  const main = `${PROVIDER}${ROLE}${VARIABLE}
module "registry" {
  source = "./registry"
  count  = 1
}
resource "aws_ecr_repository" "other" { name = "other" }
resource "aws_lambda_function" "app" {
  function_name = "app"
  role          = aws_iam_role.lambda.arn
  package_type  = "Image"
  architectures = ["x86_64"]
  image_uri     = var.lambda_artifacts.app.image_uri
}
`;
  const project = await createProject({
    files: {
      "infra/main.tf": main,
      "infra/registry/main.tf": 'resource "aws_ecr_repository" "app" { name = lower("FRESH") }\n',
      "bin/lambda-ship": { content: `#!/bin/sh\nexec node "${cliPath}" "$@"\n`, mode: 0o755 },
    },
    image: { repository: "fresh" },
    config: { terraform: { dir: "infra" } },
  });
  const terraform = new Terraform(project, { dir: "infra" });
  await terraform.init();
  const { code, fix } = await project.failure();
  expect(code).toBe("repository-missing");
  const env = { PATH: `${project.path("bin")}:${baseEnv.PATH}` };
  await project.exec("sh", ["-c", fix.replace(/.*again: /, "")], { env, input: "yes\n" });
  expect(await terraform.exec("state", "list")).toBe("module.registry[0].aws_ecr_repository.app\n");

  await project.build();
  const uri = uriOf(project, "infra/lambda-ship.auto.tfvars.json");
  expect(await filesOf(uri)).toContain("app.py");
});

test("stacks with a registry each get one build of an image", async () => {
  const project = await createProject({ config: { stacks: { dev: {}, prod: { registry: registryOf(PROD) } } } });
  const { stderr } = await project.build("--stack", "*");
  expect(stderr.match(/building with/g)).toHaveLength(1);
  const [dev, prod] = ["dev", "prod"].map((stack) => uriOf(project, `lambda-ship.${stack}.tfvars.json`));
  expect(prod).toBe(dev.replace(ACCOUNT, PROD));
  expect((await project.json(["sbom", "--stack", "prod"])).compositions).toMatchObject([{ aggregate: "incomplete" }]);
  expect((await project.ship(["sbom", "--stack", "prod"])).stdout).toBe(
    (await project.ship(["sbom", "--stack", "dev"])).stdout,
  );
});
