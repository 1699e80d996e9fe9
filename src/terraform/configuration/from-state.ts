import { moduleSteps } from "../plan/address.ts";
import { Plan } from "../plan/plan.ts";
import type { ConfigModule } from "../plan/schema.ts";
import type { StateResource } from "../state.ts";

/** The state as a plan that changes nothing, so that the configuration can be evaluated against it. It has no variables. */
export function stateAsPlan(state: readonly StateResource[]): Plan {
  const root: ConfigModule = {};
  for (const { module } of state) {
    let parent = root;
    for (const { name } of moduleSteps(module)) {
      const child = parent.module_calls?.[name]?.module ?? {};
      parent.module_calls = { ...parent.module_calls, [name]: { module: child } };
      parent = child;
    }
  }
  return new Plan({
    format_version: "1.2",
    planned_values: {},
    configuration: { root_module: root },
    resource_changes: state.map(({ address, mode, type, name, key, module, provider, values }) => ({
      ...{ address, mode, type, name, index: key, module_address: module, provider_name: provider },
      change: { actions: ["no-op"], before: values, after: values },
    })),
  });
}
