import type { Verdict } from "../../deploy/verify/verdict.ts";
import type { Verification } from "../../deploy/verify/verify.ts";
import { listSome } from "../../system/text.ts";
import { paint, printable } from "../terminal.ts";

export function verificationJson({ verdicts, unused, release }: Verification): object {
  const functions = verdicts.map((verdict) => ({
    address: verdict.address,
    kind: verdict.kind,
    arn: verdict.arn,
    package: verdict.use.name,
    status: verdict.status,
    expected: verdict.expected,
    actual: verdict.live?.hash ?? null,
    message: verdict.status === "live" ? null : verdict.message,
    fix: verdict.status === "live" ? null : verdict.fix,
  }));
  return { release: release ?? null, functions, unused };
}

export function formatVerification({ verdicts, unused, release }: Verification): string {
  const faults = verdicts.flatMap(formatFault);
  if (release === undefined)
    return [...faults, ...describeUnused(unused), `${countFaults(verdicts)} from tfvars.`].join("\n");
  if (unused.length === 0) return `Release ${release} is live: verified ${count(verdicts)}.`;
  const used = [...new Set(verdicts.map(({ use }) => use.name))];
  const summary = `Verified ${count(verdicts)}, with ${printable(listSome(used, 10))} of release ${release}.`;
  return [summary, ...describeUnused(unused)].join("\n");
}

function describeUnused(unused: readonly string[]): string[] {
  if (unused.length === 0) return [];
  return [`${paint.yellow("Not deployed:")} nothing in the state uses ${printable(listSome(unused, 10))}.`];
}

function formatFault(verdict: Verdict): string[] {
  if (verdict.status === "live") return [];
  const { status, address, arn, use, message, expected, live, fix } = verdict;
  const details = [
    `${arn}: ${message}`,
    ...(live && live.hash !== expected ? [`it has ${live.hash}; the package ${use.name} is ${expected}`] : []),
    `fix: ${fix}`,
  ];
  return [
    `${paint.red(`${status}:`)} ${printable(address)}\n${details.map((line) => `  ${printable(line)}\n`).join("")}`,
  ];
}

const KINDS = { function: "functions", layer: "layers", alias: "aliases" };

/** "3 functions, 1 layer" */
function count(verdicts: readonly Verdict[]): string {
  return Object.entries(KINDS)
    .flatMap(([kind, several]) => {
      const number = verdicts.filter((verdict) => verdict.kind === kind).length;
      return number === 0 ? [] : `${number} ${number === 1 ? kind : several}`;
    })
    .join(", ");
}

/** "1 of 2 functions and 1 of 2 aliases differ" */
function countFaults(verdicts: readonly Verdict[]): string {
  const faults = verdicts.filter(({ status }) => status !== "live");
  const parts = Object.keys(KINDS).flatMap((kind) => {
    const number = faults.filter((verdict) => verdict.kind === kind).length;
    return number === 0 ? [] : `${number} of ${count(verdicts.filter((verdict) => verdict.kind === kind))}`;
  });
  return `${parts.join(" and ")} ${faults.length === 1 ? "differs" : "differ"}`;
}
