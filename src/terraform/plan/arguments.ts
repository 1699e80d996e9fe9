import { ShipError } from "../../system/errors.ts";
import { relativePath } from "../../system/files/paths.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import type { Plan } from "./plan.ts";

const TAKES_VALUE =
  /^-(var|var-file|target|exclude|replace|target-file|exclude-file|parallelism|lock-timeout|state|out)$/;
// We save and read the plan ourselves.
const OURS = ["-out", "-json", "-json-into", "-detailed-exitcode", "-input", "-help"];

/** The user's arguments for `plan`, each as `-name` or `-name=value`. */
export function readPlanArguments(typed: readonly string[], alsoRefused: readonly string[] = []): string[] {
  const args: string[] = [];
  for (const queue = [...typed]; queue.length > 0; ) {
    const arg = (queue.shift() as string).replace(/^--/, "-");
    args.push(TAKES_VALUE.test(arg) && queue.length > 0 ? `${arg}=${queue.shift()}` : arg);
  }
  const refused = args.map(flagOf).find((flag) => OURS.includes(flag) || alsoRefused.includes(flag));
  if (refused === undefined) return args;
  throw new ShipError({
    code: "usage",
    message: `${refused} cannot be passed on to the plan`,
    fix: "leave it out, or run terraform yourself after lambda-ship build",
  });
}

export function flagOf(arg: string): string {
  return arg.split("=")[0] as string;
}

/** The `-var-file` for the stack's tfvars, unless Terraform loads that file by itself. */
export function tfvarsArguments({ terraform, tfvarsPath }: Workspace): string[] {
  const output = tfvarsPath();
  const isLoaded = /^([^/]*\.auto|terraform)\.tfvars\.json$/.test(relativePath(terraform.dir(), output));
  return isLoaded ? [] : [`-var-file=${output}`];
}

/** Those of a plan's arguments that the saved plan does not carry to its apply. */
export function applyArguments(
  { json }: Plan,
  varFiles: readonly string[],
  planArguments: readonly string[],
): string[] {
  // A plan keeps neither ephemeral variables nor OpenTofu's passphrase, and does not say which variables those are.
  // Versions before 1.11 may refuse variables beside a saved plan, so they get them only if one is plainly missing.
  const declared = Object.keys(json.configuration?.root_module?.variables ?? {});
  const isOld = /^(0|1\.\d|1\.10)\./.test(json.terraform_version ?? "0.");
  const takesVariables = !isOld || declared.some((name) => json.variables?.[name] === undefined);
  const flags = ["-lock", "-lock-timeout", "-parallelism", "-state", ...(takesVariables ? ["-var", "-var-file"] : [])];
  return [...varFiles.map((file) => `-var-file=${file}`), ...planArguments].filter((arg) =>
    flags.includes(flagOf(arg)),
  );
}

/** A plan's arguments, with `targets` in place of the user's own choice of resources. */
export function retargeted(planArguments: readonly string[], targets: Iterable<string>): string[] {
  const kept = planArguments.filter((arg) => !/^-(target|exclude)(-file)?$/.test(flagOf(arg)));
  return [...kept, ...[...new Set(targets)].map((address) => `-target=${address}`)];
}
