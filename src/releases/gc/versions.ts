// Terraform never deletes a published version, and they count toward Lambda's quota for code.

import { functionNameOf, isLayer, LATEST } from "../../aws/lambda/arn.ts";
import { LambdaVersions, type PublishedVersion } from "../../aws/lambda/versions.ts";
import { logFolder } from "../../store/records/deployments.ts";
import { zipId } from "../../store/records/marks.ts";
import { ShipError } from "../../system/errors.ts";
import { sha256 } from "../../system/hash.ts";
import { warn } from "../../system/progress.ts";
import { listSome } from "../../system/text.ts";
import { TerraformBinary } from "../../terraform/binary.ts";
import { destinationOf } from "../../terraform/destination.ts";
import { commandLine } from "../../terraform/next-steps.ts";
import { FUNCTION, type Resource, textOf } from "../../terraform/resource.ts";
import { readState } from "../../terraform/state.ts";
import { listsFunctions } from "../../workspace/functions.ts";
import { liveHashOf } from "../running/match.ts";
import { lambdaAccessesOf } from "../running/observe.ts";
import { type Collection, type Garbage, marksInUse } from "./collect.ts";
import { unreadable } from "./references.ts";
import type { Survey } from "./survey.ts";

export interface UnusedVersion extends Garbage {
  published: PublishedVersion;
}

/** Only of the chosen stack and Terraform workspace, since that is the state which can be read. */
export async function findUnusedVersions(survey: Survey): Promise<Collection<UnusedVersion>> {
  const { workspace, records, marks, host } = survey;
  const state = workspace.usesTerraform ? await readStateOrStop(survey) : [];
  const folder = logFolder(destinationOf(workspace), "deployed");
  const last = records.logs.find(({ path }) => path.startsWith(`${folder}/`));
  const onRecord = (last?.functions ?? []).map(({ arn }) => arn).filter((arn) => !isLayer(arn));
  const verify = commandLine("verify", workspace);
  if (onRecord.length === 0) throw unreadable("no deployment on record names a function", `run ${verify}`);
  const inState = onRecord.filter(
    (arn) =>
      state.some((one) => one.type === FUNCTION && textOf(one, "arn") === arn) ||
      last?.functions.some((one) => one.arn === arn && listsFunctions(workspace, one.package)),
  );
  const absent = onRecord.filter((arn) => !inState.includes(arn));
  if (absent.length > 0) {
    const fix = `use the state that has them; or, if they are gone, run ${verify}`;
    warn(host, "versions-unjudged", `the state lacks ${listSome(absent)}, whose versions are kept\n  fix: ${fix}`);
  }

  const lambda = new LambdaVersions(lambdaAccessesOf(workspace, {}));
  const markFolder = `_versions-${sha256(folder).slice(0, 12)}`;
  const garbage: UnusedVersion[] = [];
  for (const arn of inState) {
    for (const published of await findUnusedOf(arn, state, lambda, survey)) {
      const { arn: label, modified, size } = published;
      garbage.push({
        kind: "version",
        id: zipId(markFolder, sha256(label)),
        label,
        versions: [modified],
        size,
        published,
      });
    }
  }
  return {
    garbage,
    outdatedMarks: async () => marksInUse(marks, garbage).filter((id) => id.startsWith(markFolder)),
    forget: async () => {},
    async remove(items) {
      const refused: UnusedVersion[] = [];
      for (const item of items) if (!(await lambda.delete(item.published))) refused.push(item);
      return refused;
    },
  };
}

async function findUnusedOf(
  arn: string,
  state: readonly Resource[],
  lambda: LambdaVersions,
  survey: Survey,
): Promise<PublishedVersion[]> {
  if (state.some((one) => one.type.startsWith("aws_cloudfront_") && JSON.stringify(one.values).includes(`${arn}:`)))
    return [];
  const kept = new Set([...namedInState(arn, state), ...namedOnRecord(arn, survey)]);
  const candidates = (await lambda.list(arn))
    .slice(0, -1)
    .filter(({ number, hash, isDurable }) => !kept.has(number) && !kept.has(hash) && !isDurable)
    .filter(({ modified }) => Date.parse(modified) <= survey.sinceMs);
  const referenced = candidates.length > 0 ? await lambda.referenced(arn) : [];
  const unused: PublishedVersion[] = [];
  for (const version of candidates.filter(({ number }) => !referenced.includes(number))) {
    const policy = await lambda.readPolicy(version);
    // A distribution in another state has put it at the edge.
    if (policy?.includes("replicator.lambda")) return [];
    if (policy === undefined) unused.push(version);
  }
  return unused;
}

/** Version numbers, and hashes where the number is not known. */
function namedOnRecord(arn: string, { kept, records, live }: Survey): string[] {
  const entries = kept.entries.filter(({ functions }) => functions.some((one) => one.arn === arn));
  const named = entries.flatMap(({ folder, aim, functions }) => {
    const one = functions.find((candidate) => candidate.arn === arn);
    if (one?.version !== undefined && one.version !== LATEST)
      return [one.version, ...(one.aliases ?? []).map(({ version }) => version)];
    const released = records.releases.find((release) => release.folder === folder && release.id === aim);
    const code = released?.packages[one?.package ?? ""];
    return one?.signedHash ?? (code ? liveHashOf(code) : []);
  });
  // What a plain apply may have deployed since, or a rollback has set out to go back to.
  const unverified = [...(live?.unverified ?? []), ...kept.unsettled];
  return [...named, ...unverified.flatMap(({ packages }) => Object.values(packages).map(liveHashOf))];
}

/** Wider than `findVersionPointers`: a data source or a mere note of a version keeps it too. */
function namedInState(arn: string, state: readonly Resource[]): string[] {
  const name = functionNameOf(arn);
  const qualified = new RegExp(String.raw`(?<![\w-])${name}:(\d+)\b`, "g");
  return state.flatMap((resource) => {
    const inText = [...JSON.stringify(resource.values).matchAll(qualified)].map(([, number]) => number as string);
    if (![name, arn].includes(textOf(resource, "function_name") ?? "")) return inText;
    return [...inText, ...["qualifier", "function_version", "version"].flatMap((key) => textOf(resource, key) ?? [])];
  });
}

async function readStateOrStop({ workspace, host }: Survey): Promise<Resource[]> {
  try {
    return await readState(new TerraformBinary(workspace.terraform, host, { mayInit: true }));
  } catch (error) {
    if (!(error instanceof ShipError) || ["interrupted", "aborted"].includes(error.code)) throw error;
    const fix = `${error.fix}; or leave out --versions`;
    throw unreadable(`Terraform's state, which may name a version, cannot be read (${error.message})`, fix);
  }
}
