// The program of the `external` data source that `init` writes; see build/guard/tfvars-file.ts for how it is started.
// It always exits 0, and leaves failing to a postcondition, which Terraform skips when it destroys.

import { text } from "node:stream/consumers";
import { open, ShipError } from "../index.ts";

async function answer(): Promise<{ stale?: string | undefined }> {
  try {
    const query = JSON.parse(await text(process.stdin));
    const ship = await open();
    const records = process.argv[1] as string;
    const artifacts = JSON.parse(query.artifacts);
    return { stale: await ship.findForgottenBuild({ records, artifacts, terraformWorkspace: query.workspace }) };
  } catch (error) {
    const { message } = ShipError.from(error);
    return { stale: `Cannot tell whether the build is current: ${message}. Run lambda-ship build, and plan again.` };
  }
}

void answer().then((result) => process.stdout.write(JSON.stringify(result), () => process.exit()));
