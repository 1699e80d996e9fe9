import * as z from "zod/mini";
import type { Store } from "../store.ts";
import { logFolder } from "./deployments.ts";
import { Log } from "./log.ts";
import { actorFields } from "./origin.ts";

/** The process that has a lock, and when it last showed that it lives. Null once it has let go. */
export const holderSchema = z.nullable(z.object({ host: z.string(), pid: z.number(), seen: z.string() }));
export type Holder = NonNullable<z.infer<typeof holderSchema>>;

const lockSchema = z.object({ time: z.string(), holder: holderSchema, ...actorFields });
export type Lock = z.infer<typeof lockSchema>;

/** The newest entry's holder may change the functions that the stack's packages list, and its pointer. */
export function lockLog(store: Store, stack: string | null): Log<Lock> {
  return new Log(store, logFolder({ stack, terraformWorkspace: "default" }, "locks"), lockSchema);
}
