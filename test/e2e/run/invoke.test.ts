import { expect, test } from "vitest";
import { cliPath } from "../../rig/environment.ts";
import { NODE, PYTHON, runEnv, shipOf } from "./support.ts";

const ECHO = {
  ...PYTHON,
  testEnv: { A: "config", B: "config" },
  files: {
    "app.py": `import os, decimal
def handler(event, context):
    print("working")
    if event.get("fail"): raise ValueError("no")
    return [event, os.environ["A"], os.environ["B"], context.function_name, decimal.Decimal("1.5")]
`,
  },
};

test("the result goes to stdout and the log to stderr, and a failure exits 2", async () => {
  const event = '\ufeff{\r\n"id": 12345678901234567890, "name": "Zoë"}';
  const { project } = await shipOf(
    { api: ECHO },
    { files: { "e.json": event, "bad.json": "{a}", "f.json": '{"fail":1}' } },
  );
  const invoke = (...args) => project.ship(["invoke", "api", "--local", ...args]);
  expect(await invoke("--event", "e.json", "--env", "B=x=y")).toMatchObject({
    code: 0,
    stdout: '[{"id": 12345678901234567890, "name": "Zoë"}, "config", "x=y", "api", 1.5]\n',
    stderr: expect.stringMatching(/^working\nLoaded in \d+ ms/),
  });
  const failed = await invoke("--event", "f.json");
  expect(failed).toMatchObject({ code: 2, stderr: expect.stringContaining('File "/var/task/app.py", line 4') });
  expect(JSON.parse(failed.stdout)).toMatchObject({ errorType: "ValueError", errorMessage: "no" });
  const piped = `echo '{"a":1}' | node "$0" invoke api --local --event -`;
  expect(await project.exec("sh", ["-c", piped, cliPath])).toMatch(/^\[\{"a": 1\}/);
  expect((await project.failure(["invoke", "api", "--local", "--event", "bad.json"])).message).toMatch(
    /"bad.json" is not JSON/,
  );
  expect((await project.failure(["invoke", "api", "--local", "--event", "none.json"])).message).toMatch(
    /no file at "none.json"/,
  );
});

test.each([
  ["async", "async (event, context) => [event, context.getRemainingTimeInMillis() > 0]", [{ a: 1 }, true]],
  ["with a callback", "(event, context, callback) => { setTimeout(callback, 5, null, 7) }", 7],
  ["that returns without a promise", "() => 7", null],
  ["that calls context.succeed", "(event, context) => { setInterval(() => {}, 99); context.succeed(7) }", 7],
  ["that streams", 'awslambda.streamifyResponse(async (event, stream) => { stream.write("4"); stream.end("2") })', 42],
  ["that throws later", '() => { setTimeout(() => { throw new RangeError("x") }) }', { errorType: "RangeError" }],
  ["that exits", "async () => process.exit(0)", { errorType: "Runtime.ExitError" }],
])("a Node handler %s", async (_kind, handler, expected) => {
  const { call } = await shipOf({ api: { ...NODE, files: { "index.js": `exports.handler = ${handler}` } } });
  expect(await call("api", { a: 1 })).toEqual(expected?.errorType ? expect.objectContaining(expected) : expected);
});

test("a bootstrap is called through the Runtime API", async () => {
  const bootstrap = `#!/usr/bin/env python3
import os, urllib.request as http
api = f"http://{os.environ['AWS_LAMBDA_RUNTIME_API']}/2018-06-01/runtime/invocation"
while event := http.urlopen(f"{api}/next"):
    http.urlopen(f"{api}/{event.headers['Lambda-Runtime-Aws-Request-Id']}/response", event.read())
`;
  const { call } = await shipOf({
    api: { runtime: "provided.al2023", files: { bootstrap }, testEnv: { PATH: runEnv.PATH } },
  });
  expect(await call("api", { a: 1 })).toEqual({ a: 1 });
});

test("what cannot run here is an error", async () => {
  const { ship } = await shipOf({ api: { runtime: "ruby3.3", files: { "a.rb": "" } } });
  await expect(ship.invoke({ name: "api", local: true })).rejects.toMatchObject({ code: "cannot-run-locally" });
});
