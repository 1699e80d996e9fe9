import { ShipError } from "../../system/errors.ts";
import type { Host } from "../../system/progress.ts";
import { givenArtifacts } from "../../terraform/tfvars/given-artifacts.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { readExpectations } from "./expectations.ts";
import { findStaleness, findWrongFile } from "./rules/stale-artifact.ts";

/**
 * The program of an `external` data source, whose `query` holds the plan's `var.lambda_artifacts`. Fails unless that
 * is what the sources would build, or a release that was chosen on purpose.
 */
export async function guard(workspace: Workspace, query: string, host: Host): Promise<void> {
  const given = givenArtifacts(variableIn(query), workspace.terraform.dir());
  if (given === undefined) {
    throw new ShipError({
      code: "usage",
      message: "--guard reads the query of Terraform's external data source on stdin",
      fix: "set query = { artifacts = jsonencode(var.lambda_artifacts) }; by hand, use lambda-ship build --check",
    });
  }
  const expected = await readExpectations(workspace, new Set(given.keys()), { trustsTfvars: false }, host);
  // A pull request plans with a file for planning only; it is current if it has the sources' digests.
  const stale = [...given].filter(([name, { digest }]) => expected.wanted.get(name)?.digest !== digest);
  const [first, ...others] = [
    findWrongFile(expected, given),
    ...stale.map(([name, artifact]) => findStaleness(expected, name, artifact, false)),
  ].filter((staleness) => staleness !== undefined);
  if (first === undefined) return;
  throw new ShipError({
    code: "stale-artifact",
    message: `var.lambda_artifacts is stale: ${first.message}`,
    detail: others.map(({ message }) => message).join("\n"),
    fix: first.fix,
  });
}

function variableIn(query: string): unknown {
  try {
    return JSON.parse(JSON.parse(query).artifacts);
  } catch {
    return undefined;
  }
}
