import { regionOf } from "../../aws/clients.ts";
import type { CloudWatch } from "../../aws/cloudwatch.ts";
import { ShipError } from "../../system/errors.ts";
import { quote } from "../../system/text.ts";
import type { Move } from "./moves.ts";

export interface Alarm {
  /** Its region and name. */
  id: string;
  name: string;
  /** The aliases whose packages list it. */
  aliases: string[];
}

/** The team's own alarms that are firing. Throws for one that does not exist. */
export async function findFiring(cloudWatch: CloudWatch, moves: readonly Move[]): Promise<Alarm[]> {
  const firing: Alarm[] = [];
  for (const region of new Set(moves.map(({ arn }) => regionOf(arn)))) {
    const own = moves.filter(({ arn }) => regionOf(arn) === region);
    const names = [...new Set(own.flatMap(({ traffic }) => traffic.alarms))];
    const states = await cloudWatch.readAlarms((own[0] as Move).arn, names);
    for (const name of names) {
      if (!states.has(name)) {
        const message = `CloudWatch has no alarm ${quote(name)} in ${region}`;
        throw new ShipError({ code: "alarm-unknown", message, fix: "correct traffic.alarms, or create the alarm" });
      }
      const aliases = own.flatMap(({ arn, traffic }) => (traffic.alarms.includes(name) ? arn : []));
      if (states.get(name)) firing.push({ id: `${region} ${name}`, name, aliases });
    }
  }
  return firing;
}
