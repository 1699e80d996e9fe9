import type { HclAttribute } from "../../terraform/hcl/syntax/parse.ts";
import { freeName } from "../packages/naming.ts";
import type { Block } from "../read/modules.ts";
import type { Place } from "./edits.ts";

const REPOSITORY_INPUTS =
  /^(create_ecr_repo|ecr_repo|ecr_force_delete|image_tag_mutability|scan_on_push|ecr_repo_(tags|lifecycle_policy))$/;

/**
 * The community docker-build module may also manage the image's repository, which must outlive it. This gives the
 * same resources as blocks of their own, with `moved` blocks, and the module's arguments that they repeat.
 */
export function keepRepository(call: Block): { text: string; repeated: Place[] } | undefined {
  const { attributes, file, module, address } = call;
  const given = (name: string): string | undefined => attributes.get(name)?.value.text;
  const [creates = "false", policy] = [given("create_ecr_repo"), given("ecr_repo_lifecycle_policy")];
  if (creates === "false" && policy === undefined) return undefined;
  const kinds = ["aws_ecr_repository", "aws_ecr_lifecycle_policy"] as const;
  const label = freeName(call.name, (name) => kinds.some((kind) => module.declared.has(`${kind}.${name}`)));
  const resource = (kind: string, isWanted: string | undefined, lines: string[]): string[] => [
    [`resource "${kind}" "${label}" {`, ...(isWanted ? [`  count = ${isWanted} ? 1 : 0`, ""] : []), ...lines, "}"].join(
      "\n",
    ),
    `moved {\n  from = ${address}.${kind}.this[0]\n  to   = ${kind}.${label}${isWanted ? "[0]" : ""}\n}`,
  ];

  const blocks: string[] = [];
  if (creates !== "false") {
    const tags = given("ecr_repo_tags");
    blocks.push(
      ...resource(kinds[0], creates === "true" ? undefined : `(${creates})`, [
        `  name = ${given("ecr_repo")}`,
        `  force_delete = ${given("ecr_force_delete") ?? "true"}`,
        `  image_tag_mutability = ${given("image_tag_mutability") ?? '"MUTABLE"'}`,
        ...(tags ? [`  tags = ${tags}`] : []),
        `\n  image_scanning_configuration {\n    scan_on_push = ${given("scan_on_push") ?? "false"}\n  }`,
      ]),
    );
  }
  if (policy !== undefined) {
    const repository = creates === "true" ? `${kinds[0]}.${label}.id` : given("ecr_repo");
    const isWanted = /^(jsonencode\(|<<|")/.test(policy) ? undefined : `(${policy}) != null`;
    blocks.push(...resource(kinds[1], isWanted, [`  repository = ${repository}`, `  policy = ${policy}`]));
  }
  const repeated = [...attributes.values()].filter(({ name }: HclAttribute) => REPOSITORY_INPUTS.test(name));
  return { text: blocks.join("\n\n"), repeated: repeated.map(({ node }) => ({ file, node })) };
}
