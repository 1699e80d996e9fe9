import { existsSync, readdirSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { ShipError } from "../../system/errors.ts";
import { displayPath } from "../../system/files/paths.ts";
import { decodeText } from "../../system/files/read.ts";
import { compareText } from "../../system/text.ts";
import { bind, CONSTANTS, evaluate } from "../../terraform/hcl/evaluate/evaluate.ts";
import { fromJson, Lookup, symbolOf, Unknown, type Value } from "../../terraform/hcl/evaluate/values.ts";
import { blocksOf } from "../../terraform/hcl/syntax/nodes.ts";
import { parseHcl } from "../../terraform/hcl/syntax/parse.ts";
import { matchFiles } from "./globs.ts";

/** The value of a root module's variable, given its default. Undefined if nothing sets it. */
export type RootVariables = (name: string, fallback: Value | undefined) => Value | undefined;

/**
 * Reads a Terragrunt unit's inputs, the files that Terraform loads by itself, then `varFiles`. A variable that some other tfvars file nearby sets
 * differently is unknown: which file a plan is given cannot be seen from here.
 */
export async function readRootVariables(
  dir: string,
  varFiles: readonly string[],
  unit: string,
): Promise<RootVariables> {
  const automatic = readdirSync(dir).filter((name) => /\.auto\.tfvars(\.json)?$/.test(name));
  const chosen = ["terraform.tfvars", "terraform.tfvars.json", ...automatic.sort(compareText)]
    .map((name) => join(dir, name))
    .concat(varFiles)
    .filter((path) => existsSync(path) && !isOurs(path));
  const values = await readInputs(unit);
  for (const path of chosen) for (const [name, value] of await readValues(path)) values.set(name, value);

  const others = (varFiles.length > 0 ? [] : matchFiles(dir, "{,*/}*.tfvars{,.json}"))
    .map((name) => join(dir, name))
    .filter((path) => !isOurs(path) && !/^terraform\.tfvars|\.auto\.|example|sample/.test(basename(path)));
  // Terraform never reads these unless asked to, so a broken one is no reason to stop.
  const alternatives = await Promise.all(others.map((path) => readValues(path).catch(() => new Map<string, Value>())));

  return (name, fallback) => {
    // Without a default, a plan must be given one of the other files, so a value that they all agree on counts.
    const elsewhere = alternatives.find((other) => other.has(name))?.get(name);
    const value = values.has(name) ? values.get(name) : fallback === undefined ? elsewhere : fallback;
    const differs = (other: Map<string, Value>): boolean =>
      other.has(name) && symbolOf(other.get(name) ?? null) !== symbolOf(value ?? null);
    const rival = others[alternatives.findIndex(differs)];
    if (rival === undefined) return value;
    return new Unknown(`${displayPath(rival)} sets var.${name}, but is not in terraform.varFiles`, `<var.${name}>`);
  };
}

/** Only those that the unit spells out itself, perhaps through its locals. */
async function readInputs(unit: string): Promise<Map<string, Value>> {
  const path = join(unit, "terragrunt.hcl");
  // Terragrunt reports its own faults, and may know syntax that Terraform lacks.
  const file = existsSync(path) ? await parseHcl(path).catch(() => undefined) : undefined;
  const node = file?.attributes.get("inputs")?.value;
  if (file === undefined || node === undefined) return new Map();
  const locals = new Map<string, Value>();
  const environment = bind(CONSTANTS, {
    local: new Lookup((name) => locals.get(name) ?? new Unknown(`local.${name} of terragrunt.hcl is not known`)),
  });
  for (const { attributes } of blocksOf(file, "locals")) {
    for (const { name, value } of attributes.values()) locals.set(name, evaluate(value, environment));
  }
  const inputs = evaluate(node, environment);
  return inputs instanceof Map ? inputs : new Map();
}

function isOurs(path: string): boolean {
  return basename(path).startsWith("lambda-ship.");
}

async function readValues(path: string): Promise<Map<string, Value>> {
  const text = decodeText(readFileSync(path));
  if (!path.endsWith(".json")) {
    const { attributes } = await parseHcl(path, text);
    return new Map([...attributes].map(([name, { value }]) => [name, evaluate(value, CONSTANTS)]));
  }
  try {
    return new Map(Object.entries(JSON.parse(text)).map(([name, data]) => [name, fromJson(data)]));
  } catch {
    // The parser's own message quotes the text, which may hold a secret.
    throw new ShipError({
      code: "hcl-invalid",
      message: `${displayPath(path)}: this is not a JSON object`,
      fix: "correct it; terraform plan explains the fault",
    });
  }
}
