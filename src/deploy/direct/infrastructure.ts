// The Terraform that the infrastructure's repository needs, for a function whose code `deploy` sets.

import { pointerKey } from "../../releases/pointer.ts";
import type { ConfiguredFunction } from "../../releases/running/configured.ts";
import type { Artifact } from "../../store/artifact.ts";
import { hclLiteral } from "../../terraform/hcl/syntax/nodes.ts";
import { trafficOf } from "../../workspace/traffic.ts";
import type { Package, Workspace } from "../../workspace/workspace.ts";

type Wanted = Pick<ConfiguredFunction, "name" | "address" | "region" | "latest">;

const ZIP_ARGUMENTS = ["s3_bucket", "s3_key", "s3_object_version", "source_code_hash"];

/**
 * A whole resource for a function that is missing, and the lines to change for one that exists. Undefined for the local
 * store, which another repository cannot read.
 */
export function describeInfrastructure(functions: readonly Wanted[], workspace: Workspace): string | undefined {
  const store = workspace.storeSettings();
  if (store.kind === "local") return undefined;
  const pointer = block('data "aws_s3_object" "lambda_artifacts"', [
    ["bucket", hclLiteral(store.bucket)],
    ["key", hclLiteral(`${store.prefix}/${pointerKey(workspace.stack)}`)],
  ]);
  const locals = block("locals", [
    ["lambda_artifacts", "jsondecode(data.aws_s3_object.lambda_artifacts.body).lambda_artifacts"],
  ]);
  return [pointer, locals, ...functions.flatMap((one) => describeFunction(one, workspace))].join("\n\n");
}

/** How a resource in `region` names this very zip. */
export function argumentsOf(artifact: Artifact, region: string): string {
  const copy = artifact.kind === "image" ? artifact : (artifact.copies?.[region] ?? artifact);
  if (copy.kind !== "s3") return copy.kind === "local" ? `filename = ${hclLiteral(copy.path)}` : copy.uri;
  const values = { s3_bucket: copy.bucket, s3_key: copy.key, s3_object_version: copy.version };
  return Object.entries(values)
    .map(([name, value]) => `${name} = ${hclLiteral(value)}`)
    .join(", ");
}

function describeFunction({ name, address, region, latest }: Wanted, workspace: Workspace): string[] {
  const pkg = workspace.packages.find((one) => one.name === name) as Package;
  const { runtime, handler, architecture } = pkg.target;
  const functionName = address.replace(/^arn:.*:|@.*$/g, "");
  const isRegional = pkg.kind !== "image" && Array.isArray(pkg.region);
  const label = [functionName, ...(isRegional ? [region] : [])].join("_").replaceAll("-", "_").replace(/^\d/, "_$&");
  const heading = `resource "aws_lambda_function" "${label}"`;
  const entry = `local.lambda_artifacts[${hclLiteral(isRegional ? `${name}@${region}` : name)}]`;
  const code = pkg.kind === "image" ? ["image_uri"] : ZIP_ARGUMENTS;
  const alias = trafficOf(workspace, name)?.alias;
  const kind: Argument[] =
    pkg.kind === "image"
      ? [["package_type", '"Image"']]
      : [
          ["runtime", hclLiteral(runtime ?? "RUNTIME")],
          ["handler", hclLiteral(handler ?? (runtime?.startsWith("provided") ? "bootstrap" : "HANDLER"))],
        ];
  const fromPointer = code.map((argument): Argument => [argument, `${entry}.${argument}`]);
  if (latest !== undefined) {
    // Its state may still have a placeholder's file name, whose removal the provider takes for new code.
    const ignored = pkg.kind === "image" ? code : ["filename", ...code];
    const moves = alias ? `\n# Its alias needs ignore_changes = [function_version, routing_config].` : "";
    return [
      `# In ${functionName}, these replace the arguments that give it code.${moves}\n${block(heading, fromPointer, ignored)}`,
    ];
  }
  const needsLayers = pkg.layers?.hasExternal || pkg.layers?.packages.length;
  const lambda = block(
    heading,
    [
      ["function_name", hclLiteral(functionName)],
      ["role", "var.lambda_role_arn"],
      ...(isRegional ? [["region", hclLiteral(region)] satisfies Argument] : []),
      ...kind,
      ["architectures", hclLiteral([architecture])],
      ...(alias ? [["publish", "true"] satisfies Argument] : []),
      ...(needsLayers ? [["layers", "var.lambda_layer_arns"] satisfies Argument] : []),
      ...fromPointer,
    ],
    code,
  );
  if (alias === undefined) return [lambda];
  const own = `aws_lambda_function.${label}`;
  const pointing: Argument[] = [
    ["name", hclLiteral(alias)],
    ...(isRegional ? [["region", hclLiteral(region)] satisfies Argument] : []),
    ["function_name", `${own}.function_name`],
    ["function_version", `${own}.version`],
  ];
  return [
    lambda,
    block(`resource "aws_lambda_alias" "${label}"`, pointing, ["function_version", "routing_config"], own),
  ];
}

type Argument = [name: string, expression: string];

/** Lambda deletes a function's aliases with it, so an alias is `replacedWith` its function. */
function block(
  heading: string,
  all: readonly Argument[],
  ignored: readonly string[] = [],
  replacedWith?: string,
): string {
  const width = Math.max(...all.map(([name]) => name.length));
  const lines = all.map(([name, expression]) => `  ${name.padEnd(width)} = ${expression}`);
  const rules = [
    `    ignore_changes${replacedWith ? "      " : ""} = [${ignored.join(", ")}]`,
    ...(replacedWith ? [`    replace_triggered_by = [${replacedWith}.arn]`] : []),
  ];
  return [`${heading} {`, ...lines, ...(ignored.length > 0 ? ["", "  lifecycle {", ...rules, "  }"] : []), "}"].join(
    "\n",
  );
}
