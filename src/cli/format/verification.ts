import type { Verdict } from "../../operations/verify/verdict.ts";
import type { Verification } from "../../operations/verify.ts";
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
  const lines = [...faults];
  if (unused.length > 0) lines.push(paint.dim(`Nothing in the state uses ${printable(listSome(unused, 10))}.`));
  lines.push(
    release === undefined
      ? `${faults.length} of ${count(verdicts)} ${faults.length === 1 ? "differs" : "differ"} from tfvars.`
      : `Release ${release} is live: verified ${count(verdicts)}.`,
  );
  return lines.join("\n");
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

/** "3 functions, 1 layer" */
function count(verdicts: readonly Verdict[]): string {
  return Object.entries({ function: "functions", layer: "layers", alias: "aliases" })
    .flatMap(([kind, several]) => {
      const number = verdicts.filter((verdict) => verdict.kind === kind).length;
      return number === 0 ? [] : `${number} ${number === 1 ? kind : several}`;
    })
    .join(", ");
}
