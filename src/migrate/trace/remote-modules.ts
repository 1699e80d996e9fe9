// A module that is not local cannot be edited. For one that makes a function, init says what to pass to it.

import { dirname } from "node:path";
import { codeOf } from "../../system/errors.ts";
import { exists } from "../../system/files/lookup.ts";
import { relativePath } from "../../system/files/paths.ts";
import { membersOf, plain, type Value } from "../../terraform/hcl/evaluate/values.ts";
import { referencesIn } from "../../terraform/hcl/syntax/nodes.ts";
import type { HclNode } from "../../terraform/hcl/syntax/parse.ts";
import { installedModuleFolders } from "../../terraform/modules.ts";
import type { ConfigFile } from "../../workspace/config-file.ts";
import { noteAt, type Verdict } from "../notes.ts";
import { flowYaml, toConfigEntry } from "../packages/entry.ts";
import { freeName } from "../packages/naming.ts";
import { agreeOnSettings } from "../packages/settings.ts";
import type { Instance } from "../read/instance.ts";
import { isArchive } from "../read/kinds.ts";
import { loadModule, type Module, sourceOf } from "../read/modules.ts";
import { producersIn } from "./tracer.ts";
import { ARTIFACT_FIELDS } from "./wired.ts";

const FIELDS = [...ARTIFACT_FIELDS, "image_uri"];
const NAMES_CODE =
  /filename|(^|_)(source|code|src|zip|package|archive|dist)(_|$)(?!.*(arn|type|mapping|hash))|^(lambda|function)_(path|dir)/;
/** Unlike `source_security_group_id`, or `event_source`. */
const SURELY_CODE =
  /filename$|(^|_)(source|code|src|zip|package|archive|dist|lambda|function)_(path|dir|directory|folder|file|zip|code)s?$/;
const NAMES_STORED_CODE = /s3_key|image_uri/;

/** Undefined for a call that makes no function, as far as its arguments and its fetched files tell. */
export async function readRemoteCall(call: Instance): Promise<{ fetched: Module[] | undefined } | undefined> {
  const { block } = call;
  const fetched = await fetchedModules(call);
  if (
    fetched?.some(({ blocks }) =>
      blocks.some(({ type, kind }) => type === "resource" && /^aws_lambda_(function|layer_version)$/.test(kind)),
    )
  ) {
    return { fetched };
  }
  // A fetched module may still make one through a remote module of its own.
  if (fetched?.every(({ blocks }) => blocks.every(({ type, callee }) => type !== "module" || callee))) return undefined;
  const names = [...block.attributes.keys()].filter((name) => name !== "source");
  const hasCode =
    localPathGivenTo(call) !== undefined ||
    names.some((name) => SURELY_CODE.test(name) || NAMES_STORED_CODE.test(name) || /runtimes?$/.test(name));
  const isNamedSo = /lambda/i.test(sourceOf(block) + block.name) && (hasCode || archivesGivenTo(call).length > 0);
  return isNamedSo || names.some((name) => /(^|_)handler$/.test(name)) ? { fetched } : undefined;
}

export function verdictOnRemoteCall(
  call: Instance,
  fetched: Module[] | undefined,
  config: ConfigFile,
  wired: readonly string[],
): Verdict {
  const { block } = call;
  const [archive] = archivesGivenTo(call);
  const local = localPathGivenTo(call);
  const names = [...block.attributes.keys()].filter((name) => name !== "source" && call.given(name) !== undefined);
  const isStored = names.some((name) => NAMES_STORED_CODE.test(name));
  if (!archive && !local && (isStored || (fetched && !names.some((name) => NAMES_CODE.test(name))))) {
    const reason = isStored ? "it is given code that Terraform does not package" : "the module brings its own code";
    return { consumer: call, status: "external", note: noteAt(block, undefined, reason) };
  }

  const name = freeName(block.name.replace(/^[_-]+|[^\w-]/g, "") || "lambda", (one) => wired.includes(one));
  const folder = plain(archive?.given("source_dir") ?? archive?.given("source_file") ?? null);
  const from = typeof folder === "string" ? call.scope.pathOf(folder) : local?.path;
  const recipe =
    from === undefined ? {} : /\.(zip|jar)$/.test(from) ? { archive: from } : { sources: [{ from, to: "" }] };
  const entry = flowYaml(toConfigEntry(recipe, agreeOnSettings([call], undefined, []), config));
  const given = archive
    ? archive.block.address
    : local && JSON.stringify(relativePath(dirname(config.path), local.path));
  const reason = `${given ? `it is given ${given}` : "it looks like a function"}, and init cannot edit a module that is not local`;
  const fix = `${whatToPass(call, name, fetched)}, and run init again. The package: ${name}: ${entry}`;
  return { consumer: call, status: "remaining", note: noteAt(block, local?.argument, reason, fix) };
}

