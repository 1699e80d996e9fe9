import { dirname } from "node:path";
import { quote } from "../system/text.ts";
import type { ConfigFile } from "./config-file.ts";
import { resolveTyped } from "./paths.ts";
import type { PackageConfig } from "./schema.ts";
import type { KeyPath } from "./schema-issues.ts";
import { expandVariables } from "./variables.ts";
import type { ImagePackage } from "./workspace.ts";

export function readImage(
  config: NonNullable<PackageConfig["image"]>,
  file: ConfigFile,
  path: KeyPath,
): Pick<ImagePackage, "image" | "recipe"> {
  const expand = (value: unknown, ...keys: string[]): string =>
    expandVariables(String(value), file, [...path, ...keys]);
  if (typeof config === "string") return { image: () => expand(config), recipe: undefined };

  const args = Object.entries(config.args ?? {});
  const [badName] = args.find(([name]) => !/^[A-Za-z_][\w.-]*$/.test(name)) ?? [];
  if (badName !== undefined) {
    const message = `${quote(badName)} cannot name a build argument`;
    throw file.errorAt({ path: [...path, "args", badName], message, fix: "write each as NAME: value" });
  }
  const { secrets = {} } = config;
  const [badId] =
    Object.entries(secrets).find(([id, name]) => !/^\w[\w.-]*$/.test(id) || !/^[A-Za-z_]\w*$/.test(name)) ?? [];
  if (badId !== undefined) {
    const message = `the secret ${quote(badId)} needs a plain id, and the name of a variable in place of its value`;
    throw file.errorAt({ path: [...path, "secrets", badId], message, fix: "write each as id: VARIABLE, without ${}" });
  }
  const root = dirname(file.path);
  return {
    image: () => expand(config.repository, "repository"),
    recipe: {
      context: resolveTyped(root, config.context),
      dockerfile: config.dockerfile && resolveTyped(root, config.dockerfile),
      args: () => Object.fromEntries(args.map(([name, value]) => [name, expand(value, "args", name)])),
      secrets,
      stage: config.target,
    },
  };
}

/** A value that expands to nothing counts as left out. */
export function readRegistry(file: ConfigFile, stack: string | null): string | undefined {
  const typed = stack === null ? undefined : file.config.stacks?.[stack]?.registry;
  if (typed === undefined) return undefined;
  const host = expandVariables(typed, file, ["stacks", stack as string, "registry"]);
  return host.replace(/^https:\/\/|\/$/g, "") || undefined;
}
