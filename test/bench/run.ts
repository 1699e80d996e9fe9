// npm run bench [-- --rounds N] [--table local|bundles|uv|s3|runner|dev|up|deploy|trips|large] [WORKLOAD...]

import { availableParallelism } from "node:os";
import { parseArgs } from "node:util";
import { isolation } from "../rig/environment.ts";
import { removeTemporaryFolders } from "../rig/project.ts";
import { benchBundles } from "./bundles.ts";
import { benchDeploy, benchManyFunctions } from "./deploy.ts";
import { benchDev } from "./dev.ts";
import { benchFreshRunner } from "./fresh-runner.ts";
import { benchLargeZip } from "./large-zip.ts";
import { benchLocal } from "./local.ts";
import { table } from "./measure.ts";
import { benchHistory, benchRoundTrips } from "./round-trips.ts";
import { benchS3 } from "./s3.ts";
import { benchRollback, benchUp } from "./up.ts";
import { benchUvWorkspace } from "./uv-workspace.ts";
import { WORKLOADS } from "./workloads.ts";

const { values, positionals } = parseArgs({
  options: { rounds: { type: "string", default: "5" }, table: { type: "string" } },
  allowPositionals: true,
});
Object.assign(process.env, isolation);
const rounds = Number(values.rounds);

function chosen(part, workloads) {
  if (values.table !== undefined && values.table !== part) return [];
  return workloads.filter((name) => positionals.length === 0 || positionals.includes(name));
}

const bench = (measure, name) => measure(name, rounds).finally(removeTemporaryFolders);

console.log(`Node ${process.version}, ${availableParallelism()} cores, median of ${rounds} interleaved rounds`);

const localRow = table("Local store");
const peerRows = [];
for (const name of chosen("local", Object.keys(WORKLOADS))) {
  const { times, peers } = await bench(benchLocal, name);
  times.forEach(localRow);
  peerRows.push(peers);
}
peerRows.forEach(table("Workloads and peers"));

const bundleRow = table("Bundles, local store");
for (const name of chosen("bundles", ["TS"])) (await bench(benchBundles, name)).forEach(bundleRow);

const uvRow = table("A uv workspace with a folder of wheels, local store");
for (const name of chosen("uv", ["10", "100"])) uvRow(await bench(benchUvWorkspace, name));

const s3Row = table("S3 store");
for (const name of chosen("s3", ["SMALL", "NODE", "PY"])) (await bench(benchS3, name)).forEach(s3Row);

const runnerRow = table("Fresh runner, nothing changed, S3 store");
for (const name of chosen("runner", ["NPM"])) runnerRow(await bench(benchFreshRunner, name));

const devRow = table("From a save to updated code, on moto");
for (const name of chosen("dev", ["TS", "BOTO"])) devRow(await bench(benchDev, name));

const upRow = table("up against build && terraform apply, three functions on moto");
for (const name of chosen("up", ["UP"])) (await bench(benchUp, name)).forEach(upRow);

const backRow = table("From the confirmation of rollback --apply, at 15 requests a second");
for (const name of chosen("up", ["ALIASES"])) backRow(await bench(benchRollback, name));

const deployRow = table("From an edit of one function of twenty until it is live, on moto");
for (const name of chosen("deploy", ["TWENTY"])) (await bench(benchDeploy, name)).forEach(deployRow);

const manyRow = table("deploy of 200 functions, within Lambda's quotas");
for (const name of chosen("deploy", ["MANY"])) (await bench(benchManyFunctions, name)).forEach(manyRow);

const tripRow = table("Serial round trips to S3 (requests), 200 packages");
for (const name of chosen("trips", ["FILES", "COMMAND", "BUNDLE"])) tripRow(await bench(benchRoundTrips, name));

const historyRow = table("Requests to S3, 20 packages");
for (const name of chosen("trips", ["HISTORY"])) (await bench(benchHistory, name)).forEach(historyRow);

const largeRow = table("A 200 MB zip, with a reset after every 50 MB");
for (const name of chosen("large", ["20 files", "1 file"])) largeRow(await bench(benchLargeZip, name));
