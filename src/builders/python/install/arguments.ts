import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { formatRequirement, type Installable } from "../requirements/requirement.ts";
import type { Job } from "./installer.ts";

/** The arguments with which either installer puts `lines` into `target`. */
export function installArguments(
  lines: readonly Installable[],
  target: string,
  { context, dependencies }: Job,
): string[] {
  const folder = context.scratchFolder();
  const isConstraint = (line: Installable): boolean => "line" in line && line.isConstraint;
  const format = (chosen: Installable[]): string => chosen.map((line) => `${formatRequirement(line)}\n`).join("");
  const file = join(folder, "requirements.txt");
  writeFileSync(join(folder, "constraints.txt"), format(lines.filter(isConstraint)));
  writeFileSync(file, `${format(lines.filter((line) => !isConstraint(line)))}-c constraints.txt\n`);
  const resolves = dependencies.origin === "requirements";
  return ["--requirement", file, "--target", target, "--only-binary=:all:", ...(resolves ? [] : ["--no-deps"])];
}
