import {
  type FunctionConfiguration,
  GetAliasCommand,
  GetFunctionCommand,
  type GetFunctionResponse,
  GetLayerVersionCommand,
  LambdaClient,
  PublishVersionCommand,
  UpdateAliasCommand,
  UpdateFunctionCodeCommand,
  type UpdateFunctionCodeRequest,
} from "@aws-sdk/client-lambda";
import { sleep } from "../../system/abort.ts";
import { ShipError } from "../../system/errors.ts";
import type { AwsAccess } from "../access.ts";
import { AwsClients, regionOf } from "../clients.ts";
import { callAws, nameOf } from "../failures.ts";
import { type PacedAction, Pacer, unlessMissing } from "./requests.ts";

/** What Lambda has at an ARN. */
export interface LiveCode {
  /** The zip's base64 SHA-256, or the image's hex digest. */
  hash: string;
  layers: readonly string[];
  /** Why the function cannot run or was not updated, if that is so. */
  failure: string | undefined;
  /** Whether Lambda reads the code from the bucket, rather than from a copy. */
  readsFromBucket: boolean;
  /** `$LATEST.PUBLISHED`, which serves a function on Managed Instances in place of `$LATEST`. */
  published?: LiveCode | undefined;
}

export interface FunctionSettings {
  /** As it was asked for. */
  arn: string;
  reportedArn: string | undefined;
  timeoutSeconds: number;
  logGroup: string;
  /** The credentials that reached it. */
  access: AwsAccess;
}

export type CodeUpdate = Omit<UpdateFunctionCodeRequest, "FunctionName">;

const CANNOT_RUN = ["Failed", "Deactivating", "Deactivated", "Deleting"];
const FIRST_POLL_MS = 100;
const LONGEST_POLL_MS = 1_000;
const MAX_CONFLICTS = 10;
const LONGEST_UPDATE_MINUTES = 10;

/** Lambda's API in every region. Calls go by ARN, so the wrong account is an error and never a namesake. */
export class LiveLambda {
  readonly #clients: AwsClients<LambdaClient>;
  readonly #pacer = new Pacer();

  /** Each of `accesses` is tried when the one before it is denied. */
  constructor(accesses: readonly AwsAccess[]) {
    this.#clients = new AwsClients(accesses, (config) => new LambdaClient(config));
  }

