// One entry for each function and layer that a root module reaches, so that none is passed over in silence.

import { compareText, listSome } from "../system/text.ts";
import { lineOf } from "../terraform/hcl/syntax/parse.ts";
import { BY_HAND, type Note, type Verdict } from "./notes.ts";
import type { Instance } from "./read/instance.ts";
import type { Module } from "./read/modules.ts";

export interface FunctionReport {
  /** With the module calls above it, and without the keys of `count` and `for_each`. */
  address: string;
  path: string;
  line: number;
  status: "migrated" | Verdict["status"];
  /** Of a migrated function, unless its instances have several. */
  package: string | undefined;
  reason: string | undefined;
}

/** `migrated` has the packages of each instance that takes its code from `var.lambda_artifacts`. */
export function reportFunctions(
  migrated: readonly [Instance, string[]][],
  verdicts: readonly Verdict[],
): FunctionReport[] {
  const keyOf = (instance: Instance): string => `${instance.block.file.path} ${addressOf(instance)}`;
  const declarations = new Map(
    [...migrated.map(([one]) => one), ...verdicts.map(({ consumer }) => consumer)].map((one) => [keyOf(one), one]),
  );
  return [...declarations].map(([key, instance]): FunctionReport => {
    const place = { address: addressOf(instance), path: instance.block.file.path, line: lineOf(instance.block.node) };
    const own = verdicts.filter(({ consumer }) => keyOf(consumer) === key);
    const done = migrated.filter(([one]) => keyOf(one) === key);
    const verdict = own.find(({ status }) => status === "remaining") ?? (done.length === 0 ? own[0] : undefined);
    if (verdict) {
      const { reason, fix } = verdict.note;
      return { ...place, status: verdict.status, package: undefined, reason: fix ? `${reason}; ${fix}` : reason };
    }
    const names = [...new Set(done.flatMap(([, packages]) => packages))].sort(compareText);
    const reason = names.length > 1 ? `its instances take the packages ${listSome(names, 20)}` : undefined;
    return { ...place, status: "migrated", package: names.length === 1 ? names[0] : undefined, reason };
  });
}

function addressOf({ block, scope: { call } }: Instance): string {
  return call ? `${addressOf(call)}.${block.address}` : block.address;
}

/** Functions and archives in JSON files, and archives in override files, which init does not evaluate. */
export function reportUnreadFiles({ unread }: Module): { functions: FunctionReport[]; remaining: Note[] } {
  const reason = "init reads neither JSON nor override files";
  const functions: FunctionReport[] = [];
  const remaining: Note[] = [];
  for (const { path, text } of unread) {
    const lineWith = (word: string): number => text.split("\n").findIndex((row) => row.includes(`"${word}"`)) + 1;
    if (lineWith("archive_file") > 0)
      remaining.push({ path, line: lineWith("archive_file"), address: "archive_file", reason, fix: BY_HAND });
    for (const [kind, name, body] of /(?<!override)\.(tf|tofu)\.json$/.test(path) ? functionsInJson(text) : []) {
      const place = { address: `${kind}.${name}`, path, line: lineWith(name) };
      const isDone = body.includes("var.lambda_artifacts");
      functions.push({
        ...place,
        status: isDone ? "migrated" : "remaining",
        package: undefined,
        reason: isDone ? undefined : reason,
      });
      if (!isDone) remaining.push({ ...place, reason, fix: BY_HAND });
    }
  }
  return { functions, remaining };
}

function functionsInJson(text: string): [kind: string, name: string, body: string][] {
  // Terraform's JSON may put any level of blocks into a list.
  const entriesOf = (data: unknown): [string, unknown][] => [data].flat().flatMap((one) => Object.entries(one ?? {}));
  try {
    return entriesOf(JSON.parse(text).resource)
      .filter(([kind]) => /^aws_lambda_(function|layer_version)$/.test(kind))
      .flatMap(([kind, named]) =>
        entriesOf(named).map(([name, body]): [string, string, string] => [kind, name, JSON.stringify(body)]),
      );
  } catch {
    return [];
  }
}
