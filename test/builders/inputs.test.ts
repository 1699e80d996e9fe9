import { afterEach, describe, expect, test, vi } from "vitest";
import { build, fingerprint, inputsAmong, projectOf } from "./support.ts";

afterEach(() => vi.unstubAllEnvs());

const json = JSON.stringify;

const npmLock = json({
  packages: {
    "": {},
    api: {},
    lib: {},
    base: {},
    other: {},
    "node_modules/lib": { link: true, resolved: "lib" },
    "node_modules/base": { link: true, resolved: "base" },
    "node_modules/other": { link: true, resolved: "other" },
    "node_modules/packed": { resolved: "file:vendor/packed.tgz" },
  },
});
const workspace = {
  "package-lock.json": npmLock,
  "vendor/packed.tgz": "",
  "api/package.json": json({ dependencies: { lib: "*" } }),
  "lib/package.json": json({ name: "lib", dependencies: { base: "*" } }),
  "lib/index.js": "",
  "base/package.json": json({ name: "base" }),
  "base/index.js": "",
};
const besideWorkspace = {
  "other/package.json": json({ name: "other" }),
  "api/node_modules/x/index.js": "",
  "lib/node_modules/x/index.js": "",
  ".npmrc": "",
};

/** For each builder: the files whose change must run it, and some whose change must not. */
const cases = {
  python: {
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
  },
  "node, bundled": {
    pkg: { build: "node" },
    inputs: {
      ...workspace,
      "package.json": "{}",
      "api/src/index.ts":
        'import "lib";\nimport "../../shared/a.js";\nimport "@/alias";\nrequire(`../../locale/${name}.json`);\n',
      "api/tsconfig.json": '{ // see "../x"\n "extends": "../tsconfig.base", }',
      "tsconfig.base.json": json({ compilerOptions: { paths: { "@/*": ["./aliased/*"] } } }),
      "aliased/alias/index.ts": "",
      "shared/a.ts": 'import("#deep")',
      "shared/package.json": json({ imports: { "#deep": { node: "./deep.js" } } }),
      "shared/deep.js": 'require(x ? "../far/b" : "")',
      "far/b.json": "",
      "locale/en.json": "",
    },
    others: { ...besideWorkspace, "api/README.md": "", "api/src/index.test.ts": "", "shared/unused.ts": "" },
  },
  "node, unbundled": {
    pkg: { build: { use: "node", bundle: false } },
    inputs: { ...workspace, "api/index.js": "" },
    others: besideWorkspace,
  },
  go: {
    pkg: { build: "go" },
    inputs: {
      "go.work": "use (\n\t. // here\n\t./tools\n)\n",
      "go.mod": 'module "example.com/shop"\nreplace (\n\texample.com/lib v1.0.0 => ./fork\n\ta => b v1.0.0\n)\n',
      "go.sum": "",
      "api/main.go":
        'package main\nimport (\n\t// (why)\n\tdb "example.com/shop/db"\n\t"example.com/lib/x"\n)\n//go:embed all:static t/*.html\n',
      "api/static/a/b.css": "",
      "api/t/a.html": "",
      "db/db.go": 'package db\nimport "example.com/tools"\nimport "example.com/third"\n',
      "tools/go.mod": "module example.com/tools\n",
      "tools/t.go": "",
      "fork/go.mod": "",
      "fork/x/x.go": "",
      "vendor/modules.txt": "",
      "vendor/example.com/third/t.go": "",
    },
    others: { "api/main_test.go": "", "api/t/a.md": "", "worker/main.go": "", "db/sub/s.go": "", "main.tf": "" },
  },
  command: {
    pkg: {
      build: {
        use: "command",
        run: "make",
        output: "src/out",
        inputs: ["src", "../Makefile", "*.toml", "../proto/**/*.proto", "!*.log", "!src/gen"],
      },
    },
    inputs: { "api/src/a.rs": "", Makefile: "", "api/Cargo.toml": "", "proto/v1/a.proto": "" },
    others: {
      "api/src/out/a": "",
      "api/src/a.log": "",
      "api/src/gen/a.rs": "",
      "api/src/node_modules/a": "",
      "api/sub/b.toml": "",
      "proto/v1/a.md": "",
    },
  },
};

describe.each(Object.entries(cases))("the fingerprint of %s", (_name, { pkg, inputs, others }) => {
  test("moves with each input, and with nothing else", async () => {
    const files = { ...inputs, ...others };
    expect(await inputsAmong(projectOf(pkg, files), Object.keys(files))).toEqual(Object.keys(inputs));
  });

  test("is the same at another path, and differs by architecture", async () => {
    const here = await fingerprint(projectOf(pkg, { ...inputs, ...others }));
    expect(here).toBeDefined();
    expect(await fingerprint(projectOf(pkg, inputs))).toBe(here);
    expect(await fingerprint(projectOf({ ...pkg, architecture: "arm64" }, inputs))).not.toBe(here);
  });
});

test.each([
  ["python", { prune: ["tests"] }],
  ["node, bundled", { minify: true }],
  ["node, bundled", { define: { STAGE: "1" } }],
  ["node, unbundled", { scripts: true }],
  ["go", { tags: ["prod"] }],
  ["go", { ldflags: "-X main.a=1" }],
  ["command", { run: "make all" }],
  ["command", { env: { STAGE: "prod" } }],
])("%s: %j is an input, and the timeout is not", async (name, option) => {
  const { pkg, inputs } = cases[name];
  const options = typeof pkg.build === "string" ? { use: pkg.build } : pkg.build;
  const withOption = (more) => fingerprint(projectOf({ ...pkg, build: { ...options, ...more } }, inputs));
  expect(await withOption(option)).not.toBe(await withOption({}));
  expect(await withOption({ timeout: 5 })).toBe(await withOption({}));
});

