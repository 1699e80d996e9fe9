import { setTimeout } from "node:timers/promises";
import { expect, test, vi } from "vitest";
import * as prepare from "../../src/builders/prepare.ts";
import { Project } from "../rig/project.ts";

const COPY = { use: "command", run: "mkdir -p out && cp app.py out", output: "out" };
const PACKAGES = {
  files: { source: "api" },
  python: { source: "api", runtime: "python3.13", build: "python" },
  bundle: { source: "js", runtime: "nodejs22.x", handler: "index.handler", build: "node" },
};
const FILES = {
  "api/app.py": "1",
  "js/index.js": 'exports.handler = require("../lib/a.js");',
  "lib/a.js": "module.exports = () => 1;",
};

/** The packages whose builder a build has asked for anything. */
async function askedIn(project, ...args) {
  // A file that was written a moment ago could be written again without a change of its times.
  await setTimeout(40);
  const spy = vi.spyOn(prepare, "prepareBuild");
  await project.build(...args);
  const names = new Set(spy.mock.calls.map(([{ name }]) => name));
  spy.mockRestore();
  return [...names].sort();
}

test("a builder is asked only if a read was touched, a setting changed, or the store lost the zip", async () => {
  const project = new Project(FILES).configure({ packages: PACKAGES });
  const all = ["bundle", "files", "python"];
  expect(await askedIn(project)).toEqual(all);
  expect(await askedIn(project)).toEqual([]);
  expect(await askedIn(project.write({ "lib/a.js": "module.exports = () => 2;" }))).toEqual(["bundle"]);
  expect(await askedIn(project.write({ "api/requirements.txt": "" }))).toEqual(["files", "python"]);
  expect(await askedIn(project, "--check")).toEqual([]);
  expect(await askedIn(project, "--refresh")).toEqual(all);
  expect(await askedIn(project.remove(".lambda-ship/store"))).toEqual(all);
  project.env.PIP_INDEX_URL = "http://127.0.0.1:1";
  expect(await askedIn(project)).toEqual(all);
  expect(await askedIn(project)).toEqual([]);
});

test("a build that asks no builder gives the same warnings", async () => {
  const api = { source: ["api", { content: "${STAGE}", to: "stage" }] };
  const project = new Project({ "api/app.py": "" }).configure({ packages: { api } });
  await askedIn(project);
  expect(await askedIn(project)).toEqual([]);
  expect((await project.build()).stderr).toContain("variable-not-expanded");
});

test("build and preview say why a builder ran", async () => {
  const command = { source: "api", build: { ...COPY, inputs: ["../shared"], env: ["STAGE"] } };
  const project = new Project({ ...FILES, "shared/a": "", ".gitignore": "out" });
  const configure = (more) => project.configure({ packages: { api: { ...command, ...more }, js: PACKAGES.bundle } });
  const reasons = async (...args) =>
    Object.values((await project.json(args.length > 0 ? args : ["build"])).packages).map(({ reason }) => reason);
  configure({});
  expect(await reasons()).toEqual([undefined, undefined]);
  project.write({ "api/app.py": "2", "shared/b": "", "lib/a.js": "module.exports = () => 2;" });
  expect(await reasons("preview")).toEqual(["app.py, shared/b changed", "lib/a.js changed"]);
  expect((await project.ship(["build"])).stdout).toContain("api: app.py, shared/b changed\n");
  expect(await reasons()).toEqual([undefined, undefined]);
  project.env.STAGE = "prod";
  expect(await reasons()).toEqual(["a variable or a setting changed", undefined]);
  configure({ exclude: ["*.log"] });
  expect(await reasons()).toEqual(["its config changed", undefined]);
  project.remove(".lambda-ship/store");
  expect(await reasons()).toEqual(["the store lacks its zip", "the store lacks its zip"]);
  configure({ build: COPY });
  expect(await reasons()).toEqual(["its command lists no inputs", undefined]);
});
