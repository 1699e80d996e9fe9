import { dirname } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { Project } from "../../rig/project.ts";
import { unzip } from "../../rig/zip.ts";
import {
  codeIn,
  moduleWheel,
  offlineMachine,
  PDM,
  PIPENV,
  POETRY,
  POETRY_BACKEND,
  poetryCore,
  startWatchedIndex,
} from "./python-support.ts";
import { checkoutOn, digestsOf, filesHolding, TOKEN, wheel } from "./support.ts";

let index;
let mirror;
beforeAll(async () => {
  const native = (cpu) => wheel("native", "1.0", { "native/cpu": cpu }, { tag: `py3-none-manylinux2014_${cpu}` });
  const made = await Promise.all([
    moduleWheel("greet", "1.0", "1.0", { requires: ["base", 'winonly; sys_platform == "win32"'] }),
    moduleWheel("greet", "2.0"),
    ...["base", "winonly", "armonly", "devtool", "jobs", "fast"].map((name) => moduleWheel(name, "1.0")),
    native("x86_64"),
    native("aarch64"),
  ]);
  index = await startWatchedIndex(Object.assign(poetryCore(), ...made));
  mirror = await startWatchedIndex(await moduleWheel("greet", "1.0", "from the public index"));
});
afterAll(() => {
  index.stop();
  mirror.stop();
});

const ARM_ONLY = "platform_machine == 'aarch64'";
const DEPENDENCIES = `dependencies = ["greet<2", "native", "armonly; ${ARM_ONLY}"]`;
const PROJECT = `[project]\nname = "api"\nversion = "1"\nrequires-python = ">=3.12"\n${DEPENDENCIES}
[project.optional-dependencies]\nspeed = ["fast"]\n[dependency-groups]\ndev = ["devtool"]\nworker = ["jobs"]\n`;
const privateUrl = (login = "") => `${index.url.replace("//", `//${login}`)}/private/simple`;
const uvProject = () => `${PROJECT}[[tool.uv.index]]\nname = "acme"\nurl = "${privateUrl()}"\ndefault = true\n`;
const UV_LOGIN = (password) => ({ UV_INDEX_ACME_USERNAME: "ci", UV_INDEX_ACME_PASSWORD: password });
const SELECTION = { extras: ["speed"], groups: ["worker"] };

const MANAGERS = {
  Poetry: {
    files: () => ({
      "api/pyproject.toml": `${PROJECT}[[tool.poetry.source]]\nname = "acme-corp"\nurl = "${privateUrl()}"\n`,
    }),
    login: (password) => ({
      POETRY_HTTP_BASIC_ACME_CORP_USERNAME: "ci",
      POETRY_HTTP_BASIC_ACME_CORP_PASSWORD: password,
    }),
    lock: [POETRY, "lock"],
    selection: SELECTION,
  },
  PDM: {
    files: () => ({
      "api/pyproject.toml": `${PROJECT}[[tool.pdm.source]]\nname = "pypi"\nurl = "${privateUrl("ci:${INDEX_TOKEN}@")}"\n`,
    }),
    login: (INDEX_TOKEN) => ({ INDEX_TOKEN, PDM_USE_VENV: "false", PDM_IGNORE_SAVED_PYTHON: "1" }),
    lock: [PDM, "lock", "--group", ":all"],
    selection: SELECTION,
  },
  uv: {
    files: () => ({ "api/pyproject.toml": uvProject() }),
    login: UV_LOGIN,
    lock: ["env", "-u", "UV_DEFAULT_INDEX", "uv", "lock", "--no-cache"],
    selection: SELECTION,
    installers: ["uv"],
  },
  "pylock.toml": {
    files: () => ({ "api/pyproject.toml": uvProject() }),
    login: UV_LOGIN,
    lock: ["sh", "-c", "unset UV_DEFAULT_INDEX; uv export -qn --no-dev -o pylock.toml && rm uv.lock"],
    installers: ["uv"],
  },
  Pipenv: {
    files: () => ({
      "api/Pipfile": `[[source]]\nname = "acme"\nurl = "${privateUrl("ci:${INDEX_TOKEN}@")}"\nverify_ssl = false
[packages]\ngreet = "<2"\nnative = "*"\n[dev-packages]\njobs = "*"\nfast = "*"\n`,
    }),
    login: (INDEX_TOKEN) => ({ INDEX_TOKEN, LANG: "C.UTF-8" }),
    lock: [
      "sh",
      "-c",
      `unset PIP_INDEX_URL; PATH="${dirname(PIPENV)}:$PATH" VIRTUAL_ENV="${dirname(dirname(PIPENV))}" pipenv lock`,
    ],
    selection: { groups: ["dev-packages"] },
    // It locks only what its own machine needs.
    armOnly: {},
  },
};