  /** Undefined if there is no such function, version or alias. */
  readSettings(arn: string): Promise<FunctionSettings | undefined> {
    return this.#call("lambda:GetFunction", arn, async (client, access) => {
      const reply = await client.send(new GetFunctionCommand({ FunctionName: arn })).catch(unlessMissing);
      if (reply === undefined) return undefined;
      const { FunctionArn: reportedArn, Timeout: timeoutSeconds = 900, LoggingConfig } = reply.Configuration ?? {};
      const logGroup = LoggingConfig?.LogGroup ?? `/aws/lambda/${arn.split(":")[6]}`;
      return { arn, reportedArn, timeoutSeconds, logGroup, access };
    });
  }

  /** Waits for an update that is in progress. Undefined if there is no such function or alias. */
  async readFunction(arn: string, onWait: () => void): Promise<LiveCode | undefined> {
    const reply = await this.#readSettled(arn, onWait);
    if (reply === undefined) return undefined;
    const isQualified = arn.split(":").length > 7;
    if (isQualified || reply.Configuration?.CapacityProviderConfig === undefined) return toLiveCode(reply);
    return { ...toLiveCode(reply), published: await this.readFunction(`${arn}:$LATEST.PUBLISHED`, onWait) };
  }

  /** The share of an alias's requests that goes to each version besides its own. */
  async readWeights(arn: string): Promise<Record<string, number>> {
    const colon = arn.lastIndexOf(":");
    const alias = { FunctionName: arn.slice(0, colon), Name: arn.slice(colon + 1) };
    const reply = await this.#call("lambda:GetAlias", arn, (client) => client.send(new GetAliasCommand(alias)));
    return reply.RoutingConfig?.AdditionalVersionWeights ?? {};
  }

  async #readSettled(arn: string, onWait: () => void): Promise<GetFunctionResponse | undefined> {
    const deadline = Date.now() + LONGEST_UPDATE_MINUTES * 60_000;
    for (let wait = FIRST_POLL_MS; Date.now() < deadline; wait = Math.min(wait * 1.5, LONGEST_POLL_MS)) {
      const reply = await this.#call("lambda:GetFunction", arn, (client) =>
        client.send(new GetFunctionCommand({ FunctionName: arn })).catch(unlessMissing),
      );
      const { State, LastUpdateStatus } = reply?.Configuration ?? {};
      if (State !== "Pending" && LastUpdateStatus !== "InProgress") return reply;
      if (wait === FIRST_POLL_MS) onWait();
      await sleep(wait);
    }
    throw new ShipError({
      code: "update-in-progress",
      message: `${arn} is still being updated after ${LONGEST_UPDATE_MINUTES} minutes`,
      fix: "wait for the update to end, and run the command again",
    });
  }

  /** Undefined if there is no such version. */
  async readLayer(arn: string): Promise<LiveCode | undefined> {
    const colon = arn.lastIndexOf(":");
    const version = { LayerName: arn.slice(0, colon), VersionNumber: Number(arn.slice(colon + 1)) };
    const reply = await this.#call("lambda:GetLayerVersion", arn, (client) =>
      client.send(new GetLayerVersionCommand(version)).catch(unlessMissing),
    );
    return reply && { hash: reply.Content?.CodeSha256 ?? "", layers: [], failure: undefined, readsFromBucket: false };
  }

  /** Waits out an update that someone else has just begun. Resolves to the version that has the code. */
  async updateCode(arn: string, update: CodeUpdate): Promise<string> {
    const command = new UpdateFunctionCodeCommand({ FunctionName: arn, ...update });
    for (let tries = 1; ; tries++) {
      try {
        return (
          (await this.#call("lambda:UpdateFunctionCode", arn, (client) => client.send(command))).Version ?? "$LATEST"
        );
      } catch (error) {
        if (tries >= MAX_CONFLICTS || nameOf((error as Error).cause) !== "ResourceConflictException") throw error;
        await this.#readSettled(arn, () => {});
      }
    }
  }

  /** Gives `$LATEST.PUBLISHED` the code of `$LATEST`. */
  async publishLatest(arn: string): Promise<void> {
    const command = new PublishVersionCommand({ FunctionName: arn, PublishTo: "LATEST_PUBLISHED" });
    await this.#call("lambda:PublishVersion", arn, (client) => client.send(command));
  }

  async moveAlias(arn: string, version: string): Promise<void> {
    const colon = arn.lastIndexOf(":");
    const update = { FunctionName: arn.slice(0, colon), Name: arn.slice(colon + 1), FunctionVersion: version };
    await this.#call("lambda:UpdateAlias", arn, (client) => client.send(new UpdateAliasCommand(update)));
  }

  #call<T>(
    action: PacedAction,
    arn: string,
    send: (client: LambdaClient, access: AwsAccess) => Promise<T>,
  ): Promise<T> {
    const region = regionOf(arn);
    return this.#clients.use(region, (client, access) =>
      callAws(action, arn, () => this.#pacer.wait(action, region).then(() => send(client, access))),
    );
  }
}

function toLiveCode({ Configuration: settings = {}, Code: code = {} }: GetFunctionResponse): LiveCode {
  const imageDigest = [code.ImageUri, code.ResolvedImageUri].map((uri) => uri?.split("@sha256:")[1]).find(Boolean);
  return {
    hash: imageDigest ?? settings.CodeSha256 ?? "",
    layers: (settings.Layers ?? []).flatMap(({ Arn }) => Arn ?? []),
    failure: failureOf(settings),
    readsFromBucket: code.ResolvedS3Object !== undefined,
  };
}

function failureOf(settings: FunctionConfiguration): string | undefined {
  const { State: state = "Active", StateReasonCode: code, StateReason, LastUpdateStatusReason } = settings;
  // The next request wakes a function that is inactive only because it was idle.
  const isBroken = state === "Inactive" ? code !== undefined && code !== "Idle" : CANNOT_RUN.includes(state);
  if (isBroken) return `it is ${state}${code ? ` (${code})` : ""}: ${StateReason ?? "no reason given"}`;
  if (settings.LastUpdateStatus !== "Failed") return undefined;
  return `its last update failed: ${LastUpdateStatusReason ?? "no reason given"}`;
}
