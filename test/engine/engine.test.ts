import { readdirSync } from "node:fs";
import { expect, test, vi } from "vitest";
import { BuildError, defineConfig, ShipError } from "../../src/index.ts";
import { openIn } from "../rig/engine.ts";
import { waitFor } from "../rig/process.ts";
import { Project } from "../rig/project.ts";
import { Shop } from "../rig/releases.ts";
import { TFVARS } from "../rig/shop.ts";

const statuses = ({ packages }) =>
  Object.fromEntries(Object.entries(packages).map(([name, one]) => [name, one.status]));

function isRunning(pid) {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

/** Its build writes the pid of a program that then waits for ever. */
function projectThatHangs() {
  const build = { use: "command", run: "echo $$ > ../pid; exec sleep 600", output: "out" };
  return new Project({ "app/main": "" }).configure({ packages: { app: { source: "app", build } } });
}

async function pidIn(project) {
  await waitFor(() => project.exists("pid") && project.read("pid").endsWith("\n"), "the command");
  return Number(project.read("pid"));
}

test("a config object is relative to cwd, and a wrong one is explained like a file", async () => {
  const project = new Project({ "api/app.py": "" });
  const config = defineConfig({ packages: { api: { source: "api" } } });
  expect(statuses(await (await openIn(project, { config })).build())).toEqual({ api: "created" });
  expect(project.exists(project.tfvars().api.filename)).toBe(true);
  const wrong = await openIn(project, { config: { packages: { api: { sorce: "api" } } } });
  await expect(wrong.build()).rejects.toMatchObject({ code: "config-invalid", fix: 'did you mean "source"?' });
});

test("each call sees the edits before it, to the config too", async () => {
  const shop = await Shop.open();
  const ship = await openIn(shop);
  await ship.build();
  shop.edit({ api: 2 });
  expect(statuses(await ship.build())).toEqual({ api: "updated", worker: "unchanged" });
  shop.configure({ ...shop.config, packages: { api: { source: "api" }, other: { source: "worker" } } });
  expect(statuses(await ship.build())).toEqual({ api: "unchanged", other: "created", worker: "removed" });
});

test("--json prints what the method returns", async () => {
  const shop = await Shop.open();
  await shop.up({});
  const ship = await openIn(shop);
  await ship.pull();
  for (const command of ["pull", "preview", "verify", "history", "gc"])
    expect(JSON.parse(JSON.stringify(await ship[command]())), command).toEqual(await shop.json([command]));
});

test("an engine sees its own variables only, and leaves the process as it was", async () => {
  vi.stubEnv("DIR", "wrong");
  const project = new Project({ "a/main.tf": "", "b/main.tf": "", "api/app.py": "" });
  project.configure({ terraform: { dir: "${DIR}" }, packages: { api: { source: "api" } } });
  const snapshot = () => [
    { ...process.env },
    process.cwd(),
    ["SIGINT", "SIGTERM"].map((s) => process.listenerCount(s)),
  ];
  const before = snapshot();
  const writes = [process.stdout, process.stderr].map((stream) => vi.spyOn(stream, "write"));
  const engines = await Promise.all(["a", "b", undefined].map((DIR) => openIn(project, { env: { DIR } })));
  const results = await Promise.all(engines.map((ship) => ship.build().catch((error) => error)));
  const written = writes.flatMap((write) => write.mock.calls);
  vi.restoreAllMocks();
  expect(results.map(({ output, code }) => output ?? code)).toEqual([`a/${TFVARS}`, `b/${TFVARS}`, "variable-unset"]);
  expect([snapshot(), written]).toEqual([before, []]);
});

test("an abort stops that call's programs and leaves no partial file; the engine goes on", async () => {
  const project = projectThatHangs();
  const [ship, stop] = [await openIn(project), new AbortController()];
  const building = ship.build({ signal: stop.signal }).catch((error) => error);
  const pid = await pidIn(project);
  stop.abort(new Error("enough"));
  expect(await building).toMatchObject({ code: "aborted", cause: { message: "enough" } });
  expect(isRunning(pid)).toBe(false);
  expect(readdirSync(project.dir, { recursive: true }).filter((path) => /tfvars|\.tmp$|\.lock$/.test(path))).toEqual(
    [],
  );
  project.configure({ packages: { app: { source: "app" } } });
  expect((await ship.build()).tfvars).toBe("written");
});

test("close ends the calls that are running, and refuses later ones", async () => {
  const project = projectThatHangs();
  const ship = await openIn(project);
  const building = ship.build().catch((error) => error);
  const pid = await pidIn(project);
  await ship.close();
  expect([(await building).code, isRunning(pid)]).toEqual(["aborted", false]);
  await expect(ship.build()).rejects.toMatchObject({ code: "usage" });
});

test("a failure is a ShipError with its cause, and a build's names every package", async () => {
  const project = new Project().configure({ packages: { a: { source: "gone" }, b: { source: "lost" } } });
  const error = await (await openIn(project)).build().catch((thrown) => thrown);
  expect([error instanceof ShipError, error instanceof BuildError]).toEqual([true, true]);
  expect(error.failures.map(({ code, packages }) => [code, ...packages])).toEqual([
    ["source-missing", "a"],
    ["source-missing", "b"],
  ]);
  project.configure({ store: { bucket: "acme", prefix: "shop" }, packages: {} });
  const offline = await openIn(project, { env: { AWS_MAX_ATTEMPTS: "1" } });
  await expect(offline.build()).rejects.toMatchObject({
    code: "endpoint-unreachable",
    cause: { code: "ECONNREFUSED" },
  });
});

test("up and gc ask through the callback, and change nothing without a yes", async () => {
  const shop = await Shop.open();
  await expect((await openIn(shop)).up()).rejects.toMatchObject({ code: "approval-required" });
  const [asked, answers] = [[], [false, true, true, false, true]];
  const ship = await openIn(shop, { ask: (question) => asked.push(question) && answers.shift() });
  await expect(ship.up()).rejects.toMatchObject({ code: "not-approved" });
  expect([asked[0].subject, shop.cloud.functions.size]).toEqual([expect.stringContaining("A plan."), 0]);
  await ship.up();
  shop.edit({ api: 2 });
  await ship.up();
  const limits = { keep: 1, olderThanMs: 0 };
  expect([(await ship.gc(limits)).applied, (await ship.gc(limits)).applied, answers]).toEqual([false, true, []]);
});
