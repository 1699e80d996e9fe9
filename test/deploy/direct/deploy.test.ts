import { readdirSync, statSync } from "node:fs";
import { createServer } from "node:http";
import { expect, onTestFinished, test } from "vitest";
import { functionArn } from "../../rig/cloud.ts";
import { openIn } from "../../rig/engine.ts";
import { waitFor } from "../../rig/process.ts";
import { listen } from "../../rig/servers.ts";
import { base64Sha256 } from "../../rig/zip.ts";
import { DEPLOY, hashesIn, hashesInPointer, openApp, pointerOf, ROLLBACK, STOPPED, summaryOf } from "./support.ts";

const [API, WORKER] = ["api", "worker"].map((name) => functionArn("default", name));
const DENIED = [403, {}, "AccessDeniedException"];

function recordsOf(app) {
  const paths = readdirSync(app.path(".lambda-ship/store"), { recursive: true }).sort();
  return paths.map((path) => `${path} ${statSync(app.path(".lambda-ship/store", path)).mtimeMs}`);
}

test("deploy updates the functions whose code differs, and with nothing changed it writes nothing", async () => {
  const app = await openApp();
  expect(await app.json(DEPLOY)).toMatchObject({
    status: "live",
    repaired: ["default-api", "default-worker"],
    stages: [],
  });
  expect(hashesIn(app)).toEqual(hashesInPointer(app));

  app.cloud.updates.length = 0;
  const { stdout, stderr } = await app.edit({ api: 2 }).ship(DEPLOY);
  expect(app.cloud.updates).toEqual([API]);
  expect(stderr).toContain(`  ~ ${API}\n      the package api: app.py\n`);
  expect(stdout).toMatch(/Updated default-api\.\nRelease \w+ is live: verified 2 functions\./);

  const [before, requests] = [recordsOf(app), []];
  app.cloud.onLambda = (request) => void requests.push(request);
  expect((await app.json(DEPLOY)).packages).toMatchObject({ api: { status: "unchanged" } });
  expect([recordsOf(app), requests.length]).toEqual([before, 2]);
  expect([app.cloud.terraformCalls, readdirSync(app.dir).filter((name) => name.includes("tfvars"))]).toEqual([[], []]);
});

test("a package that lists no functions is named, since nothing deploys it", async () => {
  const app = await openApp({ packages: { worker: { functions: undefined } } });
  expect((await app.json(DEPLOY)).stderr).toContain("Not deployed, for lack of functions: worker.");
  await app.json(["verify"]);
});

test("it asks first, and changes nothing without a yes", async () => {
  const app = await openApp();
  expect((await app.failure(["deploy"])).code).toBe("approval-required");
  const ship = await openIn(app);
  await expect(ship.deploy({ ask: () => false })).rejects.toMatchObject({ code: "not-approved" });
  expect(app.cloud.updates).toEqual([]);
});

test("named packages are deployed alone, and the others stay as they run, on record too", async () => {
  const app = await openApp();
  await app.json([...DEPLOY, "worker"]);
  expect([Object.keys(pointerOf(app)), (await app.json(["verify"])).unused]).toEqual([["worker"], ["api"]]);
  await app.json(DEPLOY);
  const [, worker] = hashesIn(app);
  await app.edit({ api: 2, worker: 2 }).build();
  const { release, repaired } = await app.json([...DEPLOY, "api"]);
  expect([repaired, hashesIn(app)[1], hashesInPointer(app)[1]]).toEqual([["default-api"], worker, worker]);
  expect((await app.json(["status"])).stacks._default.release).toBe(release);
  expect((await app.json(["verify"])).release).toBe(release);
});

