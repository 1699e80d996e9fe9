import * as z from "zod/mini";

const commitSchema = z.string().check(z.regex(/^[0-9a-f]{40,64}$/));

/** A commit's place in history, for clones that are too shallow to look it up. */
export const lineageSchema = z.object({
  parents: z.array(commitSchema),
  committedAt: z.string(),
  branch: z.optional(z.string()),
});
export type Lineage = z.infer<typeof lineageSchema>;

export const repositorySchema = z.object({
  /** Its remote, without scheme or credentials. */
  name: z.nullable(z.string()),
  /** The commits without a parent. Empty if the clone was shallow. */
  roots: z.array(commitSchema),
});
export type Repository = z.infer<typeof repositorySchema>;

/** Who ran a builder, at which commit, and in which CI run. */
export const makerSchema = z.object({
  by: z.nullable(z.string()),
  run: z.nullable(z.string()),
  commit: z.nullable(commitSchema),
  time: z.string(),
});
// Spelled out, since the library's declarations must not need zod.
export interface Maker {
  /** The CI service's user, or else the login name. */
  by: string | null;
  /** The address of the CI run. */
  run: string | null;
  commit: string | null;
  time: string;
}

/** Who did something, and how. */
export const actorFields = {
  /** The CI service's user, or else the login name. */
  by: z.nullish(z.string()),
  /** The address of the CI run. */
  run: z.nullish(z.string()),
  /** The ARN that AWS gives for the credentials. */
  identity: z.nullish(z.string()),
  /** The flags that switched a check off. */
  overrides: z.optional(z.array(z.string())),
};
export type Actor = z.infer<z.ZodMiniObject<typeof actorFields>>;
