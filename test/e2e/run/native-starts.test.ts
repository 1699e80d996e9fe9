import { readFileSync } from "node:fs";
import JSZip from "jszip";
import { beforeAll, describe, expect, test } from "vitest";
import { elf } from "../../rig/binaries.ts";
import { rigDir } from "../../rig/environment.ts";
import { Project } from "../../rig/project.ts";
import { PYTHON, shipOf } from "./support.ts";

const [architecture, machine, otherCpu] =
  process.arch === "x64" ? ["x86_64", "x86_64", "arm64"] : ["arm64", "aarch64", "x86_64"];
const extension = (stem, version) => `${stem}.cpython-${version}-${machine}-linux-gnu.so`;
const CTYPES = "import ctypes\ndef handler(event, context): return ctypes.CDLL('./dice.so').roll()";
const SPEEDY = "from speedy import _core\ndef handler(event, context): return _core.value";
const fn = (code, files, more = {}) => ({ ...PYTHON, architecture, ...more, files: { "app.py": code, ...files } });
const layer = (files, more = {}) => ({ layer: true, architecture, files, ...more });

describe.runIf(process.platform === "linux")("native code", () => {
  const built = {};
  beforeAll(async () => {
    const project = new Project({
      "pips.c": "int pips(void) { return 6; }",
      "dice.c": "int pips(void); int roll(void) { return pips(); }",
      "core.c": `#include <Python.h>
        static struct PyModuleDef def = {PyModuleDef_HEAD_INIT, "_core", NULL, -1, NULL};
        PyMODINIT_FUNC PyInit__core(void) { PyObject *m = PyModule_Create(&def); PyModule_AddIntConstant(m, "value", 42); return m; }`,
      "2.30": "GLIBC_2.30 { global: pips; };",
      "2.38": "GLIBC_2.38 { global: pips; };",
    });
    const compile = async (name, ...args) => {
      await project.exec("gcc", ["-shared", "-fPIC", "-o", name, ...args]);
      built[name] = readFileSync(project.path(name));
    };
    // Linked against a stand-in, so that what it needs does not depend on this machine's glibc.
    const needing = async (name, library, ...args) => {
      await compile("pips", "pips.c", `-Wl,-soname,${library}`, ...args);
      await compile(name, "dice.c", "./pips");
    };
    await needing("glibc30", "libm.so.6", "-Wl,--version-script=2.30");
    await needing("glibc38", "libm.so.6", "-Wl,--version-script=2.38");
    await needing("musl", `libc.musl-${machine}.so.1`);
    await needing("dice", "libpips.so.1");
    await compile("whole", "dice.c", "pips.c");
    await compile("core", "core.c", `-I${rigDir}/include/python3.13`);
  });

  test("what the target can load, or never loads, builds without a warning and runs", async () => {
    const packages = {
      shipped: fn(CTYPES, { "dice.so": built.dice, "lib/libpips.so.1": built.pips }),
      layered: fn(CTYPES, { "dice.so": built.dice }, { layers: ["libs"] }),
      unloaded: fn(CTYPES, {
        "dice.so": built.whole,
        "dice-musl.so": built.musl,
        "engines/rhel-1.so": built.glibc30,
        "engines/debian-3.so": built.glibc38,
        "lib/tests/new.so": built.glibc38,
        "lib/tests/fixtures/other.so": elf(otherCpu),
        [extension("lib/tests/old", 39)]: built.core,
      }),
      listed: fn(CTYPES, { "dice.so": built.whole, "new.so": built.glibc38 }, { foreignBinaries: ["new.so"] }),
      both: fn(SPEEDY, { [extension("speedy/_core", 311)]: built.core, [extension("speedy/_core", 313)]: built.core }),
      stable: fn(SPEEDY, { "speedy/__init__.py": "", "speedy/_core.abi3.so": built.core }),
    };
    const { ship, call } = await shipOf({ ...packages, libs: layer({ "lib/libpips.so.1": built.pips }) });
    await ship.build({ strict: true });
    const answers = [];
    for (const name of Object.keys(packages)) answers.push(await call(name));
    expect(answers).toEqual([6, 6, 6, 6, 42, 42]);
  });

  const old = () => ({ "speedy/__init__.py": "", [extension("speedy/_core", 311)]: built.core });
  test.each([
    ["an extension for another Python", () => ({ api: fn(SPEEDY, old()) }), "python-abi", /built for python3.11/],
    [
      "one in a layer",
      () => ({ lib: layer({ ...old(), "speedy/__init__.py": "from . import _core" }, { runtime: "python3.13" }) }),
      "python-abi",
      /python\/speedy/,
    ],
    [
      "a layer for another Python",
      () => ({ api: fn(SPEEDY, {}, { layers: ["lib"] }), lib: layer(old(), { runtime: "python3.11" }) }),
      "python-abi",
      /its layer "lib"/,
    ],
    [
      "a layer for another CPU",
      () => ({
        api: fn(CTYPES, {}, { layers: ["lib"] }),
        lib: layer({ "lib/a.so": elf(otherCpu) }, { architecture: otherCpu }),
      }),
      "foreign-binary",
      /its layer "lib"/,
    ],
    [
      "a library that is too new for Amazon Linux 2",
      () => ({ api: fn(CTYPES, { "dice.so": built.glibc30 }, { runtime: "python3.11" }) }),
      "glibc-too-new",
      /glibc 2.26.*"dice.so" \(2.30\)/,
    ],
    [
      "a bootstrap that is too new for Amazon Linux 2023",
      () => ({ api: { runtime: "provided.al2023", architecture, files: { bootstrap: built.glibc38 } } }),
      "glibc-too-new",
      /glibc 2.34.*\(2.38\)/,
    ],
    ["a library for musl", () => ({ api: fn(CTYPES, { "dice.so": built.musl }) }), "foreign-binary", /musl/],
  ])("build stops at %s", async (_what, packages, code, message) => {
    const { ship } = await shipOf(packages());
    await expect(ship.build()).rejects.toMatchObject({ code, message: expect.stringMatching(message) });
  });

  test("a library that is too new for one runtime builds for a later one", async () => {
    const { ship } = await shipOf({ api: fn(CTYPES, { "dice.so": built.glibc30 }, { runtime: "python3.12" }) });
    expect((await ship.build()).packages.api.status).toBe("created");
  });

  test("a library that nothing ships is a warning, and so is an optional extension for another Python", async () => {
    const optional = "try: import speedy._core\nexcept ImportError: pass\ndef handler(event, context): return 1";
    const { ship, call, warnings } = await shipOf({ a: fn(CTYPES, { "dice.so": built.dice }), b: fn(optional, old()) });
    await ship.build();
    expect(warnings).toMatchObject([
      { code: "python-abi" },
      { code: "library-missing", message: expect.stringContaining("libpips.so.1") },
    ]);
    expect([(await call("a")).errorMessage, await call("b")]).toEqual([expect.stringContaining("libpips.so.1"), 1]);
  });
});

