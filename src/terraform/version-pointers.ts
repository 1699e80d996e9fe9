import { functionNameOf } from "../aws/lambda/arn.ts";
import { oncePer } from "../system/memo.ts";
import { ALIAS, FUNCTION, type Resource, textOf } from "./resource.ts";

/** A resource, other than an alias, that names a numbered version of a function. */
export interface VersionPointer {
  resource: Resource;
  /** The top-level argument that names it. */
  argument: string;
  version: string;
  /** Whether it sends requests there. The others only permit or prepare that. */
  isCaller: boolean;
}

/** These only run something, or note a value, when the version changes. */
const BYSTANDERS = /^(terraform_data|null_resource|aws_lambda_invocation|local_\w+|random_\w+|time_\w+)$/;
const NOT_CALLERS =
  /^aws_(iam_\w+|lambda_(permission|provisioned_concurrency_config|function_event_invoke_config)|cloudwatch_(metric_alarm|dashboard))$/;
const VERSION_ARN = /(arn:[\w-]+:lambda:[\w-]+:\d+:function:[\w-]+):(\d+)(?![\w-])/g;

/** By the function's ARN; by its name for the resources that have a `qualifier`. */
const indexOf = oncePer((resources: readonly Resource[]) => {
  const index = new Map<string, VersionPointer[]>();
  for (const resource of resources) {
    const { mode, type, values } = resource;
    if (mode !== "managed" || type === ALIAS || type === FUNCTION || BYSTANDERS.test(type)) continue;
    const add = (lambda: string, version: string, argument: string): void => {
      const known = index.get(lambda) ?? [];
      if (known.some((one) => one.resource === resource && one.version === version)) return;
      index.set(lambda, [...known, { resource, argument, version, isCaller: !NOT_CALLERS.test(type) }]);
    };
    const qualifier = textOf(resource, "qualifier") ?? "";
    if (/^\d+$/.test(qualifier)) add(textOf(resource, "function_name") ?? "", qualifier, "qualifier");
    // The provider computes these two from the arguments.
    for (const [argument, value] of Object.entries(values).filter(([name]) => !/^(id|function_arn)$/.test(name))) {
      for (const [, arn = "", version = ""] of String(JSON.stringify(value)).matchAll(VERSION_ARN))
        add(arn, version, argument);
    }
  }
  return index;
});

export function findVersionPointers(resources: readonly Resource[], functionArn: string): VersionPointer[] {
  return [functionArn, functionNameOf(functionArn)].flatMap((name) => indexOf(resources).get(name) ?? []);
}
