import { expect, test } from "vitest";
import { NodeCheckout } from "../../src/builders/node/checkout.ts";
import { planInstall } from "../../src/builders/node/install/install.ts";
import { currentContext, withContext as withVariables } from "../../src/system/context.ts";
import { testRefusals } from "./fingerprint-contract.ts";
import { fingerprint, inputsAmong, projectOf, withContext } from "./support.ts";

const json = JSON.stringify;

const npmLock = json({
  packages: {
    "": {},
    api: { dependencies: { lib: "*", packed: "file:../vendor/packed.tgz" } },
    lib: { dependencies: { base: "*" } },
    base: {},
    other: {},
    "node_modules/lib": { link: true, resolved: "lib" },
    "node_modules/base": { link: true, resolved: "base" },
    "node_modules/other": { link: true, resolved: "other" },
    "node_modules/packed": { resolved: "file:vendor/packed.tgz" },
  },
});
const workspace = {
  "vendor/packed.tgz": "",
  "api/package.json": json({ dependencies: { lib: "*", packed: "file:../vendor/packed.tgz" } }),
  "lib/package.json": json({ name: "lib", dependencies: { base: "*" } }),
  "lib/index.js": "",
  "base/package.json": json({ name: "base" }),
  "base/index.js": "",
};
const besideWorkspace = {
  "lib/coverage/index.html": "",
  "other/package.json": json({ name: "other" }),
  "api/node_modules/x/index.js": "",
  "lib/node_modules/x/index.js": "",
  ".npmrc": "",
};

const unbundled = {
  pkg: { build: { use: "node", bundle: false } },
  inputs: { ...workspace, "api/index.js": "" },
  others: besideWorkspace,
};

const lockfile = { "package-lock.json": npmLock };
const projectWith = (files) => projectOf(unbundled.pkg, { ...lockfile, ...unbundled.inputs, ...files });

test("an unbundled package's fingerprint moves with each input, and with nothing else", async () => {
  const { inputs, others } = unbundled;
  const paths = [...Object.keys(inputs), ...Object.keys(others)];
  expect(await inputsAmong(projectWith(others), paths)).toEqual(Object.keys(inputs));
  expect(await fingerprint(projectWith(others))).toBe(await fingerprint(projectWith({})));
});

test("of the lockfile, only what the package uses is an input", async () => {
  const withEntries = (more) =>
    fingerprint(projectWith({ "package-lock.json": json({ packages: { ...JSON.parse(npmLock).packages, ...more } }) }));
  const packed = { resolved: "file:vendor/packed.tgz", dependencies: { deep: "*" } };
  const withDeep = (deep) => withEntries({ "node_modules/packed": packed, "node_modules/deep": deep });
  expect(await withEntries({ "node_modules/tool": { version: "1.0.0" } })).toBe(await withEntries({}));
  expect(await withDeep({ version: "1.0.0" })).not.toBe(await withDeep({ version: "1.0.1" }));
  expect(await withDeep({ version: "1.0.0" })).toBe(await withDeep({ version: "1.0.0", dev: true }));
});

test.each([[{ scripts: true }], [{ prune: ["*.md"] }], [{ provided: ["base"] }]])(
  "%j is an input, and the timeout is not",
  async (option) => {
    const withOption = (more) =>
      fingerprint(projectOf({ build: { ...unbundled.pkg.build, ...more } }, { ...lockfile, ...unbundled.inputs }));
    expect(await withOption(option)).not.toBe(await withOption({}));
    expect(await withOption({ timeout: 5 })).toBe(await withOption({}));
  },
);

test("what a sibling's files does not list is no input", async () => {
  const project = projectWith({
    "lib/package.json": json({ name: "lib", main: "dist/a.js", files: ["dist", "!**/*.map"] }),
  });
  const paths = ["lib/dist/a.js", "lib/README.md", "lib/dist/a.js.map", "lib/reports/a.xml", "lib/src/dist/a.js"];
  expect(await inputsAmong(project, paths)).toEqual(paths.slice(0, 2));
});

const withScript = (script, hook = "postinstall") => ({
  "api/index.js": "",
  "package.json": json({ scripts: { [hook]: script } }),
  "package-lock.json": json({ packages: { "": {} } }),
});

test.each([
  "husky",
  "husky install",
  "cd .. && husky api/.husky",
  "is-ci || husky install",
  "husky || true",
  "npx --no-install lefthook install",
  "simple-git-hooks",
  "git config core.hooksPath .githooks",
  "node .husky/install.mjs",
  "npx only-allow pnpm",
  "patch-package && husky",
])("the install script %j needs no decision", async (script) => {
  expect(await fingerprint(projectOf({ build: "node" }, withScript(script, "prepare")))).toBeDefined();
});

test.each([
  "prisma generate",
  "npm run build && node fix.js",
  "patch-package; node fix.js",
  "husky || node fix.js",
  "echo 1 > node_modules/a/version",
  "echo $(node fix.js)",
  "cd web && patch-package",
  "husky-like",
])("the install script %j is an error until it is run or allowed", async (script) => {
  const files = withScript(script);
  const error = { code: "install-script", fix: expect.stringContaining("scripts") };
  await expect(fingerprint(projectOf({ build: "node" }, files))).rejects.toMatchObject(error);
  expect(await fingerprint(projectOf({ build: "node", allow: ["install-script"] }, files))).toBeDefined();
});

test("packageManager chooses between two lockfiles", async () => {
  const files = { "pnpm-lock.yaml": "<<<<<<<", "package.json": json({ packageManager: "npm@11.0.0" }) };
  expect(await fingerprint(projectWith(files))).toBeDefined();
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

testRefusals([
  [{ build: "node" }, { "api/app.ts": "" }, "entry-missing"],
  [{ build: "node" }, { "api/index.js": "", "yarn.lock": "", "package-lock.json": "{}" }, "lockfile-ambiguous"],
  [{ build: "node" }, { "api/index.js": "", "bun.lockb": "" }, "lockfile-unsupported"],
  [{ build: "node" }, { "api/index.js": "", "pnpm-lock.yaml": "lockfileVersion: 5.4" }, "lockfile-unsupported"],
  ...["package-lock.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock"].map((name) => [
    { build: "node" },
    { "api/index.js": "", [name]: "# yarn lockfile v1\na:\n<<<<<<< HEAD\n  b: 1\n=======\n" },
    "input-invalid",
  ]),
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

test("an install with scripts is kept for the Node on PATH, which compiles its addons", async () => {
  const keyWith = (abi) => {
    const node = { content: `#!/bin/sh\necho ${abi}`, mode: 0o755 };
    const project = projectOf({ build: "node" }, { ...withScript(""), "bin/node": node });
    const request = { source: project.dir, architecture: "x86_64", production: true, options: { scripts: true } };
    const plan = async (context) => {
      const lockfile = await NodeCheckout.of(context).lockfileIn(project.dir);
      const env = { PATH: project.path("bin") };
      return withVariables({ ...currentContext(), env }, () => planInstall(lockfile, request, context));
    };
    return withContext(project, async (context) => JSON.parse((await plan(context)).key)[1]);
  };
  expect(await keyWith(127)).toEqual(await keyWith(127));
  expect(await keyWith(137)).not.toEqual(await keyWith(127));
});