test("a declared variable is an input, unset and empty differ, and other variables are not", async () => {
  const project = projectOf(
    { build: { use: "command", run: "x", output: "o", inputs: [], env: ["STAGE"] } },
    { "api/a": "" },
  );
  const seen = [await fingerprint(project)];
  for (const [name, value] of [
    ["UNDECLARED", "1"],
    ["STAGE", ""],
    ["STAGE", "prod"],
  ]) {
    vi.stubEnv(name, value);
    seen.push(await fingerprint(project));
  }
  expect(seen[1]).toBe(seen[0]);
  expect(new Set(seen).size).toBe(3);
});

test("a variable in requirements.txt is an input where it chooses a version, and not where it is a credential", async () => {
  const requirements = "-i https://ci:${INDEX_TOKEN}@127.0.0.1:1/simple\nlib==${LIB_VERSION}\n";
  const project = projectOf(cases.python.pkg, { "api/requirements.txt": requirements });
  const withValues = (token, version) => {
    vi.stubEnv("INDEX_TOKEN", token).stubEnv("LIB_VERSION", version);
    return fingerprint(project);
  };
  expect(await withValues("a", "1")).toBe(await withValues("b", "1"));
  expect(await withValues("a", "1")).not.toBe(await withValues("a", "2"));
});

test("a token in package.json or its lockfile is no input", async () => {
  const withToken = (token) => {
    const url = `git+https://${token}@127.0.0.1:1/a.git`;
    const files = {
      "api/package.json": json({ dependencies: { a: url } }),
      "api/package-lock.json": json({ packages: { "": {}, "node_modules/a": { resolved: url } } }),
    };
    return fingerprint(projectOf({ build: { use: "node", bundle: false } }, files));
  };
  expect(await withToken("first")).toBe(await withToken("second"));
});

test("blanking tokens hides nothing else on the line", async () => {
  const withType = (type) => {
    const packageJson = json({ homepage: "https://example.com", type, author: "a@example.com" });
    return fingerprint(
      projectOf({ build: { use: "node", format: "cjs" } }, { "api/index.js": "", "api/package.json": packageJson }),
    );
  };
  expect(await withType("module")).not.toBe(await withType("commonjs"));
});

test("a wildcard among a command's inputs does not reach what tools keep", async () => {
  const project = projectOf({ build: { use: "command", run: "x", output: "o", inputs: ["*"] } }, { "api/a": "" });
  const paths = ["api/src/a", "api/.terraform/a", "api/node_modules/a", "api/o/a"];
  expect(await inputsAmong(project, paths)).toEqual(["api/src/a"]);
});

test("requirements above the source are pointed out, not installed", async () => {
  const warnings = [];
  const project = projectOf({ build: "python" }, { "requirements.txt": "a==1", "api/app.py": "" });
  expect(await build(project, warnings)).toEqual({ "app.py": "" });
  expect(warnings).toEqual([expect.stringContaining("set build.requirements")]);
});

test("a new file that would win an import is an input", async () => {
  const project = projectOf({ build: "node" }, { "api/index.js": 'require("../util")', "util.js": "" });
  expect(await inputsAmong(project, ["util.ts", "utility.ts"])).toEqual(["util.ts"]);
});

test.each([
  [{ build: "python" }, { "api/requirements.txt": "a==1" }, "runtime-needed"],
  [{ build: { use: "python", requirements: "absent.txt" } }, { "api/a": "" }, "input-missing"],
  [{ build: "python" }, { "api/requirements.txt": "-r absent.txt" }, "input-missing"],
  [{ build: "python" }, { "api/pyproject.toml": "[tool.poetry]" }, "lockfile-missing"],
  [{ build: "python" }, { "api/pyproject.toml": "<<<<<<<" }, "input-invalid"],
  [{ build: "python" }, {}, "source-missing"],
  [{ build: "node" }, { "api/app.ts": "" }, "entry-missing"],
  [
    { build: { use: "node", bundle: false } },
    { "api/package.json": json({ dependencies: { a: "1" } }) },
    "lockfile-missing",
  ],
  [
    { build: { use: "node", bundle: false } },
    { "api/package.json": json({ dependencies: { a: "1" }, optionalDependencies: null }) },
    "lockfile-missing",
  ],
  [{ build: { use: "node", bundle: false, minify: true } }, { "api/a": "" }, "build-options"],
  [{ build: "command" }, {}, "config-invalid"],
  [{ source: { from: "api", to: "lib" }, build: "go" }, { "api/go.mod": "" }, "build-options"],
  [{ build: "go" }, { "api/main.go": "" }, "go-module-missing"],
  [{ build: { use: "go", output: "../x" } }, { "api/go.mod": "" }, "build-options"],
  [{ build: { use: "command", run: "x", output: "o", inputs: ["*.rs"] } }, { "api/a": "" }, "input-missing"],
  [{ build: { use: "command", run: "x", output: "o", inputs: ["!docs/"] } }, { "api/a": "" }, "build-options"],
])("%j with %j is refused as %s before anything runs", async (pkg, files, code) => {
  await expect(fingerprint(projectOf(pkg, files))).rejects.toMatchObject({ code });
});
