import {
  GetAliasCommand,
  GetFunctionCodeSigningConfigCommand,
  GetFunctionCommand,
  type GetFunctionResponse,
  GetLayerVersionCommand,
  GetProvisionedConcurrencyConfigCommand,
  LambdaClient,
  ListAliasesCommand,
  ListVersionsByFunctionCommand,
  PublishVersionCommand,
  UpdateAliasCommand,
  UpdateFunctionCodeCommand,
  type UpdateFunctionCodeRequest,
} from "@aws-sdk/client-lambda";
import { sleep } from "../../system/abort.ts";
import type { AwsAccess } from "../access.ts";
import { AwsClients, regionOf } from "../clients.ts";
import { callAws, nameOf } from "../failures.ts";
import { functionNameOf, LATEST, qualifierOf, unqualified } from "./arn.ts";
import { untilSettled } from "./poll.ts";
import { type LiveAlias, type LiveCode, toLiveAlias, toLiveCode, type Weights } from "./replies.ts";
import { type PacedAction, Pacer, unlessMissing } from "./requests.ts";

export interface FunctionSettings {
  /** As it was asked for. */
  arn: string;
  reportedArn: string | undefined;
  timeoutSeconds: number;
  logGroup: string;
  /** On Managed Instances. */
  isManaged: boolean;
  /** How long an execution of a durable function may take. Undefined for any other function. */
  durableSeconds: number | undefined;
  isolatesTenants: boolean;
  /** The credentials that reached it. */
  access: AwsAccess;
}

export type CodeUpdate = Omit<UpdateFunctionCodeRequest, "FunctionName">;

const MAX_CONFLICTS = 10;
const CONFLICT_PAUSE_MS = 200;

/** Lambda's API in every region. Calls go by ARN, so the wrong account is an error and never a namesake. */
export class LiveLambda {
  readonly #clients: AwsClients<LambdaClient>;
  readonly #firstClients: AwsClients<LambdaClient>;
  readonly #pacer = new Pacer();

  /** Each of `accesses` is tried when the one before it is denied. */
  constructor(accesses: readonly AwsAccess[]) {
    this.#clients = new AwsClients(accesses, (config) => new LambdaClient(config));
    this.#firstClients = this.#clients.onlyFirst();
  }

