import { chmodSync, renameSync } from "node:fs";
import { join } from "node:path";
import JSZip from "jszip";
import { afterAll, beforeAll, expect, test } from "vitest";
import { expectNeverStale } from "../../rig/never-stale.ts";
import { Project, temporaryFolder } from "../../rig/project.ts";
import { readZip } from "../../rig/zip.ts";
import {
  codeIn,
  moduleWheel,
  offlineMachine,
  POETRY_BACKEND,
  poetryCore,
  startWatchedIndex,
} from "./python-support.ts";
import { digestsOf, TOKEN, wheel } from "./support.ts";

let index;
let other;
const served = {};
beforeAll(async () => {
  const tagged = (name, version, tag) =>
    moduleWheel(name, version, `${version} ${tag}`, { tag: `cp311-cp311-${tag}_x86_64` });
  const needsPatch = await moduleWheel("patched", "2.0", "2.0", { requires: ["base\nRequires-Python: >=3.12.3"] });
  const made = await Promise.all([
    ...["1.0", "2.0"].map((version) => moduleWheel("lib", version)),
    ...["base", "patched"].map((name) => moduleWheel(name, "1.0")),
    tagged("frame", "1.0", "manylinux2014"),
    tagged("frame", "2.0", "manylinux_2_24"),
    tagged("frame", "3.0", "manylinux_2_28"),
    ...["manylinux2014", "manylinux_2_24", "manylinux_2_28"].map((tag) => tagged("both", "1.0", tag)),
  ]);
  index = await startWatchedIndex(Object.assign(served, poetryCore(), needsPatch, ...made));
  other = await startWatchedIndex({
    ...poetryCore(),
    ...(await moduleWheel("lib", "1.0", "other")),
    ...(await moduleWheel("lib", "2.0", "other 2")),
  });
});
afterAll(() => {
  index.stop();
  other.stop();
});

const onIndex = (more = {}) =>
  offlineMachine({ UV_DEFAULT_INDEX: `${index.url}/simple`, PIP_INDEX_URL: `${index.url}/simple`, ...more });
const under = (folder, files) =>
  Object.fromEntries(Object.entries(files).map(([name, bytes]) => [`${folder}/${name}`, bytes]));
const withInstaller = (installer) => ({ build: { use: "python", installer } });

function projectOf(files, on, packages = { api: { source: "api" } }) {
  return new Project(files, on).configure({ defaults: { runtime: "python3.13", build: "python" }, packages });
}

async function libAfterBuild(project, name = "api") {
  await project.build();
  return (await codeIn(project, name))["lib.py"];
}

test("a variable in a wheel's URL chooses the wheel, and a token in it does not", async () => {
  const on = onIndex({ VERSION: "1.0", TOKEN });
  const url = `${index.url.replace("//", "//ci:${TOKEN}@")}/private/files/lib-\${VERSION}-py3-none-any.whl`;
  const project = projectOf({ "api/requirements.txt": `lib @ ${url}` }, on);
  expect(await libAfterBuild(project)).toBe("1.0");
  project.env.VERSION = "2.0";
  expect(await libAfterBuild(project)).toBe("2.0");
  on.calls();
  project.remove(".lambda-ship/cache").env.TOKEN = "rotated";
  expect([await libAfterBuild(project), on.calls()]).toEqual(["2.0", []]);
});

test("a wheel that is rebuilt under the same version ships, and its folder does not", async () => {
  const project = projectOf({ "api/requirements.txt": "--no-index --find-links wheels\nlib==1.0" }, offlineMachine());
  for (const text of ["old", "new"]) {
    await project.write(under("api/wheels", await moduleWheel("lib", "1.0", text))).build();
    expect(await codeIn(project, "api")).toEqual({ "lib.py": text });
  }
});

test("a machine's local index is no input where the requirements say --no-index", async () => {
  const project = projectOf({ "api/requirements.txt": "--no-index\n--find-links wheels\nlib==1.0" }, offlineMachine());
  await project.write(under("api/wheels", await moduleWheel("lib", "1.0"))).write({ "simple/lib/index.html": "" });
  const env = { UV_INDEX: `file://${project.path("simple")}` };
  const said = async () => Object.values(await project.ship(["build"], { env })).join("\n");
  expect(await said()).toMatch(/^(?!.*cannot see).*Wrote/s);
  project.write({ "api/requirements.txt": "--find-links wheels\nlib==1.0" });
  expect(await said()).toContain("the index in simple has a page");
});

test("packages with the same requirements get the wheels that their own uv.toml names", async () => {
  const project = projectOf({}, offlineMachine({ UV_DEFAULT_INDEX: undefined }), {
    a: { source: "a" },
    b: { source: "b" },
  });
  for (const name of ["a", "b"]) {
    const settings = { "uv.toml": 'no-index = true\nfind-links = ["wheels"]\n', "requirements.txt": "lib==1.0" };
    project.write(under(name, { ...settings, ...under("wheels", await moduleWheel("lib", "1.0", name)) }));
  }
  await project.build();
  expect([await codeIn(project, "a"), await codeIn(project, "b")]).toEqual([{ "lib.py": "a" }, { "lib.py": "b" }]);
});

