const NOT_FOUND = [404, {}, "ResourceNotFoundException"];

/** The published versions and the aliases of a Cloud's functions, with what AWS does and moto does not. */
export class Versions {
  /** Function's ARN → its versions' configurations, from version 1. A deleted one is undefined. */
  published = new Map();
  /** Alias's ARN → `{ version, weights, revision }`. */
  aliases = new Map();
  /** Alias's ARN → how many looks at its provisioned concurrency a warm-up takes, or "fails". */
  provisioned = new Map();
  /** For how many reads the next published version stays Pending, as with SnapStart. */
  pendingReads = 0;
  /** `name:alias version` for each move through the API. */
  moves = [];
  /** Called before a move through the API is judged. */
  beforeMove;

  /** As on AWS, there is no new version unless something has changed. */
  publish(arn, configuration) {
    const all = this.published.get(arn) ?? [];
    if (JSON.stringify(all.at(-1)?.configuration) !== JSON.stringify(configuration))
      all.push({ configuration: structuredClone(configuration), pending: this.pendingReads, time: new Date() });
    this.published.set(arn, all);
    return String(all.length);
  }

  newest(arn) {
    return String(this.published.get(arn)?.length || "$LATEST");
  }

  configurationOf(arn, version) {
    return this.published.get(arn)?.[version - 1]?.configuration;
  }

  move(arn, version, weights = {}) {
    const before = this.aliases.get(arn);
    const warmUp = before && before.version !== version ? this.provisioned.get(arn) : undefined;
    const revision = (before?.revision ?? 0) + 1;
    this.aliases.set(arn, { version, weights: warmUp ? { [before.version]: 1 } : weights, warmUp, revision });
  }

  /** The versions that the alias's requests reach. */
  reached(arn) {
    const { version, weights } = this.aliases.get(arn);
    return [...(Object.values(weights).includes(1) ? [] : [version]), ...Object.keys(weights)];
  }

  /** Answers a request for something below the function `arn`, or for its `qualifier`. */
  answer(method, arn, { qualifier, collection, name }, body) {
    const describe = (alias) => {
      const { version, weights, revision } = this.aliases.get(alias);
      const named = { Name: alias.split(":").at(-1), FunctionVersion: version, RevisionId: String(revision) };
      return { ...named, RoutingConfig: { AdditionalVersionWeights: weights } };
    };
    const all = this.published.get(arn) ?? [];
    if (collection === "provisioned-concurrency") return this.#provisioning(`${arn}:${qualifier}`);
    if (collection === "versions") {
      const listed = (one, index) =>
        one
          ? {
              ...one.configuration,
              FunctionArn: `${arn}:${index + 1}`,
              Version: String(index + 1),
              LastModified: one.time,
            }
          : [];
      return [200, { Versions: all.flatMap(listed) }];
    }
    if (collection === undefined) {
      const version = all[(this.aliases.get(`${arn}:${qualifier}`)?.version ?? qualifier) - 1];
      if (version === undefined) return NOT_FOUND;
      return [
        200,
        { Configuration: { ...version.configuration, State: version.pending-- > 0 ? "Pending" : "Active" } },
      ];
    }
    if (!name)
      return [200, { Aliases: [...this.aliases.keys()].filter((one) => one.startsWith(`${arn}:`)).map(describe) }];
    const alias = `${arn}:${name}`;
    if (!this.aliases.has(alias)) return NOT_FOUND;
    if (method === "PUT") {
      this.beforeMove?.(alias);
      const { FunctionVersion, RoutingConfig, RevisionId } = JSON.parse(body);
      if (RevisionId !== describe(alias).RevisionId) return [412, {}, "PreconditionFailedException"];
      if (all[FunctionVersion - 1] === undefined) return NOT_FOUND;
      if (all[FunctionVersion - 1].pending > 0) return [409, {}, "ResourceConflictException"];
      this.move(alias, FunctionVersion, RoutingConfig?.AdditionalVersionWeights ?? this.aliases.get(alias).weights);
      this.moves.push(`${alias.split(":").slice(-2).join(":")} ${FunctionVersion}`);
    }
    return [200, describe(alias)];
  }

  #provisioning(arn) {
    const alias = this.aliases.get(arn);
    if (!this.provisioned.has(arn)) return [404, {}, "ProvisionedConcurrencyConfigNotFoundException"];
    if (alias.warmUp === "fails") return [200, { Status: "FAILED", StatusReason: "FUNCTION_ERROR_INIT_FAILURE" }];
    if (alias.warmUp-- > 0) return [200, { Status: "IN_PROGRESS" }];
    if (alias.warmUp === -1) alias.weights = {};
    return [200, { Status: "READY" }];
  }
}
