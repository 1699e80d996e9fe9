// npm run bench [-- --rounds N] [WORKLOAD...]
import { availableParallelism } from "node:os";
import { parseArgs } from "node:util";
import { removeTemporaryFolders } from "../rig/project.ts";
import { benchLocal } from "./local.ts";
import { printTable } from "./measure.ts";
import { WORKLOADS } from "./workloads.ts";

const { values, positionals } = parseArgs({
  options: { rounds: { type: "string", default: "5" } },
  allowPositionals: true,
});
const rounds = Number(values.rounds);

async function runEach(names, bench) {
  const results = [];
  for (const name of names.filter((candidate) => positionals.length === 0 || positionals.includes(candidate))) {
    console.error(`measuring ${name}`);
    results.push(await bench(name, rounds).finally(removeTemporaryFolders));
  }
  return results;
}

console.log(`Node ${process.version}, ${availableParallelism()} cores, median of ${rounds} interleaved rounds`);
const local = await runEach(Object.keys(WORKLOADS), benchLocal);
printTable(
  "Workloads and peers",
  local.map(({ peers }) => peers),
);
printTable(
  "Local store",
  local.flatMap(({ times }) => times),
);
