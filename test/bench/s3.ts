import { startRelay } from "../rig/relay.ts";
import { startMinio } from "../rig/servers.ts";
import { TFVARS } from "../rig/shop.ts";
import { PROVIDER } from "../rig/terraform.ts";
import { archiveBlocks, createWorkload, editOneFile, timeBuild } from "./local.ts";
import { interleave, measure, megabytes, ratio, seconds } from "./measure.ts";

const APPLY = ["apply", "-auto-approve"];

function peerModule(names) {
  return `${PROVIDER.replace("skip_metadata", "skip_requesting_account_id = true\n  skip_metadata")}${archiveBlocks(names)}
variable "bucket" {}
resource "aws_s3_object" "each" {
  for_each    = data.archive_file.each
  bucket      = var.bucket
  key         = "peer/\${each.key}.zip"
  source      = each.value.output_path
  source_hash = each.value.output_base64sha256
}
`;
}

/** Counted in one more build, since the relay would slow the timed ones. */
export async function countRequests(minio, project) {
  const relay = await startRelay(minio);
  await project.json(["build"], { env: relay.env }).finally(relay.stop);
  return relay.calls.length;
}

/** One workload with the S3 store on MinIO, beside `terraform apply` of archive_file and aws_s3_object. */
export async function benchS3(workload, rounds) {
  const minio = await startMinio();
  try {
    const { project, packages, names } = createWorkload(workload, { env: minio.env });
    await project.write({ "peer/main.tf": peerModule(names) }).exec("terraform", ["init"], { cwd: "peer" });
    let bucket;
    const scenarios = {
      cold: async () => {
        bucket = await minio.createBucket();
        project
          .remove(".lambda-ship", TFVARS, "peer/terraform.tfstate")
          .configure({ store: { bucket, prefix: "ours" }, packages });
      },
      "nothing changed": () => {},
      "one file changed": () => editOneFile(project),
    };
    const contenders = Object.entries(scenarios).flatMap(([scenario, prepare]) => [
      [scenario, () => Promise.resolve(prepare()).then(() => timeBuild(project))],
      [`peer, ${scenario}`, () => measure(project, "terraform", [...APPLY, `-var=bucket=${bucket}`], { cwd: "peer" })],
    ]);
    const results = await interleave(Object.fromEntries(contenders), rounds);

    const rows = [];
    for (const [scenario, prepare] of Object.entries(scenarios)) {
      await prepare();
      const [ours, peer] = [results[scenario], results[`peer, ${scenario}`]];
      rows.push({
        workload,
        case: scenario,
        "lambda-ship": seconds(ours),
        Terraform: seconds(peer),
        "×": ratio(peer, ours),
        "S3 requests": await countRequests(minio, project),
        "peak memory": megabytes(ours.bytes),
      });
    }
    return rows;
  } finally {
    await minio.stop();
  }
}
