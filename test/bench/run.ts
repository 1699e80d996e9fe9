// npm run bench [-- --rounds N] [--table local|s3|runner] [WORKLOAD...]
import { availableParallelism } from "node:os";
import { parseArgs } from "node:util";
import { isolation } from "../rig/environment.ts";
import { removeTemporaryFolders } from "../rig/project.ts";
import { benchFreshRunner } from "./fresh-runner.ts";
import { benchLocal } from "./local.ts";
import { printTable } from "./measure.ts";
import { benchS3 } from "./s3.ts";
import { WORKLOADS } from "./workloads.ts";

const { values, positionals } = parseArgs({
  options: { rounds: { type: "string", default: "5" }, table: { type: "string" } },
  allowPositionals: true,
});
Object.assign(process.env, isolation);
const rounds = Number(values.rounds);

async function runEach(names, bench, table) {
  if (values.table !== undefined && values.table !== table) return [];
  const results = [];
  for (const name of names.filter((candidate) => positionals.length === 0 || positionals.includes(candidate))) {
    console.error(`${process.uptime().toFixed(0)} s: measuring ${name}`);
    results.push(await bench(name, rounds).finally(removeTemporaryFolders));
  }
  return results;
}

console.log(`Node ${process.version}, ${availableParallelism()} cores, median of ${rounds} interleaved rounds`);
const local = await runEach(Object.keys(WORKLOADS), benchLocal, "local");
printTable(
  "Workloads and peers",
  local.map(({ peers }) => peers),
);
printTable(
  "Local store",
  local.flatMap(({ times }) => times),
);

const s3 = await runEach(["SMALL", "NODE", "PY"], benchS3, "s3");
printTable("S3 store", s3.flat());
printTable("Fresh runner, nothing changed, S3 store", await runEach(["NPM"], benchFreshRunner, "runner"));
