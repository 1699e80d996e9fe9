// Random sequences of everything that people do to a stack. After each step, what lambda-ship says is compared with
// what the Cloud runs, and with a model that remembers only what really happened.

import { afterEach, expect, test, vi } from "vitest";
import { build } from "../../../src/build/build.ts";
import { applyRollback } from "../../../src/deploy/apply-rollback.ts";
import { up } from "../../../src/deploy/up.ts";
import { verify } from "../../../src/deploy/verify/verify.ts";
import { gc } from "../../../src/releases/gc/gc.ts";
import { history } from "../../../src/releases/history.ts";
import { promote } from "../../../src/releases/promote.ts";
import { pull } from "../../../src/releases/pull.ts";
import { rollback } from "../../../src/releases/rollback.ts";
import { loadWorkspace } from "../../../src/workspace/load.ts";
import { functionArn } from "../../rig/cloud.ts";
import { casesOf } from "../../rig/long.ts";
import { Shop } from "../../rig/releases.ts";
import { seeded } from "../faults/random.ts";

const SEEDS = process.env.SEEDS?.split(",") ?? casesOf(["1"], ["2", "3"]);
const STEPS = 60;
const NAMES = ["api", "worker"];
const LIVE = `${functionArn("dev", "api")}:live`;
const APPLY = { yes: true, planArguments: [], allowOldCode: true };
const REFUSALS = ["rollback-ambiguous", "no-earlier-deployment"];
const host = { notify: () => {} };

afterEach(() => vi.unstubAllEnvs());

class World {
  /** Id → the hashes of its packages, for every release that was built. */
  built = new Map();
  /** The releases that ran whole, oldest first. */
  ran = [];
  failed = new Set();
  rolledBack = new Set();
  /** Whether the last change was an `up` that did not succeed. */
  hasJustFailed = false;
  /** Until the first plain apply, everything went through lambda-ship, so it has no excuse for not knowing. */
  isAllOnRecord = true;
  version = 1;

  constructor(shop, random) {
    this.shop = shop;
    this.cloud = shop.cloud;
    this.random = random;
    this.dev = loadWorkspace({ config: shop.path("lambda-ship.yaml"), stack: "dev" }, host);
    this.prod = this.dev.withStack("prod");
  }

  hashesIn(stack) {
    return NAMES.map((name) => this.cloud.reached(functionArn(stack, name)).join("+")).join();
  }

  /** Whether `$LATEST` has what requests reach, as it does unless an alias was moved by hand. */
  get isLatestServed() {
    return NAMES.map((name) => this.cloud.functions.get(functionArn("dev", name))).join() === this.hashesIn("dev");
  }

  /** Undefined when the functions have parts of several releases. */
  running(stack = "dev") {
    return [...this.built].find(([, hashes]) => hashes === this.hashesIn(stack))?.[0];
  }

  tfvars(stack = "dev") {
    return this.shop.tfvars(`lambda-ship.${stack}.tfvars.json`);
  }

  async buildNew() {
    this.version++;
    const names = this.random.pick([["api"], ["worker"], NAMES]);
    this.shop.edit(Object.fromEntries(names.map((name) => [name, this.version])));
    const { release } = await build(this.dev, { allowOldCode: true }, host);
    this.built.set(release, NAMES.map((name) => this.tfvars()[name].source_code_hash).join());
    return release;
  }

  /** The last good release before what runs, or what still runs after a failure. */
  rightRollback() {
    const isGood = (id) => !this.failed.has(id) && !this.rolledBack.has(id);
    return this.ran.findLast((id) => isGood(id) && (this.hasJustFailed || id !== this.running()));
  }

  /** Points the alias of `api` elsewhere, holds every report against what requests then reach, and puts it back. */
  async moveByHand(route) {
    const { versions } = this.cloud;
    const { version, weights } = versions.aliases.get(LIVE);
    if (version === "1" || !this.isLatestServed || this.hasJustFailed) return;
    const before = this.hashesIn("dev");
    await pull(this.dev, {}, host);
    versions.move(LIVE, ...route(version, String(1 + this.random.below(version - 1))));
    const { running } = await history(this.dev, { limit: 1 }, host);
    expect(running.status === "release" ? running.releases[0] : undefined).toBe(this.running());
    if (this.hashesIn("dev") !== before) expect((await verify(this.dev, {}, host)).release).toBeUndefined();
    versions.move(LIVE, version, weights);
    return "moved";
  }

  /** Runs a step while each move of the alias leaves its requests with the old version for a while. */
  async warmingSlowly(step) {
    this.cloud.versions.provisioned.set(LIVE, 1 + this.random.below(2));
    return step().finally(() => this.cloud.versions.provisioned.clear());
  }

  async goBack(run) {
    const [from, right] = [this.running(), this.rightRollback()];
    const outcome = await run().catch((error) => error);
    if (outcome instanceof Error) {
      expect(REFUSALS, outcome.stack).toContain(outcome.code);
      if (this.isAllOnRecord) expect(this.wouldReturnBadCode(right)).toBe(true);
      return "refused";
    }
    const chosen = this.running();
    if (!this.wouldReturnBadCode(right)) expect(chosen).toBe(right);
    expect([this.ran.includes(chosen), this.failed.has(chosen), this.rolledBack.has(chosen)]).toEqual([
      true,
      false,
      false,
    ]);
    if (from && from !== chosen) this.rolledBack.add(from);
    this.hasJustFailed = false;
    return "done";
  }

  /** A release that shares code with one that was rolled back may be passed over. */
  wouldReturnBadCode(id) {
    const [live, own] = [this.hashesIn("dev"), this.built.get(id) ?? ""].map((hashes) => hashes.split(","));
    const bad = [...this.rolledBack, ...this.failed].flatMap((one) => this.built.get(one).split(","));
    return id === undefined || own.some((hash) => !live.includes(hash) && bad.includes(hash));
  }

