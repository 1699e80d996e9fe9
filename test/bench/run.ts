// npm run bench [-- --rounds N] [--table local|bundles|s3|runner|dev] [WORKLOAD...]
import { availableParallelism } from "node:os";
import { parseArgs } from "node:util";
import { isolation } from "../rig/environment.ts";
import { removeTemporaryFolders } from "../rig/project.ts";
import { benchBundles } from "./bundles.ts";
import { benchDev } from "./dev.ts";
import { benchFreshRunner } from "./fresh-runner.ts";
import { benchLocal } from "./local.ts";
import { table } from "./measure.ts";
import { benchS3 } from "./s3.ts";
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

const s3Row = table("S3 store");
for (const name of chosen("s3", ["SMALL", "NODE", "PY"])) (await bench(benchS3, name)).forEach(s3Row);

const runnerRow = table("Fresh runner, nothing changed, S3 store");
for (const name of chosen("runner", ["NPM"])) runnerRow(await bench(benchFreshRunner, name));

const devRow = table("From a save to updated code, on moto");
for (const name of chosen("dev", ["TS", "BOTO"])) devRow(await bench(benchDev, name));