  /** Undefined if there is no such function, version or alias. */
  readSettings(arn: string): Promise<FunctionSettings | undefined> {
    return this.#call("lambda:GetFunction", arn, async (client, access) => {
      const reply = await client.send(new GetFunctionCommand({ FunctionName: arn })).catch(unlessMissing);
      if (reply === undefined) return undefined;
      const { FunctionArn: reportedArn, Timeout: timeoutSeconds = 900, ...more } = reply.Configuration ?? {};
      return {
        ...{ arn, reportedArn, timeoutSeconds, access },
        logGroup: more.LoggingConfig?.LogGroup ?? `/aws/lambda/${functionNameOf(arn)}`,
        isManaged: more.CapacityProviderConfig !== undefined,
        durableSeconds: more.DurableConfig && (more.DurableConfig.ExecutionTimeout ?? 900),
        isolatesTenants: more.TenancyConfig !== undefined,
      };
    });
  }

  /** Waits for an update in progress, or a version that is pending. Undefined if there is no such function or version. */
  readFunction(arn: string, onWait: () => void = () => {}): Promise<LiveCode | undefined> {
    return this.#read(arn, this.#clients, regionOf(arn), onWait);
  }

  /** Like `readFunction`, by name. Only the first credentials are tried: the others' account may have a namesake. */
  findFunction(name: string, region: string, onWait: () => void): Promise<LiveCode | undefined> {
    return this.#read(name, this.#firstClients, region, onWait);
  }

  async #read(
    arn: string,
    clients: AwsClients<LambdaClient>,
    region: string,
    onWait: () => void,
  ): Promise<LiveCode | undefined> {
    const send: Send<GetFunctionResponse | undefined> = (client) =>
      client.send(new GetFunctionCommand({ FunctionName: arn })).catch(unlessMissing);
    const read = (): Promise<GetFunctionResponse | undefined> =>
      this.#call("lambda:GetFunction", arn, send, { clients, region });
    const isSettled = ({ Configuration: now }: Partial<GetFunctionResponse> = {}): boolean =>
      now?.State !== "Pending" && now?.LastUpdateStatus !== "InProgress";
    const reply = await untilSettled(arn, read, isSettled, onWait);
    const code = reply && toLiveCode(reply);
    if (!code?.isManaged || qualifierOf(arn) !== "") return code;
    return { ...code, published: await this.#read(`${arn}:$LATEST.PUBLISHED`, clients, region, onWait) };
  }

  /** Whether the function has a code signing configuration. */
  async checksSignatures(arn: string): Promise<boolean> {
    const command = new GetFunctionCodeSigningConfigCommand({ FunctionName: arn });
    const reply = await this.#call("lambda:GetFunctionCodeSigningConfig", arn, (client) =>
      client.send(command).catch(unlessMissing),
    );
    return Boolean(reply?.CodeSigningConfigArn);
  }

  /** The hash of a layer's version. Undefined if there is no such version. */
  async readLayer(arn: string): Promise<string | undefined> {
    const version = { LayerName: unqualified(arn), VersionNumber: Number(qualifierOf(arn)) };
    const reply = await this.#call("lambda:GetLayerVersion", arn, (client) =>
      client.send(new GetLayerVersionCommand(version)).catch(unlessMissing),
    );
    return reply && (reply.Content?.CodeSha256 ?? "");
  }

  async readAlias(arn: string): Promise<LiveAlias | undefined> {
    const command = new GetAliasCommand({ FunctionName: unqualified(arn), Name: qualifierOf(arn) });
    const reply = await this.#call("lambda:GetAlias", arn, (client) => client.send(command).catch(unlessMissing));
    return reply && toLiveAlias(arn, reply);
  }

  async listAliases(arn: string): Promise<LiveAlias[]> {
    const pages = await this.#pages("lambda:ListAliases", arn, (client, Marker) =>
      client.send(new ListAliasesCommand({ FunctionName: arn, Marker })),
    );
    return pages.flatMap((page) => page.Aliases ?? []).map((alias) => toLiveAlias(`${arn}:${alias.Name}`, alias));
  }

  /** The published versions, newest first. Asked by name, which some emulators need, and so checked by ARN. */
  async listVersions(arn: string): Promise<{ version: string; hash: string; timeMs: number }[]> {
    const pages = await this.#pages("lambda:ListVersionsByFunction", arn, (client, Marker) =>
      client.send(new ListVersionsByFunctionCommand({ FunctionName: functionNameOf(arn), Marker })),
    );
    return pages
      .flatMap((page) => page.Versions ?? [])
      .filter(({ FunctionArn = "" }) => unqualified(FunctionArn) === arn)
      .map(({ Version = "", CodeSha256 = "", LastModified = "" }) => ({
        version: Version,
        hash: CodeSha256,
        timeMs: Date.parse(LastModified),
      }))
      .filter(({ version }) => /^\d+$/.test(version))
      .sort((a, b) => Number(b.version) - Number(a.version));
  }

  /** The state of an alias's provisioned concurrency. Undefined if it has none. */
  readProvisioning(arn: string): Promise<{ status: string | undefined; reason: string | undefined } | undefined> {
    const alias = { FunctionName: unqualified(arn), Qualifier: qualifierOf(arn) };
    return this.#call("lambda:GetProvisionedConcurrencyConfig", arn, async (client) => {
      try {
        const reply = await client.send(new GetProvisionedConcurrencyConfigCommand(alias));
        return { status: reply.Status, reason: reply.StatusReason };
      } catch (error) {
        if (nameOf(error) === "ProvisionedConcurrencyConfigNotFoundException") return undefined;
        throw error;
      }
    });
  }

  /** Resolves to the version that has the code. */
  async updateCode(arn: string, update: CodeUpdate): Promise<string> {
    const command = new UpdateFunctionCodeCommand({ FunctionName: arn, ...update });
    const reply = await this.#change("lambda:UpdateFunctionCode", arn, arn, (client) => client.send(command));
    return reply.Version ?? LATEST;
  }

  /** Resolves to the version that has the code and settings of `$LATEST`. */
  async publish(arn: string): Promise<string> {
    const command = new PublishVersionCommand({ FunctionName: arn });
    return (await this.#change("lambda:PublishVersion", arn, arn, (client) => client.send(command))).Version ?? LATEST;
  }

  /** Gives `$LATEST.PUBLISHED` the code of `$LATEST`. */
  async publishLatest(arn: string): Promise<void> {
    const command = new PublishVersionCommand({ FunctionName: arn, PublishTo: "LATEST_PUBLISHED" });
    await this.#change("lambda:PublishVersion", arn, arn, (client) => client.send(command));
  }

  /** Resolves to false, and changes nothing, if the alias is no longer as `from` has it. */
  async updateAlias(from: LiveAlias, version: string, weights: Weights = {}): Promise<boolean> {
    const { arn, revisionId } = from;
    const command = new UpdateAliasCommand({
      FunctionName: unqualified(arn),
      Name: qualifierOf(arn),
      FunctionVersion: version,
      // Left out, the weights would stay. Sent needlessly, an empty block can show in Terraform's next plan.
      RoutingConfig:
        Object.keys({ ...from.weights, ...weights }).length > 0 ? { AdditionalVersionWeights: weights } : undefined,
      RevisionId: revisionId,
    });
    return this.#change("lambda:UpdateAlias", arn, `${unqualified(arn)}:${version}`, (client) =>
      client.send(command).then(
        () => true,
        (error: unknown) => (nameOf(error) === "PreconditionFailedException" ? false : Promise.reject(error)),
      ),
    );
  }

  /** Lambda refuses a change while `awaited` is being updated or is pending, so this waits and tries again. */
  async #change<T>(action: PacedAction, arn: string, awaited: string, send: Send<T>): Promise<T> {
    for (let tries = 1; ; tries++) {
      try {
        return await this.#call(action, arn, send);
      } catch (error) {
        if (tries >= MAX_CONFLICTS || nameOf((error as Error).cause) !== "ResourceConflictException") throw error;
        await sleep(CONFLICT_PAUSE_MS * (tries - 1));
        await this.readFunction(awaited);
      }
    }
  }

  // The SDK's paginators would restart from the first page on a retry.
  async #pages<Page extends { NextMarker?: string | undefined }>(
    action: PacedAction,
    arn: string,
    read: (client: LambdaClient, marker: string | undefined) => Promise<Page>,
  ): Promise<Page[]> {
    const pages: Page[] = [];
    do {
      const page = await this.#call(action, arn, (client) =>
        read(client, pages.at(-1)?.NextMarker).catch(unlessMissing),
      );
      if (page === undefined) break;
      pages.push(page);
    } while (pages.at(-1)?.NextMarker);
    return pages;
  }

  #call<T>(
    action: PacedAction,
    arn: string,
    send: Send<T>,
    { clients, region } = { clients: this.#clients, region: regionOf(arn) },
  ): Promise<T> {
    return clients.use(region, (client, access) =>
      callAws(action, arn, () => this.#pacer.wait(action, region).then(() => send(client, access))),
    );
  }
}

type Send<T> = (client: LambdaClient, access: AwsAccess) => Promise<T>;
