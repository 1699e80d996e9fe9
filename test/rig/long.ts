import { test } from "vitest";

const runsAll = Boolean(process.env.LAMBDA_SHIP_ALL_TESTS);

/** A test that only `npm run test:all` runs, so that CI stays short. */
export const longTest = test.runIf(runsAll);

/** The cases of a table: `always` in every run, and `more` too in `npm run test:all`. */
export const casesOf = (always, more) => (runsAll ? [...always, ...more] : always);
