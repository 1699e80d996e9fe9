import { resolve } from "node:path";
import { listSome } from "../../../system/text.ts";
import type { Plan, PlannedResource } from "../../../terraform/plan/plan.ts";
import { textOf } from "../../../terraform/resource.ts";
import { type Fault, MIGRATE, type RuleContext } from "./rule.ts";

export function sharedOutputPath({ plan, dir }: RuleContext): Fault[] {
  return [...archivesByPath(plan, dir).values()].flatMap(([first, ...others]): Fault[] => {
    if (first === undefined || others.length === 0) return [];
    const rivals = listSome(others.map(({ address }) => address));
    const path = others.map((other) => plan.show(other, "output_path")).find((shown) => !shown.startsWith('"'));
    return [
      {
        level: "error",
        address: first.address,
        message: `it writes ${path ?? plan.show(first, "output_path")} at the same time as ${rivals}, so each may hash, and deploy, another's half-written zip`,
        fix: `give each instance its own output_path, such as one with the function's name in it, or ${MIGRATE}`,
      },
    ];
  });
}

/** The `archive_file` data sources and resources, by the absolute path that they write. */
export function archivesByPath(plan: Plan, dir: string): Map<string, PlannedResource[]> {
  const byPath = new Map<string, PlannedResource[]>();
  for (const resource of plan.resources) {
    const typed = resource.type === "archive_file" ? textOf(resource, "output_path") : undefined;
    if (typed === undefined) continue;
    const path = resolve(dir, typed);
    byPath.set(path, [...(byPath.get(path) ?? []), resource]);
  }
  return byPath;
}
