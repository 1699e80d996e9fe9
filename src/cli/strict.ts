import { ShipError } from "../system/errors.ts";
import type { Host } from "../system/progress.ts";
import { plural } from "../system/text.ts";

/** A host for `--strict`. Warnings are shown as they come, and end the command at the next point where that is safe. */
export function strictly(host: Host): Host {
  const warnings: { code: string; message: string }[] = [];
  return {
    ...host,
    notify: (event) => {
      if (event.type === "warning") warnings.push(event);
      host.notify(event);
    },
    stopIfWarned: () => {
      const [first] = warnings;
      if (first === undefined) return;
      const codes = [...new Set(warnings.map(({ code }) => code))].join(", ");
      throw new ShipError({
        code: "strict",
        message: `--strict stops at ${plural(warnings.length, "warning")}`,
        detail: warnings.map(({ code, message }) => `${message}  [${code}]`).join("\n"),
        fix: `mend the cause; or, where it is harmless for a package, give that package allow: [${codes}]`,
      });
    },
  };
}
