import { basename } from "node:path";
import { pathToFileURL } from "node:url";
import { nameOf } from "./specifier.ts";

/** Where an installer looks for packages. */
export interface Index {
  /** With its credentials. A `file:` URL for a folder. */
  url: string;
  /** A page or a folder of wheels, as for `--find-links`. */
  flat?: boolean | undefined;
  /** The CA bundle to check the server with, or false to check nothing. */
  certificate?: string | false | undefined;
  clientCertificate?: string | undefined;
}

/** One line of a requirements file. `suffix` has the extras, markers and hashes. */
export type Requirement =
  /** A package from an index or a URL, or an option. */
  | { kind: "remote" | "option"; line: string; isConstraint: boolean }
  | { kind: "wheel" | "project"; location: string; suffix: string }
  | { kind: "git"; url: string; ref: string; subdirectory: string; suffix: string }
  | { kind: "index"; option: "--index-url" | "--extra-index-url" | "--find-links"; url: string };

/** What is left once projects and repositories have been built into wheels. */
export type Installable = Exclude<Requirement, { kind: "git" }>;

/** pip splits an option's line as a shell does, uv splits its variables at commas, and both expand `${NAME}`. */
export function fileUrlOf(location: string): string {
  return pathToFileURL(location).href.replace(/[',;$]/g, (special) => `%${special.charCodeAt(0).toString(16)}`);
}

/** The line to give the installer. */
export function formatRequirement(requirement: Installable): string {
  if ("line" in requirement) return requirement.line;
  if (requirement.kind === "index") return `${requirement.option} ${requirement.url}`;
  const { location, suffix } = requirement;
  const [, extras = "", rest = ""] = /^(\[[^\]]*\])?(.*)$/.exec(suffix) ?? [];
  return `${basename(location).split("-")[0]}${extras} @ ${fileUrlOf(location)} ${rest.trim()}`;
}

export function isPackage(requirement: Requirement): boolean {
  return "suffix" in requirement || (requirement.kind === "remote" && !requirement.isConstraint);
}

/** The requirements that two installs could satisfy with different versions. */
export function findUnpinned(lines: readonly Requirement[]): string[] {
  const remote = lines.flatMap((requirement) => (requirement.kind === "remote" ? [requirement] : []));
  const isPinned = (line: string): boolean => /^[^;]*(==[^;*,]+(,|;|$)|@|:\/\/)/.test(line);
  const pinned = new Set(remote.filter(({ line }) => isPinned(line)).map(({ line }) => nameOf(line)));
  const names = remote.filter(({ isConstraint }) => !isConstraint).map(({ line }) => nameOf(line));
  return [...new Set(names)].filter((name) => !pinned.has(name));
}
