import { existsSync, readdirSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { ShipError } from "../../system/errors.ts";
import { displayPath } from "../../system/files/paths.ts";
import { decodeText } from "../../system/files/read.ts";
import { findRepositoryRoot } from "../../system/git/git.ts";
import { compareText } from "../../system/text.ts";
import { CONSTANTS, evaluate } from "../../terraform/hcl/evaluate/evaluate.ts";
import { fromJson, symbolOf, Unknown, type Value } from "../../terraform/hcl/evaluate/values.ts";
import { parseHcl } from "../../terraform/hcl/syntax/parse.ts";
import { matchFiles } from "./globs.ts";
import { pipelinesIn, scriptsIn, settingsOf } from "./pipelines.ts";
import { readUnit } from "./terragrunt.ts";

/** Such a variable names one function, and not an environment. */
export const NAMES_FUNCTION = /(function|lambda)_?\w*name|^(function|lambda|handler)$/;
const IS_PATH = /(^|_)(path|dir|zip|file|filename|package)$/;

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
  const values = (await readUnit(unit)).inputs;
  for (const path of chosen) for (const [name, value] of await readValues(path)) values.set(name, value);

  const others = (varFiles.length > 0 ? [] : matchFiles(dir, "{,*/}*.tfvars{,.json}"))
    .map((name) => join(dir, name))
    .filter((path) => !isOurs(path) && !/^terraform\.tfvars|\.auto\.|example|sample/.test(basename(path)));
  // Terraform never reads these unless asked to, so a broken one is no reason to stop.
  const alternatives = await Promise.all(others.map((path) => readValues(path).catch(() => new Map<string, Value>())));

  const examples = matchFiles(dir, "*tfvars*").filter((name) => /example|sample/.test(name));
  const samples = await Promise.all(examples.map((name) => readValues(join(dir, name)).catch(() => undefined)));

  const top = findRepositoryRoot(dir) ?? dir;
  const pipelines = [...pipelinesIn(top), ...[...new Set([top, dir])].flatMap(scriptsIn)];

  return (name, fallback) => {
    const settings = IS_PATH.test(name) || NAMES_FUNCTION.test(name) ? settingsOf(name, pipelines) : [];
    const given = values.get(name) ?? (fallback || settings[0]?.value);
    const other = settings.find(({ value }) => value === undefined || value !== given);
    if (other) return new Unknown(`${displayPath(other.path)} sets var.${name} to a value of its own`, `<var.${name}>`);
    if (settings.length > 0) return given;
    // Without a default, a plan must be given one of the other files, so a value that they all agree on counts.
    // Failing that, an example file shows where the code is, and a validation will refuse any other place.
    const sample = IS_PATH.test(name) ? samples.find((one) => one?.has(name))?.get(name) : undefined;
    const elsewhere =
      alternatives.find((other) => other.has(name))?.get(name) ??
      (typeof sample === "string" && /^\.|^\w[\w./-]*\.zip$/.test(sample) ? sample : undefined);
    const value = values.has(name) ? values.get(name) : fallback === undefined ? elsewhere : fallback;
    const differs = (other: Map<string, Value>): boolean =>
      other.has(name) && symbolOf(other.get(name) ?? null) !== symbolOf(value ?? null);
    const rival = others[alternatives.findIndex(differs)];
    if (rival === undefined) return value;
    return new Unknown(`${displayPath(rival)} sets var.${name}, but is not in terraform.varFiles`, `<var.${name}>`);
  };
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
