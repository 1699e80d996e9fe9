import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { parse } from "yaml";
import { succeed } from "../../rig/process.ts";
import { Project } from "../../rig/project.ts";
import { readZip, unzip } from "../../rig/zip.ts";
import { digestsOf, machine, startIndex, wheel } from "../builders/support.ts";
import { PYTHON, shipOf } from "./support.ts";

/** A source archive with a build back end of its own, which copies the wheel that it holds. */
async function sdist(name, files, options) {
  const backend = `import glob, shutil
def build_wheel(folder, config_settings=None, metadata_directory=None):
    [wheel] = glob.glob("*.whl")
    shutil.copy(wheel, folder)
    return wheel
`;
  const { dir } = new Project({
    ...(await wheel(name, "1.0", files, options)),
    "backend.py": backend,
    "pyproject.toml": '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n',
  });
  await succeed("tar", ["-czf", "sdist", "project"], { cwd: join(dir, "..") });
  return { [`${name}-1.0.tar.gz`]: readFileSync(join(dir, "../sdist")) };
}

let archives;
let index;
beforeAll(async () => {
  const made = await Promise.all([
    sdist("outer", { "outer.py": "from inner import value" }, { requires: ["inner>=1"] }),
    sdist("inner", { "inner.py": "value = 42" }),
    sdist("native", { "native.py": "" }, { tag: `cp313-cp313-linux_${process.arch === "x64" ? "x86_64" : "aarch64"}` }),
    wheel("hooked", "1.0", { "hooked.pth": "inside\n", "inside/deep.py": "value = 7" }),
    wheel("setuptools", "1.0", {
      "distutils-precedence.pth": "import sys, _shim; sys.modules['distutils'] = _shim\n",
      "_shim.py": "value = 8",
    }),
    wheel("dataclasses", "0.6", { "dataclasses.py": "raise SystemError", "cgi.py": "value = 9" }),
    wheel(
      "serve",
      "1.0",
      { "serve.py": 'def main(): print("serving")', "broken.py": "print 1" },
      { entryPoints: "[console_scripts]\nserve = serve:main\nother = serve:main\n" },
    ),
  ]);
  archives = Object.assign({}, ...made);
  index = await startIndex(archives);
});
afterAll(() => index.stop());

const onMachine = () => machine({ UV_DEFAULT_INDEX: `${index.url}/simple`, PIP_INDEX_URL: `${index.url}/simple` });
const fn = (requirements, code, build = {}) => ({
  ...PYTHON,
  build: { use: "python", ...build },
  files: { "requirements.txt": requirements, "app.py": code },
});
const answering = (module) => `import ${module}\ndef handler(event, context): return ${module}.value`;

test.each(["uv", "pip"])("%s builds sdists that are pure Python, and refuses others", async (installer) => {
  const hash = createHash("sha256").update(archives["inner-1.0.tar.gz"]).digest("hex");
  const { ship, call } = await shipOf(
    {
      plain: fn("outer==1.0", answering("outer"), { installer }),
      hashed: fn(`inner==1.0 ; python_version > "3" --hash=sha256:${hash}`, answering("inner"), { installer }),
      tampered: fn(`inner==1.0 --hash=sha256:${"0".repeat(64)}`, answering("inner"), { installer }),
      native: fn("native==1.0", answering("native"), { installer }),
    },
    onMachine(),
  );
  expect([await call("plain"), await call("hashed")]).toEqual([42, 42]);
  await expect(ship.test({ only: ["tampered"] })).rejects.toMatchObject({ detail: expect.stringMatching(/hash/i) });
  await expect(ship.test({ only: ["native"] })).rejects.toMatchObject({
    code: "no-wheel",
    message: expect.stringMatching(/"native".*pure Python/),
  });
});