function whatToPass({ block }: Instance, name: string, fetched: Module[] | undefined): string {
  const artifact = `var.lambda_artifacts["${name}"]`;
  const inputs = fetched
    ? inputsOf(fetched.at(-1) as Module)
    : FIELDS.filter((field) => block.attributes.has(field)).map((field) => [field, field] as const);
  if (inputs.some(([, field]) => field === "filename" || field === "s3_key")) {
    const lines = inputs
      .filter(([, field]) => field !== "image_uri")
      .map(([input, field]) => `${input} = ${artifact}.${field}`);
    const lacksKey = !inputs.some(([, field]) => field === "s3_key");
    return `add the package, give the module ${lines.join(", ")}${lacksKey ? " (with a bucket, it needs the three s3_ fields too)" : ""}`;
  }
  if (fetched)
    return `the module takes no finished zip, so replace it by an aws_lambda_function that reads ${artifact}`;
  return `add the package, give the module the ${ARTIFACT_FIELDS.join(", ")} of ${artifact} (after terraform init, init names its inputs for them)`;
}

/** The variables that a module passes straight on to its function's code arguments, each with its argument. */
function inputsOf(module: Module): (readonly [string, string])[] {
  const variablesIn = (node: HclNode, depth: number): string[] =>
    referencesIn(node).flatMap(({ names: [kind, name = ""] }) => {
      const local = kind === "local" && depth > 0 && module.locals.get(name)?.attribute.value;
      return kind === "var" ? [name] : local ? variablesIn(local, depth - 1) : [];
    });
  const functions = module.blocks.filter(({ type, kind }) => type === "resource" && kind.startsWith("aws_lambda_"));
  return FIELDS.flatMap((field) => {
    const variables = functions.flatMap(({ attributes }) => {
      const node = attributes.get(field)?.value;
      return node ? variablesIn(node, 2) : [];
    });
    const input =
      variables.find((name) => name.includes(field)) ??
      (new Set(variables).size === 1 && field !== "source_code_hash" ? variables[0] : undefined);
    return input === undefined ? [] : [[input, field] as const];
  });
}

/** The module as `terraform init` fetched it, last, after the local modules that it calls. */
async function fetchedModules(call: Instance): Promise<Module[] | undefined> {
  const path: string[] = [];
  for (let step: Instance | undefined = call; step; step = step.scope.call) path.unshift(step.block.name);
  const folder = installedModuleFolders(call.scope.root.module.dir).get(path.join("."));
  if (folder === undefined || !exists(folder)) return undefined;
  const loaded = new Map<string, Module>();
  try {
    await loadModule(folder, loaded);
  } catch (error) {
    if (codeOf(error) === "hcl-invalid") return undefined;
    throw error;
  }
  return [...loaded.values()];
}

export function argumentsOf(call: Instance): Value[] {
  return [...call.block.attributes.keys()]
    .filter((name) => name !== "depends_on")
    .map((name) => call.argument(name) ?? null);
}

export function archivesGivenTo(call: Instance): Instance[] {
  // Of a community module that makes a function, others read the ARN and not the zip.
  return producersIn(argumentsOf(call)).filter((one) => isArchive(one.block) || one.given("create_function") === false);
}

/** An argument that names code on this machine: a path that exists, or a zip that may be built later. */
export function localPathGivenTo(call: Instance): { argument: string; path: string } | undefined {
  for (const argument of call.block.attributes.keys()) {
    if (argument === "source" || !NAMES_CODE.test(argument)) continue;
    const value = plain(call.argument(argument) ?? null);
    const text = [value, ...membersOf(value).map(plain)].find((one) => typeof one === "string" && one !== "");
    const path = typeof text === "string" ? call.scope.pathOf(text) : undefined;
    if (path && (exists(path) || /\.(zip|jar)$/.test(path))) return { argument, path };
  }
  return undefined;
}
