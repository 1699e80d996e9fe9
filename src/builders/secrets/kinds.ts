import { PRIVATE_KEY, sniffFormat, TERRAFORM_DATA } from "../../archive/file-format.ts";
import { type PackageFile, sizeOf } from "../../archive/package-file.ts";
import { bytesOf } from "../../archive/read-file.ts";

/** A file that needs a closer look: its place in the list, and what it seems to be. */
export type Suspect = [index: number, kind: typeof PRIVATE_KEY | typeof TERRAFORM_DATA | "token"];

/** A bundle may quote a dependency's example of a key, and a jar has its dependencies unpacked among its own files. */
export const HOLDS_DEPENDENCIES = /\.([cm]?js|map|jar)$/;

const LARGEST_SNIFFED = 50e6;

/** Whether the search for secrets will refuse or drop the file, which is then no matter for `ignored-file`. */
export function isKeyOrPlan(file: PackageFile): boolean {
  if (file.kind === "link" || HOLDS_DEPENDENCIES.test(file.path) || sizeOf(file) > LARGEST_SNIFFED) return false;
  return /\.(p12|pfx)$/.test(file.path) || [PRIVATE_KEY, TERRAFORM_DATA].includes(sniffFormat(bytesOf(file)));
}