test.each([
  ["pip.conf", undefined, "pip3 install"],
  ["PIP_INDEX_URL", undefined, "pip3 install"],
  ["pip.conf", "uv", "uv pip"],
])("the index in %s is the only one asked while uv is on PATH, with installer %s", async (where, installer, call) => {
  const url = `${other.url.replace("//", `//ci:${TOKEN}@`)}/private/simple`;
  const on = offlineMachine({
    UV_DEFAULT_INDEX: undefined,
    PIP_CONFIG_FILE: undefined,
    PIP_INDEX_URL: where === "pip.conf" ? undefined : url,
  });
  if (where === "pip.conf")
    new Project({ ".config/pip/pip.conf": `[global]\nindex-url = ${url}\n` }, { dir: on.env.HOME });
  const project = projectOf({ "api/requirements.txt": "lib==1.0" }, on, {
    api: { source: "api", ...withInstaller(installer) },
  });
  expect([await libAfterBuild(project), on.calls()]).toEqual(["other", [call]]);
});

test("an index that only uv's settings name is not left to pip", async () => {
  const PATH = new Project({ pip3: { content: "#!/bin/sh\nexit 3\n", mode: 0o755 } }).dir;
  const project = projectOf({ "api/requirements.txt": "lib==1.0" }, onIndex({ PATH, PIP_INDEX_URL: undefined }));
  expect(await project.failure()).toMatchObject({
    code: "tool-missing",
    message: expect.stringContaining("uv's settings"),
  });
});

test("uv and pip take the wheels that a runtime's glibc and patch release allow", async () => {
  const files = { "old/requirements.txt": "frame\nboth==1.0", "new/requirements.txt": "patched" };
  const packages = ["uv", "pip"].flatMap((installer) => [
    [`old-${installer}`, { source: "old", runtime: "python3.11", ...withInstaller(installer) }],
    [`new-${installer}`, { source: "new", runtime: "python3.12", ...withInstaller(installer) }],
  ]);
  const project = projectOf(files, onIndex(), Object.fromEntries(packages));
  const digests = digestsOf(await project.build());
  expect(await codeIn(project, "old-uv")).toEqual({ "frame.py": "2.0 manylinux_2_24", "both.py": "1.0 manylinux2014" });
  expect(await codeIn(project, "new-uv")).toEqual({ "patched.py": "2.0", "base.py": "1.0" });
  expect([digests["old-pip"], digests["new-pip"]]).toEqual([digests["old-uv"], digests["new-uv"]]);
  const failure = await project.write({ "old/requirements.txt": "frame==3.0" }).failure(["build", "--only", "old-uv"]);
  expect(failure).toMatchObject({ code: "no-wheel", message: expect.stringContaining('"frame"') });
});

test("what pip install -t left in the source is an error that names it, and a patch can be allowed", async () => {
  const project = projectOf({ "api/requirements.txt": "lib==2.0" }, onIndex());
  await project.exec("uv", ["pip", "install", "--target", "api", "lib==1.0"]);
  expect(await project.failure()).toMatchObject({
    code: "dependency-leftovers",
    message: expect.stringContaining('"lib.py", "lib-1.0.dist-info"'),
  });
  expect((await project.remove("api/lib-1.0.dist-info").failure()).code).toBe("dependency-leftovers");
  expect(await libAfterBuild(projectOf({}, project, { api: { source: "api", allow: ["dependency-replaced"] } }))).toBe(
    "1.0",
  );
});

test("a wheel's program is executable in a checkout without permission bits, and from the cache", async () => {
  const [[name, bytes]] = Object.entries(await wheel("lib", "1.0", { "lib/tool": "#!/bin/sh\n", "lib/data": "" }));
  const zip = await JSZip.loadAsync(bytes);
  zip.file("lib/tool", "#!/bin/sh\n", { unixPermissions: 0o100755, createFolders: false });
  const files = {
    [name]: await zip.generateAsync({ type: "nodebuffer", platform: "UNIX" }),
    "api/requirements.txt": `../${name}`,
  };
  const on = offlineMachine();
  const project = projectOf(files, on);
  await project.exec("sh", ["-c", "git init -q && git config core.filemode false"]);
  for (const text of ["first", "second"]) {
    await project.write({ "api/app.py": text }).build();
    expect(await readZip(project.zip("api"))).toMatchObject({
      "lib/tool": { mode: "100755" },
      "lib/data": { mode: "100644" },
    });
    await project.exec("chmod", ["-R", "a+x", ".lambda-ship/cache/dependencies"]);
  }
  expect(on.calls()).toEqual(["uv pip"]);
});