test("if one update fails, the others go back, and so does the code that no release had", async () => {
  const app = await openApp();
  const legacy = Buffer.from("the zip of the old pipeline");
  const bucket = createServer((_request, response) => response.end(legacy));
  const Location = `http://127.0.0.1:${await listen(bucket)}/code`;
  onTestFinished(() => bucket.close());
  const { cloud } = app;
  cloud.functions.set(API, base64Sha256(legacy));
  const failWorker = (request) => (request.startsWith("PUT") && request.includes("worker") ? DENIED : undefined);
  cloud.onLambda = (request) =>
    request.endsWith("/default-api")
      ? [200, { Configuration: { FunctionArn: API, CodeSha256: cloud.functions.get(API) }, Code: { Location } }]
      : failWorker(request);
  expect(await app.failure(DEPLOY)).toMatchObject({
    code: "access-denied",
    detail: expect.stringContaining("earlier code of default-api back"),
  });
  expect([cloud.updates, hashesIn(app)]).toEqual([
    [API, API],
    [base64Sha256(legacy), "placeholder"],
  ]);

  cloud.onLambda = undefined;
  await app.json(DEPLOY);
  const first = hashesIn(app);
  cloud.onLambda = failWorker;
  await app.edit({ api: 2, worker: 2 }).failure(DEPLOY);
  expect([cloud.updates.slice(4), hashesIn(app), hashesInPointer(app)]).toEqual([[API, API], first, first]);
  expect((await app.json(["history", "--log"])).log[0]).toMatchObject({ kind: "attempt", outcome: "failed" });
});

test("code that an emulator says is at AWS is not fetched, and the error names the function that keeps the new code", async () => {
  const app = await openApp();
  const Code = { Location: "https://tasks.invalid/code" };
  app.cloud.onLambda = (request) => {
    if (request.endsWith("/default-api"))
      return [200, { Configuration: { FunctionArn: API, CodeSha256: "old" }, Code }];
    return request.startsWith("PUT") && request.includes("worker") ? DENIED : undefined;
  };
  expect((await app.failure(DEPLOY)).detail).toMatch(
    /default-api still has the new code: .* offers no copy\nTo end the mix/,
  );
});

test("a rollback passes over a package that the config no longer has", async () => {
  const app = await openApp();
  await app.json(DEPLOY);
  const first = hashesIn(app);
  await app
    .configure({ packages: { api: app.config.packages.api } })
    .edit({ api: 2 })
    .json(DEPLOY);
  expect([(await app.json(ROLLBACK)).remaining, hashesIn(app)]).toEqual([[], first]);
  await app.json(["verify"]);
});

test("an interrupted deploy puts the code back, and lets the next one run", async () => {
  const app = await openApp();
  await app.json(DEPLOY);
  const first = hashesIn(app);
  const interrupt = new AbortController();
  app.cloud.onLambda = () => void (app.cloud.updates.length > 2 && interrupt.abort());
  expect((await app.edit({ api: 2, worker: 2 }).ship(DEPLOY, { signal: interrupt.signal })).code).not.toBe(0);
  expect([app.cloud.updates.length > 3, hashesIn(app)]).toEqual([true, first]);
  expect((await app.json(DEPLOY)).status).toBe("live");
});

test("a function that does not exist gets an entry in the pointer, and no function changes", async () => {
  const app = await openApp();
  app.cloud.functions.delete(WORKER);
  expect(summaryOf(await app.json(DEPLOY, STOPPED))).toEqual(["function-missing default-worker"]);
  expect((await app.json(["preview", "--detailed-exitcode"], STOPPED)).packages.api.status).toBe("created");
  const stale = pointerOf(app).worker.source_code_hash;
  await app.edit({ worker: 2 }).json(DEPLOY, STOPPED);
  const { worker, api } = pointerOf(app);
  expect([app.cloud.updates, api, worker.source_code_hash === stale]).toEqual([[], undefined, false]);
  expect((await app.json(["verify"], STOPPED)).functions).toMatchObject([{ status: "missing" }]);

  app.cloud.functions.set(WORKER, worker.source_code_hash);
  await app.json(["verify"]);
  expect((await app.json(["history", "--log"])).log).toMatchObject([{ kind: "deployment" }]);

  // Once it has run, a function that is created again must get that code, and not what was built since.
  app.cloud.functions.delete(WORKER);
  await app.edit({ worker: 3 }).json(DEPLOY, STOPPED);
  expect(pointerOf(app).worker).toEqual(worker);
});

