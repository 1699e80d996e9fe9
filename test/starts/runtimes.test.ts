import { describe, expect, test } from "vitest";
import { hasLibrary } from "../../src/starts/native/operating-system.ts";
import { elf } from "../rig/binaries.ts";
import { Project } from "../rig/project.ts";
import { namesIn } from "../rig/zip.ts";

/** "built", or the code of the error. */
async function outcomeOf(pkg, files, others = {}) {
  const own = Object.entries(files).map(([path, content]) => [`api/${path}`, content]);
  const project = new Project({ ...Object.fromEntries(own), "runtime/bootstrap": "#!/bin/sh\n" });
  project.configure({ packages: { api: { source: "api", ...pkg }, ...others } });
  return JSON.parse((await project.ship(["--json", "build"])).stdout).error?.code ?? "built";
}

const python = { runtime: "python3.13", handler: "app.handler" };
const HANDLER = "def handler(event, context): pass";
const provided = { runtime: "provided.al2023", layers: [] };
const dotnet = { runtime: "dotnet8", handler: "Shop::Shop.Api::Handle" };
const ruby = { runtime: "ruby3.4", handler: "app.handler" };
const node = { runtime: "nodejs22.x", handler: "index.handler" };
const zod = {
  "index.js": 'require("zod"); exports.handler = () => 1',
  "package.json": '{ "dependencies": { "zod": "4" } }',
};
const requests = { "app.py": `import requests\n${HANDLER}`, "requirements.txt": "\ufeffRequests==2.32\r\n" };
const sitePackages = (version) => ({ [`python/lib/python${version}/site-packages/a.py`]: "" });
const RUBY = "def handler(event:, context:) end";
const assembly = (version, names) => {
  const name = `.NETCoreApp,Version=v${version}.0`;
  const targets = { [name]: { "Base/1.0.0": { runtime: { "lib/net8.0/Base.dll": {} } } } };
  const deps = { runtimeTarget: { name }, targets, libraries: { "Base/1.0.0": { type: "package" } } };
  return { "Shop.dll": names, "Shop.deps.json": JSON.stringify(deps) };
};
const listing = (name, text, module) => ({ "app.py": `import ${module}\n${HANDLER}`, [name]: text });
const requiring = (code, gemfile) => ({ "app.rb": `${code}\r\n${RUBY}`, Gemfile: `\ufeff${gemfile}\r\n` });
const httparty = requiring('require "httparty"', "gem 'httparty', '~> 0.22'");
const traced = { layers: ["external"] };
const DATADOG = "datadog_lambda.handler.handler";
const gems = (version) => ({ [`vendor/bundle/ruby/${version}/gems/a-1/a.rb`]: "" });

