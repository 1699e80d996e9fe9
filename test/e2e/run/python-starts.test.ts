import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { rigDir } from "../../rig/environment.ts";
import { temporaryFolder } from "../../rig/project.ts";
import { PYTHON, shipOf } from "./support.ts";

const HANDLER = "def handler(event, context): return 1\n";
const fn = (code, files = {}, more = {}) => ({
  ...PYTHON,
  ...more,
  files: { "app.py": `${code}\n${HANDLER}`, ...files },
});
const only = (code, more = {}) => ({ ...PYTHON, ...more, files: { "app.py": code } });
const layer = (files, more = {}) => ({ layer: true, runtime: PYTHON.runtime, files, ...more });
const NO_LAYERS = { layers: [] };

test("ordinary code builds without a warning, and answers from its zip", async () => {
  const packages = {
    guarded: fn(
      `import boto3, tomllib, _thread, typing, contextlib
try: import ujson
except ImportError: import json
if typing.TYPE_CHECKING: import mypy_boto3_s3
with contextlib.suppress(ImportError): import yaml
def main(): import uvicorn`,
      { "template.py": "{{ not python }}" },
      NO_LAYERS,
    ),
    packaged: {
      ...PYTHON,
      ...NO_LAYERS,
      handler: "shop/api.handler",
      files: {
        "shop/api.py": "from . import db\nfrom .db.all import *\n",
        "shop/db/__init__.py": "",
        "shop/db/all.py": HANDLER,
      },
    },
    assigned: only("class App:\n  def __call__(self, event, context): return 1\nif True:\n  handler = App()\n"),
    declared: only("def start():\n  global handler\n  handler = lambda event, context: 1\nstart()\n"),
    windows: only(`\ufeff# Zoë\r\n${HANDLER.replace("\n", "\r\n")}`),
    latin: only(Buffer.from(`# coding: latin-1\nname = "Zoë"\n${HANDLER}`, "latin1")),
    vendored: fn(
      "import sys, os\nsys.path.append(os.path.dirname(__file__) + '/vendor')\nimport lib",
      { "vendor/lib.py": "" },
      NO_LAYERS,
    ),
    registered: fn("import compat.moves", { "compat.py": "import sys\nsys.modules['compat.moves'] = sys" }, NO_LAYERS),
    layered: fn("import common.db\nfrom acme import a, b", { "acme/a.py": "" }, { layers: ["shared"] }),
    newest: fn("type Id = int\nprint(f'{'a'}')"),
  };
  const shared = layer({ "common/__init__.py": "", "common/db.py": "", "acme/b.py": "" });
  const { ship, call } = await shipOf({ ...packages, shared });
  await ship.build({ strict: true });
  for (const name of Object.keys(packages)) expect([name, await call(name)]).toEqual([name, 1]);
});

test.each([
  [
    "a syntax error",
    only("x = 1\ndef handler(event, context)\n  pass\n"),
    "syntax-error",
    /"app.py", line 2: expected ':'/,
  ],
  [
    "one in an imported file",
    fn("from lib import db", { "lib/db.py": "\n\nreturn 1" }),
    "syntax-error",
    /"lib\/db.py", line 3/,
  ],
  ["one with the python builder", { ...only("def handler(:"), build: "python" }, "syntax-error", /line 1/],
  ["syntax of a later Python", fn("type Id = int", {}, { runtime: "python3.11" }), "syntax-error", /line 1/],
  ["an f-string of a later Python", fn("x = f'{'a'}'", {}, { runtime: "python3.11" }), "syntax-error", /line 1/],
  [
    "a handler under another name",
    only("def main(event, context): pass"),
    "handler-not-exported",
    /does not define "handler"/,
  ],
  ["a handler that is a method", only(`class A:\n  ${HANDLER}`), "handler-not-exported", /does not define/],
  ["a missing library", fn("import requests", {}, NO_LAYERS), "import-missing", /"app.py" imports "requests"/],
  [
    "one that another file imports",
    fn("import db", { "db.py": "from pg import x" }, NO_LAYERS),
    "import-missing",
    /"db.py" imports "pg"/,
  ],
  [
    "one whose failure is raised again",
    fn("try: import pg\nexcept ImportError: raise", {}, NO_LAYERS),
    "import-missing",
    /"pg"/,
  ],
  ["a module that Python has dropped", fn("import cgi", {}, NO_LAYERS), "import-missing", /"cgi"/],
  [
    "an excluded file",
    fn("import lib.db", { "lib/__init__.py": "", "lib/db.py": "" }, { exclude: ["db.py"] }),
    "import-missing",
    /"lib.db"/,
  ],
  [
    "a name that a module lacks",
    fn("from db import conect", { "db.py": "connect = 1" }),
    "import-missing",
    /"db.conect"/,
  ],
  ["a relative import at the root", fn("from .db import x", { "db.py": "x = 1" }), "import-missing", /in no package/],
  [
    "a layer without a runtime",
    { layer: true, files: { "util.py": "" } },
    "runtime-needed",
    /"util.py"/,
    /runtime: python3/,
  ],
  [
    "a Node layer without one",
    { layer: true, files: { "node_modules/a/index.js": "" } },
    "runtime-needed",
    /a\/index/,
    /runtime: nodejs/,
  ],
  [
    "a runtime in capitals",
    only(HANDLER, { runtime: "Python3.13" }),
    "config-invalid",
    /"Python3.13"/,
    /write python3.13/,
  ],
  ["a runtime without its x", only(HANDLER, { runtime: "node22" }), "config-invalid", /"node22"/, /write nodejs22.x/],
  ["a script handler that is missing", only(HANDLER, { handler: "run.sh" }), "handler-missing", /expected "run.sh"/],
  [
    "a script handler with CRLF",
    fn("", { "run.sh": "#!/bin/sh\r\n" }, { handler: "run.sh" }),
    "bootstrap-crlf",
    /run.sh/,
  ],
])("build stops at %s", async (_what, api, code, message, fix = /./) => {
  const { ship, project } = await shipOf({ api });
  await expect(ship.build()).rejects.toMatchObject({
    code,
    message: expect.stringMatching(message),
    fix: expect.stringMatching(fix),
  });
  expect(project.exists("lambda-ship.auto.tfvars.json")).toBe(false);
});

