import { ShipError } from "../../system/errors.ts";
import { quote } from "../../system/text.ts";
import { type Resource, textOf } from "../resource.ts";
import { addressIn, type InstanceKey, moduleSteps, referenceTo } from "./address.ts";
import {
  type ConfigModule,
  type ConfigResource,
  type PlanJson,
  planSchema,
  type ResourceChange,
  type StateModule,
} from "./schema.ts";

export type Action = "no-op" | "read" | "create" | "update" | "replace" | "delete" | "forget";

/** An instance as the plan leaves it: `values` are those known after the apply. */
export interface PlannedResource extends Resource {
  /** The address of its module instance; "" in the root module. */
  module: string;
  name: string;
  key: InstanceKey;
  action: Action;
  reason: string | undefined;
  before: Readonly<Record<string, unknown>>;
  /** Shaped like `values`, with `true` where a value is known only after apply. */
  unknown: unknown;
  sensitive: unknown;
}

export class Plan {
  readonly json: PlanJson;
  /** Where the plan's Terraform files are, if not in the root module's folder: Terragrunt plans in a copy. */
  moduleCopy: string | undefined;
  /** What exists after the apply, data sources included. */
  readonly resources: readonly PlannedResource[];
  /** What the apply does something to. */
  readonly changes: readonly ResourceChange[];
  readonly #byAddress = new Map<string, PlannedResource>();
  readonly #byBlock = new Map<string, PlannedResource[]>();
  readonly #secrets: string[];

