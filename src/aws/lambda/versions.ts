// A function's published versions, and what Lambda knows to refer to them.

import {
  DeleteFunctionCommand,
  GetPolicyCommand,
  LambdaClient,
  ListAliasesCommand,
  ListEventSourceMappingsCommand,
  ListProvisionedConcurrencyConfigsCommand,
  ListVersionsByFunctionCommand,
} from "@aws-sdk/client-lambda";
import type { AwsAccess } from "../access.ts";
import { AwsClients, regionOf } from "../clients.ts";
import { callAws, nameOf, statusOf } from "../failures.ts";
import { functionNameOf, unqualified } from "./arn.ts";
import { allPages } from "./live-references.ts";
import { type PacedAction, Pacer, unlessMissing } from "./requests.ts";

export interface PublishedVersion {
  arn: string;
  number: string;
  /** As `CodeSha256`. */
  hash: string;
  modified: string;
  size: number;
  /** Whether executions that began on it may still be waiting. */
  isDurable: boolean;
}

export class LambdaVersions {
  readonly #clients: AwsClients<LambdaClient>;
  readonly #pacer = new Pacer();
  /** By region. */
  readonly #eventTargets = new Map<string, string[]>();

  /** Each of `accesses` is tried when the one before it is denied. */
  constructor(accesses: readonly AwsAccess[]) {
    this.#clients = new AwsClients(accesses, (config) => new LambdaClient(config));
  }

  /** Lowest first. None if the function is gone, or the credentials reach only a namesake. moto lists none by ARN. */
  async list(arn: string): Promise<PublishedVersion[]> {
    const pages = await this.#pages("lambda:ListVersionsByFunction", arn, (client, Marker) =>
      client.send(new ListVersionsByFunctionCommand({ FunctionName: functionNameOf(arn), Marker })),
    );
    return pages
      .flatMap((page) => page.Versions ?? [])
      .filter(({ FunctionArn = "" }) => unqualified(FunctionArn) === arn)
      .map(
        ({ Version: number = "", CodeSha256: hash = "", LastModified: modified = "", CodeSize: size = 0, ...rest }) => {
          return { arn: `${arn}:${number}`, number, hash, modified, size, isDurable: rest.DurableConfig !== undefined };
        },
      )
      .filter(({ number }) => /^\d+$/.test(number))
      .sort((a, b) => Number(a.number) - Number(b.number));
  }

  /** The versions that an alias, a weight, provisioned concurrency or an event source names. */
  async referenced(arn: string): Promise<string[]> {
    const aliases = await this.#pages("lambda:ListAliases", arn, (client, Marker) =>
      client.send(new ListAliasesCommand({ FunctionName: arn, Marker })),
    );
    const warm = await this.#pages("lambda:ListProvisionedConcurrencyConfigs", arn, (client, Marker) =>
      client.send(new ListProvisionedConcurrencyConfigsCommand({ FunctionName: arn, Marker })),
    );
    const targets = [
      ...warm.flatMap((page) => page.ProvisionedConcurrencyConfigs ?? []).map(({ FunctionArn = "" }) => FunctionArn),
      ...(await this.#listEventTargets(arn)),
    ];
    return [
      ...aliases
        .flatMap((page) => page.Aliases ?? [])
        .flatMap((one) => [
          one.FunctionVersion ?? "",
          ...Object.keys(one.RoutingConfig?.AdditionalVersionWeights ?? {}),
        ]),
      ...targets.filter((target) => target.startsWith(`${arn}:`)).map((target) => target.slice(arn.length + 1)),
    ];
  }

  /** The policy of the version itself, if it has one. */
  async readPolicy({ arn, number }: PublishedVersion): Promise<string | undefined> {
    const command = new GetPolicyCommand({ FunctionName: unqualified(arn), Qualifier: number });
    return (await this.#call("lambda:GetPolicy", arn, (client) => client.send(command).catch(unlessMissing)))?.Policy;
  }

  /** False if Lambda refuses, as it does when an alias names the version, or it has replicas at the edge. */
  delete({ arn, number }: PublishedVersion): Promise<boolean> {
    const command = new DeleteFunctionCommand({ FunctionName: unqualified(arn), Qualifier: number });
    return this.#call("lambda:DeleteFunction", arn, (client) =>
      client.send(command).then(
        () => true,
        (error: unknown) => {
          if (/^(ResourceConflict|InvalidParameterValue)Exception$/.test(nameOf(error))) return false;
          return unlessMissing(error) ?? true;
        },
      ),
    );
  }

  /** Of the whole region, since a filter by function need not find those of its versions. */
  async #listEventTargets(arn: string): Promise<string[]> {
    const known = this.#eventTargets.get(regionOf(arn));
    if (known) return known;
    const pages = await this.#pages("lambda:ListEventSourceMappings", arn, (client, Marker) =>
      client.send(new ListEventSourceMappingsCommand({ Marker })),
    );
    const targets = pages.flatMap((page) => page.EventSourceMappings ?? []).map(({ FunctionArn = "" }) => FunctionArn);
    this.#eventTargets.set(regionOf(arn), targets);
    return targets;
  }

  #pages<Page extends { NextMarker?: string }>(
    action: PacedAction,
    arn: string,
    send: (client: LambdaClient, marker: string | undefined) => Promise<Page>,
  ): Promise<Partial<Page>[]> {
    const noneIfGone = (error: unknown): Partial<Page> => {
      if (statusOf(error) !== 404) throw error;
      return {};
    };
    return allPages((marker) => this.#call(action, arn, (client) => send(client, marker).catch(noneIfGone)));
  }

  #call<T>(action: PacedAction, arn: string, send: (client: LambdaClient) => Promise<T>): Promise<T> {
    const region = regionOf(arn);
    return this.#clients.use(region, (client) =>
      callAws(action, arn, () => this.#pacer.wait(action, region).then(() => send(client))),
    );
  }
}
