import { afterEach, expect, test, vi } from "vitest";
import { testFingerprint, testRefusals } from "./fingerprint-contract.ts";
import { build, fingerprint, projectOf } from "./support.ts";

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

testRefusals([
  [{ build: "python" }, { "api/requirements.txt": "a==1" }, "runtime-needed"],
  [{ build: { use: "python", requirements: "absent.txt" } }, { "api/a": "" }, "input-missing"],
  [{ build: "python" }, { "api/requirements.txt": "-r absent.txt" }, "input-missing"],
  [{ build: "python" }, { "api/pyproject.toml": "[tool.poetry]" }, "lockfile-missing"],
  [{ build: "python" }, { "api/pyproject.toml": "<<<<<<<" }, "input-invalid"],
  [{ build: "python" }, {}, "source-missing"],
]);
