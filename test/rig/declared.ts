// The Terraform side of what a test declares for a Cloud's functions, by package:
//   { aliases: { live: "follows" | "ignored" | "1" }, target: true, variables, runtime, handler, architecture, layers }
// `target` is an event target that names the newest version. A function with either of the first two publishes.

export function publishes({ aliases = undefined, target = false } = {}) {
  return aliases !== undefined || target;
}

export function toHcl(declared) {
  const blocks = Object.keys(declared).flatMap((name) => [
    `resource "aws_lambda_function" "${name}" {}`,
    ...Object.entries(declared[name].aliases ?? {}).map(([alias, kind]) => {
      const version = /^\d+$/.test(String(kind)) ? `"${kind}"` : `aws_lambda_function.${name}.version`;
      const lifecycle = kind === "ignored" ? "lifecycle { ignore_changes = [function_version, routing_config] }" : "";
      return `resource "aws_lambda_alias" "${name}_${alias}" {\nfunction_version = ${version}\n${lifecycle}\n}`;
    }),
    declared[name].target
      ? `resource "aws_cloudwatch_event_target" "${name}" {\narn = aws_lambda_function.${name}.qualified_arn\n}`
      : "",
  ]);
  return `${blocks.join("\n")}\n`;
}

/** The function's settings, as Terraform's attributes. */
export function toAttributes(declared) {
  const { variables, runtime, handler, architecture, layers } = declared ?? {};
  const attributes = {
    ...{ runtime, handler, layers, architectures: architecture && [architecture] },
    ...{ environment: variables && [{ variables }], publish: publishes(declared) || undefined },
  };
  return JSON.parse(JSON.stringify(attributes));
}

/** Those attributes, as Lambda reports them. */
export function toConfiguration(attributes) {
  const { runtime, handler, architectures, environment, layers } = attributes ?? {};
  const variables = environment && { Variables: environment[0].variables };
  const attached = layers?.map((Arn) => ({ Arn }));
  return { Runtime: runtime, Handler: handler, Architectures: architectures, Environment: variables, Layers: attached };
}