test.each(Object.keys(MANAGERS))(
  "%s: locked versions from a private index, for both CPUs and as a layer",
  async (name) => {
    const {
      files,
      login,
      lock,
      selection,
      installers = ["uv", "pip"],
      armOnly = { "armonly.py": "1.0" },
    } = MANAGERS[name];
    const newMachine = (password) =>
      offlineMachine({
        UV_DEFAULT_INDEX: `${mirror.url}/simple`,
        PIP_INDEX_URL: `${mirror.url}/simple`,
        ...login(password),
      });
    const project = new Project({ "api/app.py": "", ...files() }, newMachine(TOKEN)).configure({
      defaults: { runtime: "python3.13", build: "python" },
      packages: {
        intel: { source: "api" },
        arm: { source: "api", architecture: "arm64", build: { use: "python", installer: installers.at(-1) } },
        layer: { source: "api", layer: true, build: { use: "python", ...selection } },
      },
    });
    expect((await project.failure()).code).toBe("lockfile-missing");
    await project.exec(lock[0], lock.slice(1), { cwd: "api" });
    mirror.asked();

    const built = await project.build();
    expect(built.stderr).not.toContain("warning");
    const common = { "app.py": "", "greet.py": "1.0", "base.py": "1.0" };
    expect(await codeIn(project, "intel")).toEqual({ ...common, "native/cpu": "x86_64" });
    expect(await codeIn(project, "arm")).toEqual({ ...common, ...armOnly, "native/cpu": "aarch64" });
    const inLayer = ["app.py", "base.py", "greet.py", "native/cpu", ...(selection ? ["fast.py", "jobs.py"] : [])];
    expect(Object.keys(await codeIn(project, "layer"))).toEqual(inLayer.sort().map((path) => `python/${path}`));
    expect(mirror.asked()).toEqual([]);
    expect(filesHolding(TOKEN, project.path(".lambda-ship"))).toEqual([]);

    // A runner with another token, and no tool.
    project.remove(".lambda-ship/cache").env = { ...newMachine("rotated-t0ken").env, PATH: "/nonexistent" };
    expect(digestsOf(await project.build())).toEqual(digestsOf(built));

    const [[manifest, text]] = Object.entries(files());
    project.write({ [manifest]: text.replace("<2", ">=2") }).env = newMachine(TOKEN).env;
    expect((await project.failure(["build", "--only", "intel"])).code).toBe("lockfile-stale");
  },
);

test("Poetry's path dependencies ship as code, the same from any folder and with either installer", async () => {
  const library = (name, dependencies) => ({
    [`libs/${name}/${name}/__init__.py`]: name,
    [`libs/${name}/pyproject.toml`]: `[tool.poetry]\nname = "${name}"\nversion = "1"\n[tool.poetry.dependencies]\n${dependencies}\n${POETRY_BACKEND}`,
  });
  const service = `[tool.poetry]\npackage-mode = false\n[tool.poetry.dependencies]\npython = "^3.13"
domain = { path = "../../libs/domain", develop = true }\n[tool.poetry.group.dev.dependencies]\ndevtool = "*"
[[tool.poetry.source]]\nname = "acme"\nurl = "${privateUrl()}"\n`;
  const files = {
    ...library("domain", 'money = { path = "../money", develop = true }'),
    ...library("money", 'base = "^1"'),
    "services/api/app.py": "",
    "services/api/pyproject.toml": service,
    "services/api/poetry.toml": `[http-basic.acme]\nusername = "ci"\npassword = "${TOKEN}"\n`,
  };
  const configWith = (more) => ({
    packages: { api: { source: "services/api", runtime: "python3.13", build: "python", ...more } },
  });
  const project = new Project(files, offlineMachine()).configure(configWith({}));
  await project.exec(POETRY, ["lock"], { cwd: "services/api" });
  const built = await project.build();
  const code = { "app.py": "", "base.py": "1.0", "domain/__init__.py": "domain", "money/__init__.py": "money" };
  expect(await codeIn(project, "api")).toEqual(code);
  expect(filesHolding("file://", await unzip(project.zip("api")))).toEqual([]);
  const elsewhere = checkoutOn(offlineMachine(), project).configure(
    configWith({ build: { use: "python", installer: "pip" } }),
  );
  expect(digestsOf(await elsewhere.build())).toEqual(digestsOf(built));

  // Poetry's own check passes this lockfile.
  expect(await project.write(library("money", 'base = "^1"\njobs = "*"')).failure()).toMatchObject({
    code: "lockfile-stale",
    message: expect.stringContaining('has no jobs, and "money" needs'),
  });
  const older = project.configure(configWith({ runtime: "python3.12" }));
  expect(await older.failure()).toMatchObject({ code: "lockfile-stale", message: expect.stringContaining("^3.13") });
});

test("pip's own pylock.toml installs with pip and with uv", async () => {
  const on = offlineMachine({ PIP_INDEX_URL: `${index.url}/simple` });
  const project = new Project({ "api/app.py": "" }, on).configure({
    defaults: { runtime: "python3.13" },
    packages: Object.fromEntries(
      ["pip", "uv"].map((installer) => [installer, { source: "api", build: { use: "python", installer } }]),
    ),
  });
  await project.exec("pip3", ["lock", "greet==1.0"], { cwd: "api" });
  const { pip, uv } = digestsOf(await project.build());
  expect(await codeIn(project, "pip")).toEqual({ "app.py": "", "base.py": "1.0", "greet.py": "1.0" });
  expect(uv).toBe(pip);
});

test("uv.lock's version is installed, whatever newer one the project's overrides would let in", async () => {
  const text = (range) =>
    `[project]\nname = "api"\nversion = "1"\nrequires-python = ">=3.13"\ndependencies = ["greet"]\n[tool.uv]\noverride-dependencies = ["greet${range}"]\n`;
  const on = offlineMachine({ UV_DEFAULT_INDEX: `${index.url}/simple` });
  const project = new Project({ "api/app.py": "", "api/pyproject.toml": text("==1.0") }, on).configure({
    packages: { api: { source: "api", runtime: "python3.13", build: "python" } },
  });
  await project.exec("uv", ["lock"], { cwd: "api" });
  expect((await project.write({ "api/pyproject.toml": text(">=1.0") }).failure()).code).toBe("lockfile-stale");
  await project.exec("uv", ["lock"], { cwd: "api" });
  await project.build();
  expect((await codeIn(project, "api"))["greet.py"]).toBe("1.0");
});
