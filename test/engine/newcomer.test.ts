import { expect, test } from "vitest";
import { Project } from "../rig/project.ts";
import { Shop } from "../rig/releases.ts";

const ROOT_MODULE = `
data "archive_file" "api" {
  type        = "zip"
  source_dir  = "\${path.module}/../../api"
  output_path = "api.zip"
}

resource "aws_lambda_function" "api" {
  filename = data.archive_file.api.output_path
}
`;
const ROLLBACK = ["rollback", "--apply", "--yes"];

test("a look with plain init changes no Terraform, and no suggestion leads to production first", async () => {
  const project = new Project({
    "api/app.py": "",
    "envs/prod/main.tf": ROOT_MODULE,
    "envs/staging/main.tf": ROOT_MODULE,
  });
  await project.commit();
  const { files } = await project.json(["init"]);
  expect(files.filter(({ file, written }) => written && file.endsWith(".tf"))).toEqual([]);
  expect((await project.ship(["init", "--write"])).stdout).toContain("Next: lambda-ship build --stack staging");
  expect((await project.failure(["preview"])).fix).toContain("--stack staging");
});

test("going back and forward again is told as it happened", async () => {
  const shop = await Shop.open();
  const first = await shop.up({ api: 1 });
  expect((await shop.failure(ROLLBACK)).fix).toContain("has had no other release");
  const second = await shop.up({ api: 2 });
  await shop.json(ROLLBACK);
  expect((await shop.ship(["preview"])).stdout).not.toContain("Next:");
  await shop.json([...ROLLBACK, second]);
  const { log } = await shop.json(["history", "--log"]);
  expect(log.filter(({ kind }) => kind === "rollback").map(({ from, release }) => [from, release])).toEqual([
    [first, second],
    [second, first],
  ]);
});
