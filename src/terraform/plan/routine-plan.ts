// `show -json` loads the providers' schemas again, which takes about as long as planning. Most plans change nothing, or
// only code, and those can be told from the state that the plan file holds and from Terraform's own account of it.
// Whatever is not recognised here, line by line, is left to `show`.

import { readFileSync } from "node:fs";
import { readZip } from "../../archive/zip/reader.ts";
import { stateAsPlan } from "../configuration/from-state.ts";
import { ALIAS, CODE_ARGUMENTS, FUNCTION } from "../resource.ts";
import { parseState, type StateResource } from "../state.ts";
import { Plan } from "./plan.ts";

/** By address, and then by attribute: the new value, or undefined if it is known only after apply. */
type Updates = Map<string, Map<string, string | undefined>>;

const ROUTINE: Readonly<Record<string, readonly string[]>> = {
  [FUNCTION]: [
    ...CODE_ARGUMENTS,
    "last_modified",
    "qualified_arn",
    "qualified_invoke_arn",
    "source_code_size",
    "version",
  ],
  [ALIAS]: ["function_version"],
};

const NO_CHANGES = /^No changes\. Your infrastructure matches the configuration\.$/m;
const ACTIONS = /^\S+ will perform the following actions:$([\s\S]*?)^Plan: 0 to add, (\d+) to change, 0 to destroy\.$/m;
const HEADING = /^ {2}# (.+) will be updated in-place$/;
const UPDATE = /^ {6}~ (\w+) += (?:"[^"\\]*"|\d+) -> (?:"([^"\\]*)"|\(known after apply\))$/;
const MARKED = /^\s*(?:[-+~#.]|<=)/;
const HARMLESS = /^ {2}~ resource "|^\s+# \(\d+ unchanged \w+ hidden\)$/;

/** The plan without its variables and its outline of the configuration. Undefined unless it is a routine one. */
export async function readRoutinePlan(file: string, text: string): Promise<Plan | undefined> {
  const updates = parseUpdates(text.replaceAll("\r\n", "\n"));
  const states = updates && (await readStates(file));
  if (!updates || !states) return undefined;
  const { refreshed, stored, version } = states;
  const isRoutine = [...updates].every(([address, values]) => {
    const allowed = ROUTINE[refreshed.find((one) => one.address === address)?.type ?? ""];
    return values.size > 0 && [...values.keys()].every((name) => allowed?.includes(name));
  });
  const aliasesIn = (state: StateResource[]): string =>
    JSON.stringify(state.filter(({ type }) => type === ALIAS).map(({ values }) => values.function_version));
  // The checks want to know of an alias that was moved by hand. Only the plan's variables tell how to apply with 1.10.
  if (!isRoutine || aliasesIn(refreshed) !== aliasesIn(stored) || version.startsWith("1.10.")) return undefined;

  const { json } = stateAsPlan(refreshed);
  const resource_changes = json.resource_changes?.map((resource) => {
    const values = [...(updates.get(resource.address) ?? [])];
    if (values.length === 0) return resource;
    const after = { ...resource.change.before, ...Object.fromEntries(values) };
    const after_unknown = Object.fromEntries(values.map(([name, value]) => [name, value === undefined]));
    return { ...resource, change: { ...resource.change, actions: ["update"], after, after_unknown } };
  });
  return new Plan({ ...json, terraform_version: version, resource_changes });
}

function parseUpdates(text: string): Updates | undefined {
  const updates: Updates = new Map();
  const [, actions, count] = ACTIONS.exec(text) ?? [];
  if (actions === undefined) return NO_CHANGES.exec(text)?.index === 0 ? updates : undefined;
  let current: Map<string, string | undefined> | undefined;
  for (const line of actions.split("\n").filter((one) => MARKED.test(one) && !HARMLESS.test(one))) {
    const [, address] = HEADING.exec(line) ?? [];
    const [, name, value] = UPDATE.exec(line) ?? [];
    if (address !== undefined) {
      current = new Map();
      updates.set(address, current);
    } else if (name !== undefined && current) current.set(name, value);
    else return undefined;
  }
  return updates.size === Number(count) ? updates : undefined;
}

/** Undefined for a plan that is encrypted, kept by HCP Terraform, or in a form that we do not know. */
async function readStates(
  file: string,
): Promise<{ refreshed: StateResource[]; stored: StateResource[]; version: string } | undefined> {
  try {
    const entries = await readZip(readFileSync(file));
    const read = async (name: string): Promise<string> =>
      String(await entries.find((entry) => entry.name === name)?.read());
    const [refreshed, stored] = [await read("tfstate"), await read("tfstate-prev")];
    const version = String(JSON.parse(refreshed).terraform_version);
    return { refreshed: parseState(refreshed, "the plan"), stored: parseState(stored, "the plan"), version };
  } catch {
    return undefined;
  }
}
