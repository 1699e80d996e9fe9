// What a root module's version constraints allow.

import { join } from "node:path";
import { readIfExists } from "../../system/files/read.ts";
import type { Module } from "../read/modules.ts";

const HAS_CODE_SHA256 = [6, 27, 0];
const HAS_REMOVED_BLOCKS = [1, 7, 0];
const FOLLOWS_CD = [7, 20, 0];
const LOCKED_VERSION = /^provider\s+"[^"]*\/hashicorp\/aws"\s*\{[^}]*?\bversion\s*=\s*"([^"]*)"/gm;
/** In `required_providers`, in its older and its JSON form too, and in a provider's block. */
const CONSTRAINT =
  /(?:\baws"?\s*[=:]\s*(?:\{[^{}]*?\bversion"?\s*[=:]\s*)?|\bprovider\s+"aws"\s*\{[^{}]*?\bversion\s*=\s*)"([\s\d<>=~!v][^"]*)"/g;

/** Without a lock, `terraform init` takes the newest version that the constraints of every module allow. */
export function mayHaveNewProvider(lockDir: string, root: Module): boolean {
  const read = (path: string): string => readIfExists(join(lockDir, path))?.toString() ?? "";
  const locked = [...read(".terraform.lock.hcl").matchAll(LOCKED_VERSION)];
  // Terragrunt generates the provider's file from the unit, or from the root that it includes.
  const generated = ["terragrunt.hcl", "../root.hcl", "../../root.hcl", "../../../root.hcl"].map(read);
  const constraints = [...textsOf(root), ...generated].flatMap((text) => [...text.matchAll(CONSTRAINT)]);
  return allAllow(locked.length > 0 ? locked : constraints, HAS_CODE_SHA256);
}

export function mayHaveRemovedBlocks(root: Module): boolean {
  const constraints = textsOf(root).flatMap((text) => [...text.matchAll(/\brequired_version"?\s*[=:]\s*"([^"]*)"/g)]);
  return allAllow(constraints, HAS_REMOVED_BLOCKS);
}

/** Whether a call of the community module may get a version whose `:zip` follows a `cd`. */
export function mayFollowCd(constraint: string): boolean {
  return constraint.split(",").every((one) => allowsFirstOrLater(one, FOLLOWS_CD));
}

function allAllow(constraints: readonly RegExpMatchArray[], first: readonly number[]): boolean {
  return constraints.every(([, text = ""]) => text.split(",").every((one) => allowsFirstOrLater(one, first)));
}

function textsOf({ files, unread, blocks }: Module): string[] {
  const own = [...files, ...unread].map(({ text }) => text);
  return [...own, ...blocks.flatMap(({ callee }) => (callee ? textsOf(callee) : []))];
}

function allowsFirstOrLater(constraint: string, first: readonly number[]): boolean {
  const [, operator = "", version] = /^\s*(<=?|>=?|~>|!=|=)?\s*v?(\d+(?:\.\d+)*)/.exec(constraint) ?? [];
  if (version === undefined || [">", ">=", "!="].includes(operator)) return true;
  const parts = version.split(".").map(Number);
  // `~> 6.1` lets the last part grow.
  if (operator === "~>") parts[Math.max(1, parts.length - 1)] = Number.POSITIVE_INFINITY;
  const order = first.map((part, index) => (parts[index] ?? 0) - part).find((difference) => difference !== 0) ?? 0;
  return operator === "<" ? order > 0 : order >= 0;
}
