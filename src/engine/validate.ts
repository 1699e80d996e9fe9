// Types cannot rule these out, and a script in JavaScript has no types.

import { ShipError } from "../system/errors.ts";
import type {
  AllowOptions,
  BuildOptions,
  CheckOptions,
  GcOptions,
  InvokeOptions,
  LogsOptions,
  PreviewOptions,
  ShiftOptions,
  TestOptions,
} from "./options.ts";

export const requireValid = {
  build({ shard, check }: Omit<BuildOptions, "stack">): void {
    if (shard === undefined) return;
    if (check) throw usage("check and shard cannot be used together", "leave one out");
    const { index, count } = shard;
    if (!Number.isInteger(index) || !Number.isInteger(count) || index < 1 || index > count)
      throw usage(`there is no shard ${index} of ${count}`, "count from 1: { index: 2, count: 3 }");
  },

  preview({ only, varFile }: Omit<PreviewOptions, "stack">): void {
    if (only && varFile) throw usage("a file for planning needs every package", "leave out only, or varFile");
  },

  previewOfStacks({ varFile }: Pick<PreviewOptions, "varFile">): void {
    if (varFile && !varFile.includes("{stack}"))
      throw usage("each stack needs a planning file of its own", "put {stack} in the path: plan.{stack}.tfvars.json");
  },

  test({ timeoutMs }: TestOptions): void {
    requireTimeout(timeoutMs);
  },

  invoke(options: InvokeOptions): void {
    const { name, local, event, eventFile, timeoutMs, qualifier } = options;
    if (typeof name !== "string") throw usage("invoke needs a package", "give its name");
    if (!local && (options.env ?? timeoutMs) !== undefined)
      throw usage(
        "a deployed function has its own variables and timeout",
        "add --local, or leave out --env and --timeout",
      );
    if (local && (options.function ?? qualifier ?? options.profile ?? options.roleArn) !== undefined)
      throw usage("--function, --qualifier, --profile and --role-arn are for a deployed function", "leave out --local");
    if (qualifier !== undefined && !/^[\w$.-]+$/.test(qualifier))
      throw usage(`${JSON.stringify(qualifier)} is no version or alias`, "give a number, an alias's name, or $LATEST");
    if (event !== undefined && eventFile !== undefined)
      throw usage("there are two events", "leave out event, or eventFile");
    requireTimeout(timeoutMs);
  },

  logs({ name, sinceMs, follow, onLog }: LogsOptions): void {
    if (typeof name !== "string") throw usage("logs needs a package", "give its name");
    if (sinceMs !== undefined && !(sinceMs >= 0))
      throw usage("sinceMs is no duration", "give a number that is 0 or more");
    if (follow && !onLog) throw usage("follow passes the events to onLog", "give onLog");
  },

  check({ plan, out, terraform, planArguments = [] }: CheckOptions): void {
    if (out !== undefined && (plan ?? terraform) !== undefined)
      throw usage("out saves a new plan of the config's root module", "leave out the saved plan, and terraform");
    if (plan === undefined || planArguments.length === 0) return;
    throw usage(
      "a saved plan takes no arguments for plan",
      "give Terraform's arguments only when a plan is to be made",
    );
  },

  shift({ abort, now }: ShiftOptions): void {
    if (abort && now) throw usage("--abort goes back, and --now goes forward", "leave one out");
  },

  allow({ names }: AllowOptions): void {
    if (!Array.isArray(names) || names.length === 0) throw usage("allow needs packages", "give a list of their names");
  },

  // A limit that is no number would compare as false, and so keep nothing.
  gc({ keep, olderThanMs, graceMs, cacheBytes, images, versions, liveCheck }: GcOptions): void {
    if (liveCheck === false && (images || versions))
      throw usage("--images and --versions must ask Lambda what is in use", "leave out --no-live-check");
    for (const [name, value] of Object.entries({ keep, olderThanMs, graceMs, cacheBytes })) {
      if (value !== undefined && !(typeof value === "number" && value >= 0))
        throw usage(`gc's ${name} is ${JSON.stringify(String(value))}`, "give a number that is 0 or more");
    }
  },
};

function requireTimeout(ms: number | undefined): void {
  if (ms !== undefined && !(ms > 0 && ms <= 900_000))
    throw usage("the timeout is not one that Lambda allows", "give more than 0, and at most 15 minutes");
}

function usage(message: string, fix: string): ShipError {
  return new ShipError({ code: "usage", message, fix });
}
