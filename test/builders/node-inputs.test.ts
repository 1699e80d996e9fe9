import { describe, expect, test } from "vitest";
import { testFingerprint, testRefusals } from "./fingerprint-contract.ts";
import { fingerprint, inputsAmong, projectOf } from "./support.ts";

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

const bundled = {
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
};
const unbundled = {
  pkg: { build: { use: "node", bundle: false } },
  inputs: { ...workspace, "api/index.js": "" },
  others: besideWorkspace,
};

describe("bundled", () => testFingerprint(bundled, [{ minify: true }, { define: { STAGE: "1" } }]));
describe("unbundled", () => testFingerprint(unbundled, [{ scripts: true }]));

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

test("a new file that would win an import is an input", async () => {
  const project = projectOf({ build: "node" }, { "api/index.js": 'require("../util")', "util.js": "" });
  expect(await inputsAmong(project, ["util.ts", "utility.ts"])).toEqual(["util.ts"]);
});

testRefusals([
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
]);
