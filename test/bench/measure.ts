import { succeed } from "../rig/process.ts";

// Node cannot ask for a child's peak memory; wait4 can.
const STOPWATCH = `
import ctypes, json, os, subprocess, sys, time
if sys.platform == "linux":
    ctypes.CDLL(None).prctl(36, 1, 0, 0, 0)  # PR_SET_CHILD_SUBREAPER: esbuild ends just after the CLI does
started = time.perf_counter()
child = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL)
_, status, usage = os.wait4(child.pid, 0)
seconds = time.perf_counter() - started
peak = usage.ru_maxrss
try:
    while True: peak = max(peak, os.wait4(-1, 0)[2].ru_maxrss)
except ChildProcessError: pass
print(json.dumps({"seconds": seconds, "bytes": peak * (1 if sys.platform == "darwin" else 1024)}))
sys.exit(os.waitstatus_to_exitcode(status))
`;

/** Wall time of a whole process, and the peak resident memory of the largest among it and those that it starts. */
export async function measure(project, command, args, options = {}) {
  return JSON.parse(await succeed("python3", ["-c", STOPWATCH, command, ...args], project.options(options)));
}

/** Runs every contender in turn, `rounds` times, so that all meet the same machine. Median time, highest memory. */
export async function interleave(contenders, rounds) {
  const samples = new Map(Object.keys(contenders).map((name) => [name, []]));
  for (let round = 0; round < rounds; round++) {
    for (const [name, contender] of Object.entries(contenders)) samples.get(name).push(await contender());
  }
  return Object.fromEntries(
    [...samples].map(([name, runs]) => [
      name,
      {
        seconds: runs.map(({ seconds }) => seconds).sort((a, b) => a - b)[runs.length >> 1],
        rounds: runs.map(({ seconds }) => seconds),
        bytes: Math.max(...runs.map(({ bytes }) => bytes)),
      },
    ]),
  );
}

/** Prints each row as it comes, so that a run which is cut short has still said something. */
export function table(heading) {
  const line = (cells) => console.log(`| ${cells.join(" | ")} |`);
  let isStarted = false;
  return (row) => {
    if (!isStarted) {
      console.log(`\n${heading}\n`);
      line(Object.keys(row));
      line(Object.keys(row).map(() => "---"));
    }
    isStarted = true;
    line(Object.values(row));
  };
}

export const seconds = ({ seconds }) => `${seconds.toFixed(2)} s`;
export const megabytes = (bytes) => `${(bytes / 1e6).toFixed(bytes < 1e8 ? 1 : 0)} MB`;
export const ratio = (theirs, ours) => (theirs.seconds / ours.seconds).toFixed(1);

/** The lowest and highest ratio of a single round. */
export function spread(theirs, ours) {
  const ratios = ours.rounds.map((seconds, round) => theirs.rounds[round] / seconds);
  return `${Math.min(...ratios).toFixed(1)}–${Math.max(...ratios).toFixed(1)}`;
}
