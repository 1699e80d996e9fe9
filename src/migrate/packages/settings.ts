import { ARCHITECTURES, type Architecture, familyOf } from "../../aws/lambda/runtimes.ts";
import { holdsHandler } from "../../starts/handlers.ts";
import { listSome, quote } from "../../system/text.ts";
import { asList, asText, orUnknown } from "../../terraform/hcl/evaluate/convert.ts";
import { plain, Unknown } from "../../terraform/hcl/evaluate/values.ts";
import { type Note, noteAt } from "../notes.ts";
import { chosenValue } from "../read/conditions.ts";
import type { Instance } from "../read/instance.ts";
import { isLayer } from "../read/kinds.ts";
import { ownRegionOf } from "../read/regions.ts";
import type { Platform } from "./recipe.ts";

/** What a package takes from the functions that run it. */
export interface Settings {
  runtime?: string | undefined;
  architecture?: Architecture | undefined;
  handler?: string | undefined;
  region?: string | undefined;
}

type Argued = keyof typeof ARGUMENTS;

const ARGUMENTS = {
  runtime: ["compatible_runtimes", "runtime"],
  architecture: ["compatible_architectures", "architectures"],
  handler: ["handler"],
} as const;

/** What a function or layer says for one setting. A layer may list several. */
function read(consumer: Instance, setting: Argued): string[] | Unknown {
  if (setting === "handler" && isLayer(consumer)) return [];
  const value = ARGUMENTS[setting].map((name) => chosenValue(consumer, name).value).find((one) => one !== null);
  if (value === undefined) return setting === "architecture" && !isLayer(consumer) ? ["x86_64"] : [];
  return orUnknown(() => (Array.isArray(plain(value)) ? asList(value) : [value]).map(asText).filter(Boolean));
}

/** The same for functions that can share what a builder installs. */
export function platformOf(consumer: Instance): string {
  return JSON.stringify([read(consumer, "runtime"), read(consumer, "architecture")]);
}

/** Functions in different regions get a package each. Undefined for the store's own region, and where it is unknown. */
export function packageRegionOf(consumer: Instance): string | undefined {
  const region = ownRegionOf(consumer);
  return region instanceof Unknown ? undefined : region;
}

/**
 * The settings that all of a package's functions agree on. `files` is undefined when they are not known yet.
 * `installedFor` counts where the functions do not show a setting.
 */
export function agreeOnSettings(
  consumers: readonly Instance[],
  files: readonly string[] | undefined,
  notes: Note[],
  installedFor: Platform = {},
): Settings {
  const note = ({ block }: Instance, setting: Argued, reason: string): void => {
    const at = ARGUMENTS[setting].find((name) => block.attributes.has(name));
    notes.push(noteAt(block, at, `${reason}, so the package names no ${setting}`));
  };
  const agree = (setting: Argued): string | undefined => {
    const values = new Set<string>();
    const fallback = setting === "handler" ? undefined : installedFor[setting];
    for (const consumer of consumers) {
      const own = read(consumer, setting);
      if (own instanceof Unknown) return fallback ?? void note(consumer, setting, own.reason);
      for (const value of own) values.add(value);
    }
    if (values.size === 0 || (fallback && values.has(fallback))) return fallback;
    if (values.size > 1 && setting !== "handler") {
      note(consumers[0] as Instance, setting, `one source serves ${listSome([...values])}`);
    }
    return values.size === 1 ? [...values][0] : undefined;
  };

  const entries = files?.map((path) => ({ path, kind: "file" as const }));
  const lacking = consumers.filter((consumer) => {
    const [handler, runtime] = [read(consumer, "handler"), read(consumer, "runtime")].map((own) =>
      own instanceof Unknown ? undefined : own[0],
    );
    if (!entries || handler === undefined || holdsHandler(entries, handler, runtime)) return false;
    note(consumer, "handler", `the handler ${quote(handler)} matches no file in the source`);
    return true;
  });
  const runtime = agree("runtime");
  const architecture = agree("architecture");
  // A custom runtime ignores the handler, or reads it as it likes.
  const ignoresHandler = familyOf(runtime) === "provided";
  const mayBeInLayer = files === undefined && consumers.some(({ block }) => block.attributes.has("layers"));
  const handler = lacking.length > 0 || ignoresHandler || mayBeInLayer ? undefined : agree("handler");
  for (const consumer of consumers) {
    const own = ownRegionOf(consumer);
    if (!(own instanceof Unknown)) continue;
    const fix = "if it is not the store's region, give the package a region, as docs/guides/configure.md shows";
    notes.push(noteAt(consumer.block, undefined, `its region is not known: ${own.reason}`, fix));
  }
  const region = consumers[0] && packageRegionOf(consumers[0]);
  return { runtime, architecture: ARCHITECTURES.find((known) => known === architecture), handler, region };
}