// biome-ignore format: a table
test.each([
  ["a handler in time.py", { ...python, handler: "time.handler" }, { "time.py": HANDLER }, "handler-unusable"],
  ["a handler in jobs/time.py", { ...python, handler: "jobs/time.handler" }, { "jobs/time.py": HANDLER }, "built"],
  ["an async handler", python, { "app.py": `async ${HANDLER}` }, "handler-unusable"],
  ["an async handler that is wrapped", python, { "app.py": `async ${HANDLER}\nhandler = wrap(handler)` }, "built"],
  ["a handler with one parameter", python, { "app.py": "def handler(event): pass" }, "handler-unusable"],
  ["a handler with three parameters", python, { "app.py": "def handler(a, b, c): pass" }, "handler-unusable"],
  ["a handler with optional parameters", python, { "app.py": "def handler(a, b=1, c=2): pass" }, "built"],
  ["a handler with any parameters", python, { "app.py": "def handler(*all): pass" }, "built"],
  ["a decorated handler with one parameter", python, { "app.py": "@parse\ndef handler(event): pass" }, "built"],
  ["requirements that nothing installs", python, requests, "import-missing"],
  ["requirements that a layer may have", { ...python, layers: ["external"] }, requests, "built"],
  ["dependencies that nothing installs", node, zod, "import-missing"],
  ["dependencies that a layer may have", { ...node, layers: ["external"] }, zod, "built"],
  ["a requirement with another name", python, listing("requirements.txt", "Pillow==11", "PIL.Image"), "import-missing"],
  ["a requirement with a longer name", python, listing("requirements.txt", "psycopg2-binary", "psycopg2"), "import-missing"],
  ["a pyproject.toml that nothing installs", python, listing("pyproject.toml", '[project]\ndependencies = ["PyYAML>=6"]', "yaml"), "import-missing"],
  ["Poetry's dependencies", python, listing("pyproject.toml", '[tool.poetry.dependencies]\nrequests = "^2"', "requests"), "import-missing"],
  ["a Pipfile that nothing installs", python, listing("Pipfile", '[packages]\nrequests = "*"', "requests"), "import-missing"],
  ["a dependency for development", python, listing("Pipfile", '[dev-packages]\nrequests = "*"', "requests"), "built"],
  ["a requirement that the runtime has", python, listing("requirements.txt", "boto3", "boto3"), "built"],
  ["a Gemfile that nothing installs", ruby, httparty, "import-missing"],
  ["a gem of another file", ruby, { ...requiring('require_relative "lib/a"', 'gem "activesupport"'), "lib/a.rb": 'require "active_support/all"' }, "import-missing"],
  ["gems that Bundler requires", ruby, requiring("Bundler.require", 'gem "pg"'), "import-missing"],
  ["a gem that is only downloaded", ruby, { ...httparty, "vendor/cache/httparty-0.22.0.gem": "" }, "import-missing"],
  ["a gem that is installed", ruby, { ...httparty, "vendor/bundle/ruby/3.4.0/gems/httparty-0.22.0/lib/httparty.rb": "" }, "built"],
  ["a gem that a layer may have", { ...ruby, ...traced }, httparty, "built"],
  ["gems that the runtime has", ruby, requiring('require "json"\nrequire "aws-sdk-s3"', 'gem "json"\ngem "aws-sdk-s3"'), "built"],
  ["gems for tests", ruby, requiring("Bundler.require", 'gem "pry", group: :test\ngroup :test do\n  gem "rspec"\nend'), "built"],
  ["a gem that is optional", ruby, requiring('require "pry" if ENV["DEBUG"]', 'gem "pry"'), "built"],
  ["a layer of only a package.json", { layer: true }, { "nodejs/package.json": "{}", "nodejs/package-lock.json": "{}", "README.md": "" }, "package-empty"],
  ["a layer of only requirements", { runtime: "python3.13", layer: true }, { "requirements.txt": "a", "python/.gitkeep": "" }, "package-empty"],
  ["a layer of only a Gemfile", { runtime: "ruby3.4", layer: true }, { Gemfile: "", "Gemfile.lock": "", "build.sh": "" }, "package-empty"],
  ["a layer with code beside its list", { layer: true }, { "nodejs/package.json": "{}", "nodejs/text.js": "" }, "built"],
  ["a layer with a module that is JSON", { layer: true }, { "nodejs/node_modules/a/package.json": "{}", "nodejs/node_modules/a/index.json": "{}" }, "built"],
  ["a handler of an external layer", { ...python, ...traced, handler: DATADOG }, { "app.py": HANDLER }, "built"],
  ["that handler without layers", { ...python, handler: DATADOG }, { "app.py": HANDLER }, "handler-missing"],
  ["a handler in /opt", { ...node, ...traced, handler: "/opt/nodejs/node_modules/datadog-lambda-js/handler.handler" }, { "index.js": "" }, "built"],
  ["a Ruby handler of an external layer", { ...ruby, ...traced, handler: "newrelic_lambda_wrapper.handler" }, { "app.rb": RUBY }, "built"],
  ["a mistyped handler beside an external layer", { ...python, ...traced, handler: "odrers.handler" }, { "orders.py": HANDLER }, "handler-missing"],
  ["a usual handler beside an external layer", { ...python, ...traced }, { "orders.py": HANDLER }, "handler-missing"],
  ["a handler in a folder beside an external layer", { ...python, ...traced, handler: "orders.handler" }, { "src/orders.py": HANDLER }, "handler-missing"],
  ["a layer for another Python", { runtime: "python3.14", layer: true }, sitePackages("3.11"), "runtime-mismatch"],
  ["a layer for two Pythons", { runtime: "python3.14", layer: true }, { ...sitePackages("3.11"), ...sitePackages("3.14") }, "built"],
  ["a program called main", provided, { main: elf("x86_64") }, "handler-missing"],
  ["a bootstrap in a folder", provided, { "fn/bootstrap": "#!/bin/sh\n" }, "handler-missing"],
  ["a program that is shipped as bootstrap", { ...provided, source: { from: "api/main", to: "bootstrap" } }, { main: elf("x86_64") }, "built"],
  ["a script for a runtime in an unknown layer", { ...provided, layers: undefined }, { "index.php": "" }, "built"],
  ["a .NET handler without its assembly", dotnet, { "publish/Shop.dll": "" }, "handler-missing"],
  ["a .NET handler with its assembly", dotnet, { "Shop.dll": "" }, "built"],
  ["a native .NET program", { ...dotnet, handler: "Shop" }, { Shop: elf("x86_64") }, "built"],
  ["an assembly with the handler", dotnet, assembly(8, "Api\0Handle\0"), "built"],
  ["an assembly for a later .NET", dotnet, assembly(9, "Api\0Handle\0"), "runtime-mismatch"],
  ["an assembly without the class", dotnet, assembly(8, "Function\0Handle\0"), "handler-not-exported"],
  ["an assembly without the method", dotnet, { ...assembly(8, "Api\0Handler\0"), "Base.dll": "" }, "handler-not-exported"],
  ["an assembly that inherits the method", dotnet, { ...assembly(8, "Api\0"), "Base.dll": "Handle\0" }, "built"],
  ["an assembly whose base may be in a layer", dotnet, assembly(8, "Api\0"), "built"],
  ["a Ruby file without the method", ruby, { "app.rb": "def lambda_handler(event:, context:) end" }, "handler-not-exported"],
  ["a Ruby method in another file", ruby, { "app.rb": 'require "./more"', "more.rb": RUBY }, "built"],
  ["a Ruby method that a layer may have", { ...ruby, layers: ["external"] }, { "app.rb": 'require "more"' }, "built"],
  ["gems for another Ruby", ruby, { "app.rb": RUBY, ...gems("3.1.0") }, "runtime-mismatch"],
  ["a layer of gems for another Ruby", { runtime: "ruby3.4", layer: true }, gems("3.1.0"), "runtime-mismatch"],
  ["gems for its Ruby", ruby, { "app.rb": RUBY, ...gems("3.4.0") }, "built"],
])("%s", async (_name, pkg, files, outcome) => {
  expect(await outcomeOf(pkg, files)).toBe(outcome);
});

