import { expect, test } from "vitest";
import { parse } from "yaml";
import { Project } from "../rig/project.ts";

const lambda = (name, more = "", archive = "data.archive_file.code") => `
resource "aws_lambda_function" "${name}" {
  function_name = "${name}"
  filename      = ${archive}.output_path
  ${more}
}`;
const archive = (dir) => `
data "archive_file" "code" {
  type        = "zip"
  source_dir  = "${dir}"
  output_path = "code.zip"
}`;
const provider = (alias, region) => `\nprovider "aws" {\n  ${alias && `alias = "${alias}"`}\n  region = ${region}\n}`;

test("a provider's alias, also through a module, and the region argument give packages and buckets", async () => {
  const project = new Project({
    "src/app.py": "",
    "inner/src/app.py": "",
    "inner/main.tf": archive("${path.module}/src") + lambda("inner"),
    "main.tf": [
      provider("", '"eu-west-1"') + provider("edge", '"us-east-1"') + provider("twin", '"eu-west-1"'),
      provider("somewhere", "var.somewhere"),
      'variable "somewhere" {}',
      archive("src") + lambda("home") + lambda("twin", "provider = aws.twin") + lambda("edge", "provider = aws.edge"),
      lambda("tokyo", 'region = "ap-northeast-1"') + lambda("lost", "provider = aws.somewhere"),
      'module "inner" {\n  source    = "./inner"\n  providers = { aws = aws.edge }\n}\n',
    ].join("\n"),
  });
  await project.commit();
  const { notes } = await project.json(["init", "--bucket", "acme"]);
  const { functions } = await project.json(["init", "--write"]);
  const { store, packages } = parse(project.read("lambda-ship.yaml"));
  const regions = functions.map(({ address, package: name }) => [address.split(".").at(-1), packages[name].region]);
  expect(Object.fromEntries(regions)).toStrictEqual({
    home: undefined,
    twin: undefined,
    lost: undefined,
    edge: "us-east-1",
    inner: "us-east-1",
    tokyo: "ap-northeast-1",
  });
  expect(Object.keys(packages)).toHaveLength(4);
  expect(store.regions).toEqual({
    "us-east-1": { bucket: "acme-us-east-1" },
    "ap-northeast-1": { bucket: "acme-ap-northeast-1" },
  });
  expect(notes.filter(({ reason }) => reason.includes("its region is not known"))).toHaveLength(1);
});
