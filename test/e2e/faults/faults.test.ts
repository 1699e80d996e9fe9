import { afterAll, beforeAll, test } from "vitest";
import { startMinio } from "../../rig/servers.ts";
import { runSchedule } from "./schedule.ts";

// FAULT_SCHEDULES=20 npm test -- faults
const seeds = Array.from({ length: Number(process.env.FAULT_SCHEDULES ?? 1) }, (_, index) => index + 1);
const counts = {};
let minio;
beforeAll(async () => {
  minio = await startMinio();
});
afterAll(() => {
  console.table(counts);
  return minio.stop();
});

test.each(seeds)("under schedule %i, tfvars is old or whole and true, and the next build needs no help", (seed) =>
  runSchedule(minio, seed, counts),
);
