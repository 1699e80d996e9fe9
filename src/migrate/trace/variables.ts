// A root variable can have any value in some pipeline, but a package holds the code for one. So init tries other
// values, to learn which variables decide a function's code.

import { isSet, plain, symbolOf, Unknown, type Value } from "../../terraform/hcl/evaluate/values.ts";
import { defaultOf, variableValue } from "../../terraform/hcl/evaluate/variables.ts";
import { hclLiteral } from "../../terraform/hcl/syntax/nodes.ts";
import { draftPackage } from "../packages/draft.ts";
import { Obstacle } from "../packages/recipe.ts";
import { findGenerators, onlyRunsScripts } from "../read/generators.ts";
import type { Instance, ModuleInstance } from "../read/instance.ts";
import { isConsumer } from "../read/kinds.ts";
import type { Block } from "../read/modules.ts";
import { NAMES_FUNCTION } from "../read/root-variables.ts";
import { Tracer } from "./tracer.ts";
import { isImage, type Use } from "./use.ts";

/** A root variable, or a part of one, for whose value a package was written. */
export interface Input {
  variable: Block;
  /** `var.env`, or `var.functions["api"].dir` */
  expression: string;
  value: Value;
  mayBeSecret: boolean;
  /** Of a variable that has only its default: something else that it decides, as one that names the environment does. */
  alsoDecides: string | undefined;
}

export interface Dependence {
  inputs: Input[];
  /** Whether a variable can add instances that have other code. */
  mayGainKeys: boolean;
}

export type Dependences = ReadonlyMap<Use, Dependence>;

/** What a function's package would be: its recipe as text, or undefined if that cannot be told. */
type Outcomes = Map<
  string,
  { recipe: string | undefined; side: string | undefined; isOff: boolean; isTraced: boolean }
>;

type Path = readonly (string | number)[];

const MAX_GUESSES = 8;
const OF_THE_CODE =
  /^(filename|s3_\w+|source_\w+|code_sha256|handler|(compatible_)?(runtimes?|architectures)|local_existing_package|description|depends_on|for_each)$/;

const SECRET_NAME = /secret|token|passw|key/i;
/** A default is in the repository already. A value from a tfvars file is copied only under such a name. */
const HARMLESS_NAME = /(^|_)(dir|directory|folder|path|name|runtime|version|arch|architecture|env|environment|stage)$/i;

export function findDependences(root: ModuleInstance, uses: readonly Use[]): Map<Use, Dependence> {
  const read = new Map<string, Value>();
  const today = outcomesIn(root.withVariables((name, value) => read.set(name, value).get(name) as Value));
  const known = uses.filter((use) => today.get(keyOf(use.consumer, isImage(use)))?.recipe !== undefined);
  const result = new Map<Use, Dependence>(known.map((use) => [use, { inputs: [], mayGainKeys: false }]));

  for (const [name, whole] of read) {
    const variable = root.module.declared.get(`var.${name}`);
    if (variable === undefined || name === "lambda_artifacts") continue;
    const isDefault = symbolOf(variableValue(variable, defaultOf(variable)) ?? null) === symbolOf(whole);
    const mayBeSecret = SECRET_NAME.test(name) || !(isDefault || HARMLESS_NAME.test(name));

    /** Of `among`, those that get other code, and those that can no longer be found, if `path` has the value `other`. */
    const attempt = (path: Path, other: Value, among: readonly Use[]): { changed: Use[]; lost: Use[] } => {
      const outcomes = outcomesIn(
        root.withVariables((own, value) => (own === name ? replaceAt(value, path, other) : value)),
      );
      const pairs = among.map((use) => {
        const key = keyOf(use.consumer, isImage(use));
        return { use, before: today.get(key), after: outcomes.get(key) };
      });
      const changed = pairs.filter(({ before, after }) => {
        if (!before || !after || (after.isOff && !before.isOff)) return false;
        // The rewrite keeps a condition, so what its other side gives does not matter.
        if (before.side !== undefined && (!after.isTraced || after.side !== before.side)) return false;
        return after.recipe !== before.recipe;
      });
      return {
        changed: changed.map(({ use }) => use),
        lost: pairs.filter(({ after }) => !after).map(({ use }) => use),
      };
    };

    const visit = (path: Path, value: Value, among: readonly Use[]): Use[] => {
      if (value instanceof Unknown || among.length === 0) return [];
      const blurred = new Unknown(`var.${name} may be set to anything`, `<var.${name}>`);
      const { changed, lost } = attempt(path, typeof value === "boolean" ? !value : blurred, among);
      // Where the value decides the keys of a for_each, only a real value shows what happens to the code.
      const guessed =
        typeof value === "string" && lost.length > 0
          ? guessesFor(value, root).flatMap((guess) => attempt(path, guess, lost).changed)
          : [];
      const members = membersToTry(value);
      const explained = members.flatMap(([key, member]) => visit([...path, key], plain(member), [...changed, ...lost]));
      for (const use of typeof value === "object" ? lost : []) (result.get(use) as Dependence).mayGainKeys = true;
      const own = [...new Set([...changed, ...guessed])].filter((use) => !explained.includes(use));
      const expression = `var.${name}${path.map(stepOf).join("")}`;
      const mayBeSet =
        own.length > 0 &&
        path.length === 0 &&
        typeof value === "string" &&
        !root.isSetByFile(name) &&
        !NAMES_FUNCTION.test(name);
      const alsoDecides = mayBeSet ? otherEffectOf(name, root, uses) : undefined;
      for (const use of own) result.get(use)?.inputs.push({ variable, expression, value, mayBeSecret, alsoDecides });
      return [...own, ...explained];
    };
    visit([], plain(whole), known);
  }
  return result;
}

