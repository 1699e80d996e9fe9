import { afterEach, expect, test, vi } from "vitest";
import { testFingerprint, testRefusals } from "./fingerprint-contract.ts";
import { fingerprint, inputsAmong, projectOf } from "./support.ts";

afterEach(() => vi.unstubAllEnvs());

const command = {
  pkg: {
    build: {
      use: "command",
      run: "make",
      output: "src/out",
      inputs: ["src", "../Makefile", "*.toml", "../proto/**/*.proto", "!*.log", "!src/gen"],
    },
  },
  inputs: {
    "api/src/a.rs": "",
    Makefile: "",
    "api/Cargo.toml": "",
    "proto/v1/a.proto": "",
    "api/.gitignore": "target/",
    "api/sub/.gitignore": "\uFEFF/local\r\n",
    "api/build.sh": "",
    "api/sub/b.toml": "",
  },
  others: {
    "api/src/out/a": "",
    "api/src/a.log": "",
    "api/src/gen/a.rs": "",
    "api/src/node_modules/a": "",
    "api/README.md": "",
    "api/main.tf": "",
    "api/tests/a.rs": "",
    "api/sub/b.test.ts": "",
    "api/target/a": "",
    "api/sub/local": "",
    "proto/v1/a.md": "",
  },
};

testFingerprint(command, [{ run: "make all" }, { env: { STAGE: "prod" } }]);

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

test("a wildcard among a command's inputs does not reach what tools keep", async () => {
  const project = projectOf({ build: { use: "command", run: "x", output: "out", inputs: ["*"] } }, { "api/a": "" });
  const paths = ["api/src/a", "api/.terraform/a", "api/node_modules/a", "api/out/a"];
  expect(await inputsAmong(project, paths)).toEqual(["api/src/a"]);
});

testRefusals([
  [{ build: "command" }, {}, "config-invalid"],
  [{ build: { use: "command", run: "x", output: "o", inputs: ["*.rs"] } }, { "api/a": "" }, "input-missing"],
]);

const withInputs = (inputs, files, more = {}) =>
  projectOf({ build: { use: "command", run: "x", output: "o", inputs, ...more } }, files);

test("an .env file is an input, and a registry login or a tool's cache is not", async () => {
  const paths = [".env.production", "prod.env", ".npmrc", ".coverage", ".a.swp", "terraform.tfstate"];
  const moved = await inputsAmong(
    withInputs(["."], { "api/a": "" }),
    paths.map((path) => `api/${path}`),
  );
  expect(moved).toEqual(["api/.env.production", "api/prod.env"]);
});

test("a pattern reads through links, to files and to folders", async () => {
  const project = withInputs(["conf/*.json", "src/**/*.proto"], {
    "api/conf/real.txt": "",
    "api/conf/a.json": { link: "real.txt" },
    "api/src/v1/a.proto": "1",
    "api/src/v2/a.proto": "2",
    "api/src/current": { link: "v1" },
    "api/src/self": { link: "." },
  });
  expect(await inputsAmong(project, ["api/conf/real.txt"])).toEqual(["api/conf/real.txt"]);
  const before = await fingerprint(project);
  project.remove("api/src/current").write({ "api/src/current": { link: "v2" } });
  expect(await fingerprint(project)).not.toBe(before);
});

test.each([
  ["package.json", '{ "config": { "dsn": "https://old@host/1" } }', true],
  ["package.json", '{ "scripts": { "build": "make DSN=https://old@host/1" } }', true],
  ["pyproject.toml", '[tool.app]\ndsn = "https://old@host/1"', true],
  ["package.json", '{ "dependencies": { "a": "git+https://old@host/a" } }', false],
  ["pyproject.toml", '[[tool.uv.index]]\nurl = "https://me:old@host/simple"', false],
  ["requirements.txt", "-i https://me:a/old@host/simple", false],
])("a new credential in %s, %s, is a change: %s", async (name, text, isChange) => {
  const project = withInputs(["."], { [`api/${name}`]: text });
  const before = await fingerprint(project);
  expect((await fingerprint(project.write({ [`api/${name}`]: text.replace("old", "new") }))) !== before).toBe(isChange);
});

test.each([
  ["Cargo.toml", '[dependencies]\nshared = { path = "../shared" }'],
  ["Cargo.toml", "[target.'cfg(unix)'.build-dependencies]\nshared.workspace = true"],
  ["api.csproj", '<ProjectReference Include="..\\shared\\shared.csproj" />'],
  ["go.mod", "replace example.com/shared => ../shared"],
  ["package.json", '{ "dependencies": { "shared": "file:../shared" } }'],
  ["pyproject.toml", '[tool.poetry.dependencies]\nshared = { path = "../shared" }'],
])("a project that %s builds on must be an input: %s", async (name, text) => {
  const files = {
    [`api/${name}`]: text,
    "Cargo.toml": '[workspace.dependencies]\nshared = { path = "shared" }',
    "shared/shared.csproj": "",
    "shared/src/lib": "",
  };
  await expect(fingerprint(withInputs(["."], files))).rejects.toMatchObject({
    code: "input-unlisted",
    fix: expect.stringContaining('add "../shared" to'),
  });
  expect(await inputsAmong(withInputs([".", "../shared"], files), ["shared/src/lib"])).toHaveLength(1);
});

test("so must the crates of that crate, but not those of its tests", async () => {
  const project = withInputs([".", "../a"], {
    "api/Cargo.toml": '[dependencies]\na.path = "../a"\n[dev-dependencies]\nc.path = "../c"',
    "a/Cargo.toml": '[dependencies]\nb.path = "../b"',
    "a/lib.rs": "",
    "b/lib.rs": "",
    "c/lib.rs": "",
  });
  await expect(fingerprint(project)).rejects.toThrow(/builds on "..\/b", which/);
});

test.each([
  ["make STAGE=$STAGE", "STAGE"],
  ['echo "it\'s ${UNSET:-dev}"', "UNSET"],
  ["sh -c 'echo $STAGE'", "STAGE"],
  ["V=1; for f in *; do echo $f $V $PWD $HOME $LAMBDA_SHIP_PACKAGE $1 $(date); done", undefined],
  ["awk '{ print $NF }' | while read -r a b; do echo $b \\$X; done # $Y", undefined],
  [". ./settings.sh && echo $FROM_FILE $LISTED $TOKEN_A", undefined],
])("the undeclared variable of %s is %s", async (run, name) => {
  vi.stubEnv("STAGE", "dev");
  const project = withInputs([], { "api/a": "" }, { run, env: ["LISTED"], passEnv: ["TOKEN_*"] });
  const error = await fingerprint(project).then(
    () => undefined,
    ({ code, message }) => [code, message],
  );
  expect(error).toEqual(name && ["variable-undeclared", `build.run uses ${name}, which the command cannot see`]);
});

test("a command whose inputs were read correctly keeps the fingerprint that stores hold", async () => {
  const files = {
    ".gitignore": "dist",
    "api/src/a": "1",
    "api/src/link": { link: "a" },
    "api/dist/old": "",
    "api/.envrc": "1",
    "api/.npmrc": "token",
    "api/package.json": '{"dependencies":{"a":"git+ssh://git@host/a","b":"https://token@host/b.tgz"}}',
    "proto/v1/a.proto": "",
  };
  const project = withInputs([".", "../proto/**/*.proto"], files, {
    run: "mkdir -p dist && cp src/a dist",
    output: "dist",
    env: { A: "b" },
  });
  expect(await fingerprint(project)).toBe("44e7237650d49509c6b4266f0e7dad6fef9dcad3c0b9749eda5c4f390fdc41d4");
});
