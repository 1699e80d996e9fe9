// What a request to a function reaches now.

import { isDeepStrictEqual } from "node:util";
import { LATEST, qualifierOf, unqualified } from "../../aws/lambda/arn.ts";
import type { LiveLambda } from "../../aws/lambda/live-code.ts";
import type { LiveAlias, LiveCode } from "../../aws/lambda/replies.ts";
import { codeOf } from "../../system/errors.ts";
import { remember } from "../../system/memo.ts";
import { type Host, warn } from "../../system/progress.ts";
import { followsReleases, type Route, type RoutedFunction } from "./routes.ts";

export interface Share {
  version: string;
  /** From 0 to 1, of the route's requests. */
  share: number;
  /** Undefined if the version is gone. */
  code: LiveCode | undefined;
}

export interface LiveRoute extends Route {
  alias: LiveAlias | undefined;
  /** The alias's own version comes first, even if the weights leave it nothing. Empty if the alias is gone. */
  shares: Share[];
}

export interface Serving {
  /** Undefined if the function is gone. */
  latest: LiveCode | undefined;
  routes: LiveRoute[];
}

/** Asks Lambda what serves. It reads each version once, so make a new one after a change. */
export class ServingReader {
  readonly lambda: LiveLambda;
  readonly #host: Host;
  readonly #versions = new Map<string, Promise<LiveCode | undefined>>();
  readonly #layers = new Map<string, Promise<string | undefined>>();
  #mayList = true;

  constructor(lambda: LiveLambda, host: Host) {
    this.lambda = lambda;
    this.#host = host;
  }

  async read({ arn, routes, hasVersions, otherAliases }: RoutedFunction, onWait?: () => void): Promise<Serving> {
    const [latest, listed] = await Promise.all([this.version(arn, LATEST, onWait), hasVersions ? this.#list(arn) : []]);
    const others = listed
      .filter((alias) => !routes.some((route) => route.arn === alias.arn))
      .map(
        (alias): Route => ({
          kind: "alias",
          arn: alias.arn,
          address: undefined,
          mover: otherAliases(alias.arn),
          weights: {},
        }),
      );
    const live = [...routes, ...others].map(async (route) => {
      const isRead = route.kind === "alias" && latest !== undefined;
      const alias = isRead
        ? (listed.find((one) => one.arn === route.arn) ?? (await this.lambda.readAlias(route.arn)))
        : undefined;
      return this.follow(arn, route, alias, onWait);
    });
    return { latest, routes: await Promise.all(live) };
  }

  /** The versions that a route leads to, given what its alias is now. */
  async follow(arn: string, route: Route, alias: LiveAlias | undefined, onWait?: () => void): Promise<LiveRoute> {
    const weights = Object.entries(alias?.weights ?? {});
    const own = route.kind === "reference" ? qualifierOf(route.arn) : alias?.version;
    const rest = weights.reduce((left, [, weight]) => left - weight, 1);
    const parts: [string, number][] = own === undefined ? [] : [[own, rest], ...weights];
    const shares = parts.map(async ([version, share]) => ({
      version,
      share,
      code: await this.version(arn, version, onWait),
    }));
    return { ...route, alias, shares: await Promise.all(shares) };
  }

  version(arn: string, version: string, onWait?: () => void): Promise<LiveCode | undefined> {
    const qualified = version === LATEST ? arn : `${arn}:${version}`;
    return remember(this.#versions, qualified, () => this.lambda.readFunction(qualified, onWait));
  }

  /** Takes `$LATEST` to be this, which has just been read by the function's name. */
  assume(arn: string, latest: LiveCode | undefined): void {
    this.#versions.set(arn, Promise.resolve(latest));
  }

  /** After a change to the function. */
  forget(arn: string): void {
    for (const key of this.#versions.keys()) if (unqualified(key) === arn) this.#versions.delete(key);
  }

  /** The hash of a layer's version, which many functions may share. */
  layer(arn: string): Promise<string | undefined> {
    return remember(this.#layers, arn, () => this.lambda.readLayer(arn));
  }

  async #list(arn: string): Promise<LiveAlias[]> {
    try {
      return this.#mayList ? await this.lambda.listAliases(arn) : [];
    } catch (error) {
      if (codeOf(error) !== "access-denied") throw error;
      const message = "without lambda:ListAliases, only the aliases in Terraform's state or on record are judged";
      if (this.#mayList) warn(this.#host, "aliases-unlisted", message);
      this.#mayList = false;
      return [];
    }
  }
}

/** The versions that take a route's requests. A canary whose weights are meant to be there is not counted. */
export function servedBy({ shares, alias, weights }: LiveRoute): Share[] {
  const isMeant = isDeepStrictEqual({ ...alias?.weights }, { ...weights }) && (shares[0]?.share ?? 0) > 0;
  return isMeant ? shares.slice(0, 1) : shares.filter(({ share }) => share > 0);
}

/** The code that a function's requests reach: through the routes that follow releases, or else directly. */
export function reachedCode({ latest, routes }: Serving): LiveCode[] {
  const routed = routes
    .filter(followsReleases)
    .flatMap(servedBy)
    .flatMap(({ code }) => code ?? []);
  return routed.length > 0 || latest === undefined ? routed : [latest.published ?? latest];
}
