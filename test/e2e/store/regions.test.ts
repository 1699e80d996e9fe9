import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { longTest } from "../../rig/long.ts";
import { Project } from "../../rig/project.ts";
import { startMoto } from "../../rig/servers.ts";
import { code } from "../../rig/shop.ts";
import { codeFrom, expectLive, PROVIDER, ROLE, Terraform, VARIABLE } from "../../rig/terraform.ts";
import { base64Sha256 } from "../../rig/zip.ts";

const [HOME, WEST, EUROPE] = ["us-east-1", "us-west-2", "eu-west-1"];
let moto;
beforeAll(async () => {
  moto = await startMoto();
});
afterAll(() => moto.stop());

async function createStore() {
  const buckets = await Promise.all([undefined, WEST, EUROPE].map((region) => moto.createBucket({ region })));
  const regions = { [WEST]: { bucket: buckets[1] }, [EUROPE]: { bucket: buckets[2], prefix: "europe" } };
  return { bucket: buckets[0], prefix: "shop", regions };
}

const bucketsOf = (entries) =>
  Object.fromEntries(Object.entries(entries).map(([key, entry]) => [key, entry.s3_bucket]));
const zipsIn = async ({ bucket }) => (await moto.versions(bucket)).filter(({ Key }) => Key.endsWith(".zip")).length;

