import { appendFileSync } from "node:fs";
import { cliPath } from "../rig/environment.ts";
import { Project } from "../rig/project.ts";
import { startMoto } from "../rig/servers.ts";
import { code } from "../rig/shop.ts";
import { functionPerPackage, Terraform } from "../rig/terraform.ts";
import { interleave, measure, ratio, seconds, spread } from "./measure.ts";
import { startQuotas } from "./quotas.ts";

const ALIASES = `
resource "aws_lambda_alias" "live" {
  for_each         = aws_lambda_function.each
  name             = "live"
  function_name    = each.value.function_name
  function_version = each.value.version
}
`;

/** Runs `work` on a project whose functions are deployed to moto, each with an alias. */
async function withDeployed(count, work) {
  const moto = await startMoto();
  try {
    const names = Array.from({ length: count }, (_, index) => `fn${index}`);
    const main = functionPerPackage("shop").replace("runtime ", "publish = true\n  runtime ") + ALIASES;
    const files = Object.fromEntries(names.map((name) => [`${name}/app.py`, code(name)]));
    const project = new Project({ ...files, "main.tf": main }, { env: moto.env });
    const packages = Object.fromEntries(names.map((name) => [name, { source: name }]));
    await new Terraform(
      project.configure({ store: { bucket: await moto.createBucket(), prefix: "shop" }, packages }),
    ).init();
    await project.json(["up", "--yes", "--", `-parallelism=${count}`]);
    const edit = (name) => appendFileSync(project.path(name, "app.py"), "# edited\n");
    return await work({ project, moto, names, edit });
  } finally {
    await moto.stop();
  }
}

/** `up` against `build && terraform apply`, for three functions: with one of them edited, and with none. */
export function benchUp(_workload, rounds) {
  return withDeployed(3, async ({ project, edit }) => {
    const rows = [];
    for (const edited of [["fn0"], []]) {
      const timed = (line) => () => {
        edited.forEach(edit);
        return measure(project, "sh", ["-c", line, cliPath]);
      };
      const { plain, up } = await interleave(
        {
          plain: timed('node "$0" build && terraform apply -auto-approve -input=false'),
          up: timed('node "$0" up --yes'),
        },
        rounds,
      );
      const change = edited.length > 0 ? "one function" : "nothing";
      rows.push({
        change,
        "build && apply": seconds(plain),
        up: seconds(up),
        "×": ratio(up, plain),
        range: spread(up, plain),
      });
    }
    return rows;
  });
}

/** From the confirmation of `rollback --apply` until Lambda has moved the last of 20 aliases, within its quota. */
export function benchRollback(_workload, rounds) {
  return withDeployed(20, async ({ project, moto, names, edit }) => {
    let movedAt = [];
    const relay = await startQuotas(moto, ({ method, url }) => {
      if (method === "PUT" && url.includes("/aliases/")) movedAt.push(performance.now());
    });
    const parallel = ["--", `-parallelism=${names.length}`];
    const rollBack = async () => {
      names.forEach(edit);
      await project.json(["up", "--yes", ...parallel]);
      movedAt = [];
      const { child, done } = project.start(["rollback", "--apply", "--yes", ...parallel], {
        env: relay.env,
      });
      let confirmedAt;
      child.stderr.on("data", (text) => {
        if (String(text).includes("will make these changes first")) confirmedAt = performance.now();
      });
      const { code: exit, stderr } = await done;
      if (exit !== 0) throw new Error(stderr);
      return { seconds: (movedAt[names.length - 1] - confirmedAt) / 1000, bytes: 0 };
    };
    try {
      const { back } = await interleave({ back: rollBack }, rounds);
      return { aliases: names.length, "back after": seconds(back), "requests throttled": relay.throttled };
    } finally {
      relay.stop();
    }
  });
}
