import { readdirSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { Project, temporaryFolder } from "../../rig/project.ts";
import { startMinio } from "../../rig/servers.ts";
import { moduleWheel, offlineMachine, POETRY_BACKEND, poetryCore } from "./python-support.ts";
import { checkoutOn, machine, startIndex } from "./support.ts";

let minio;
beforeAll(async () => {
  minio = await startMinio();
});
afterAll(() => minio.stop());

/** A team whose function needs top==1.0, which needs any dep. `release` publishes dep 2.0. */
async function team({ installer, config = {}, files = {} } = {}) {
  const served = {
    ...poetryCore(),
    ...(await moduleWheel("top", "1.0", "top", { requires: ["dep"] })),
    ...(await moduleWheel("top", "2.0", "top", { requires: ["dep>=2"] })),
    ...(await moduleWheel("dep", "1.0")),
  };
  const index = await startIndex(served);
  onTestFinished(() => index.stop());
  const simple = `${index.url}/simple`;
  const newMachine = () =>
    offlineMachine({ UV_DEFAULT_INDEX: simple, PIP_INDEX_URL: simple, AWS_ENDPOINT_URL: minio.url });
  const origin = new Project({ "api/app.py": "1", "api/requirements.txt": "top==1.0", ...files }).configure({
    store: { bucket: await minio.createBucket(), prefix: "shop" },
    packages: { api: { source: "api", runtime: "python3.13", build: { use: "python", installer } } },
    ...config,
  });
  const join = () => {
    const on = newMachine();
    return Object.assign(checkoutOn(on, origin), { calls: on.calls });
  };
  return { join, release: async () => Object.assign(served, await moduleWheel("dep", "2.0")) };
}

/** The version of dep that a build after `edits` ships. */
async function depAfter(project, edits, ...args) {
  await project.write(edits).build(...args);
  const stack = args.includes("--stack") ? args.slice(args.indexOf("--stack")).slice(0, 2) : [];
  return (await project.json(["sbom", ...stack])).components
    .flatMap((each) => [each, ...(each.components ?? [])])
    .find(({ name }) => name === "dep").version;
}

describe("the Python resolution", () => {
  test.each(["uv", "pip"])("is the same on every machine, until --refresh moves it for all: %s", async (installer) => {
    const { join, release } = await team({ installer });
    const [laptop, ci] = [join(), join()];
    expect(await depAfter(laptop, {})).toBe("1.0");
    await release();
    expect(await depAfter(ci, { "api/app.py": "2" })).toBe("1.0");
    laptop.calls();
    expect([await depAfter(laptop, { "api/app.py": "3" }), laptop.calls()]).toEqual(["1.0", []]);

    expect(await depAfter(ci, {}, "--refresh")).toBe("2.0");
    const { dependencies } = (await laptop.json(["preview"])).packages.api;
    expect(dependencies).toMatchObject([{ name: "dep", from: ["1.0"], to: ["2.0"] }]);
    expect(await depAfter(laptop, {}), "untouched sources").toBe("2.0");
    expect(await depAfter(laptop, { "api/app.py": "1" }), "sources that were built before").toBe("2.0");
    expect(await depAfter(laptop, { "api/app.py": "# a comment" })).toBe("2.0");
  });

  test("moves with the requirements, and not with a comment or a local project's code", async () => {
    const files = {
      "api/requirements.txt": "top==1.0\n../common",
      "common/pyproject.toml": `[project]\nname = "common"\nversion = "1"\n${POETRY_BACKEND}`,
      "common/common.py": "1",
    };
    const { join, release } = await team({ files });
    expect(await depAfter(join(), {})).toBe("1.0");
    await release();
    const project = join();
    expect(
      await depAfter(project, { "common/common.py": "2", "api/requirements.txt": "# why\ntop==1.0\n../common" }),
    ).toBe("1.0");
    expect(await depAfter(project, { "api/requirements.txt": "top==1.0" })).toBe("2.0");
  });

  test("starts from the released zip in a store that has no pins, unless the requirements rule that out", async () => {
    const { join, release } = await team({ config: { store: undefined } });
    const project = join();
    const forgetPins = () => project.remove(".lambda-ship/store/_meta/v1/pins", ".lambda-ship/cache");
    expect(await depAfter(project, {})).toBe("1.0");
    await release();
    project.env.UV_CACHE_DIR = temporaryFolder();
    expect(await depAfter(forgetPins(), { "api/app.py": "2" })).toBe("1.0");
    expect(await depAfter(forgetPins(), { "api/requirements.txt": "top==2.0" })).toBe("2.0");
  });

  test("of a dev stack serves no other stack, except through promote", async () => {
    const { join, release } = await team({ config: { stacks: { sandbox: { dev: true }, prod: null } } });
    const project = join();
    await project.commit();
    expect(await depAfter(project, {}, "--stack", "prod")).toBe("1.0");
    await release();
    expect(await depAfter(project, {}, "--stack", "sandbox", "--refresh")).toBe("2.0");
    const { release: id } = await project.build("--stack", "sandbox");
    expect(await depAfter(project, { "api/app.py": "2" }, "--stack", "prod")).toBe("1.0");
    await project.json(["promote", "--from", "sandbox", "--to", "prod", "--release", id]);
    expect(await depAfter(project, { "api/app.py": "3" }, "--stack", "prod")).toBe("2.0");
  });
});

test("Go's version is asked for, and only --refresh or go.mod moves it", async () => {
  const goMod = "module api\ngo 1.21\n";
  const main = (number) => ({ "api/main.go": `package main\nfunc main() { println(${number}) }\n` });
  const project = new Project(
    { "api/go.mod": goMod, ...main(1) },
    machine({ GOCACHE: join(temporaryFolder(), "go"), GOPATH: temporaryFolder() }),
  );
  await project.configure({ packages: { api: { source: "api", runtime: "provided.al2023", build: "go" } } }).build();
  const folder = ".lambda-ship/store/_meta/v1/pins/api";
  const path = `${folder}/${readdirSync(project.path(folder))[0]}`;
  const pinned = () => JSON.parse(project.read(path)).versions.go;
  const own = (await project.exec("go", ["env", "GOVERSION"])).trim().split(" ")[0];
  expect(pinned()).toBe(own);
  await project.write(main(2)).build();

  // As a colleague with another Go would have written it.
  const pinAnother = () => project.write({ [path]: project.read(path).replace(own, "go1.22.3") });
  const error = await pinAnother().write(main(3)).failure();
  expect(error, error.detail).toMatchObject({
    code: "pin-unavailable",
    fix: expect.stringMatching(/go1\.22\.3.*build --refresh/),
  });
  await project.build("--refresh");
  expect(pinned()).toBe(own);
  await pinAnother()
    .write({ "api/go.mod": goMod.replace("1.21", "1.22") })
    .build();
});
