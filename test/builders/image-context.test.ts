import { describe, expect, test } from "vitest";
import { ReadLog } from "../../src/archive/reads/log.ts";
import { InputPaths } from "../../src/archive/reads/paths.ts";
import { savedReadsOf } from "../../src/archive/reads/saved.ts";
import { readImageSources } from "../../src/builders/image/context.ts";
import { Dockerfile } from "../../src/builders/image/dockerfile.ts";
import { repositoryNameOf } from "../../src/builders/image/repository.ts";
import { refuseSecretArguments } from "../../src/builders/image/screen.ts";
import { Project } from "../rig/project.ts";
import { withContext } from "./support.ts";

const DOCKERFILE = "FROM scratch\nCOPY . /\n";

async function read(files, image = {}) {
  const project = new Project({ "app/Dockerfile": DOCKERFILE, ...files });
  project.configure({ packages: { app: { image: { repository: "app", context: "app", ...image } } } });
  const [log, warnings] = [new ReadLog(), []];
  const sources = await withContext(project, (context, pkg) =>
    log.during(() =>
      readImageSources(pkg.recipe, { ...context, warnOfCheckout: (_code, text) => warnings.push(text) }),
    ),
  );
  const paths = new InputPaths({ reads: savedReadsOf(log, project.path(".lambda-ship")) }, project.dir);
  const watches = (path) =>
    paths.isAffectedBy({ location: project.path(path), isFolder: false, isRename: !project.exists(path) });
  const names = sources.files.map(({ path }) => path).filter((path) => !/Dockerfile|ignore$/.test(path));
  return { ...sources, names: names.sort(), warnings, watches };
}

const inApp = (names) => Object.fromEntries(names.map((name) => [`app/${name}`, "x"]));
const TREE = ["A.md", "a.md", "docs/b.md", "x/y/tmp/keep", "x/y/tmp/z"];

test.each([
  ["*.md", ["docs/b.md", "x/y/tmp/keep", "x/y/tmp/z"]],
  ["\uFEFFa.md\r\n# docs\r\n ./x/ \r\n", ["A.md", "docs/b.md"]],
  ["**/*.md\n/x", []],
  ["*\n!docs", ["docs/b.md"]],
  ["*\n!x/y/tmp/keep", ["x/y/tmp/keep"]],
  ["**/*.md\n**/tmp\n!**/keep", ["x/y/tmp/keep"]],
  ["!a.md\n*", []],
])(".dockerignore %j", async (rules, kept) => {
  expect((await read({ ...inApp(TREE), "app/.dockerignore": rules })).names).toEqual(kept);
});

test("the Dockerfile's own ignore file comes first, and .containerignore last", async () => {
  const files = { ...inApp(["a", "b", "c"]), "app/.containerignore": "c" };
  expect((await read(files)).names).toEqual(["a", "b"]);
  Object.assign(files, { "app/.dockerignore": "b", "ops/Dockerfile": DOCKERFILE, "ops/Dockerfile.dockerignore": "a" });
  expect((await read(files)).names).toEqual(["a", "c"]);
  expect((await read(files, { dockerfile: "ops/Dockerfile" })).names).toEqual(["b", "c"]);
});

test("state, secrets and leftovers stay out of the context and the fingerprint, unless they are named", async () => {
  const own = inApp(["app.py", ".npmrc"]);
  const extra = inApp([".env", ".git/HEAD", "terraform.tfstate", "old/__pycache__/a.pyc", ".terraform/x"]);
  const [clean, used] = [await read(own), await read({ ...own, ...extra })];
  expect(used).toMatchObject({ names: [".npmrc", "app.py"], digest: clean.digest });
  expect(used.warnings).toEqual([expect.stringContaining('left ".env" out')]);
  const named = { "app/Dockerfile": "FROM scratch\nCOPY app.py \\\n  .env* /\n", "app/.dockerignore": "!.git" };
  expect(await read({ ...extra, ...named })).toMatchObject({ names: [".env", ".git/HEAD"], warnings: [] });
  expect((await read({}, { context: ".", dockerfile: "app/Dockerfile" })).names).toEqual([]);
});

test("each thing that the tool can see changes the digest", async () => {
  const variants = [
    { "app/a": "1" },
    { "app/a": "2" },
    { "app/b": "1" },
    { "app/a": { content: "1", mode: 0o755 } },
    { "app/a": { link: "/nowhere" } },
    { "app/a": "1", "app/logs/x.log": "" },
    { "app/a": "1", "app/Dockerfile": "FROM other\n" },
  ];
  const digests = new Set();
  for (const files of variants)
    digests.add((await read({ ...files, "app/.dockerignore": "Dockerfile\n*/*.log" })).digest);
  expect(digests.size).toBe(variants.length);
});

test("dev watches the context, the Dockerfile and an ignore file that is yet to come", async () => {
  const files = { "ops/Dockerfile": DOCKERFILE, "app/.dockerignore": "big", ...inApp(["big/a", ".npmrc"]) };
  const { watches } = await read(files, { dockerfile: "ops/Dockerfile" });
  const watched = ["app/new.py", "app/.npmrc", "ops/Dockerfile", "ops/Dockerfile.dockerignore"];
  expect([...watched, "app/big/a", "ops/other"].filter(watches)).toEqual(watched);
});

