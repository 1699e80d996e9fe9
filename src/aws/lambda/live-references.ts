import {
  type FunctionCodeLocation,
  GetFunctionCommand,
  GetLayerVersionCommand,
  LambdaClient,
  ListFunctionsCommand,
  ListLayersCommand,
  ListLayerVersionsCommand,
} from "@aws-sdk/client-lambda";
import { mapConcurrently } from "../../system/concurrency.ts";
import { ShipError } from "../../system/errors.ts";
import type { AwsAccess } from "../access.ts";
import { connectToAws } from "../client-config.ts";
import { callAws } from "../failures.ts";
import { Pacer, unlessMissing } from "./requests.ts";

/** The code that a region's functions, versions and layers have. */
export interface LiveReferences {
  hashes: Set<string>;
  /** `bucket/key` of each object that Lambda keeps reading. */
  objects: Set<string>;
  /** The ARNs of the functions that were seen, without a version. */
  functions: Set<string>;
}

// Only GetFunction has a quota of its own. The other calls share theirs with Terraform, so they go one by one.
const FUNCTIONS_AT_ONCE = 4;

export async function readLiveReferences(access: AwsAccess): Promise<LiveReferences> {
  const { config, hasRegion } = await connectToAws({ ...access, endpoint: undefined });
  if (!hasRegion) {
    throw new ShipError({ code: "no-region", message: "no AWS region is set", fix: "set store.region or AWS_REGION" });
  }
  const client = new LambdaClient(config);
  const live: LiveReferences = { hashes: new Set(), objects: new Set(), functions: new Set() };
  const note = (code: (FunctionCodeLocation & { CodeSha256?: string }) | undefined): void => {
    const imageDigest = [code?.ImageUri, code?.ResolvedImageUri].map((uri) => uri?.split("@sha256:")[1]).find(Boolean);
    if (imageDigest) live.hashes.add(imageDigest);
    if (code?.CodeSha256) live.hashes.add(code.CodeSha256);
    if (code?.ResolvedS3Object) live.objects.add(`${code.ResolvedS3Object.S3Bucket}/${code.ResolvedS3Object.S3Key}`);
  };
  const call = <T>(action: string, request: () => Promise<T>): Promise<T> =>
    callAws(`lambda:${action}`, `Lambda in ${config.region}`, request);

  const functionPages = await allPages((Marker) =>
    call("ListFunctions", () => client.send(new ListFunctionsCommand({ FunctionVersion: "ALL", Marker }))),
  );
  const versions = functionPages.flatMap((page) => page.Functions ?? []);
  const pacer = new Pacer();
  await mapConcurrently(versions, FUNCTIONS_AT_ONCE, async (version) => {
    note(version);
    live.functions.add((version.FunctionArn ?? "").split(":").slice(0, 7).join(":"));
    const command = new GetFunctionCommand({ FunctionName: version.FunctionName, Qualifier: version.Version });
    await pacer.wait("lambda:GetFunction", config.region);
    note((await call("GetFunction", () => client.send(command).catch(unlessMissing)))?.Code);
  });

  const layerPages = await allPages((Marker) =>
    call("ListLayers", () => client.send(new ListLayersCommand({ Marker }))),
  );
  for (const { LayerName } of layerPages.flatMap((page) => page.Layers ?? [])) {
    const pages = await allPages((Marker) =>
      call("ListLayerVersions", () => client.send(new ListLayerVersionsCommand({ LayerName, Marker }))),
    );
    for (const { Version } of pages.flatMap((page) => page.LayerVersions ?? [])) {
      const command = new GetLayerVersionCommand({ LayerName, VersionNumber: Version });
      note((await call("GetLayerVersion", () => client.send(command).catch(unlessMissing)))?.Content);
    }
  }
  return live;
}

// The SDK's paginators would restart from the first page on a retry.
export async function allPages<Page extends { NextMarker?: string }>(
  read: (marker: string | undefined) => Promise<Page>,
): Promise<Page[]> {
  const pages = [await read(undefined)];
  for (let marker = pages[0]?.NextMarker; marker; marker = pages.at(-1)?.NextMarker) pages.push(await read(marker));
  return pages;
}
