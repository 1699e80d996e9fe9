import { dirname } from "node:path";
import { ShipError } from "../system/errors.ts";
import { realPathOf } from "../system/files/lookup.ts";
import { displayPath, isWithin } from "../system/files/paths.ts";
import { isTerragruntUnit } from "../system/files/terragrunt-unit.ts";
import { listSome, quote } from "../system/text.ts";
import type { ConfigFile } from "./config-file.ts";
import { StackSettings } from "./stack-settings.ts";
import { unlessUnset } from "./variables.ts";

/** The stack that someone in `folder` means when they name none: the one whose root module they are in. */
export function stackOfFolder(file: ConfigFile, folder: string): string | null {
  const root = dirname(file.path);
  const names = Object.keys(file.config.stacks ?? {});
  if (names.length === 0 || isWithin(folder, root)) return null;
  const around = [null, ...names].flatMap((stack) => {
    const dir = unlessUnset(() => realPathOf(new StackSettings(file, stack).terraform().dir()));
    // A root module that holds the whole workspace is around every folder, which says nothing.
    return dir !== undefined && isWithin(dir, folder) && !isWithin(dir, root) ? [{ stack, dir }] : [];
  });
  const deepest = Math.max(...around.map(({ dir }) => dir.length));
  const stacks = around.filter(({ dir }) => dir.length === deepest).map(({ stack }) => stack);
  if (stacks.includes(null)) return null;
  if (stacks.length === 1) return stacks[0] as string;

  const place = quote(displayPath(folder) === "." ? folder : displayPath(folder));
  if (stacks.length > 1) {
    throw new ShipError({
      code: "stack-needed",
      message: `${place} is the root module of several stacks: ${listSome(stacks as string[], 8)}`,
      fix: "choose one with --stack",
    });
  }
  // With `output`, units may read one tfvars file from wherever it is.
  if (!isTerragruntUnit(folder) || file.config.output !== undefined) return null;
  throw new ShipError({
    code: "stack-needed",
    message: `no stack has the Terragrunt unit ${place} as its terraform.dir`,
    fix: `add a stack for it, or choose one with --stack: ${listSome(names, 8)}`,
  });
}
