import * as z from "zod/mini";
import { mapConcurrently } from "../../system/concurrency.ts";
import type { Store } from "../store.ts";
import { digestSchema, requireIntact, stackFolder, writeRecord } from "./record.ts";
import { releaseIdSchema } from "./releases.ts";

/** Where functions run: a stack, in one of Terraform's workspaces. */
export interface Site {
  stack: string | null;
  terraformWorkspace: string;
}

export const deploymentSchema = z.object({ release: releaseIdSchema, time: z.string() });
export type Deployment = z.infer<typeof deploymentSchema>;

export const rollbackSchema = z.object({
  from: releaseIdSchema,
  to: releaseIdSchema,
  time: z.string(),
  /** The digests that were taken out of service, by package. */
  withdrawn: z.record(z.string(), digestSchema),
});
export type Rollback = z.infer<typeof rollbackSchema>;

export interface LogEntryPlace {
  path: string;
  site: string;
  /** The stack's folder: see `stackFolder`. */
  folder: string;
  isRollback: boolean;
}

const NUMBER_WIDTH = 10;

/** An append-only list of records. Numbers order it, not clocks, and a conditional write hands them out. */
class Log<Entry extends object> {
  readonly #store: Store;
  readonly #folder: string;
  readonly #schema: z.ZodMiniType<Entry>;

  constructor(store: Store, { stack, terraformWorkspace }: Site, name: string, schema: z.ZodMiniType<Entry>) {
    const escaped = Buffer.from(terraformWorkspace)
      .toString("latin1")
      .replace(/[^A-Za-z0-9_-]/g, (character) => `=${character.charCodeAt(0).toString(16)}`);
    this.#store = store;
    this.#folder = `deployments/${stackFolder(stack)}/${escaped}/${name}`;
    this.#schema = schema;
  }

  /** Newest first. */
  async latest(most = Number.POSITIVE_INFINITY): Promise<Entry[]> {
    const numbers = (await this.#numbers()).reverse().slice(0, most);
    const entries = await mapConcurrently(numbers, this.#store.concurrency, (number) => this.#read(number));
    return entries.filter((entry) => entry !== undefined);
  }

  /** Appends `entry`, unless the newest entry says the same already. */
  async append(entry: Entry, isRepeat: (newest: Entry) => boolean): Promise<void> {
    for (let number = (await this.#numbers()).at(-1) ?? 0; ; number++) {
      const newest = number === 0 ? undefined : await this.#read(number);
      if (newest && isRepeat(newest)) return;
      if (await writeRecord(this.#store, this.#path(number + 1), entry)) return;
    }
  }

  async #numbers(): Promise<number[]> {
    const records = await this.#store.listRecords(this.#folder);
    return records.flatMap(({ path }) => (/^\d+\.json$/.test(path) ? Number.parseInt(path, 10) : []));
  }

  #read(number: number): Promise<Entry | undefined> {
    return requireIntact(this.#store, this.#path(number), this.#schema);
  }

  #path(number: number): string {
    return `${this.#folder}/${String(number).padStart(NUMBER_WIDTH, "0")}.json`;
  }
}

export function deploymentLog(store: Store, site: Site): Log<Deployment> {
  return new Log(store, site, "deployed", deploymentSchema);
}

export function rollbackLog(store: Store, site: Site): Log<Rollback> {
  return new Log(store, site, "rolled-back", rollbackSchema);
}

/** The entries of every log in the store, oldest first within each `site`. */
export async function listLogEntries(store: Store): Promise<LogEntryPlace[]> {
  return (await store.listRecords("deployments")).flatMap(({ path }) => {
    const [, site, folder, log] = /^(([^/]+)\/[^/]+)\/(deployed|rolled-back)\/\d+\.json$/.exec(path) ?? [];
    return site && folder ? { path: `deployments/${path}`, site, folder, isRollback: log === "rolled-back" } : [];
  });
}