test.each([{ context: "absent" }, { dockerfile: "Dockerfile" }])("%j is missing", (image) =>
  expect(read({}, image)).rejects.toMatchObject({ code: "source-missing" }),
);

test.each(["Model", "model:1", "ghcr.io/acme/model", "123456789012.dkr.ecr.eu-west-1.amazonaws.com/model:1"])(
  "%s is no repository",
  (typed) => expect(() => repositoryNameOf(typed)).toThrow("not a private ECR repository"),
);

test("preview shows an archive that is not built yet as a row, and build refuses it", async () => {
  const project = new Project().configure({ packages: { api: { archive: "dist/api.zip" } } });
  expect(await project.json(["preview", "--var-file", "plan.json"])).toMatchObject({
    release: null,
    packages: { api: { status: "created", digest: null, pending: "archive not built yet" } },
  });
  expect(project.tfvars("plan.json").api.filename).toContain("planning-only");
  expect((await project.ship(["preview", "--markdown"])).stdout).toContain("archive not built yet");
  expect((await project.failure()).code).toBe("archive-missing");
});

describe("in a checkout with files that git ignores", () => {
  const KEY = `-----BEGIN PRIVATE KEY-----\n${"A".repeat(64)}\n-----END PRIVATE KEY-----\n`;
  const LOCAL = {
    "app/account.json": JSON.stringify({ private_key: KEY }),
    "app/key.pem": KEY,
    "app/plan.json": '{"format_version":"1.2","terraform_version":"1.15.5"}',
    "app/src/local.py": "x",
    "app/debug.log": "x",
    "app/env/pyvenv.cfg": "x",
    "app/node_modules/a/debug.log": "x",
  };

  async function checkout(dockerfile, local) {
    const ignore = "*.json\n*.pem\nlocal.py\n*.log\nenv/\nnode_modules/\n";
    const project = new Project({ "app/Dockerfile": dockerfile, "app/src/app.py": "", ".gitignore": ignore });
    await project.configure({ packages: { app: { image: { repository: "app", context: "app" } } } }).commit();
    return project.write(local);
  }
  const sourcesOf = (project) => withContext(project, (context, pkg) => readImageSources(pkg.recipe, context));
  const namesIn = async (project) => (await sourcesOf(project)).files.map(({ path }) => path).sort();

  test("COPY . stops at them, and both of the printed fixes work", async () => {
    const project = await checkout(DOCKERFILE, LOCAL);
    const { code, fix } = await sourcesOf(project).catch((error) => error);
    expect(code).toBe("ignored-file");
    const lines = (part) => [...part.matchAll(/"(.+?)"/g)].map(([, line]) => line).join("\n");
    const [leave, keep] = fix.split(" or ").map(lines);
    const always = [".dockerignore", "Dockerfile", "node_modules/a/debug.log", "src/app.py"];
    expect(await namesIn(project.write({ "app/.dockerignore": leave }))).toEqual(always);
    const all = [...always, "account.json", "key.pem", "src/local.py"].sort();
    expect(await namesIn(project.write({ "app/.dockerignore": keep }))).toEqual(all);
  });

  test("a key alone is named as one", async () => {
    await expect(sourcesOf(await checkout(DOCKERFILE, { "app/key.pem": KEY }))).rejects.toMatchObject({
      code: "private-key",
    });
  });

  test("what no instruction takes leaves the context as a clean clone has it", async () => {
    const dockerfile = "FROM scratch\nCOPY --chmod=644 src/app.py /\nCOPY --from=other . /\n";
    const [laptop, clean] = [await checkout(dockerfile, LOCAL), await checkout(dockerfile, {})];
    expect((await sourcesOf(laptop)).digest).toBe((await sourcesOf(clean)).digest);
  });

  test.each([
    ['COPY ["src", "/"]', "ignored-file"],
    ["RUN --mount=type=bind,target=/x true", "ignored-file"],
    ["COPY src/local.py /", undefined],
  ])("%s gives %s", async (line, code) => {
    const project = await checkout(`FROM scratch\n${line}\n`, { "app/src/local.py": "x" });
    expect((await sourcesOf(project).catch((error) => error)).code).toBe(code);
  });
});

test.each([
  ["FROM a\nARG NPM_TOKEN", {}, true],
  ["FROM a AS base\nARG OTHER=1 NPM_TOKEN\nFROM base", {}, true],
  ["FROM a AS build\nARG NPM_TOKEN\nFROM b", { target: "build" }, true],
  ["FROM a AS build\nARG NPM_TOKEN\nFROM b\nCOPY --from=build /a /a", {}, false],
  ["ARG NPM_TOKEN\nFROM a\nARG STAGE USE_TOKEN", {}, false],
])("with %j and %j, a secret argument is refused: %s", async (text, more, isRefused) => {
  const args = { NPM_TOKEN: "s3cr3t-value", STAGE: "production", USE_TOKEN: true };
  const project = new Project({ "app/Dockerfile": text });
  project.configure({ packages: { app: { image: { repository: "app", context: "app", args, ...more } } } });
  const error = await withContext(project, async (context, { recipe }) =>
    refuseSecretArguments(recipe, new Dockerfile(text), context),
  ).catch((thrown) => thrown);
  expect(error?.code).toBe(isRefused ? "secret-in-image" : undefined);
  expect(`${error?.message} ${error?.fix}`).not.toContain("s3cr3t");
});
