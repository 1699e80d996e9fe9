import { onTestFinished } from "vitest";
import { functionArn } from "./cloud.ts";
import { startRelay } from "./relay.ts";
import { Shop } from "./releases.ts";

export const SHIFTED = { aliases: { live: "ignored" } };

export const json = (body, headers = {}) => ({ status: 200, headers, body: JSON.stringify(body) });
export const refusal = (status, type) => ({
  status,
  headers: { "x-amzn-errortype": type },
  body: JSON.stringify({ __type: type, message: type }),
});

/** Lambda's answer to a call of a function. */
export function invoked(error) {
  return error ? json({ errorMessage: error }, { "x-amz-function-error": "Unhandled" }) : json({});
}

/** In front of a Cloud: calls of its functions, and the metrics, alarms and logs that their requests would leave. */
export class Traffic {
  /** `name:version` → the share of its requests that fail. */
  failing = {};
  /** How many requests each alias gets in a step. */
  requests = 2_000;
  /** Name → state. */
  alarms = {};
  /** `name:version` of each call. */
  calls = [];
  /** Called with each request's operation, such as "GetMetricData" or "PUT api:live". It may return a reply. */
  intercept;

  /** A shop that has been deployed once, and whose packages each have the alias `live`. */
  static async open(traffic = {}, { names = ["api", "worker"], ...config } = {}) {
    const own = (name) => ({ alias: "live", wait: "0.05s", ...(name === names[0] && traffic) });
    const packages = Object.fromEntries(names.map((name) => [name, { source: name, traffic: own(name) }]));
    const shop = await Shop.open({ packages, ...config });
    const world = Object.assign(new Traffic(), { shop, names, cloud: shop.cloud });
    const relay = await startRelay(
      { url: shop.cloud.env.AWS_ENDPOINT_URL_LAMBDA },
      async (call, forward) => (await world.#answer(call)) ?? forward(call),
    );
    onTestFinished(() => relay.stop());
    Object.assign(shop.env, relay.env, { AWS_ENDPOINT_URL_LAMBDA: relay.url });
    shop.cloud.declare(shop, Object.fromEntries(names.map((name) => [name, SHIFTED])));
    world.first = await shop.write({ "ping.json": "{}" }).up(world.all(1));
    return world;
  }

  all(version) {
    return Object.fromEntries(this.names.map((name) => [name, version]));
  }

  aliasOf(name) {
    return `${functionArn("default", name)}:live`;
  }

  /** For each alias: "1", or "1+2@0.1" with a weight. */
  get routing() {
    return this.names.map((name) => {
      const { version, weights } = this.cloud.versions.aliases.get(this.aliasOf(name));
      return [version, ...Object.entries(weights).map((weight) => weight.join("@"))].join("+");
    });
  }

  async #answer({ method, url, headers, body }) {
    const [, name, qualifier] = /default-([\w-]+)(?::|\/aliases\/)?(\w*)/.exec(decodeURIComponent(url)) ?? [];
    const operation = headers["x-amz-target"]?.split(".").at(-1) ?? `${method} ${name}:${qualifier}`;
    const reply = await this.intercept?.(operation, String(body));
    if (reply) return reply;
    if (url.endsWith("/invocations")) {
      this.calls.push(`${name}:${qualifier}`);
      return invoked(this.failing[`${name}:${qualifier}`] === 1 && "no such order");
    }
    if (operation === "GetMetricData")
      return json({ MetricDataResults: JSON.parse(body).MetricDataQueries.map((one) => this.#metric(one)) });
    if (operation === "DescribeAlarms")
      return json({
        MetricAlarms: Object.entries(this.alarms).map(([AlarmName, StateValue]) => ({ AlarmName, StateValue })),
      });
    if (operation !== "FilterLogEvents") return url === "/" ? refusal(403, "AccessDenied") : undefined;
    const event = (version, eventId) => ({
      eventId,
      logStreamName: `2026/01/01/[${version}]a`,
      message: `[ERROR] in version ${version}`,
    });
    return json({ events: [event(1, "a"), event(2, "b")] });
  }

  #metric({ Id, MetricStat: { Metric } }) {
    const { Resource, ExecutedVersion } = Object.fromEntries(Metric.Dimensions.map(({ Name, Value }) => [Name, Value]));
    const name = /^default-(.*):live$/.exec(Resource)[1];
    const { version, weights } = this.cloud.versions.aliases.get(this.aliasOf(name));
    const share = version === ExecutedVersion ? 1 - (Object.values(weights)[0] ?? 0) : (weights[ExecutedVersion] ?? 0);
    const rate = Metric.MetricName === "Errors" ? (this.failing[`${name}:${ExecutedVersion}`] ?? 0.01) : 1;
    const now = Math.floor(Date.now() / 60_000) * 60;
    const past = Number(ExecutedVersion) < Number(this.cloud.versions.newest(functionArn("default", name))) ? 1 : 0;
    return {
      Id,
      StatusCode: "Complete",
      Timestamps: [now, now - 600],
      Values: [share, past].map((part) => Math.round(this.requests * part * rate)),
    };
  }
}