test("a function that a script starts has its dependencies' commands", async () => {
  const files = { "requirements.txt": "serve==1.0", "run.sh": "#!/bin/sh\nPATH=$PATH:$PWD/bin exec serve\n" };
  const web = { runtime: PYTHON.runtime, build: "python", files };
  const { ship, project } = await shipOf({ named: { ...web, handler: "run.sh" }, unnamed: web }, onMachine());
  await ship.build({ strict: true });
  expect(await succeed("./run.sh", [], { cwd: await unzip(project.zip("named")) })).toBe("serving\n");
  const zip = await readZip(project.zip("unnamed"));
  expect(Object.keys(zip).filter((path) => path.startsWith("bin/"))).toEqual(["bin/serve"]);
  expect(zip["bin/serve"].text).toMatch(/^#!\/usr\/bin\/env python3\n/);
});

test("compile ships bytecode that is used, and is the same from any checkout", async () => {
  const code = `import serve, shared
def handler(event, context):
    return [open(module.__cached__, "rb").read(8)[4] for module in (serve, shared, __import__("app"))]`;
  const packages = {
    api: { ...fn("serve==1.0", code, { compile: true }), layers: ["lib"] },
    lib: {
      runtime: PYTHON.runtime,
      layer: true,
      build: { use: "python", compile: true },
      files: { "shared.py": "x = {'a', 'b'}" },
    },
  };
  const [first, second] = [await shipOf(packages, onMachine()), await shipOf(packages, onMachine())];
  expect(digestsOf(await first.ship.build())).toEqual(digestsOf(await second.ship.build()));
  const [UNCHECKED_HASH, CHECKED_HASH] = [1, 3];
  expect(await first.call("api")).toEqual([UNCHECKED_HASH, CHECKED_HASH, UNCHECKED_HASH]);
  first.project.write({ "api/app.py": "def handler(event, context): return 2" });
  expect(await first.call("api")).toBe(2);
});

test("init turns compile on where this machine has the runtime's Python", async () => {
  const call = (name, runtime) => `module "${name}" {
  source        = "terraform-aws-modules/lambda/aws"
  function_name = "${name}"
  runtime       = "${runtime}"
  handler       = "app.handler"
  source_path   = "${name}"
}
`;
  const sources = ["a", "b"].flatMap((name) => [
    [`${name}/app.py`, ""],
    [`${name}/requirements.txt`, ""],
  ]);
  const project = new Project({
    ...Object.fromEntries(sources),
    "main.tf": call("a", "python3.13") + call("b", "python3.99"),
  });
  await project.ship(["init"]);
  const { a, b } = parse(project.read("lambda-ship.yaml")).packages;
  expect([a.build, b.build]).toEqual([{ use: "python", compile: true }, "python"]);
});

test("path files work, and an old backport does not hide the standard library", async () => {
  const code =
    "import dataclasses, cgi, deep, distutils\ndef handler(event, context): return [deep.value, distutils.value, cgi.value]";
  const requirements = { "requirements.txt": "hooked==1.0\nsetuptools==1.0\ndataclasses==0.6" };
  const packages = {
    own: { ...PYTHON, build: "python", layers: [], files: { ...requirements, "app.py": code } },
    deps: { layer: true, runtime: PYTHON.runtime, build: "python", files: requirements },
    layered: { ...PYTHON, layers: ["deps"], files: { "app.py": code } },
  };
  const { ship, call } = await shipOf(packages, onMachine());
  await ship.build({ strict: true });
  expect([await call("own"), await call("layered")]).toEqual([
    [7, 8, 9],
    [7, 8, 9],
  ]);
});

test("a later layer's file wins over an earlier layer's bytecode", async () => {
  const layer = (value, more) => ({
    layer: true,
    runtime: PYTHON.runtime,
    files: { "util.py": `value = ${value}` },
    ...more,
  });
  const { call } = await shipOf({
    base: layer(1, { build: { use: "python", compile: true } }),
    later: layer(2),
    api: {
      ...PYTHON,
      layers: ["base", "later"],
      files: { "app.py": "import util\ndef handler(event, context): return util.value" },
    },
  });
  expect(await call("api")).toBe(2);
});
