import { describeRetirement } from "../aws/lambda/retirement.ts";
import { KNOWN_RUNTIMES } from "../aws/lambda/runtimes.ts";
import { type Host, warn } from "../system/progress.ts";
import { nearest, quote } from "../system/text.ts";
import type { Package } from "./workspace.ts";

/** The runtimes that Lambda had before the oldest ones in `KNOWN_RUNTIMES`. */
const RETIRED =
  /^(nodejs(4\.3(-edge)?|[68]\.10|1[024]\.x)?|python(2\.7|3\.[67])|ruby2\.[57]|go1\.x|dotnetcore[1-3]\.[01]|dotnet(5\.0|7))$/;

export function warnOfRuntimes(packages: readonly Package[], host: Host): void {
  const checked = packages.filter(({ allow }) => !allow.includes("runtime-unknown"));
  for (const runtime of new Set(checked.map(({ target }) => target.runtime))) {
    if (runtime === undefined || KNOWN_RUNTIMES.includes(runtime)) continue;
    warn(host, "runtime-unknown", `the runtime ${quote(runtime)} ${describeUnknown(runtime)}`);
  }
}

function describeUnknown(runtime: string): string {
  if (!RETIRED.test(runtime)) {
    const guess = nearest(runtime, KNOWN_RUNTIMES);
    return `is not one that lambda-ship knows${guess ? `; the nearest is ${guess}` : ""}`;
  }
  const dates = describeRetirement(runtime);
  const successor = runtime === "go1.x" ? "provided.al2023" : "a later one";
  return `is retired${dates ? `: ${dates}` : ""}; move the function to ${successor}`;
}
