import { currentEnv } from "../system/context.ts";
import { ShipError } from "../system/errors.ts";
import { listSome, quote } from "../system/text.ts";
import type { SourcePackage } from "../workspace/workspace.ts";
import type { BuildContext } from "./builder.ts";

/** In capitals only: `${name}` is more likely a template of the code's own. */
const VARIABLE = /\$\{[A-Z_][A-Z\d_]*(:-[^}]*)?\}/g;

/** `${VAR}` expands in some keys of the config, so people expect it to in these. */
export function refuseUnexpanded({ sources, build }: SourcePackage, context: BuildContext): void {
  const values = (mapping: object = {}): string[] => (Array.isArray(mapping) ? [] : Object.values(mapping));
  const places = {
    content: sources.flatMap((source) => ("content" in source ? source.content : [])),
    "build.define": build.use === "node" ? values(build.define) : [],
    "build.env": build.use === "command" ? values(build.env) : [],
    "build.args": build.use === "maven" ? (build.args ?? []) : [],
    "build.ldflags": build.use === "go" ? [build.ldflags ?? ""] : [],
  };
  for (const [place, texts] of Object.entries(places)) {
    const found = [...new Set(texts.flatMap((text) => text.match(VARIABLE) ?? []))];
    if (found.length === 0) continue;
    const advice = place === "build.env" ? "list its name to inherit it" : "set it in the function's environment";
    const code = "variable-not-expanded";
    const message = `${listSome(found.map(quote))} in ${place} is used as that text, since variables do not expand there`;
    // Inline content may be a script, whose variables are those of Lambda.
    const isMistake = place !== "content" || found.some((text) => (/\w+/.exec(text)?.[0] as string) in currentEnv());
    if (!isMistake) context.warn(code, `${message}; ${advice}`);
    else if (!context.allows(code))
      throw new ShipError({ code, message, fix: `${advice}; or, to ship that very text, add allow: [${code}]` });
  }
}
