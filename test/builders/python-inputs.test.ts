import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { testFingerprint, testRefusals } from "./fingerprint-contract.ts";
import { build, fingerprint, projectOf } from "./support.ts";

// The machine's own settings for pip and uv are inputs too.
beforeEach(() => {
  for (const name of Object.keys(process.env)) if (/^(PIP|UV)_/.test(name)) vi.stubEnv(name, undefined);
  vi.stubEnv("PIP_CONFIG_FILE", "/dev/null");
});
afterEach(() => vi.unstubAllEnvs());

const python = {
  pkg: { runtime: "python3.13", build: "python" },
  inputs: {
    "api/app.py": "",
    "api/requirements.txt": "-r ../base.in\n--constraint=../pins.in\n-f ../wheels\n../common[fast]\n",
    "base.in": "",
    "pins.in": "",
    "wheels/a-1-py3-none-any.whl": "",
    "common/pyproject.toml": "",
  },
  others: { "api/.venv/a.py": "", "api/__pycache__/a.pyc": "", "common/build/a.py": "", "common/c.egg-info/a": "" },
};

testFingerprint(python, [{ prune: ["tests"] }]);

test("a variable in requirements.txt is an input where it chooses a version, and not where it is a credential", async () => {
  const requirements = "-i https://ci:${INDEX_TOKEN}@127.0.0.1:1/simple\nlib==${LIB_VERSION}\n";
  const project = projectOf(python.pkg, { "api/requirements.txt": requirements });
  const withValues = (token, version) => {
    vi.stubEnv("INDEX_TOKEN", token).stubEnv("LIB_VERSION", version);
    return fingerprint(project);
  };
  expect(await withValues("a", "1")).toBe(await withValues("b", "1"));
  expect(await withValues("a", "1")).not.toBe(await withValues("a", "2"));
});

test("requirements above the source are pointed out, not installed", async () => {
  const warnings = [];
  const project = projectOf({ build: "python" }, { "requirements.txt": "a==1", "api/app.py": "" });
  expect(await build(project, warnings)).toEqual({ "app.py": "" });
  expect(warnings).toEqual([expect.stringContaining("set build.requirements")]);
});

test.each([
  ["api/uv.toml", (url) => `index-url = "${url}"`],
  ["pyproject.toml", (url) => `[[tool.uv.index]]\nurl = "${url}"`],
  ["home/uv/uv.toml", (url) => `[pip]\nextra-index-url = ["${url}"]`],
  ["home/pip/pip.conf", (url) => `[install]\nextra_index_url:\n  https://127.0.0.1:1/first\n  ${url}`],
  ["system/pip/pip.conf", (url) => `[install]\nindex-url = ${url}`],
])("the index in %s is an input, and its credentials are not", async (file, textFor) => {
  const project = projectOf(python.pkg, { "api/requirements.txt": "lib==1" });
  vi.stubEnv("PIP_CONFIG_FILE", undefined).stubEnv("XDG_CONFIG_HOME", project.path("home"));
  // Keeps what the machine's /etc/pip.conf may name out of it.
  const quiet = "[install]\nconstraint = off\nfind-links = off\nextra-index-url = off\n";
  vi.stubEnv(
    "XDG_CONFIG_DIRS",
    [project.write({ "base/pip/pip.conf": quiet }).path("base"), project.path("system")].join(":"),
  );
  const at = (path, token) =>
    fingerprint(project.write({ [file]: textFor(`https://ci:${token}@127.0.0.1:1/${path}?token=${token}`) }));
  expect(await at("a", "first")).toBe(await at("a", "second"));
  expect(await at("a", "first")).not.toBe(await at("b", "first"));
});

test.each([
  ["import json, boto3\nfrom helper import x", []],
  ["import requests", [expect.stringContaining('imports "requests"')]],
])("below a root uv.lock, %j gets the warnings %j", async (code, expected) => {
  const warnings = [];
  await build(projectOf({ build: "python" }, { "uv.lock": "", "api/app.py": code, "api/helper.py": "" }), warnings);
  expect(warnings).toEqual(expected);
});

test("served and vendored files ship; the project's own leftovers and files with tokens do not", async () => {
  const shipped = ["constraints.in", "static/node_modules/a.js", "vendored.egg-info/PKG-INFO"];
  const left = ["node_modules/a.js", "my_api.egg-info/PKG-INFO"];
  const project = projectOf(
    { build: "python" },
    {
      ...Object.fromEntries([...shipped, ...left].map((path) => [`api/${path}`, ""])),
      "api/pyproject.toml": '[project]\nname = "my-api"',
      "api/Pipfile": '[[source]]\nurl = "https://ci:s3cr3t@127.0.0.1:1/simple"',
    },
  );
  const files = await build(project);
  expect(
    Object.keys(files)
      .filter((path) => path !== "Pipfile")
      .sort(),
  ).toEqual(shipped);
  expect(JSON.stringify(files)).not.toContain("s3cr3t");
});

testRefusals([
  [{ build: "python" }, { "api/requirements.txt": "a==1" }, "runtime-needed"],
  [{ build: { use: "python", requirements: "absent.txt" } }, { "api/a": "" }, "input-missing"],
  [{ build: "python" }, { "api/requirements.txt": "-r absent.txt" }, "input-missing"],
  [{ build: "python" }, { "api/pyproject.toml": "[tool.poetry.dependencies]\na = '1'" }, "lockfile-missing"],
  [{ build: "python" }, { "api/requirements.txt": "a==${NEVER_SET}" }, "variable-unset"],
  [{ build: "python" }, { "api/pylock.toml": "lock-version = '2.0'" }, "lockfile-unsupported"],
  [{ build: "python" }, { "api/pylock.prod.toml": "" }, "lockfile-unsupported"],
  [{ build: "python" }, { "api/uv.lock": "", "api/poetry.lock": "" }, "lockfile-ambiguous"],
  [
    { build: "python" },
    { "api/requirements.txt": "a==1", "api/poetry.lock": "[[package]]\nname = 'a'\nversion = '2'" },
    "lockfile-ambiguous",
  ],
  [{ build: "python" }, { "api/pyproject.toml": "<<<<<<<" }, "input-invalid"],
  [{ build: "python" }, {}, "source-missing"],
]);
