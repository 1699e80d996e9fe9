import { codeOf } from "../system/errors.ts";
import type { AwsAccess } from "./access.ts";
import { type ClientConfig, connectToAws } from "./client-config.ts";

/** One service's clients, for any region. Each of `accesses` is tried when the one before it is denied. */
export class AwsClients<Client> {
  readonly #accesses: readonly AwsAccess[];
  readonly #create: (config: ClientConfig) => Client;
  #clients = new Map<string, Promise<Client>>();

  constructor(accesses: readonly AwsAccess[], create: (config: ClientConfig) => Client) {
    this.#accesses = accesses;
    this.#create = create;
  }

  /** The same clients, without the other credentials to fall back on. */
  onlyFirst(): AwsClients<Client> {
    const first = new AwsClients(this.#accesses.slice(0, 1), this.#create);
    first.#clients = this.#clients;
    return first;
  }

  /** `work` must turn the SDK's failures into ShipErrors, as `callAws` does. */
  async use<T>(region: string, work: (client: Client, access: AwsAccess) => Promise<T>): Promise<T> {
    let denial: unknown;
    for (const access of this.#accesses) {
      try {
        return await work(await this.#client(access, region), access);
      } catch (error) {
        if (codeOf(error) !== "access-denied" && codeOf(error) !== "no-credentials") throw error;
        denial ??= error;
      }
    }
    throw denial;
  }

  #client(access: AwsAccess, region: string): Promise<Client> {
    const key = `${this.#accesses.indexOf(access)} ${region}`;
    const client =
      this.#clients.get(key) ??
      connectToAws({ region, ...access }).then(({ config }) => this.#create({ ...config, region }));
    this.#clients.set(key, client);
    return client;
  }
}

export function regionOf(arn: string): string {
  return arn.split(":")[3] ?? "";
}

export function accountOf(arn: string): string {
  return arn.split(":")[4] ?? "";
}
