import { expect, test } from "vitest";
import { InputPaths } from "../../../src/archive/reads/paths.ts";
import { build } from "../../../src/build/build.ts";
import { BuildOutputs } from "../../../src/deploy/dev/build-outputs.ts";
import { loadWorkspace } from "../../../src/workspace/load.ts";
import { Project } from "../../rig/project.ts";

const command = { use: "command", run: "mkdir -p out && cp main out/", output: "out" };

test.each([
  [
    { source: ["app", { from: "lib/one.py", to: "one.py" }], exclude: ["tests", "!.coverage"] },
    ["app/main", "app/new/file", "app/.coverage", "lib/one.py"],
    ["app/tests/a.py", "app/__pycache__/a.pyc", "app/.main.swp", "lib/two.py"],
  ],
  [
    { source: "app", runtime: "python3.13", build: { use: "python", requirements: "../lib/requirements.txt" } },
    ["app/main", "lib/requirements.txt", "lib/base.txt"],
    ["lib/one.py"],
  ],
  [
    { source: "app/index.ts", runtime: "nodejs22.x", build: "node" },
    ["app/index.ts", "lib/util.js", "lib/util.ts", "app/tsconfig.json", "package.json"],
    ["app/main", "lib/one.py"],
  ],
  [{ source: "app", build: command }, ["app/main", "app/new"], ["app/out/main", "app/node_modules/a.js"]],
  [
    { source: "app", build: { ...command, inputs: ["main", "../lib/*.py"] } },
    ["app/main", "app/new", "lib/two.py"],
    ["app/README.md"],
  ],
])("%j says where an edit can change it", async (app, read, unread) => {
  const project = new Project({
    "app/main": "",
    "app/index.ts": 'export { handler } from "../lib/util";',
    "lib/util.js": "export const handler = () => {};",
    "lib/one.py": "",
    "lib/requirements.txt": "-r base.txt\n",
    "lib/base.txt": "",
  }).configure({ packages: { app } });
  const host = { notify: () => {} };
  // The second build finds a record, and runs no builder.
  for (const inputs of [new Map(), new Map()]) {
    await build(loadWorkspace({ config: project.path("lambda-ship.yaml") }, host), {}, host, { inputs });
    const paths = new InputPaths(inputs.get("app"), project.dir);
    const matters = (path) =>
      paths.isAffectedBy({ location: project.path(path), isFolder: false, isRename: !project.exists(path) });
    expect([...read, ...unread].filter(matters)).toEqual(read);
  }
});

test("a file counts as a build's output when it is rewritten the same twice, or differently five times", () => {
  const [project, warnings] = [new Project(), []];
  const outputs = new BuildOutputs({ notify: ({ code }) => warnings.push(code) });
  const seen = [1, 2, 3, 4, 5].map((round) => {
    project.write({ same: "1", dated: String(round) });
    return outputs.among([project.path("same"), project.path("dated")]).length;
  });
  expect([seen, warnings]).toEqual([[0, 1, 1, 1, 2], ["changes-in-every-build"]]);
});
