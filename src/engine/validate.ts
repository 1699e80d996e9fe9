// Types cannot rule these out, and a script in JavaScript has no types.

import { ShipError } from "../system/errors.ts";
import type { BuildOptions, CheckOptions, GcOptions, PreviewOptions } from "./options.ts";

export const requireValid = {
  build({ shard, check }: BuildOptions): void {
    if (shard === undefined) return;
    if (check) throw usage("check and shard cannot be used together", "leave one out");
    const { index, count } = shard;
    if (!Number.isInteger(index) || !Number.isInteger(count) || index < 1 || index > count)
      throw usage(`there is no shard ${index} of ${count}`, "count from 1: { index: 2, count: 3 }");
  },

  preview({ only, varFile }: PreviewOptions): void {
    if (only && varFile) throw usage("a file for planning needs every package", "leave out only, or varFile");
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

  // A limit that is no number would compare as false, and so keep nothing.
  gc({ keep, olderThanMs, graceMs, cacheBytes }: GcOptions): void {
    for (const [name, value] of Object.entries({ keep, olderThanMs, graceMs, cacheBytes })) {
      if (value !== undefined && !(typeof value === "number" && value >= 0))
        throw usage(`gc's ${name} is ${JSON.stringify(String(value))}`, "give a number that is 0 or more");
    }
  },
};

function usage(message: string, fix: string): ShipError {
  return new ShipError({ code: "usage", message, fix });
}
