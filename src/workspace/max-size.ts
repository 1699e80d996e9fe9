import { quote } from "../system/text.ts";
import type { ConfigFile } from "./config-file.ts";
import type { PackageConfig } from "./schema.ts";

const UNITS = new Map(Object.entries({ b: 1, kb: 1e3, mb: 1e6, gb: 1e9, kib: 2 ** 10, mib: 2 ** 20, gib: 2 ** 30 }));

/** In bytes. A bare number is refused, since it could be meant as bytes or as megabytes. */
export function readMaxSize(name: string, config: PackageConfig, file: ConfigFile): number | undefined {
  const typed = config.maxSize ?? file.config.defaults?.maxSize;
  if (typed === undefined) return undefined;
  const [, amount, unit = ""] = /^\s*(\d+(?:\.\d+)?)\s*([a-z]+)\s*$/.exec(String(typed).toLowerCase()) ?? [];
  const bytes = Math.round(Number(amount) * (UNITS.get(unit) ?? 0));
  if (bytes > 0) return bytes;
  throw file.errorAt({
    path: config.maxSize === undefined ? ["defaults", "maxSize"] : ["packages", name, "maxSize"],
    message: `${quote(String(typed))} is not a size`,
    fix: "give a number above zero and a unit, such as 500kB, 30MB or 30MiB",
  });
}