  constructor(json: PlanJson) {
    this.json = json;
    // OpenTofu lists the ephemeral resources that it opens, which change nothing.
    const all = (json.resource_changes ?? []).filter(({ mode }) => mode !== "ephemeral");
    this.changes = all.filter(({ change }) => actionOf(change.actions) !== "no-op");
    // A data source that was read during the plan is only in the prior state.
    const read = dataSourcesOf(json.prior_state?.values?.root_module).filter((source) => this.configOf(source));
    const planned = all.filter(({ deposed, change }) => deposed === undefined && change.after).map(toPlanned);
    for (const resource of [...read, ...planned]) this.#byAddress.set(resource.address, resource);
    this.resources = [...this.#byAddress.values()];
    for (const resource of this.resources) {
      const block = addressIn(resource.module, referenceTo(resource));
      const instances = this.#byBlock.get(block) ?? [];
      instances.push(resource);
      this.#byBlock.set(block, instances);
    }
    this.#secrets = Object.entries(json.configuration?.root_module?.variables ?? {})
      .filter(([, { sensitive }]) => sensitive)
      .flatMap(([name]) => textsIn(json.variables?.[name]?.value));
  }

  /** Whether there is anything to apply: that includes a move, an import and a new output. */
  get hasChanges(): boolean {
    const { applyable, resource_changes: resources = [], output_changes: outputs = {} } = this.json;
    return (
      applyable === true ||
      this.changes.length > 0 ||
      resources.some(({ previous_address, change }) => previous_address !== undefined || change.importing) ||
      Object.values(outputs).some(({ actions }) => actionOf(actions) !== "no-op")
    );
  }

  /** The managed resources as the plan found them. A targeted plan lists only its own among the changes. */
  get priorResources(): Resource[] {
    const changed = (this.json.resource_changes ?? []).flatMap(({ address, mode, type, deposed, change }) =>
      change.before && deposed === undefined ? { address, mode, type, values: change.before } : [],
    );
    const all = [...resourcesOf(this.json.prior_state?.values?.root_module), ...changed];
    return [...new Map(all.filter(({ mode }) => mode === "managed").map((one) => [one.address, one])).values()];
  }

  get isOpenTofu(): boolean {
    return this.json.resource_changes?.some(({ provider_name }) => provider_name?.includes("opentofu")) ?? false;
  }

  at(address: string): PlannedResource | undefined {
    return this.#byAddress.get(address);
  }

  /** The instances of the block that `module` calls `reference`. */
  instancesOf(module: string, reference: string): readonly PlannedResource[] {
    return this.#byBlock.get(addressIn(module, reference)) ?? [];
  }

  configOf(resource: Pick<PlannedResource, "module" | "mode" | "type" | "name">): ConfigResource | undefined {
    const module = moduleSteps(resource.module).reduce<ConfigModule | undefined>(
      (parent, { name }) => parent?.module_calls?.[name]?.module,
      this.json.configuration?.root_module,
    );
    return module?.resources?.find((block) => referenceTo(block) === referenceTo(resource));
  }

  /** An attribute's value for a message. Every value that a finding shows passes through here. */
  show(resource: PlannedResource, attribute: string, text = textOf(resource, attribute) ?? ""): string {
    const isSecret = isMarked(resource.sensitive, attribute) || this.#secrets.some((secret) => text.includes(secret));
    return isSecret ? "(sensitive value)" : quote(text);
  }
}

/** `source` names the JSON in an error. */
export function parsePlan(text: string, source: string): Plan {
  const invalid = (why: string): ShipError =>
    new ShipError({
      code: "plan-invalid",
      message: `${source} is not a plan: ${why}`,
      fix: "give the file that terraform plan -out=FILE saves, or the output of terraform show -json FILE",
    });
  let result: ReturnType<typeof planSchema.safeParse>;
  try {
    result = planSchema.safeParse(JSON.parse(text), { jitless: true });
  } catch (error) {
    // The parser's own message would quote the plan, which holds secrets.
    if (error instanceof RangeError) throw invalid("it is nested too deeply");
    throw invalid(text.startsWith('{"@') ? "it is the log of plan -json" : "it is not one whole JSON document");
  }
  if (!result.success) {
    throw invalid(`${result.error.issues[0]?.path.slice(0, 4).join(".") || "its top level"} is missing or malformed`);
  }
  if (result.data.errored) throw invalid("Terraform failed while making it");
  return new Plan(result.data);
}

export function actionOf(actions: readonly string[]): Action {
  return actions.length > 1 ? "replace" : ((actions[0] ?? "no-op") as Action);
}

/** Whether `marks` (a resource's `unknown` or `sensitive`) has a mark on, above or inside the attribute. */
export function isMarked(marks: unknown, attribute: string): boolean {
  return marks === true || leavesOf((marks as Record<string, unknown> | null | undefined)?.[attribute]).includes(true);
}

function textsIn(value: unknown): string[] {
  return leavesOf(value).filter((leaf): leaf is string => typeof leaf === "string" && leaf !== "");
}

function leavesOf(value: unknown): unknown[] {
  const leaves: unknown[] = [];
  for (const queue = [value]; queue.length > 0; ) {
    const next = queue.pop();
    if (typeof next !== "object" || next === null) leaves.push(next);
    else for (const child of Object.values(next)) queue.push(child);
  }
  return leaves;
}

function toPlanned(resource: ResourceChange): PlannedResource {
  const {
    address,
    mode,
    type,
    name,
    index: key,
    module_address: module = "",
    action_reason: reason,
    change,
  } = resource;
  return {
    ...{ address, mode, type, name, key, module, reason },
    action: actionOf(change.actions),
    before: change.before ?? {},
    values: change.after ?? {},
    unknown: change.after_unknown,
    sensitive: change.after_sensitive,
  };
}

function resourcesOf(module: StateModule | undefined): Resource[] {
  const own = (module?.resources ?? []).map(({ address, mode, type, values }) => ({
    address,
    mode,
    type,
    values: values ?? {},
  }));
  return [...own, ...(module?.child_modules ?? []).flatMap(resourcesOf)];
}

function dataSourcesOf(module: StateModule | undefined): PlannedResource[] {
  const own = (module?.resources ?? [])
    .filter(({ mode }) => mode === "data")
    .map(({ values, sensitive_values: after_sensitive, ...instance }) =>
      toPlanned({
        ...instance,
        module_address: module?.address,
        change: { actions: ["no-op"], before: values, after: values, after_sensitive },
      }),
    );
  return [...own, ...(module?.child_modules ?? []).flatMap(dataSourcesOf)];
}