/** The first argument of a resource that changes with a variable, and has nothing to do with the code. */
function otherEffectOf(name: string, root: ModuleInstance, uses: readonly Use[]): string | undefined {
  const packaging = new Set(uses.flatMap(({ producer, between }) => [producer, ...between]).map(({ block }) => block));
  const symbol = `<any var.${name}>`;
  const blurred = root.withVariables((own, value) =>
    own === name ? new Unknown("it may be anything", symbol) : value,
  );
  for (const instance of blurred.allInstances()) {
    const { block, child, address } = instance;
    const isDeployed = (block.type === "resource" || (block.type === "module" && !child)) && !onlyRunsScripts(instance);
    if (!isDeployed || (packaging.has(block) && !isConsumer(instance))) continue;
    const argument = [...block.attributes.keys()].find(
      (one) => !OF_THE_CODE.test(one) && symbolOf(instance.argument(one) ?? null).includes(symbol),
    );
    if (argument) return `the ${argument} of ${address}`;
  }
  return undefined;
}

function outcomesIn(root: ModuleInstance): Outcomes {
  const instances = root.allInstances();
  const [tracer, generators] = [new Tracer(instances), findGenerators(instances)];
  const outcomes: Outcomes = new Map();
  for (const consumer of instances.filter(isConsumer)) {
    for (const found of tracer.trace(consumer)) {
      if (found.kind === "wired") continue;
      const use = found.kind === "untraced" ? undefined : found;
      const draft = use && draftPackage(use, generators);
      outcomes.set(keyOf(consumer, use !== undefined && isImage(use)), {
        recipe: draft && !(draft instanceof Obstacle) ? JSON.stringify(draft.recipe) : undefined,
        side: use?.condition && `${use.condition.side} ${use.condition.test}`,
        isOff: isTurnedOff(consumer),
        isTraced: use !== undefined,
      });
    }
  }
  return outcomes;
}

/** A block whose count is not known has one instance without an index, which stands for the first. */
function keyOf({ address }: Instance, forImage: boolean): string {
  return `${address.replaceAll("[0]", "")} ${forImage}`;
}

function isTurnedOff({ isOff, scope: { call } }: Instance): boolean {
  return isOff || (call !== undefined && isTurnedOff(call));
}

/** Another text, and those that the root module compares something with. */
function guessesFor(value: string, { module }: ModuleInstance): string[] {
  const compared = module.files.flatMap(({ text }) =>
    [...text.matchAll(/[=!]=\s*"([\w-]+)"/g)].map(([, word]) => word as string),
  );
  return [...new Set([`${value}-other`, ...compared])].filter((guess) => guess !== value).slice(0, MAX_GUESSES);
}

/** A set cannot be indexed, and a list of texts means something only as a whole. */
function membersToTry(value: Value): [string | number, Value][] {
  if (value instanceof Map) return [...value];
  return Array.isArray(value) && !isSet(value) && value.some((item) => plain(item) instanceof Map)
    ? [...value.entries()]
    : [];
}

function replaceAt(given: Value, [key, ...rest]: Path, other: Value): Value {
  const value = plain(given);
  if (key === undefined) return other;
  if (value instanceof Map) return new Map(value).set(`${key}`, replaceAt(value.get(`${key}`) ?? null, rest, other));
  return (value as Value[]).map((item, index) => (index === key ? replaceAt(item, rest, other) : item));
}

function stepOf(key: string | number): string {
  return typeof key === "string" && /^[A-Za-z_]\w*$/.test(key) ? `.${key}` : `[${hclLiteral(key)}]`;
}