test("a deploy that another has overtaken looks again, and one that finds another under way waits", async () => {
  const app = await openApp();
  await app.json(DEPLOY);
  const ship = await openIn(app.edit({ api: 2, worker: 2 }));
  const asked = [];
  const ask = async ({ subject }) => {
    if (asked.push(subject.match(/default-\w+/g)) === 1) await app.json([...DEPLOY, "api"]);
    return true;
  };
  expect((await ship.deploy({ ask })).repaired).toEqual(["default-worker"]);
  expect(asked).toEqual([["default-api", "default-worker"], ["default-worker"]]);

  // Lambda keeps the first deploy waiting for its update until the second has noticed it.
  const steps = [];
  const second = await openIn(app.edit({ api: 3 }), { onEvent: ({ title = "" }) => steps.push(title) });
  const isWaiting = () => steps.some((title) => title.startsWith("Wait for the deploy"));
  app.cloud.updates.length = 0;
  app.cloud.onLambda = (request) =>
    app.cloud.updates.length > 0 && request.endsWith(API) && !isWaiting()
      ? [200, { Configuration: { LastUpdateStatus: "InProgress" } }]
      : undefined;
  const running = ship.deploy({ yes: true });
  await waitFor(() => app.cloud.updates.length > 0, "the update");
  const results = await Promise.all([running, second.deploy({ yes: true })]);
  expect(results.map(({ repaired }) => repaired)).toEqual([["default-api"], []]);
});

test("rollback, allow, status, history, verify, sbom, preview and dev need no Terraform", async () => {
  const app = await openApp({ dev: false });
  const first = (await app.json(DEPLOY)).release;
  const firstCode = hashesIn(app);
  expect((await app.edit({ api: 2 }).ship(["build"])).stdout).toContain("Next: lambda-ship deploy");
  expect((await app.json(["preview"])).packages.api.status).toBe("updated");
  await app.json(["build", "--check"], STOPPED);
  const second = (await app.json(DEPLOY)).release;
  await app.json(["build", "--check"]);
  expect(JSON.stringify(await app.json(["sbom"]))).toContain(second);

  expect(await app.json(ROLLBACK)).toMatchObject({ status: "live", release: first, repaired: ["default-api"] });
  expect([hashesIn(app), hashesInPointer(app)]).toEqual([firstCode, firstCode]);
  expect((await app.json(["history"])).running.releases).toEqual([first]);
  expect(summaryOf(await app.json(DEPLOY, STOPPED))).toEqual(["old-code default-api"]);
  await app.json(["allow", "api"]);
  expect((await app.json(DEPLOY)).release).toBe(second);

  app.cloud.functions.set(API, "by hand");
  const [drifted] = (await app.json(["verify"], STOPPED)).functions;
  expect(drifted.fix).toContain(`lambda-ship deploy --release ${second}`);
  await app.edit({ api: 3 }).json([...DEPLOY, "--release", second]);
  await app.json(["verify"]);
  expect((await app.failure(["up", "--yes"])).fix).toBe("run lambda-ship deploy");
  expect((await app.failure([...ROLLBACK, "--all"])).code).toBe("usage");

  const pointer = pointerOf(app);
  const { functions } = await app.configure({ ...app.config, dev: true }).json(["dev", "--once"]);
  expect([functions.map(({ status }) => status), pointerOf(app)]).toEqual([["updated", "unchanged"], pointer]);
  expect(app.cloud.terraformCalls).toEqual([]);
});

