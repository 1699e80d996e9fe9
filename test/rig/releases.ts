import { noteDeployment } from "../../src/operations/shared/note-release.ts";
import { openStore } from "../../src/store/open.ts";
import { readTfvars } from "../../src/terraform/tfvars/file.ts";
import { loadWorkspace } from "../../src/workspace/load.ts";

/** Records the project's tfvars as deployed, as a passing `verify` does, for tests that have no Terraform. */
export async function markDeployed(project, stack = undefined) {
  const host = { notify: () => {} };
  const workspace = loadWorkspace({ config: project.path("lambda-ship.yaml"), stack }, host);
  const store = await openStore({ ...workspace.store, endpoint: project.env.AWS_ENDPOINT_URL }, host);
  await noteDeployment(workspace, store, readTfvars(workspace).artifacts, host);
}
