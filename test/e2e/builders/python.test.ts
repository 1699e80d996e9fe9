import { readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { elf } from "../../rig/binaries.ts";
import { rigDir } from "../../rig/environment.ts";
import { succeed, waitFor } from "../../rig/process.ts";
import { Project, temporaryFolder } from "../../rig/project.ts";
import { namesIn, readZip, unzip } from "../../rig/zip.ts";
import { checkoutOn, cpuOf, digestsOf, filesHolding, machine, startIndex, TOKEN, treeOf, wheel } from "./support.ts";

const HANDLER = `
import importlib.metadata, greet
def handler(event=None, context=None): return f"{greet.word} {importlib.metadata.version('greet')}"
`;

/** A build back end with no dependencies, which litters its project as setuptools does. */
const BACKEND = `
import os, zipfile
def build_wheel(folder, config_settings=None, metadata_directory=None):
    os.makedirs("build", exist_ok=True)
    with zipfile.ZipFile(os.path.join(folder, "common-1-py3-none-any.whl"), "w") as wheel:
        wheel.write("common.py")
        wheel.writestr("common-1.dist-info/METADATA", "Metadata-Version: 2.1\\nName: common\\nVersion: 1\\n")
        wheel.writestr("common-1.dist-info/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n")
        wheel.writestr("common-1.dist-info/RECORD", "common-1.dist-info/RECORD,,\\n")
    return "common-1-py3-none-any.whl"
`;
const COMMON = {
  "common/common.py": "word = 'shared'\n",
  "common/backend.py": BACKEND,
  "common/pyproject.toml": `[project]\nname = "common"\nversion = "1"\n[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n`,
};

let index;
let wheels;
beforeAll(async () => {
  const native = (cpu, tag) => wheel("native", "1.0", { "native/core.so": elf(cpu), "native/tag": tag }, { tag });
  const greet = {
    "greet/__init__.py": "word = 'hello'\n",
    "greet/docs/.env": "",
    "greet/.netrc": "",
    "greet-1.0.data/scripts/greet-tool": "#!python\nprint(1)\n",
    "greet-1.0.data/data/share/greet.txt": "data",
  };
  const made = await Promise.all([
    wheel("greet", "1.0", greet, { requires: ["base"], entryPoints: "[console_scripts]\ngreet = greet:main\n" }),
    wheel("greet", "2.0", { "greet/__init__.py": "word = 'hi'\n" }),
    ...["base", "armonly", "oldonly", "devtool"].map((name) => wheel(name, "1.0", { [`${name}.py`]: "" })),
    wheel("maconly", "1.0", { "maconly.py": "" }, { tag: "py3-none-macosx_11_0_arm64" }),
    native("x86_64", "cp313-cp313-manylinux_2_28_x86_64"),
    native("arm64", "cp313-cp313-manylinux_2_28_aarch64"),
    native("arm64", "cp311-cp311-manylinux_2_28_aarch64"),
    native("arm64", "cp311-cp311-manylinux2014_aarch64"),
  ]);
  wheels = Object.assign({ "sourceonly-1.0.tar.gz": "never opened" }, ...made);
  index = await startIndex(wheels);
});
afterAll(() => index.stop());

const newMachine = () => machine({ UV_DEFAULT_INDEX: `${index.url}/simple`, PIP_INDEX_URL: `${index.url}/simple` });

function api(files, on, pkg = {}) {
  return new Project({ "api/app.py": HANDLER, ...files }, on).configure({
    packages: { api: { source: "api", runtime: "python3.13", handler: "app.handler", build: "python", ...pkg } },
  });
}

async function python(zip, code = "import app; print(app.handler())", folder = ".") {
  return (await succeed("python3", ["-S", "-c", code], { cwd: join(await unzip(zip), folder) })).trim();
}

test("uv and pip, on two machines, make one package that runs and keeps its metadata", async () => {
  const [first, second] = [newMachine(), newMachine()];
  const files = { "api/requirements.txt": "greet==1.0\n", "api/env/pyvenv.cfg": "", "api/.venv/x.py": "" };
  const project = api(files, first);
  const before = treeOf(project);
  const built = await project.build();
  expect(first.calls()).toEqual(["uv pip"]);
  expect(treeOf(project)).toEqual(before);
  expect(await python(project.zip("api"))).toBe("hello 1.0");
  const listed = "import importlib.metadata as m; print(*[f for f in m.files('greet') if 'dist-info' not in str(f)])";
  expect(await python(project.zip("api"), listed)).toBe("greet/__init__.py greet/docs/.env share/greet.txt");
  const zip = await readZip(project.zip("api"));
  expect(
    Object.keys(zip).filter((name) => !/\.dist-info\/(METADATA|WHEEL|RECORD|entry_points.txt)$/.test(name)),
  ).toEqual(["app.py", "base.py", "bin/greet-tool", "greet/__init__.py", "greet/docs/.env", "share/greet.txt"]);
  expect(zip["bin/greet-tool"].text).toBe("#!/usr/bin/env python3\nprint(1)\n");

  expect(digestsOf(await checkoutOn(newMachine(), project).build())).toEqual(digestsOf(built));
  const withPip = api(files, second, { build: { use: "python", installer: "pip" } });
  const builtWithPip = await withPip.build();
  expect(second.calls()).toEqual(["pip3 install"]);
  expect(await readZip(withPip.zip("api"))).toEqual(zip);
  expect(digestsOf(builtWithPip)).toEqual(digestsOf(built));
});

test.each(["uv", "pip"])(
  "%s takes wheels and markers for the function's platform, not the host's",
  async (installer) => {
    const requirements = [
      "native==1.0",
      'armonly==1.0; platform_machine == "aarch64"',
      'oldonly==1.0; python_version < "3.12"',
      'maconly==1.0; sys_platform == "darwin"',
    ];
    const project = new Project({ "deps/requirements.txt": requirements.join("\n") }, newMachine()).configure({
      defaults: { build: { use: "python", installer } },
      packages: {
        intel: { source: "deps", runtime: "python3.13" },
        old: { source: "deps", runtime: "python3.11", architecture: "arm64" },
      },
    });
    await project.build();
    const [intel, old] = [await unzip(project.zip("intel")), await unzip(project.zip("old"))];
    expect([intel, old].map((folder) => cpuOf(join(folder, "native/core.so")))).toEqual(["x86_64", "arm64"]);
    expect((await readZip(project.zip("old")))["native/tag"].text).toBe("cp311-cp311-manylinux2014_aarch64");
    const modules = (folder) => readdirSync(folder).filter((name) => name.endsWith(".py"));
    expect([modules(intel), modules(old)]).toEqual([[], ["armonly.py", "oldonly.py"]]);
  },
);

test.each([
  ["uv", "sourceonly"],
  ["uv", "maconly"],
  ["pip", "sourceonly"],
])("with %s, the error names %s, which has no wheel for the target", async (installer, name) => {
  const project = api({ "api/requirements.txt": `greet==1.0\n${name}==1.0\n` }, newMachine(), {
    build: { use: "python", installer },
  });
  expect(await project.failure()).toMatchObject({ code: "no-wheel", message: expect.stringContaining(`"${name}"`) });
  expect(readdirSync(project.path(".lambda-ship/cache/dependencies"))).toEqual([]);
});

test.each(["uv", "pip"])(
  "%s follows includes, constraints, local wheels and projects outside the source",
  async (installer) => {
    const base = "base-1.0-py3-none-any.whl";
    const files = {
      ...COMMON,
      [`vendor/${base}`]: wheels[base],
      "deps/api.txt": "-r common.txt\n-c pins.txt\ngreet  # pinned in pins.txt\n",
      "deps/common.txt": `-e ../common\n../vendor/${base} ; sys_platform == "linux"\n`,
      "deps/pins.txt": "greet==1.0\n",
    };
    const project = api(files, newMachine(), { build: { use: "python", requirements: "../deps/api.txt", installer } });
    const before = treeOf(project);
    expect((await project.build()).stderr).not.toContain("does not pin");
    expect(treeOf(project)).toEqual(before);
    const code = "import app, base, common; print(app.handler(), common.word)";
    expect(await python(project.zip("api"), code)).toBe("hello 1.0 shared");
    if (installer === "pip") return;
    await project.write({ "common/common.py": "word = 'edited'\n" }).build();
    expect(await python(project.zip("api"), code)).toBe("hello 1.0 edited");
    await project.write({ "deps/pins.txt": "greet==2.0\n" }).build();
    expect(await python(project.zip("api"), code)).toBe("hi 2.0 edited");
  },
);

test("a uv workspace gives a member its locked versions, its siblings and its private index, without dev groups", async () => {
  const on = machine({
    UV_INDEX_ACME_USERNAME: "ci",
    UV_INDEX_ACME_PASSWORD: TOKEN,
    UV_DEFAULT_INDEX: `${index.url}/simple`,
  });
  const member = (dependencies) =>
    `[project]\nname = "api"\nversion = "1"\nrequires-python = ">=3.13"\ndependencies = ${JSON.stringify(dependencies)}\n` +
    `[project.optional-dependencies]\nArm = ["armonly"]\n[dependency-groups]\ndev = ["devtool"]\n` +
    `[tool.uv.sources]\ncommon = { workspace = true }\ngreet = { index = "acme" }\n`;
  const root = `[tool.uv.workspace]\nmembers = ["api", "common"]\n[[tool.uv.index]]\nname = "acme"\nurl = "${index.url}/private/simple"\nexplicit = true\n`;
  const project = api(
    { ...COMMON, "pyproject.toml": root, "api/pyproject.toml": member(["greet <2, >=1.0", "common"]) },
    on,
    {
      build: { use: "python", extras: ["arm"] },
    },
  );
  expect((await project.failure()).code).toBe("lockfile-missing");
  await project.exec("uv", ["lock", "--no-cache"]);
  const before = treeOf(project);
  const built = await project.build();
  expect(built.stderr).not.toContain("warning");
  expect(treeOf(project)).toEqual(before);
  expect(await python(project.zip("api"), "import app, common; print(app.handler(), common.word)")).toBe(
    "hello 1.0 shared",
  );
  const modules = (await namesIn(project.zip("api"))).filter((name) => !name.includes("/"));
  expect(modules).toEqual(["app.py", "armonly.py", "base.py", "common.py"]);
  expect(digestsOf(await project.checkout().build())).toEqual(digestsOf(built));

  await project.write({ "common/common.py": "word = 'edited'\n" }).build();
  expect(await python(project.zip("api"), "import common; print(common.word)")).toBe("edited");
  const older = project
    .checkout()
    .write({ "lambda-ship.yaml": project.read("lambda-ship.yaml").replace("3.13", "3.12") });
  expect(await older.failure()).toMatchObject({ code: "lockfile-stale", message: expect.stringContaining(">=3.13") });
  project.write({ "api/pyproject.toml": member(["greet>=2", "common"]) });
  expect(await project.failure()).toMatchObject({ code: "lockfile-stale", message: expect.stringContaining("greet") });
  project.write({ "api/pyproject.toml": member(["greet", "oldonly"]) });
  expect(await project.failure()).toMatchObject({
    code: "lockfile-stale",
    message: expect.stringContaining("oldonly"),
  });
});

test("a token in requirements.txt is used, and is neither fingerprinted, logged nor packaged", async () => {
  // The variable would win over the file's --index-url.
  const on = machine({ UV_DEFAULT_INDEX: undefined });
  const requirements = (token, line) =>
    `--index-url ${index.url.replace("//", `//ci:${token}@`)}/private/simple\n${line}\n`;
  const project = api({ "api/requirements.txt": requirements(TOKEN, "greet==1.0") }, on);
  await project.build();
  expect(filesHolding(TOKEN, await unzip(project.zip("api")))).toEqual([]);
  expect(filesHolding(TOKEN, project.path(".lambda-ship"))).toEqual([]);

  on.calls();
  await project
    .remove(".lambda-ship/cache")
    .write({ "api/requirements.txt": requirements("rotated", "greet==1.0") })
    .build();
  expect(on.calls()).toEqual([]);

  const failed = await project.write({ "api/requirements.txt": requirements(TOKEN, "absent==1") }).ship(["build"]);
  expect(failed.stderr).toContain("absent");
  expect(failed.stderr).not.toContain(TOKEN);
});

test("twenty functions in two processes install once; a handler edit installs nothing; a damaged cache costs an install", async () => {
  const on = newMachine();
  const names = Array.from({ length: 20 }, (_, number) => `${number % 2 ? "odd" : "even"}${number}`);
  const files = names.flatMap((name) => [
    [`${name}/app.py`, `${HANDLER}# ${name}\n`],
    [`${name}/requirements.txt`, `# for ${name}\ngreet==1.0\n`],
  ]);
  const project = new Project(Object.fromEntries(files), on).configure({
    defaults: { runtime: "python3.13", build: "python" },
    packages: Object.fromEntries(names.map((name) => [name, { source: name }])),
  });
  await Promise.all([project.build("--shard", "1/2"), project.build("--shard", "2/2")]);
  const edited = await project.write({ "odd1/app.py": `${HANDLER}# edit 1\n` }).build();
  expect(edited.stderr).not.toContain("installing");
  expect(on.calls()).toEqual(["uv pip"]);

  const cache = project.path(".lambda-ship/cache/dependencies");
  // An install under the store's pin lies beside the one that decided the pin.
  const inCache = (pattern) =>
    readdirSync(cache, { recursive: true }).flatMap((path) => (pattern.test(path) ? join(cache, path) : []));
  const damages = [
    () => inCache(/greet\/__init__.py$/).map((path) => writeFileSync(path, "word = 'wrong'\n")),
    () => inCache(/base.py$/).map((path) => project.remove(path.slice(project.dir.length))),
    () => inCache(/^[0-9a-f]{64}$/).map((path) => writeFileSync(path, "half a poin")),
  ];
  for (const [number, damage] of damages.entries()) {
    damage();
    await project.write({ "odd1/app.py": `${HANDLER}import base # ${number}\n` }).build();
    expect(on.calls()).toEqual(["uv pip"]);
    expect(await python(project.zip("odd1"))).toBe("hello 1.0");
  }
  expect((await project.build("--refresh")).stderr).toContain("installing");
  expect(on.calls()).toEqual(["uv pip"]);
});

test("a layer has its dependencies and modules under python/, less what is pruned; unpinned names are warned of", async () => {
  const project = new Project({ "deps/requirements.txt": "greet<2\n", "deps/helper.py": "" }, newMachine()).configure({
    defaults: { runtime: "python3.13", build: { use: "python", prune: ["*.dist-info", "docs", "/bin", "/share"] } },
    packages: { deps: { source: "deps", layer: true }, bare: { source: "deps/requirements.txt", layer: true } },
  });
  expect((await project.build()).stderr).toContain('does not pin "greet"');
  expect(await namesIn(project.zip("bare"))).toEqual(["python/base.py", "python/greet/__init__.py"]);
  expect(await python(project.zip("deps"), "import greet, helper; print(greet.word)", "python")).toBe("hello");
});

test("a wheel that is replaced during the install is not cached under its old digest", async () => {
  const name = "greet-2.0-py3-none-any.whl";
  const { [name]: other } = await wheel("greet", "2.0", { "greet/__init__.py": "word = 'other'\n" });
  const on = newMachine();
  const project = api({ [name]: wheels[name], other, "api/requirements.txt": `../${name}` }, on);
  const uv = join(on.env.HOME, "uv");
  writeFileSync(uv, readFileSync(uv, "utf8").replace("exec", `[ ! -e ../other ] || mv ../other ../${name}\nexec`));
  await project.build();
  expect(await python(project.zip("api"))).toBe("other 2.0");
  await project.write({ [name]: wheels[name] }).build();
  expect(await python(project.zip("api"))).toBe("hi 2.0");
});

test("an interrupted install is not cached", async () => {
  const on = newMachine();
  const project = api({ "api/requirements.txt": "greet==1.0" }, on);
  const uv = join(on.env.HOME, "uv");
  const real = readFileSync(uv, "utf8");
  writeFileSync(uv, `${real.replace("exec ", "")}touch ../installed; sleep 300\n`);
  const { child, done } = project.start(["build"]);
  await waitFor(() => project.exists("installed"), "the installer");
  child.kill("SIGTERM");
  expect((await done).code).toBe(143);

  writeFileSync(uv, real);
  await project.build();
  expect(on.calls()).toEqual(["uv pip", "uv pip"]);
});

test("without uv pip is used, and without either the error says so", async () => {
  const PATH = temporaryFolder();
  const project = api({ "api/requirements.txt": "greet==1.0" }, { env: { ...newMachine().env, PATH } });
  expect((await project.failure()).code).toBe("tool-missing");
  symlinkSync(join(rigDir, "bin/python3"), join(PATH, "python3"));
  await project.build();
  expect(await python(project.zip("api"))).toBe("hello 1.0");
});