test("a layer may have the bootstrap", async () => {
  const runtime = { source: "runtime", layer: true };
  expect(await outcomeOf({ ...provided, layers: ["runtime"] }, { "index.php": "" }, { runtime })).toBe("built");
});

test.each([
  ["python/tracer/wrap.py", "built"],
  ["python/tracer/other.py", "handler-missing"],
])("a handler in a layer that is built here, which has %s: %s", async (path, outcome) => {
  const tracer = { source: { content: HANDLER, to: path }, layer: true };
  const pkg = { ...python, handler: "tracer.wrap.handler", layers: ["tracer"] };
  expect(await outcomeOf(pkg, { "app.py": HANDLER }, { tracer })).toBe(outcome);
});

test.each(["newrelic-lambda-wrapper.handler", "/opt/nodejs/node_modules/datadog-lambda-js/handler.handler"])(
  "a bundle does not take the place of the layer's %s",
  async (handler) => {
    const project = new Project({ "api/index.ts": "export const main = () => 1" });
    const api = { source: "api", ...node, ...traced, handler, build: "node" };
    await project.configure({ packages: { api } }).build("--strict");
    expect(await namesIn(project.zip("api"))).toEqual(["index.js"]);
  },
);

test.each([
  [python, { "api/app.py": `import ddtrace\n${HANDLER}` }],
  [node, { "api/index.js": 'require("dd-trace"); exports.handler = () => require("later")' }],
  [{ ...node, build: "node" }, { "api/index.js": 'require("dd-trace"); exports.handler = () => 1' }],
])("what an external layer may have is no warning: %j", async (pkg, files) => {
  const project = new Project(files).configure({ packages: { api: { source: "api", ...pkg, ...traced } } });
  expect((await project.build("--strict")).stderr).not.toContain("warning");
});

describe.each(["files", "node"])("with build: %s, on Node 24", (build) => {
  test.each([
    ["index.js", "exports.handler = (event, context, callback) => {}", "handler-unusable"],
    ["index.js", "function run(a, b, c) {}\nmodule.exports = { handler: run }", "handler-unusable"],
    ["index.mjs", "export function handler(a, b, c) {}", "handler-unusable"],
    ["index.mjs", "export const handler = async (a, b, c = 1) => {}", "built"],
    ["index.mjs", "export const handler = awslambda.streamifyResponse(async (a, b, c) => {})", "built"],
  ])("%s with %j: %s", async (path, code, outcome) => {
    expect(await outcomeOf({ ...node, build, runtime: "nodejs24.x" }, { [path]: code })).toBe(outcome);
  });
});

describe("a Java class", () => {
  /** A class file with no code: its name, its parent, a long number and the name of a method. */
  function classFile(version, parent = "java/lang/Object") {
    const short = (number) => Buffer.from([number >> 8, number & 255]);
    const text = (value) => Buffer.concat([Buffer.from([1]), short(value.length), Buffer.from(value)]);
    const pool = [
      text("Api"),
      Buffer.from([7, 0, 1]),
      text(parent),
      Buffer.from([7, 0, 3]),
      Buffer.alloc(9, 5),
      text("handle"),
    ];
    return Buffer.concat([
      Buffer.from("cafebabe0000", "hex"),
      short(version + 44),
      short(8),
      ...pool,
      ...[0x21, 2, 4, 0].map(short),
    ]);
  }

  test.each([
    ["java11", "Api::handle", undefined, "runtime-mismatch"],
    ["java17", "Api::handle", undefined, "built"],
    ["java21", "Api::handel", undefined, "handler-not-exported"],
    ["java21", "Api::inherited", "com/acme/Base", "built"],
  ])("for Java 17 on %s, as %s, extending %s: %s", async (runtime, handler, parent, outcome) => {
    expect(await outcomeOf({ runtime, handler }, { "Api.class": classFile(17, parent) })).toBe(outcome);
  });
});

test.each([
  ["libcrypt.so.1", true, false],
  ["libnsl.so.1", true, false],
  ["libcrypt.so.2", false, true],
  ["libxml2.so.2", true, true],
  ["libxml2.so.16", false, false],
])("%s is in Amazon Linux 2: %s, and in 2023: %s", (name, ...expected) => {
  expect(["provided.al2", "provided.al2023"].map((runtime) => hasLibrary(runtime, name))).toEqual(expected);
});
