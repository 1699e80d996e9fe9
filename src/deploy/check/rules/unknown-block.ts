import { listSome, shellWord } from "../../../system/text.ts";
import { type DroppedBlock, findDroppedBlocks } from "../dropped-blocks.ts";
import type { Fault, RuleContext } from "./rule.ts";

export function unknownBlock({ plan, evaluator, expected }: RuleContext): Fault[] {
  const certain = findDroppedBlocks(plan, evaluator).filter(({ certainty }) => certainty === "certain");
  return certain.map((dropped) => {
    if (dropped.neverKnown !== undefined) return describeNeverKnown(dropped);
    const targets = dropped.waitsFor.map((address) => `-target=${shellWord(address)}`);
    const apply = expected?.applyCommand ?? `${plan.isOpenTofu ? "tofu" : "terraform"} apply`;
    const byHand = `${apply} ${targets.join(" ")}`;
    return fault(
      dropped,
      `holds values of ${listSome(dropped.waitsFor)} that are known only after apply`,
      `${expected ? `run ${expected.command("up")}, which applies those first, or ${expected.command("check --out tfplan")}, which saves that plan; or ` : ""}apply those, and then plan again: ${byHand}`,
    );
  });
}

/** The finding for a block that no stage can fix. */
export function describeNeverKnown(dropped: DroppedBlock): Fault {
  const { neverKnown, waitsFor } = dropped;
  const source = neverKnown ?? (listSome(waitsFor) || "a value");
  return fault(
    dropped,
    `depends on ${source}, which is unknown in every plan`,
    "use a value that the plan knows: plantimestamp() for timestamp(), a random_uuid resource for uuid(), or a variable",
  );
}

function fault({ resource, block }: DroppedBlock, cause: string, fix: string): Fault {
  const effect =
    resource.action === "update"
      ? 'apply will fail with "block count changed from 0 to 1"'
      : "apply will succeed and silently leave the block out";
  return { level: "error", address: resource.address, message: `its new ${block} block ${cause}, so ${effect}`, fix };
}
