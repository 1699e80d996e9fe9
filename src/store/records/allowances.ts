import * as z from "zod/mini";
import type { Store } from "../store.ts";
import { type Destination, logFolder } from "./deployments.ts";
import { Log } from "./log.ts";
import { actorFields } from "./origin.ts";
import { digestSchema } from "./record.ts";
import { releaseIdSchema } from "./releases.ts";

/** `allow`: this code may be deployed, in spite of what had happened by then. */
const allowanceSchema = z.object({
  /** The digests, by package. */
  packages: z.record(z.string(), digestSchema),
  time: z.string(),
  /** The number of the newest deployment at that time, and its release. */
  after: z.number(),
  deployed: z.nullable(releaseIdSchema),
  /** The number of the newest rollback at that time. */
  afterRollback: z.number(),
  ...actorFields,
});
export type Allowance = z.infer<typeof allowanceSchema>;

export function allowanceLog(store: Store, destination: Destination): Log<Allowance> {
  return new Log(store, logFolder(destination, "allowed"), allowanceSchema);
}

/** Whether `allow` has named the package after that time. */
export async function wasAllowedSince(
  store: Store,
  destination: Destination,
  name: string,
  since: string,
): Promise<boolean> {
  const allowances = await allowanceLog(store, destination).latest();
  return allowances.some(({ packages, time }) => Object.hasOwn(packages, name) && time > since);
}
