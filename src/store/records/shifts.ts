import * as z from "zod/mini";
import type { Store } from "../store.ts";
import { type Destination, deploymentLog, logFolder } from "./deployments.ts";
import { holderSchema } from "./locks.ts";
import { Log } from "./log.ts";
import { actorFields } from "./origin.ts";
import { releaseIdSchema } from "./releases.ts";

/** An alias, and the two versions between which its requests move. */
const courseSchema = z.object({ arn: z.string(), from: z.string(), to: z.string() });
// Spelled out, since the library's declarations must not need zod.
export interface Course {
  arn: string;
  /** The version before the shift. */
  from: string;
  /** The new version. */
  to: string;
}

/** Written before an alias moves. The newest entry is the lock, and tells a later run the way back. */
const shiftSchema = z.object({
  release: releaseIdSchema,
  time: z.string(),
  /** The number of the newest deployment at that time. */
  after: z.number(),
  aliases: z.array(courseSchema),
  /** When the first of the runs that this one resumes began. */
  began: z.string(),
  /** The alarms that were firing then. */
  firing: z.array(z.string()),
  passedSmoke: z.boolean(),
  holder: holderSchema,
  /** Absent while aliases may be half-shifted. */
  outcome: z.optional(z.enum(["live", "reverted"])),
  ...actorFields,
});
export type Shift = z.infer<typeof shiftSchema>;

export function shiftLog(store: Store, destination: Destination): Log<Shift> {
  return new Log(store, logFolder(destination, "shifts"), shiftSchema);
}

/** The shift that is under way or was cut short, unless a deployment has been verified since. */
export async function readOpenShift(store: Store, destination: Destination): Promise<Shift | undefined> {
  const [newest] = await shiftLog(store, destination).latest(1);
  if (newest === undefined || newest.outcome !== undefined) return undefined;
  return newest.after === (await deploymentLog(store, destination).lastNumber()) ? newest : undefined;
}
