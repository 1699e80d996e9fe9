// On-call may end an outage by moving an alias in the console. The next apply would move it forward again.

import { listSome, quote } from "../../system/text.ts";
import { commandLine } from "../../terraform/next-steps.ts";
import { allowCommand, type OldCode, type Proposal, withoutAllowed } from "./old-code.ts";

/** A plan moves this alias to a version with the code that its function has already. */
export interface AliasMove {
  address: string;
  arn: string;
  package: string;
  /** The version that it serves now. */
  serves: number;
  /** The version that Terraform last gave it, if that is another. */
  wasApplied: number | undefined;
}

export async function findMovedBack(proposal: Proposal, moves: readonly AliasMove[]): Promise<OldCode[]> {
  const { workspace, recent } = proposal;
  const [last] = recent.deployments;
  // A rollback moves aliases too, and is on record with what it withdrew.
  if (recent.since(last).some(({ kind }) => kind === "rollback")) return [];
  const verified = new Map(
    last?.functions?.flatMap(({ arn, aliases = [] }) =>
      aliases.flatMap(({ name, mover, version }) =>
        mover === "terraform" ? [[`${arn}:${name}`, Number(version)]] : [],
      ),
    ),
  );
  const movedBack = moves.filter(
    ({ arn, serves, wasApplied }) => serves < Math.max(wasApplied ?? 0, verified.get(arn) ?? 0),
  );
  const names = await withoutAllowed([...new Set(movedBack.map((move) => move.package))], proposal);
  if (names.length === 0) return [];
  return [
    {
      packages: [],
      addresses: movedBack.filter((move) => names.includes(move.package)).map(({ address }) => address),
      message: `gives requests back to the code of ${listSome(names.map(quote))} from which someone has moved the alias away`,
      fix: `fix or revert that code; or put the move on record with ${commandLine("rollback ID --apply", workspace)}, where ID is the release that runs; or, if the code was not at fault: ${allowCommand(names, proposal)}`,
    },
  ];
}
