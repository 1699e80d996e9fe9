import * as z from "zod/mini";

const values = z.record(z.string(), z.unknown());
const actions = z.array(z.string());

const instance = {
  address: z.string(),
  mode: z.string(),
  type: z.string(),
  name: z.string(),
  index: z.optional(z.union([z.string(), z.number()])),
};

const resourceChange = z.object({
  ...instance,
  module_address: z.optional(z.string()),
  previous_address: z.optional(z.string()),
  provider_name: z.optional(z.string()),
  deposed: z.optional(z.string()),
  action_reason: z.optional(z.string()),
  change: z.object({
    actions,
    before: z.nullish(values),
    after: z.nullish(values),
    after_unknown: z.optional(z.unknown()),
    after_sensitive: z.optional(z.unknown()),
    importing: z.optional(z.unknown()),
  }),
});

const stateModule = z.object({
  address: z.optional(z.string()),
  resources: z.optional(
    z.array(z.object({ ...instance, values: z.nullish(values), sensitive_values: z.optional(z.unknown()) })),
  ),
  get child_modules() {
    return z.optional(z.array(stateModule));
  },
});

const repetition = {
  expressions: z.optional(values),
  for_each_expression: z.optional(z.unknown()),
  depends_on: z.optional(z.array(z.string())),
};

const configModule = z.object({
  resources: z.optional(z.array(z.object({ ...instance, ...repetition, provider_config_key: z.optional(z.string()) }))),
  variables: z.optional(
    z.record(z.string(), z.object({ default: z.optional(z.unknown()), sensitive: z.optional(z.boolean()) })),
  ),
  outputs: z.optional(z.record(z.string(), z.object({ expression: z.optional(z.unknown()) }))),
  get module_calls() {
    return z.optional(
      z.record(
        z.string(),
        z.object({ ...repetition, source: z.optional(z.string()), module: z.optional(configModule) }),
      ),
    );
  },
});

/** The parts of `terraform show -json PLAN` that we read. A state's JSON has no `planned_values`. */
export const planSchema = z.object({
  format_version: z.string().check(z.regex(/^[01]\./)),
  terraform_version: z.optional(z.string()),
  planned_values: z.object({}),
  variables: z.optional(z.record(z.string(), z.object({ value: z.optional(z.unknown()) }))),
  resource_changes: z.optional(z.array(resourceChange)),
  resource_drift: z.optional(z.array(resourceChange)),
  output_changes: z.optional(z.record(z.string(), z.object({ actions }))),
  prior_state: z.optional(z.object({ values: z.optional(z.object({ root_module: z.optional(stateModule) })) })),
  configuration: z.optional(
    z.object({
      provider_config: z.optional(z.record(z.string(), z.object({ expressions: z.optional(values) }))),
      root_module: z.optional(configModule),
    }),
  ),
  applyable: z.optional(z.boolean()),
  errored: z.optional(z.boolean()),
});

export type PlanJson = z.infer<typeof planSchema>;
export type ResourceChange = z.infer<typeof resourceChange>;
export type StateModule = z.infer<typeof stateModule>;
export type ConfigModule = z.infer<typeof configModule>;
export type ConfigResource = NonNullable<ConfigModule["resources"]>[number];
