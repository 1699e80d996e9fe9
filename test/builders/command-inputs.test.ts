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
  inputs: { "api/src/a.rs": "", Makefile: "", "api/Cargo.toml": "", "proto/v1/a.proto": "" },
  others: {
    "api/src/out/a": "",
    "api/src/a.log": "",
    "api/src/gen/a.rs": "",
    "api/src/node_modules/a": "",
    "api/sub/b.toml": "",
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
  const project = projectOf({ build: { use: "command", run: "x", output: "o", inputs: ["*"] } }, { "api/a": "" });
  const paths = ["api/src/a", "api/.terraform/a", "api/node_modules/a", "api/o/a"];
  expect(await inputsAmong(project, paths)).toEqual(["api/src/a"]);
});

testRefusals([
  [{ build: "command" }, {}, "config-invalid"],
  [{ build: { use: "command", run: "x", output: "o", inputs: ["*.rs"] } }, { "api/a": "" }, "input-missing"],
  [{ build: { use: "command", run: "x", output: "o", inputs: ["!docs/"] } }, { "api/a": "" }, "build-options"],
]);