describe("a Java handler", () => {
  const jar = (files) =>
    Object.entries(files)
      .reduce((zip, [path, content]) => zip.file(path, content), new JSZip())
      .generateAsync({ type: "nodebuffer" });
  const build = async (handler, layers) => {
    const inner = await jar({ "com/acme/Base.class": "" });
    const files = { "api.jar": await jar({ "com/acme/Api.class": "", "lib/base.jar": inner }) };
    const packages = {
      api: { archive: "api.jar", runtime: "java21", handler, layers },
      jars: { layer: true, runtime: "java21", files: { "more.jar": inner } },
      tools: { layer: true, files: { "bin/tool": "" } },
    };
    const { ship } = await shipOf(packages, { files });
    return ship.build({ strict: true }).then(
      () => "built",
      ({ code }) => code,
    );
  };

  test.each([
    ["com.acme.Api::handleRequest", undefined, "built"],
    ["com.acme.Base", undefined, "built"],
    ["com.acme.Nope::handleRequest", undefined, "handler-missing"],
    ["com.acme.Nope", ["tools"], "handler-missing"],
    ["com.acme.Nope::handleRequest", ["external"], "built"],
    ["com.acme.Nope::handleRequest", ["jars"], "built"],
  ])("%s with the layers %j: %s", async (handler, layers, result) => {
    expect(await build(handler, layers)).toBe(result);
  });
});
