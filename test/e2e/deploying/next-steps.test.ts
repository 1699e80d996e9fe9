import { expect, test } from "vitest";
import { cliPath } from "../../rig/environment.ts";
import { Shop } from "../../rig/releases.ts";

/** Runs the command that follows `label` in a message, as a shell would after a paste. */
function paste(project, message, label, options = {}) {
  const [, command] = new RegExp(`${label}(.*)`).exec(message);
  project.write({ "bin/lambda-ship": { content: `#!/bin/sh\nexec node '${cliPath}' "$@"\n`, mode: 0o755 } });
  return project.exec("sh", ["-c", `PATH='${project.path("bin")}':$PATH; ${command}`], options);
}

test("a checkout that does not know its Terraform workspace is told which ones have a deployment", async () => {
  const shop = await Shop.open({ stacks: { prod: null } });
  const { release } = await shop.json(["up", "--yes", "--stack", "prod"], { env: { TF_WORKSPACE: "shop prod" } });
  const { message, fix } = await shop.failure(["pull", "--stack", "prod"]);
  expect(message).toContain('only for "shop prod"');
  expect(await paste(shop, fix, "that you mean: ")).toContain(`Release ${release}`);
  const { stdout } = await shop.ship(["history", "--stack", "prod"]);
  expect(await paste(shop, stdout, "Next: ")).toContain(`Release ${release} runs`);
});

test("next steps keep the config, the stack and gc's limits", async () => {
  const shop = await Shop.open({ stacks: { prod: null } });
  shop.write({ "other config.yaml": shop.read("lambda-ship.yaml") }).write({ "lambda-ship.yaml": "not: ours" });
  const ship = async (...args) =>
    (await shop.ship([...args, "--config", "other config.yaml", "--stack", "prod"])).stdout;
  const hints = [
    [["history"], "Next: "],
    [["build", "--check"], "Next: "],
    [["build", "--shard", "1/2"], "is done: "],
  ];
  for (const [index, [args, label]] of hints.entries()) {
    shop.edit({ api: index });
    expect(await paste(shop, await ship(...args), label)).toContain("Wrote lambda-ship.prod.tfvars.json");
  }
  const report = await ship("gc", "--keep", "1", "--older-than", "0", "--grace", "0", "--no-live-check");
  const marked = await paste(shop, report, "Next: ");
  expect(await paste(shop, marked, "grace period: ")).toContain("2 artifacts deleted");
});

test("verify's fix deploys the chosen release, in the same stack and Terraform workspace", async () => {
  const shop = await Shop.open({ stacks: { prod: null } });
  const options = { env: { TF_WORKSPACE: "blue" } };
  const ship = (args, code = 0) => shop.json([...args, "--stack", "prod"], { ...options, code });
  const { release } = await ship(["up", "--yes"]);
  shop.edit({ api: 2 });
  await ship(["up", "--yes"]);
  await ship(["rollback"]);
  const { fix } = (await ship(["verify"], 2)).functions.find(({ status }) => status !== "live");
  expect(await paste(shop, `${fix.split(";")[0]} --yes`, "run ")).toContain(`Release ${release} is live`);
  expect([...shop.cloud.states.keys()]).toEqual(["blue"]);
});