test.each([
  ["an import, when the config names no layers", fn("import common"), "import-missing"],
  ["an import inside the handler", only("def handler(event, context):\n  import pg", NO_LAYERS), "import-missing"],
  ["computed names", only("globals()['handler'] = print"), "handler-not-exported"],
])("every build warns of %s, until it is allowed", async (_what, api, code) => {
  const { ship, warnings } = await shipOf({ api, quiet: { ...api, allow: [code] } });
  await ship.build();
  await ship.build();
  const warning = { type: "warning", code, message: expect.stringContaining('"api"') };
  expect(warnings).toEqual([warning, warning]);
});

test("a function that the store knows is held against its layer's new files", async () => {
  const api = fn("import common", {}, { layers: ["shared"], build: { use: "python", compile: true } });
  const { ship, project } = await shipOf({ api, shared: layer({ "common.py": "", "other.py": "" }) });
  await ship.build();
  project.remove("shared/common.py", ".lambda-ship/cache");
  await expect(ship.build()).rejects.toMatchObject({
    code: "import-missing",
    message: expect.stringContaining("its layers"),
  });
});

describe("on a machine without the runtime's Python", () => {
  const pathWith = (python) => {
    const folder = temporaryFolder();
    if (python) symlinkSync(python, join(folder, "python3"));
    return { env: { PATH: folder } };
  };
  const older = () => pathWith(join(rigDir, "tools/python/pipenv/bin/python3.9"));

  test("an older one finds a plain syntax error", async () => {
    const { ship } = await shipOf({ api: only("def handler(event, context)\n  pass") }, older());
    await expect(ship.build()).rejects.toMatchObject({ code: "syntax-error" });
  });

  test.each(["match 1:\n  case 1: pass", "type Id = int", "def first[T](items: list[T]): pass", "x = f'{'a'}'"])(
    "an older one does not fail on %j",
    async (code) => {
      const { ship, warnings } = await shipOf({ api: fn(code) }, older());
      expect((await ship.test()).packages.api).toMatchObject({
        status: "skipped",
        reason: expect.stringContaining("ran on Python 3.9"),
      });
      expect(warnings.map((warning) => warning.code)).toEqual(["python-unchecked"]);
    },
  );

  test("with none, build says that it could not check", async () => {
    const { ship, warnings } = await shipOf({ api: fn("") }, pathWith(undefined));
    await ship.build();
    expect(warnings).toMatchObject([
      { code: "python-unchecked", message: expect.stringContaining("uv python install 3.13") },
    ]);
  });

  test("compile says how to get it, and does without once the store has the zip", async () => {
    const { ship, project } = await shipOf({ api: fn("", {}, { build: { use: "python", compile: true } }) });
    const there = older();
    expect(await project.failure(["build"], there)).toMatchObject({
      code: "tool-missing",
      fix: expect.stringContaining("uv python install 3.13"),
    });
    const { packages } = await ship.build();
    project.remove(".lambda-ship/cache");
    expect((await project.json(["build", "--strict"], there)).packages.api.digest).toBe(packages.api.digest);
  });
});
