// Load this module on demand: only a shift that is watched needs the client.

import {
  CloudWatchClient,
  DescribeAlarmsCommand,
  GetMetricDataCommand,
  type MetricDataQuery,
} from "@aws-sdk/client-cloudwatch";
import { ShipError } from "../system/errors.ts";
import type { AwsAccess } from "./access.ts";
import { AwsClients, regionOf } from "./clients.ts";
import { callAws } from "./failures.ts";
import { functionNameOf, shortNameOf } from "./lambda/arn.ts";

/** The requests that reached one version through an alias, in one minute. */
export interface Minute {
  startMs: number;
  requests: number;
  errors: number;
}

const METRICS = { requests: "Invocations", errors: "Errors" } as const;
const ALARMS_PER_REQUEST = 100;

export class CloudWatch {
  readonly #clients: AwsClients<CloudWatchClient>;

  /** Each of `accesses` is tried when the one before it is denied. */
  constructor(accesses: readonly AwsAccess[]) {
    this.#clients = new AwsClients(
      accesses,
      (config) => new CloudWatchClient({ ...config, disableRequestCompression: true }),
    );
  }

  /** For each of the alias's `versions`, the minutes since `sinceMs` that have data. */
  async readMinutes(alias: string, versions: readonly string[], sinceMs: number): Promise<Minute[][]> {
    const queries = versions.flatMap((version, index) =>
      Object.entries(METRICS).map(([field, name]) => toQuery(`${field}_${index}`, name, alias, version)),
    );
    // The end lies ahead, since this machine's clock may be behind.
    const period = { StartTime: new Date(sinceMs), EndTime: new Date(Date.now() + 300_000) };
    const found = versions.map(() => new Map<number, Minute>());
    let NextToken: string | undefined;
    do {
      const command = new GetMetricDataCommand({ MetricDataQueries: queries, ...period, NextToken });
      const page = await this.#call("cloudwatch:GetMetricData", alias, (client) => client.send(command));
      for (const { Id = "", Timestamps = [], Values = [], StatusCode } of page.MetricDataResults ?? []) {
        // Without this, metrics that cannot be read would pass for a quiet function.
        if (StatusCode === "Forbidden" || StatusCode === "InternalError") throw unreadable(alias, StatusCode);
        const [field, index] = Id.split("_") as [keyof typeof METRICS, string];
        const minutes = found[Number(index)];
        for (const [at, time] of Timestamps.entries()) {
          const minute = minutes?.get(time.getTime()) ?? { startMs: time.getTime(), requests: 0, errors: 0 };
          minute[field] += Values[at] ?? 0;
          minutes?.set(minute.startMs, minute);
        }
      }
      NextToken = page.NextToken;
    } while (NextToken);
    return found.map((minutes) => [...minutes.values()]);
  }

  /** Whether each alarm is firing, in the region of `arn`. An alarm that does not exist is left out. */
  async readAlarms(arn: string, names: readonly string[]): Promise<Map<string, boolean>> {
    const states = new Map<string, boolean>();
    for (let start = 0; start < names.length; start += ALARMS_PER_REQUEST) {
      const command = new DescribeAlarmsCommand({
        AlarmNames: names.slice(start, start + ALARMS_PER_REQUEST),
        AlarmTypes: ["MetricAlarm", "CompositeAlarm"],
        MaxRecords: ALARMS_PER_REQUEST,
      });
      const page = await this.#call("cloudwatch:DescribeAlarms", arn, (client) => client.send(command));
      for (const { AlarmName = "", StateValue } of [...(page.MetricAlarms ?? []), ...(page.CompositeAlarms ?? [])])
        states.set(AlarmName, StateValue === "ALARM");
    }
    return states;
  }

  #call<T>(action: string, arn: string, send: (client: CloudWatchClient) => Promise<T>): Promise<T> {
    return this.#clients.use(regionOf(arn), (client) => callAws(action, arn, () => send(client)));
  }
}

function toQuery(Id: string, MetricName: string, alias: string, version: string): MetricDataQuery {
  const dimensions = { FunctionName: functionNameOf(alias), Resource: shortNameOf(alias), ExecutedVersion: version };
  const Dimensions = Object.entries(dimensions).map(([Name, Value]) => ({ Name, Value }));
  return { Id, MetricStat: { Metric: { Namespace: "AWS/Lambda", MetricName, Dimensions }, Period: 60, Stat: "Sum" } };
}

function unreadable(alias: string, status: string): ShipError {
  return new ShipError({
    code: "aws-request-failed",
    message: `CloudWatch answered ${status} for the metrics of ${alias}`,
    fix: "allow cloudwatch:GetMetricData, or run the command again",
  });
}