test("a package is built once, and a region that is added later gets the same bytes", async () => {
  const store = await createStore();
  // Its output differs in every run.
  const build = { use: "command", run: "echo run >> ../runs; date +%N > out", output: "out", inputs: ["main"] };
  const project = new Project({ "edge/main": "", runs: "" }, { env: moto.env });
  const configure = (region) =>
    project.configure({
      store,
      packages: { edge: { source: "edge", build, region } },
      stacks: {
        prod: {
          store: { prefix: "prod", regions: { [EUROPE]: { bucket: store.regions[EUROPE].bucket, prefix: "prod" } } },
        },
        dev: null,
      },
    });
  const { release } = await configure(WEST).build();
  const { edge } = project.tfvars();
  expect([edge.s3_bucket, await zipsIn(store)]).toEqual([store.regions[WEST].bucket, 0]);

  await configure([WEST, EUROPE, HOME]).json(["build", "--check"], { code: 2 });
  project.write({ runs: "" });
  const { packages } = await project.build();
  const entries = project.tfvars();
  expect([Object.keys(entries), project.read("runs")]).toEqual([
    [EUROPE, HOME, WEST].map((region) => `edge@${region}`),
    "",
  ]);
  expect([entries[`edge@${WEST}`], packages.edge.regions[WEST]]).toEqual([edge, edge]);
  expect(entries[`edge@${EUROPE}`]).toMatchObject({
    source_code_hash: edge.source_code_hash,
    s3_key: expect.stringMatching(/^europe\//),
  });
  expect((await project.build()).tfvars).toBe("current");
  const other = project.checkout();
  await other.json(["pull", release]);
  expect(other.tfvars()).toEqual(entries);

  await project.build("--stack", "dev");
  await project.json(["promote", "--from", "dev", "--to", "prod", "--release", release]);
  for (const entry of Object.values(project.tfvars("lambda-ship.prod.tfvars.json")))
    expect([entry.s3_key.split("/")[0], await moto.download(entry)]).toEqual(["prod", await moto.download(edge)]);
});

test("a region without a bucket, and a bucket that gc cannot tell apart, are errors", async () => {
  const store = await createStore();
  const project = new Project({ "api/app.py": "" }, { env: moto.env });
  project.configure({ store, packages: { api: { source: "api", region: "ap-south-1" } } });
  expect(await project.failure()).toMatchObject({
    code: "region-without-bucket",
    fix: expect.stringContaining("store.regions.ap-south-1"),
  });
  const prod = { store: { bucket: await moto.createBucket(), regions: store.regions } };
  project.configure({ store, packages: {}, stacks: { prod } });
  expect((await project.failure(["gc"])).message).toContain('also holds zips of the stack "prod"');
  project.configure({ packages: { api: { source: "api", region: [WEST, HOME] } } });
  expect((await project.build()).tfvars + (await project.build()).tfvars).toBe("writtencurrent");
  expect(Object.keys(project.tfvars())).toEqual([`api@${HOME}`, `api@${WEST}`]);
});

test("a stack with a bucket of its own inherits no regional one", async () => {
  const store = await createStore();
  const bucket = await moto.createBucket({ region: WEST });
  const stacks = { prod: { store: { bucket, region: WEST } } };
  const project = new Project({ "api/app.py": "" }, { env: moto.env });
  const configure = (region) => project.configure({ store, stacks, packages: { api: { source: "api", region } } });
  expect((await configure(WEST).build("--stack", "prod")).packages.api.artifact.s3_bucket).toBe(bucket);
  expect((await configure(EUROPE).failure(["build", "--stack", "prod"])).code).toBe("region-without-bucket");
});

test("a stack narrows the regions, and promote fills in those of the target", async () => {
  const store = await createStore();
  const dev = { store: { bucket: await moto.createBucket() } };
  const project = new Project({ "api/app.py": "" }, { env: moto.env });
  const packages = { api: { source: "api", region: [HOME, WEST] } };
  const configure = (more) => project.configure({ store, packages, stacks: { dev: { ...dev, ...more }, prod: null } });
  const { fix } = await configure().failure(["build", "--stack", "dev"]);
  expect(fix).toContain("stacks.dev.regions");

  const { release } = await configure({ regions: [HOME] }).build("--stack", "dev");
  const entriesOf = (stack) => project.tfvars(`lambda-ship.${stack}.tfvars.json`);
  const built = entriesOf("dev");
  expect(bucketsOf(built)).toEqual({ [`api@${HOME}`]: dev.store.bucket });
  await project.build("--stack", "dev", "--check");

  await project.json(["promote", "--from", "dev", "--to", "prod", "--release", release]);
  const promoted = entriesOf("prod");
  expect(bucketsOf(promoted)).toEqual({ [`api@${HOME}`]: store.bucket, [`api@${WEST}`]: store.regions[WEST].bucket });
  expect(await moto.download(promoted[`api@${WEST}`])).toEqual(await moto.download(built[`api@${HOME}`]));
  await project.json(["promote", "--from", "prod", "--to", "dev", "--release", release]);
  expect(entriesOf("dev")).toEqual(built);

  // It shares the store, and does not even open the bucket of a region that it leaves out.
  store.regions[EUROPE].bucket = "no-such-bucket";
  await configure({ store: undefined, regions: [WEST] }).build("--stack", "dev");
  expect(entriesOf("dev")).toEqual({ [`api@${WEST}`]: promoted[`api@${WEST}`] });
});

describe("gc in a regional bucket that another store uses too", () => {
  const EAGER = [
    "gc",
    "--stack",
    "dev",
    "--yes",
    "--keep",
    "1",
    "--older-than",
    "0",
    "--grace",
    "0",
    "--no-live-check",
  ];
  const packages = { api: { source: "api", region: WEST } };

  /** Prod has the first version. Dev has built that too, then one more that is unused, and the third. */
  async function buildBoth(prodOf, devBuilds = [1, 2, 3]) {
    const { bucket, prefix, regions } = await createStore();
    const env = { PROD_BUCKET: await moto.createBucket(), WEST_BUCKET: regions[WEST].bucket };
    const dev = { store: { bucket, prefix, regions: { [WEST]: regions[WEST] } } };
    const stacks = { dev, prod: { store: { bucket: "${PROD_BUCKET}", prefix, ...prodOf(regions[WEST].bucket) } } };
    const project = new Project({ "api/app.py": code(1) }, { env: moto.env }).configure({ packages, stacks });
    await project.json(["build", "--stack", "prod"], { env });
    const { api } = project.tfvars("lambda-ship.prod.tfvars.json");
    for (const version of devBuilds) await project.write({ "api/app.py": code(version) }).build("--stack", "dev");
    const collect = async () => {
      await project.json(EAGER);
      const result = await project.json(EAGER);
      expect(base64Sha256(await moto.download(api))).toBe(api.source_code_hash);
      return result;
    };
    return { project, dev, collect };
  }

  test.each([
    ["its own bucket", (bucket) => ({ regions: { [WEST]: { bucket } } })],
    ["the regional one too", () => ({ regions: { [WEST]: { bucket: "${WEST_BUCKET}" } } })],
    ["its own bucket, which is the regional one", () => ({ bucket: "${WEST_BUCKET}", region: WEST })],
  ])("deletes nothing there when an unset variable names %s", async (_name, prodOf) => {
    const { unreferenced, stderr } = await (await buildBoth(prodOf)).collect();
    expect([unreferenced, stderr]).toEqual([[], expect.stringContaining("[bucket-shared]")]);
  });

  test("collects when that stack has a prefix of its own there", async () => {
    const { collect } = await buildBoth((bucket) => ({ regions: { [WEST]: { bucket, prefix: "prod" } } }));
    expect((await collect()).unreferenced).toMatchObject([{ action: "delete" }, { action: "delete" }]);
  });

  test("deletes only what its own records know, when the config does not have that stack", async () => {
    const { project, dev, collect } = await buildBoth((bucket) => ({ regions: { [WEST]: { bucket } } }), [2, 3]);
    project.configure({ packages, stacks: { dev } });
    expect((await collect()).unreferenced).toMatchObject([{ action: "delete" }]);
  });
});

longTest("up, dev, verify, rollback and gc follow the regions", async () => {
  const store = await createStore();
  const functions = `
variable "regions" {
  type    = map(string)
  default = { "api@${HOME}" = "${HOME}", "api@${EUROPE}" = "${EUROPE}", edge = "${WEST}" }
}
resource "aws_lambda_function" "each" {
  for_each      = var.regions
  region        = each.value
  function_name = split("@", each.key)[0]
  role          = aws_iam_role.lambda.arn
  runtime       = "python3.12"
  handler       = "app.handler"
${codeFrom("var.lambda_artifacts[each.key]")}
}`;
  const project = new Project({ "main.tf": PROVIDER + ROLE + VARIABLE + functions }, { env: moto.env });
  const edit = (version) =>
    project.write({ "api/app.py": code(`api ${version}`), "edge/app.py": code(`edge ${version}`) });
  const packages = { api: { source: "api", region: [HOME, EUROPE] }, edge: { source: "edge", region: WEST } };
  await new Terraform(edit(1).configure({ store, packages, dev: true })).init();
  const { release } = await project.json(["up", "--yes"]);
  expect(bucketsOf(project.tfvars())).toEqual({
    [`api@${EUROPE}`]: store.regions[EUROPE].bucket,
    [`api@${HOME}`]: store.bucket,
    edge: store.regions[WEST].bucket,
  });
  const expectAllLive = async (entries) => {
    for (const [key, entry] of Object.entries(entries))
      await expectLive(moto, key.split("@")[0], entry, key.split("@")[1] ?? WEST);
  };
  for (const version of [2, 3]) await edit(version).json(["dev", "--once"]);
  const running = project.tfvars();
  await expectAllLive(running);
  expect((await project.json(["verify"])).functions).toHaveLength(3);

  // Now only Lambda knows that the third version is in use.
  expect((await project.json(["rollback"])).release).toBe(release);
  for (const _run of [1, 2]) await project.json(["gc", "--yes", "--keep", "0", "--older-than", "0", "--grace", "0"]);
  expect(await Promise.all([store, ...Object.values(store.regions)].map(zipsIn))).toEqual([2, 2, 2]);
  await expectAllLive(running);

  const wrong = `regions={ "api@${HOME}" = "${WEST}" }`;
  const { findings } = await project.json(["check", "--", "-var", wrong], { code: 2 });
  expect(findings.map(({ rule }) => rule)).toEqual(["target-mismatch"]);
});
