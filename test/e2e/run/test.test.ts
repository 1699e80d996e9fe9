import { readFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { elf } from "../../rig/binaries.ts";
import { baseEnv } from "../../rig/environment.ts";
import { temporaryFolder } from "../../rig/project.ts";
import { NODE, PYTHON, shipOf } from "./support.ts";

const CJS = "\nexports.handler = async () => 1;";
const ESM = "\nexport const handler = async () => 1;";
const node = (code, more = {}) => ({ ...NODE, ...more, files: { "index.js": code + CJS, ...more.files } });
const esm = (code, more = {}) => ({ ...NODE, ...more, files: { "index.mjs": code + ESM, ...more.files } });
const python = (code, more = {}) => ({
  ...PYTHON,
  ...more,
  files: { "app.py": `import os, importlib\n${code}\ndef handler(event, context): pass\n`, ...more.files },
});
const script = (code) => ({ runtime: "provided.al2023", files: { bootstrap: `#!/bin/bash\nset -eu\n${code}\n` } });
const NEXT =
  'exec 3<>/dev/tcp/${AWS_LAMBDA_RUNTIME_API/://}; printf "GET /2018-06-01/runtime/invocation/next HTTP/1.0\\r\\n\\r\\n" >&3; cat <&3';
const SET_LEVEL = 'import logging; logging.getLogger().setLevel(os.environ.get("LOG_LEVEL", "INFO"))';
const OPTION = 'if (process.env.LIB_DEV) throw new Error("no development build")';
const otherCpu = process.arch === "x64" ? "arm64" : "x86_64";

const LAYERS = {
  jslib: { layer: true, runtime: NODE.runtime, files: { "shared/index.js": "exports.a = 1" } },
  pylib: { layer: true, runtime: PYTHON.runtime, files: { "shared.py": "a = 1", "data.txt": "" } },
};

// name: [package, status, reason]
const CASES = {
  "node-plain": [node(""), "ok"],
  "node-esm": [esm("await 1;"), "ok"],
  "node-layer": [node('require("shared"); require("/opt/nodejs/node_modules/shared")', { layers: ["jslib"] }), "ok"],
  "esm-layer": [esm('import "shared"; import "/opt/nodejs/node_modules/shared/index.js"', { layers: ["jslib"] }), "ok"],
  "node-other-cpu": [node("", { architecture: otherCpu }), "ok"],
  "node-variable-given": [node("process.env.HOSTS.split(',')", { testEnv: { HOSTS: 1 } }), "ok"],
  "node-sdk-of-checkout": [node('require("@aws-sdk/client-here")'), "ok"],
  "esm-sdk-of-checkout": [esm('import "@aws-sdk/client-here"'), "ok"],
  "node-sees-no-secrets": [
    node(`const { env } = process;
      if (env.AWS_ACCESS_KEY_ID || env.MY_TOKEN || env.AWS_EC2_METADATA_DISABLED !== "true") process.exit(1);
      if (require("fs").readdirSync(require("os").homedir()).length > 0) process.exit(1);`),
    "ok",
  ],
  "node-other-version": [node("", { runtime: "nodejs18.x" }), "ok", /ran on Node \d+, and the runtime is nodejs18.x/],
  "python-plain": [python("import sqlite3, boto3"), "ok"],
  "python-layer": [python("import shared", { layers: ["pylib"] }), "ok"],
  "python-opt": [python("import sys; sys.path.append('/opt'); import python.shared", { layers: ["pylib"] }), "ok"],
  bootstrap: [script(NEXT), "ok"],

  "node-checkout-module": [node('require("left" + "-pad")'), "failed", /Cannot find module 'left-pad'/],
  "esm-checkout-module": [esm('await import("left" + "-pad")'), "failed", /Cannot find (module|package) 'left-pad'/],
  "node-requires-esm": [node('require("./a.mjs")', { files: { "a.mjs": "" } }), "failed", /require\(\) of ES Module/],
  "node-throws": [node('process.env.LOG_LEVEL; throw new Error("boom")'), "failed", /^Error: boom$/],
  "node-exits": [node("process.exit(3)"), "failed", /exited with 3 before it had loaded/],
  "node-lacks-file": [
    node('require("fs").readFileSync(__dirname + "/a.txt")'),
    "failed",
    /ENOENT.*'\/var\/task\/a.txt'/,
  ],
  "node-callback-on-24": [
    { ...NODE, runtime: "nodejs24.x", files: { "index.js": "exports.handler = ((a, b, c) => {}).bind()" } },
    "failed",
    /CallbackHandlerDeprecated/,
  ],
  "python-site-package": [python("importlib.import_module('flask')"), "failed", /No module named 'flask'/],
  "python-raises": [python("os.getenv('LEVEL'); 1 / 0"), "failed", /^ZeroDivisionError/],
  "python-raises-after-default": [python(`${SET_LEVEL}\n1 / 0`), "failed", /^ZeroDivisionError/],
  "node-throws-after-option": [
    node('require("./lib");\nthrow new Error("boom")', { files: { "lib.js": OPTION } }),
    "failed",
    /^Error: boom$/,
  ],
  "esm-throws-after-option": [
    esm('import "./lib.js";\nthrow new Error("boom")', { files: { "lib.js": OPTION } }),
    "failed",
    /^Error: boom$/,
  ],
  "node-throws-the-time": [node("process.env.STAGE; throw new Error(performance.now())"), "failed", /^Error: \d/],
  "python-name-error": [python("missing", { runtime: "python3.15" }), "failed", /^NameError/],
  "python-async": [
    python("", { handler: "app.run", files: { "app.py": "from a import run", "a.py": "async def run(e, c): pass" } }),
    "failed",
    /is async/,
  ],
  "python-one-parameter": [
    python("", { files: { "app.py": "handler = lambda event: 1" } }),
    "failed",
    /cannot be called/,
  ],
  "bootstrap-exits": [script("exit 4"), "failed", /exited with 4/],

  "node-variable": [node("process.env.HOSTS.split(',')"), "skipped", /reads HOSTS as it loads/],
  "node-url-variable": [node("new URL(process.env.API)"), "skipped", /reads API as it loads/],
  "node-sdk": [node('require("@aws-sdk/client-s3")'), "skipped", /the runtime has and this machine lacks/],
  "node-external": [node('require("dd-trace")', { layers: ["external"] }), "skipped", /"dd-trace".*external layer/],
  "esm-server": [esm('await fetch("http://127.0.0.1:2")'), "skipped", /connects to a server/],
  // Only the usual names of this machine are let through, so another name for it stands in for a remote host.
  "esm-network": [
    esm('await fetch("http://[::ffff:127.0.0.1]:2")'),
    "skipped",
    /connects to ::ffff:7f00:1 as it loads/,
  ],
  "python-network": [
    python("import socket; socket.create_connection(('::ffff:127.0.0.1', 2))"),
    "skipped",
    /connects to ::ffff/,
  ],
  "node-native": [node("", { architecture: otherCpu, files: { "a.node": elf(otherCpu) } }), "skipped", /native code/],
  "python-variable": [python("os.environ['TABLE']"), "skipped", /reads TABLE as it loads/],
  "python-copied-variable": [python("dict(os.environ)['TABLE']"), "skipped", /reads TABLE as it loads/],
  "node-copied-variable": [
    node("if (!{ ...process.env }.TABLE) throw new Error('no TABLE')"),
    "skipped",
    /reads TABLE as it loads/,
  ],
  "node-copied-variables-unnamed": [
    node(
      "const LIMIT = 1, { TABLE, QUEUE, LEVEL } = { ...process.env };\nif (!TABLE || !QUEUE) throw new Error('bad config')",
    ),
    "skipped",
    /reads QUEUE, TABLE as it loads/,
  ],
  "esm-cloned-variable": [esm("structuredClone(process.env).HOSTS.split(',')"), "skipped", /reads HOSTS as it loads/],
  "node-throws-after-copy": [
    node("const { TABLE } = { ...process.env };\nthrow new Error('boom')"),
    "failed",
    /^Error: boom$/,
  ],
  "python-number-variable": [python("int(os.getenv('PORT'))"), "skipped", /reads PORT as it loads/],
  "python-variable-after-default": [
    python(`${SET_LEVEL}\nint(os.getenv('PORT'))`),
    "skipped",
    /reads PORT as it loads/,
  ],
  "python-variable-then-another": [
    python("int(os.getenv('PORT'))\nos.environ['TABLE']"),
    "skipped",
    /reads PORT as it loads/,
  ],
  "python-annotation": [python("def f(a: Later): pass", { runtime: "python3.15" }), "skipped", /NameError/],
  "python-calls-aws": [
    python("import boto3; boto3.client('sts').get_caller_identity()", {
      testEnv: { AWS_ENDPOINT_URL: baseEnv.AWS_ENDPOINT_URL },
    }),
    "skipped",
    /calls AWS as it loads/,
  ],
  "python-lambda-path": [python("open('/opt/python/data.txt')", { layers: ["pylib"] }), "skipped", /only Lambda has/],
  "bootstrap-variable": [script("echo $TABLE"), "skipped", /a variable that is not set/],
  ruby: [{ runtime: "ruby3.3", files: { "a.rb": "" } }, "skipped", /ruby3.3 does not run locally/],
  "no-handler": [{ runtime: NODE.runtime, files: { "a.js": "" } }, "skipped", /no handler/],
};

describe("test", () => {
  let results;
  beforeAll(async () => {
    const packages = Object.fromEntries(Object.entries(CASES).map(([name, [pkg]]) => [name, pkg]));
    const files = {
      "node_modules/left-pad/index.js": "",
      "node_modules/@aws-sdk/client-here/index.js": "",
      "tmp/.keep": "",
    };
    const { project } = await shipOf({ ...LAYERS, ...packages }, { files, env: { MY_TOKEN: "secret" } });
    // Not even a temporary folder inside the checkout lets its node_modules in.
    results = (await project.json(["test"], { code: 2, env: { TMPDIR: project.path("tmp") } })).packages;
    expect(project.exists("lambda-ship.auto.tfvars.json")).toBe(false);
  });

  test.each(Object.entries(CASES))("%s", (name, [, status, reason]) => {
    expect(results[name]).toMatchObject({
      status,
      reason: reason ? expect.stringMatching(reason) : null,
      initMs: status === "ok" ? expect.any(Number) : null,
    });
  });
});

test("a handler that hangs fails, and leaves no process behind", async () => {
  const PIDS = join(temporaryFolder(), "pids");
  const { ship } = await shipOf({
    a: node(
      `const { pid } = require("child_process").spawn("sleep", ["100"], { detached: true });
      require("fs").appendFileSync(process.env.PIDS, pid + " " + process.pid + " "); for (;;);`,
      { testEnv: { PIDS } },
    ),
    b: python(
      `import subprocess, time
child = subprocess.Popen(["sleep", "100"], start_new_session=True)
open(os.environ["PIDS"], "a").write(f"{child.pid} {os.getpid()} ")
time.sleep(100)`,
      { testEnv: { PIDS } },
    ),
  });
  const { packages } = await ship.test({ timeoutMs: 3000 });
  for (const result of Object.values(packages))
    expect(result).toMatchObject({ status: "failed", reason: "Sandbox.Timedout: it had not loaded after 3 seconds" });
  const pids = readFileSync(PIDS, "utf8").trim().split(" ");
  const runs = (pid) => {
    try {
      return !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
    } catch {
      return false;
    }
  };
  expect(pids).toHaveLength(4);
  await expect.poll(() => pids.filter(runs)).toEqual([]);
});