  async breakUp(killed) {
    const id = await this.buildNew();
    const after = this.random.below(3);
    if (killed) {
      const { child, done } = this.shop.start(["up", "--yes", "--allow-old-code", "--stack", "dev"]);
      this.cloud.fault = { after, kill: () => child.kill("SIGKILL") };
      expect((await done).signal).toBe("SIGKILL");
    } else {
      this.cloud.fault = { after };
      await expect(up(this.dev, APPLY, host)).rejects.toMatchObject({ code: "terraform-failed" });
    }
    this.failed.add(id);
    this.hasJustFailed = true;
    const { releases } = await history(this.dev, { limit: 1_000 }, host);
    expect(releases.find((release) => release.id === id).failure).toBe(killed ? "unfinished" : "failed");
  }

  /** Terraform repairs nothing that its state does not know of, so a plain apply is only safe when that is whole. */
  get isStateWhole() {
    return NAMES.map((name) => this.cloud.states.get("dev").get(name).source_code_hash).join() === this.hashesIn("dev");
  }

  steps = {
    up: async () => {
      const id = await this.buildNew();
      expect((await up(this.dev, APPLY, host)).verification.release).toBe(id);
      this.hasJustFailed = false;
    },
    failedUp: () => this.breakUp(false),
    killedUp: () => this.breakUp(true),
    rollbackApply: () => this.goBack(() => applyRollback(this.dev, APPLY, host)),
    slowUp: () => this.warmingSlowly(this.steps.up),
    slowRollback: () => this.warmingSlowly(this.steps.rollbackApply),
    moveBack: () => this.moveByHand((_newest, earlier) => [earlier]),
    weigh: () => this.moveByHand((newest, earlier) => [newest, { [earlier]: this.random.pick([0.1, 1]) }]),
    pull: async () => {
      const outcome = await pull(this.dev, {}, host).catch(({ code }) => ({ release: code }));
      expect(outcome.release).toBe(this.running() ?? "release-mixed");
    },
    promote: async () => {
      const outcome = await promote(this.dev, this.prod, {}, host).catch(({ code }) => ({ release: code }));
      expect(outcome.release).toBe(this.running() ?? "release-mixed");
      if (this.running() === undefined) return;
      await up(this.prod, { ...APPLY, release: outcome.release }, host);
      expect(this.hashesIn("prod")).toBe(this.hashesIn("dev"));
    },
    gc: async () => {
      const options = { yes: true, keep: 25, olderThanMs: 0, graceMs: 0, liveCheck: true, cacheBytes: 1e9 };
      for (const _run of [1, 2]) await gc(this.dev, options, host);
      const stored = Object.values(this.tfvars()).map(({ filename }) => this.shop.exists(filename));
      expect(stored).toEqual([true, true]);
    },
  };

  unrecordedSteps = {
    build: () => this.buildNew(),
    plainApply: async () => {
      if (!this.isStateWhole) return;
      await this.buildNew();
      this.cloud.apply("dev", this.tfvars());
      this.hasJustFailed = false;
      if (this.random.below(3) === 0) await verify(this.dev, {}, host);
    },
    plainRollback: async () => {
      if (!this.isStateWhole || this.hasJustFailed) return;
      return this.goBack(async () => {
        await rollback(this.dev, {}, host);
        this.cloud.apply("dev", this.tfvars());
      });
    },
  };

  async compareHistory() {
    if (this.running() && this.ran.at(-1) !== this.running()) this.ran.push(this.running());
    for (const workspace of [this.dev, this.prod]) {
      const { releases, running } = await history(workspace, { limit: 1_000 }, host);
      const id = this.running(workspace.stack);
      expect(releases.filter(({ deployed }) => deployed).map((release) => release.id)).toEqual(id ? [id] : []);
      if (workspace !== this.dev) continue;
      expect(running.status).toBe(id ? "release" : "mixed");
      const blamed = releases.filter((release) => release.rolledBack).map((release) => release.id);
      expect(blamed.filter((one) => !this.rolledBack.has(one) && !this.failed.has(one))).toEqual([]);
    }
  }
}

test.each(SEEDS)("seed %s: history agrees with what runs, and rollback never picks a wrong release", async (seed) => {
  const stacks = { dev: { terraform: { workspace: "dev" } }, prod: { terraform: { workspace: "prod" } } };
  const shop = await Shop.open({ stacks });
  vi.stubEnv("AWS_ENDPOINT_URL_LAMBDA", shop.cloud.env.AWS_ENDPOINT_URL_LAMBDA);
  // `worker` is called directly.
  shop.cloud.declare(shop, { api: { aliases: { live: "follows" } }, worker: {} });
  const world = new World(shop, seeded(seed));
  await world.steps.up();
  await world.compareHistory();

  const taken = [];
  for (let index = 0; index < STEPS; index++) {
    world.isAllOnRecord = index < STEPS / 3;
    const steps = { ...world.steps, ...(!world.isAllOnRecord && world.unrecordedSteps) };
    const name = world.random.pick([...Object.keys(steps), "up", "rollbackApply"]);
    try {
      taken.push(name);
      const outcome = await steps[name]();
      if (outcome === "done" || outcome === "moved") taken.push(outcome === "done" ? "(went back)" : "(moved)");
      await world.compareHistory();
    } catch (error) {
      error.message = `after ${taken.join(", ")}:\n${error.message}`;
      throw error;
    }
  }
  expect(taken).toEqual(expect.arrayContaining(["(went back)", "(moved)"]));
});