test("an included URL and a git branch are read on every build, and a commit only once", async () => {
  const repository = new Project({ "pyproject.toml": `[project]\nname = "tool"\nversion = "1"\n${POETRY_BACKEND}` });
  const on = onIndex();
  const requirements = `-r ${index.url}/files/base.txt\ntool @ git+file://${repository.dir}`;
  const project = projectOf({ "api/requirements.txt": requirements }, on);
  let commit;
  for (const version of ["1.0", "2.0"]) {
    served["base.txt"] = `lib==${version}\n`;
    commit = await repository.write({ "tool.py": version }).commit();
    await project.build();
    expect(await codeIn(project, "api")).toEqual({ "lib.py": version, "tool.py": version });
  }
  expect(project.exists(".lambda-ship/store/_meta/v1/fingerprints")).toBe(false);

  await repository.write({ "tool.py": "3.0" }).commit();
  await project.write({ "api/requirements.txt": `tool @ git+file://${repository.dir}@${commit}` }).build();
  on.calls();
  await project.remove(".lambda-ship/cache").build();
  expect([await codeIn(project, "api"), on.calls()]).toEqual([{ "tool.py": "2.0" }, []]);
});

test("after any edit, a Python build equals one with an empty store and empty caches", async () => {
  const locked = (version) =>
    `[project]\nname = "job"\nversion = "1"\nrequires-python = ">=3.13"\ndependencies = ["lib==${version}"]\n`;
  const files = {
    "api/app.py": "",
    "api/requirements.txt": "-r ${SHARED}/common.txt\n-f wheels\nown==1.0\nlib==${LIB}\n../common\n",
    ...under("api/wheels", await moduleWheel("own", "1.0")),
    "one/common.txt": "",
    "two/common.txt": "./../vendor/extra-1.0-py3-none-any.whl\n",
    ...under("vendor", await moduleWheel("extra", "1.0")),
    "common/pyproject.toml": `[project]\nname = "common"\nversion = "1"\n${POETRY_BACKEND}`,
    "common/common/__init__.py": "",
    "common/common/a.py": "",
    "shared/a.txt": "a",
    "shared/b.txt": "b",
    "api/linked.txt": { link: "../shared/a.txt" },
    "job/pyproject.toml": locked("1.0"),
  };
  const on = offlineMachine({ UV_DEFAULT_INDEX: undefined, SHARED: "../one", LIB: "1.0" });
  const project = projectOf(files, on, { api: { source: "api" }, job: { source: "job" } });
  const useIndex = ({ url }) => project.write({ "uv.toml": `[[index]]\nurl = "${url}/simple"\ndefault = true\n` });
  const lock = () => project.exec("uv", ["lock"], { cwd: "job" });
  useIndex(index);
  await lock();
  const text = (random) => random.bytes(4).toString("hex");
  const turns =
    (...values) =>
    () =>
      values[values.push(values.shift()) - 1];
  const [lib, shared, target, source, mode, pin, pruned, names] = [
    turns("2.0", "1.0"),
    turns("../two", "../one"),
    turns("b", "a"),
    turns(other, index),
    turns(0o755, 0o644),
    turns("2.0", "1.0"),
    turns(["*.dist-info"], []),
    turns(["a.py", "b.py"], ["b.py", "a.py"]),
  ];
  const edits = {
    "edit the handler": (_, random) => project.write({ "api/app.py": text(random) }),
    "edit a local project": (_, random) => project.write({ "common/common/__init__.py": text(random) }),
    "rename in a local project": () => renameSync(...names().map((name) => project.path("common/common", name))),
    "change a mode in a local project": () => chmodSync(project.path("common/common/__init__.py"), mode()),
    "retarget a link": () =>
      project.remove("api/linked.txt").write({ "api/linked.txt": { link: `../shared/${target()}.txt` } }),
    "rebuild a wheel in a folder": async (_, random) =>
      project.write(under("api/wheels", await moduleWheel("own", "1.0", text(random)))),
    "rebuild a named wheel": async (_, random) =>
      project.write(under("vendor", await moduleWheel("extra", "1.0", text(random)))),
    "change a version variable": () => Object.assign(project.env, { LIB: lib() }),
    "include another file": () => Object.assign(project.env, { SHARED: shared() }),
    "change the index": () => useIndex(source()),
    "lock another version": () => project.write({ "job/pyproject.toml": locked(pin()) }) && lock(),
    "change the config": () =>
      projectOf({}, project, {
        api: { source: "api", build: { use: "python", prune: pruned() } },
        job: { source: "job" },
      }),
  };
  await expectNeverStale(project, edits, { coldEnv: () => ({ UV_CACHE_DIR: join(temporaryFolder(), "uv") }) });
});
