import { currentEnv } from "../system/context.ts";
import { codeOf } from "../system/errors.ts";
import type { ConfigFile } from "./config-file.ts";
import { formatPath, type KeyPath } from "./schema-issues.ts";

/** Expands `${VAR}` and `${VAR:-default}` in the value at `path`. */
export function expandVariables(value: string, file: ConfigFile, path: KeyPath): string {
  return value.replace(/\$\{([^}]*)(\}?)/g, (whole, inside: string, closing: string) => {
    const [, name, fallback] = /^([A-Za-z_]\w*)(?::-(.*))?$/s.exec(inside) ?? [];
    if (name === undefined || closing === "") {
      const message = `${formatPath(path)} holds ${whole}, which is not a variable`;
      throw file.errorAt({ path, message, fix: "write ${NAME} or ${NAME:-default}" });
    }
    const expanded = currentEnv()[name] || fallback;
    if (expanded !== undefined) return expanded;
    const message = `${formatPath(path)} needs the environment variable ${name}, which is not set`;
    throw file.errorAt({ path, message, fix: `set ${name}, or give a default: \${${name}:-value}` }, "variable-unset");
  });
}

/** For a look at another stack's settings, whose variables need not be set here. */
export function unlessUnset<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (codeOf(error) === "variable-unset") return undefined;
    throw error;
  }
}