test("gc keeps what the pointer names, although it has never run", async () => {
  const app = await openApp();
  app.cloud.functions.delete(WORKER);
  await app.json(DEPLOY, STOPPED);
  await app.edit({ api: 2, worker: 2 }).build();
  const gc = ["gc", "--yes", "--keep", "0", "--older-than", "0", "--grace", "0", "--no-live-check"];
  for (let run = 0; run < 2; run++) await app.json(gc);
  const zipsOf = (name) =>
    readdirSync(app.path(".lambda-ship/store", name)).filter((file) => file.endsWith(".zip")).length;
  expect([zipsOf("api"), zipsOf("worker")]).toEqual([1, 2]);
});

test("production takes what was promoted, and only from clean commits", async () => {
  const app = await openApp({ stacks: { prod: { from: "staging" }, staging: {} } }, { stacks: ["staging", "prod"] });
  const inStack = (stack, ...args) => [...DEPLOY, "--stack", stack, ...args];
  const promote = ["promote", "--from", "staging", "--to", "prod"];
  await app.commit();
  expect((await app.failure(DEPLOY)).code).toBe("stack-needed");
  await app.json(inStack("staging"));
  const next = /Next: lambda-ship (.*)/.exec((await app.ship(promote)).stdout)[1];
  const { release } = await app.edit({ api: "never built" }).json([...next.split(" "), "--yes"]);
  expect(hashesIn(app, "prod")).toEqual(hashesIn(app, "staging"));
  expect((await app.json(inStack("prod"))).release).toBe(release);

  // The worker's uncommitted code stays in staging while a clean commit deploys the api.
  await app.edit({ api: 1, worker: "uncommitted" }).json(inStack("staging"));
  await app.edit({ api: 2, worker: 1 }).commit();
  await app.json(inStack("staging", "api"));
  expect((await app.failure(promote)).code).toBe("stack-protected");
  await app.json(inStack("staging"));
  const promoted = (await app.json(promote)).release;
  expect((await app.json(inStack("prod"))).stderr).toContain(`deploy --release ${promoted} --stack prod`);
  expect((await app.json(["status"])).stacks).toMatchObject({
    prod: { release, differs: ["api"] },
    staging: { comparedWith: null },
  });
});

test("a pipeline of an older commit does not take the code back", async () => {
  const app = await openApp();
  const older = await app.commit();
  await app.edit({ api: 2 }).commit();
  await app.json(DEPLOY);
  await app.exec("git", ["checkout", "-q", older]);
  expect(summaryOf(await app.json(DEPLOY, STOPPED))).toEqual(["old-code default-api"]);
  await app.json([...DEPLOY, "--allow-old-code"]);
});

test("in one stack, up and deploy each leave the other's packages as they run", async () => {
  const app = await openApp({ packages: { api: { functions: undefined } } });
  const terraform = { binary: app.cloud.binary };
  app.configure({ ...app.config, terraform }).write({ "main.tf": "" });
  app.cloud.unmanaged = ["worker"];
  await app.json(["up", "--yes"]);
  const first = (await app.json(DEPLOY)).release;
  const firstCode = hashesIn(app);

  app.edit({ api: 2, worker: 2 });
  app.cloud.terraformCalls.length = 0;
  const second = (await app.json(DEPLOY)).release;
  expect([hashesIn(app)[0], app.cloud.terraformCalls]).toEqual([firstCode[0], []]);
  const [, worker] = hashesIn(app);
  const third = (await app.edit({ worker: 3 }).json(["up", "--yes"])).release;
  expect([hashesIn(app)[1], (await app.json(["verify"])).release]).toEqual([worker, third]);
  expect((await app.json(["status"])).stacks._default.release).toBe(third);
  expect((await app.json(ROLLBACK)).release).toBe(second);
  expect([(await app.json(ROLLBACK)).release, hashesIn(app)]).toEqual([first, firstCode]);
  expect((await app.failure([...DEPLOY, "api"])).fix).toContain("lambda-ship up");

  app.cloud.unmanaged = [];
  expect(summaryOf(await app.json(["check"], STOPPED))).toEqual(["deployed-twice aws_lambda_function.worker"]);
});
