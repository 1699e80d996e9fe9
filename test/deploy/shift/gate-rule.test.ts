// The simulation whose results are in docs/reference/releases.md.

import { expect, test } from "vitest";
import { isClearlyWorse, sum } from "../../../src/deploy/shift/gate-rule.ts";
import { seeded } from "../../e2e/faults/random.ts";

const RELEASES = 2_000;
/** A step of the default length has this many minutes of metrics, and the gate looks after each. */
const MINUTES = 5;

/** Makes a minute's counts. It jumps from one error to the next, so a busy minute costs little. */
function traffic(seed) {
  const { bytes } = seeded(seed);
  let [pool, at] = [Buffer.alloc(0), 0];
  const uniform = () => {
    if (at === pool.length) [pool, at] = [bytes(1 << 16), 0];
    at += 4;
    return (pool.readUInt32LE(at - 4) + 1) / 2 ** 32;
  };
  return (requests, rate) => {
    let errors = -1;
    for (let seen = 0; seen <= requests; errors++) seen += 1 + Math.floor(Math.log(uniform()) / Math.log(1 - rate));
    return { requests, errors };
  };
}

/** The percentage of releases that go back. `perMinute` requests reach each alias. */
function goneBack({
  steps,
  perMinute,
  oldRate = 0.01,
  newRate,
  pastRate = oldRate,
  functions = 1,
  releases = RELEASES,
}) {
  const minute = traffic(JSON.stringify([steps, perMinute, newRate, functions]));
  const fails = (rate) => {
    let earlier = minute(30 * perMinute, pastRate);
    for (const percent of steps) {
      let [fresh, old] = [sum([]), sum([])];
      for (let look = 0; look < MINUTES; look++) {
        fresh = sum([fresh, minute((perMinute * percent) / 100, rate)]);
        old = sum([old, minute((perMinute * (100 - percent)) / 100, oldRate)]);
        if (
          isClearlyWorse(
            percent === 100 ? { fresh, old: earlier, earlier: sum([]) } : { fresh, old, earlier },
            functions,
          )
        )
          return true;
      }
      earlier = sum([earlier, old]);
    }
    return false;
  };
  const release = () => Array.from({ length: functions }, (_, index) => (index === 0 ? newRate : oldRate)).some(fails);
  return (100 * Array.from({ length: releases }, release).filter(Boolean).length) / releases;
}

test("with both versions at 1% errors, under 1% of releases go back", () => {
  const healthy = { steps: [10, 50, 100], newRate: 0.01 };
  const results = [
    ...[20, 200, 2_000].map((perMinute) => goneBack({ ...healthy, perMinute })),
    goneBack({ ...healthy, perMinute: 200, functions: 50, releases: 500 }),
  ];
  expect(Math.max(...results)).toBeLessThan(1);
  expect(results).toMatchInlineSnapshot(`
    [
      0,
      0.15,
      0.2,
      0,
    ]
  `);
});

test("a version with 20% errors and 100 requests is stopped at the first step in 99% of releases", () => {
  const results = [10, 50, 100].map((percent) =>
    goneBack({ steps: [percent], perMinute: 2_000 / percent, newRate: 0.2 }),
  );
  results.push(goneBack({ steps: [10], perMinute: 200, newRate: 0.2, functions: 50, releases: 500 }));
  expect(Math.min(...results)).toBeGreaterThanOrEqual(99);
  expect(results).toMatchInlineSnapshot(`
    [
      100,
      99.9,
      100,
      99.8,
    ]
  `);
});

test("an outage that fails both versions is seldom laid on the new one", () => {
  const outage = { steps: [10], perMinute: 200, oldRate: 0.3, newRate: 0.3, pastRate: 0.01 };
  expect(goneBack(outage)).toMatchInlineSnapshot(`4.1`);
});

test("a difference that only millions of requests can show passes, and a function without a past can fail", () => {
  const none = sum([]);
  const large = { fresh: { requests: 1e6, errors: 11_000 }, old: { requests: 9e6, errors: 90_000 }, earlier: none };
  expect(isClearlyWorse(large, 1)).toBe(false);
  expect(isClearlyWorse({ fresh: { requests: 5, errors: 5 }, old: none, earlier: none }, 1)).toBe(true);
});
