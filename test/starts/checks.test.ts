import { Runtime } from "@aws-sdk/client-lambda";
import { expect, test } from "vitest";
import { sniffFormat } from "../../src/archive/file-format.ts";
import { KNOWN_RUNTIMES } from "../../src/aws/lambda/runtimes.ts";
import { holdsHandler } from "../../src/starts/handlers.ts";
import { findForeignBinaries } from "../../src/starts/native/binaries.ts";
import { Project } from "../rig/project.ts";

test.each([
  ["nodejs22.x", "src/index.handler", "src/index.mjs", true],
  ["nodejs22.x", "./v1.2/index.routes.get", "v1.2/index.cjs", true],
  ["nodejs22.x", "index.handler", "index.ts", false],
  ["nodejs26.x", "index.handler", "app.js", false],
  ["python3.13", "shop.api.handler", "shop/api.py", true],
  ["python3.13", "shop/api.handler", "shop/api/__init__.py", true],
  ["python3.13", "fast.handler", "fast.cpython-313-x86_64-linux-gnu.so", true],
  ["python3.13", "shop.api.handler", "shop.py", false],
  ["ruby3.3", "app.Shop::Api.call", "app.rb", true],
  ["java21", "shop.Api::handle", "lib/shop.jar", true],
  [undefined, "app.handler", "app.py", true],
  [undefined, "app.handler", "main.py", false],
])("on %s, the handler %s is in %s: %s", (runtime, handler, path, found) => {
  expect(holdsHandler([{ path, kind: "file" }], handler, runtime)).toBe(found);
});

test.each([
  [
    "one right library does not excuse a wrong one",
    { "lib/a.so": "linux-x86_64", "lib/b.so": "linux-arm64" },
    ["lib/b.so"],
  ],
  [
    "nor does another dependency",
    { "node_modules/a/linux-x64.node": "linux-x86_64", "node_modules/b/darwin-arm64.node": "macos" },
    ["node_modules/b/darwin-arm64.node"],
  ],
  [
    "a package for each platform",
    { "node_modules/@i/s-darwin-arm64/s.node": "macos", "node_modules/@i/s-linux-x64/s.node": "linux-x86_64" },
    [],
  ],
  [
    "wheels installed on a Mac",
    { "numpy/_core.cpython-313-darwin.so": "macos" },
    ["numpy/_core.cpython-313-darwin.so"],
  ],
  [
    "wheels installed on Windows",
    { "numpy/_core.cp313-win_amd64.pyd": "windows" },
    ["numpy/_core.cp313-win_amd64.pyd"],
  ],
  ["a bootstrap for the other CPU", { bootstrap: "linux-arm64" }, ["bootstrap"]],
  [
    ".NET assemblies, pip's launchers and optional helpers",
    { "Api.dll": "windows", "pip/t64.exe": "windows", "vendor/macos/size": "macos" },
    [],
  ],
])("foreign binaries: %s", (_name, formats, expected) => {
  const files = Object.entries(formats).map(([path, format]) => ({ path, format }));
  expect(findForeignBinaries(files, "x86_64").map(({ path }) => path)).toEqual(expected);
});

test("a Java class is not taken for a fat Mach-O binary, whose magic it shares", () => {
  const startingWith = (hex) => Buffer.from(hex.padEnd(64, "0"), "hex");
  expect([sniffFormat(startingWith("cafebabe00000041")), sniffFormat(startingWith("cafebabe00000002"))]).toEqual([
    "",
    "macos",
  ]);
});

test("every runtime of the SDK is known, but for those that Lambda retired long ago", () => {
  const retired = /^(custom|go1|dotnetcore|nodejs($|[468]\.|1[024]\.)|python(2|3\.[67]$)|ruby2)/;
  expect(KNOWN_RUNTIMES.toSorted()).toEqual(
    Object.values(Runtime)
      .filter((name) => !retired.test(name))
      .sort(),
  );
});

test.each(["dkr.ecr-fips.us-east-1.amazonaws.com", "dkr-ecr-fips.us-east-1.on.aws"])(
  "an image at %s is refused",
  async (host) => {
    const image = `123456789012.${host}/model@sha256:${"a".repeat(64)}`;
    expect(await new Project().configure({ packages: { model: { image } } }).failure()).toMatchObject({
      code: "image-invalid",
      fix: expect.stringContaining(image.replace("-fips", "")),
    });
  },
);
