// What the paths in a zip say about the runtime that it was made for.

import { familyOf } from "../aws/lambda/runtimes.ts";
import { quote } from "../system/text.ts";
import type { Examination } from "./examination.ts";
import { BOOTSTRAP } from "./handlers.ts";

const VERSIONED = {
  python: { layer: /^python\/lib\/python(\d+\.\d+)\/site-packages\//, function: undefined },
  ruby: { layer: /^ruby\/gems\/(\d+\.\d+)\.0\//, function: /^vendor\/bundle\/ruby\/(\d+\.\d+)\.0\// },
};

/** A runtime looks only in the folder for its own version. */
export function checkVersionedFolders(exam: Examination): void {
  const { runtime = "", layer } = exam.pkg.target;
  const family = familyOf(runtime);
  const pattern =
    family === "python" || family === "ruby" ? VERSIONED[family][layer ? "layer" : "function"] : undefined;
  const folders = exam.entries
    .flatMap(({ path }) => [pattern?.exec(path)])
    .filter((match) => match !== null && match !== undefined);
  const [first] = folders;
  if (first === undefined || folders.some(([, version]) => `${family}${version}` === runtime)) return;
  exam.refuse({
    code: "runtime-mismatch",
    message: `its libraries are in ${quote(first[0])}, where ${runtime} does not look`,
    fix: `install them with ${runtime}, or set runtime: ${family}${first[1]}`,
  });
}

export function needBootstrap({ entries, needs }: Examination): void {
  const programs = entries.filter(({ executable, format }) => executable || format.startsWith("linux-"));
  const likely = entries.find(({ path }) => path.endsWith(`/${BOOTSTRAP}`)) ?? programs[0];
  const fix = likely
    ? `ship ${quote(likely.path)} as "bootstrap", with source: { from: …, to: bootstrap }`
    : "add it to source";
  needs.push({ kind: "class", name: BOOTSTRAP, by: BOOTSTRAP, isCertain: true, fix });
}
