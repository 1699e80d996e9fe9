import type { VerifiedFunction, VerifyResult } from "../../index.ts";
import { listSome } from "../../system/text.ts";
import { paint, printable } from "../terminal.ts";

export function formatVerification({ functions: verdicts, pinned, unused, release }: VerifyResult): string {
  const notes = [...pinned.map(describePinned), ...describeUnused(unused)];
  if (release === null)
    return [...verdicts.flatMap(formatFault), ...notes, `${countFaults(verdicts)} from what should run.`].join("\n");
  if (unused.length === 0) return [...notes, `Release ${release} is live: verified ${count(verdicts)}.`].join("\n");
  const used = [...new Set(verdicts.map((verdict) => verdict.package))];
  const summary = `Verified ${count(verdicts)}, with ${printable(listSome(used, 10))} of release ${release}.`;
  return [summary, ...notes].join("\n");
}

function describePinned({ address, arn, version, release }: VerifyResult["pinned"][number]): string {
  const code = release === null ? "whose code no release has" : `of release ${release}`;
  return `${paint.yellow("Pinned:")} ${printable(address ?? arn)} serves version ${version}, ${code}.`;
}

function describeUnused(unused: readonly string[]): string[] {
  if (unused.length === 0) return [];
  return [`${paint.yellow("Not deployed:")} no function has ${printable(listSome(unused, 10))}.`];
}

function formatFault(verdict: VerifiedFunction): string[] {
  if (verdict.status === "live") return [];
  const { status, address, arn, message, expected, actual, fix } = verdict;
  const details = [
    `${arn}: ${message}`,
    ...(actual !== null && actual !== expected
      ? [`it has ${actual}; the package ${verdict.package} is ${expected}`]
      : []),
    `fix: ${fix}`,
  ];
  return [
    `${paint.red(`${status}:`)} ${printable(address)}\n${details.map((line) => `  ${printable(line)}\n`).join("")}`,
  ];
}

const KINDS = { function: "functions", layer: "layers", alias: "aliases", reference: "references" };

/** "3 functions, 1 layer" */
function count(verdicts: readonly VerifiedFunction[]): string {
  return Object.entries(KINDS)
    .flatMap(([kind, several]) => {
      const number = verdicts.filter((verdict) => verdict.kind === kind).length;
      return number === 0 ? [] : `${number} ${number === 1 ? kind : several}`;
    })
    .join(", ");
}

/** "1 of 2 functions and 1 of 2 aliases differ" */
function countFaults(verdicts: readonly VerifiedFunction[]): string {
  const faults = verdicts.filter(({ status }) => status !== "live");
  const parts = Object.keys(KINDS).flatMap((kind) => {
    const number = faults.filter((verdict) => verdict.kind === kind).length;
    return number === 0 ? [] : `${number} of ${count(verdicts.filter((verdict) => verdict.kind === kind))}`;
  });
  return `${parts.join(" and ")} ${faults.length === 1 ? "differs" : "differ"}`;
}
