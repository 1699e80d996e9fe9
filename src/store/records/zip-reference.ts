import * as z from "zod/mini";
import type { ZipArtifact } from "../artifact.ts";
import { digestSchema } from "./record.ts";

/** How a record names a zip in its own store. */
export const zipReferenceSchema = z.object({ digest: digestSchema, hash: z.string(), version: z.optional(z.string()) });

export type ZipReference = z.infer<typeof zipReferenceSchema>;

export function referenceTo(artifact: ZipArtifact): ZipReference {
  return { digest: artifact.digest, hash: artifact.hash, ...(artifact.kind === "s3" && { version: artifact.version }) };
}
