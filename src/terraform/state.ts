import * as z from "zod/mini";
import { ShipError } from "../system/errors.ts";
import type { TerraformBinary } from "./binary.ts";
import { addressIn, type InstanceKey, referenceTo } from "./plan/address.ts";
import type { Resource } from "./resource.ts";

const instanceSchema = z.object({
  index_key: z.optional(z.union([z.string(), z.number()])),
  deposed: z.optional(z.string()),
  attributes: z.optional(z.record(z.string(), z.unknown())),
});

const stateSchema = z.object({
  version: z.literal(4),
  resources: z.nullish(
    z.array(
      z.object({
        module: z.optional(z.string()),
        mode: z.string(),
        type: z.string(),
        name: z.string(),
        provider: z.optional(z.string()),
        instances: z.array(instanceSchema),
      }),
    ),
  ),
});

export interface StateResource extends Resource {
  /** The address of its module instance; "" in the root module. */
  module: string;
  name: string;
  key: InstanceKey;
  provider: string | undefined;
}

/** The resources and data sources in the state. Unlike `show -json`, `state pull` starts no provider, which takes seconds. */
export async function readState(terraform: TerraformBinary): Promise<StateResource[]> {
  const text = await terraform.run(["state", "pull"], ["-no-color"]);
  return text.trim() === "" ? [] : parseState(text, terraform.name);
}

export function parseState(text: string, program: string): StateResource[] {
  return (validate(text, program).resources ?? []).flatMap(({ module = "", mode, type, name, provider, instances }) =>
    instances
      .filter(({ deposed }) => deposed === undefined)
      .map(({ index_key: key, attributes = {} }) => ({
        address: `${addressIn(module, referenceTo({ mode, type, name }))}${key === undefined ? "" : `[${JSON.stringify(key)}]`}`,
        ...{ mode, type, module, name, key, provider },
        values: attributes,
      })),
  );
}

function validate(text: string, program: string): z.infer<typeof stateSchema> {
  try {
    return stateSchema.parse(JSON.parse(text), { jitless: true });
  } catch {
    // The parser's own message would quote the state, which holds secrets.
    throw new ShipError({
      code: "state-invalid",
      message: `${program} state pull did not print a state of format 4`,
      fix: "set terraform.binary to the program itself, not to a wrapper that adds to its output",
    });
  }
}
