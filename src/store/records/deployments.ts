import * as z from "zod/mini";
import type { Store } from "../store.ts";
import { Log } from "./log.ts";
import { actorFields, lineageSchema } from "./origin.ts";
import { digestSchema, stackFolder } from "./record.ts";
import { releaseIdSchema } from "./releases.ts";

/** Where functions run: a stack, in one of Terraform's workspaces. */
export interface Destination {
  stack: string | null;
  terraformWorkspace: string;
}

/** Who moves an alias to a new release: Terraform, something else such as CodeDeploy, or nobody. */
const moverSchema = z.enum(["terraform", "other", "nobody"]);
export type Mover = z.infer<typeof moverSchema>;

const aliasSchema = z.object({
  name: z.string(),
  address: z.optional(z.string()),
  mover: moverSchema,
  version: z.string(),
  weights: z.optional(z.record(z.string(), z.number())),
});

/** A function, or a layer's version, and the package that it takes its code from. */
const functionSchema = z.object({
  arn: z.string(),
  package: z.string(),
  /** What Lambda reports in place of the zip's hash, if the code is signed. */
  signedHash: z.optional(z.string()),
  // The rest is absent for a layer, and in the records of version 0.1.
  /** The published version that served, or `$LATEST`. The settings are that version's. */
  version: z.optional(z.string()),
  runtime: z.optional(z.string()),
  handler: z.optional(z.string()),
  architecture: z.optional(z.string()),
  layers: z.optional(z.array(z.string())),
  /** The names of its variables. Their values are never stored. */
  variables: z.optional(z.array(z.string())),
  /** Only in a deployment. */
  aliases: z.optional(z.array(aliasSchema)),
  /** The addresses of the resources that call its newest version by number. */
  references: z.optional(z.array(z.string())),
});
export type DeployedFunction = z.infer<typeof functionSchema>;

const digestsSchema = z.record(z.string(), digestSchema);

/** A release that was verified to run. */
export const deploymentSchema = z.object({
  release: releaseIdSchema,
  time: z.string(),
  functions: z.optional(z.array(functionSchema)),
  /** What was checked out, if the release was built from that. A revert deploys an old release from a new commit. */
  commit: z.nullish(z.string()),
  lineage: z.optional(lineageSchema),
  ...actorFields,
});
export type Deployment = z.infer<typeof deploymentSchema>;

/** Written before the first change. It has a log of its own, since every reader takes `deployed` for successes. */
export const attemptSchema = z.object({
  release: releaseIdSchema,
  time: z.string(),
  /** The number of the newest deployment at that time. */
  after: z.number(),
  /** The digests that Terraform's state had, by package. */
  before: digestsSchema,
  functions: z.array(functionSchema),
  /** Absent while it is under way, and for ever if it was killed. */
  outcome: z.optional(z.enum(["succeeded", "failed", "interrupted"])),
  /**
   * Why an attempt that did not fail was followed by no deployment. `applied`: an alias waits for something else to
   * move it. `superseded`: another deployment overtook it. `incomplete`: a rollback left something to do. They are kept
   * apart from `outcome`, where version 0.1 would take them for damage.
   */
  shortfall: z.optional(z.enum(["applied", "superseded", "incomplete"])),
  /** A rollback's: the functions whose aliases it left on a version with other settings, and the names of those. */
  withdrawnSettings: z.optional(
    z.array(z.object({ arn: z.string(), version: z.string(), names: z.array(z.string()) })),
  ),
  ...actorFields,
});
export type Attempt = z.infer<typeof attemptSchema>;

/** Spelled out, since the library's declarations must not need zod. */
export type AttemptEnding = "succeeded" | "failed" | "interrupted" | "applied" | "superseded" | "incomplete";

/** Undefined while it is under way, and for ever if it was killed. */
export function endingOf({ outcome, shortfall }: Attempt): AttemptEnding | undefined {
  return shortfall ?? outcome;
}

export const rollbackSchema = z.object({
  from: releaseIdSchema,
  to: releaseIdSchema,
  time: z.string(),
  /** The digests that were taken out of service, by package. */
  withdrawn: digestsSchema,
  /** The number of the newest deployment at that time. */
  after: z.optional(z.number()),
  /** The release that was gone back to. `to` differs from it where entries were kept. */
  target: z.optional(releaseIdSchema),
  /** `from` failed before any function got its code, or during its shift. Its attempt stays open. */
  neverRan: z.optional(z.boolean()),
  ...actorFields,
});
export type Rollback = z.infer<typeof rollbackSchema>;

export type LogName = "deployed" | "attempts" | "rolled-back";

export interface LogEntryPlace {
  path: string;
  destination: string;
  /** The stack's folder: see `stackFolder`. */
  folder: string;
  log: LogName;
}

export function deploymentLog(store: Store, destination: Destination): Log<Deployment> {
  return new Log(store, logFolder(destination, "deployed"), deploymentSchema);
}

export function attemptLog(store: Store, destination: Destination): Log<Attempt> {
  return new Log(store, logFolder(destination, "attempts"), attemptSchema);
}

export function rollbackLog(store: Store, destination: Destination): Log<Rollback> {
  return new Log(store, logFolder(destination, "rolled-back"), rollbackSchema);
}

export function logFolder({ stack, terraformWorkspace }: Destination, name: string): string {
  const escaped = Buffer.from(terraformWorkspace)
    .toString("latin1")
    .replace(/[^A-Za-z0-9_-]/g, (character) => `=${character.charCodeAt(0).toString(16)}`);
  return `deployments/${stackFolder(stack)}/${escaped}/${name}`;
}

/** The Terraform workspaces in which the stack has a deployment. */
export async function listDeployedWorkspaces(store: Store, stack: string | null): Promise<string[]> {
  const records = await store.listRecords(`deployments/${stackFolder(stack)}`);
  const folders = new Set(records.flatMap(({ path }) => /^([^/]+)\/deployed\/\d+\.json$/.exec(path)?.[1] ?? []));
  return [...folders].map((escaped) => {
    const bytes = escaped.replace(/=([0-9a-f]{2})/g, (_, hex: string) => String.fromCharCode(Number.parseInt(hex, 16)));
    return Buffer.from(bytes, "latin1").toString();
  });
}

/** The entries of every log in the store, oldest first within each log. */
export async function listLogEntries(store: Store): Promise<LogEntryPlace[]> {
  return (await store.listRecords("deployments")).flatMap(({ path }) => {
    const [, destination, folder, log] =
      /^(([^/]+)\/[^/]+)\/(deployed|attempts|rolled-back)\/\d+\.json$/.exec(path) ?? [];
    return destination && folder ? { path: `deployments/${path}`, destination, folder, log: log as LogName } : [];
  });
}
