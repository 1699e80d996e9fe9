import { variablesReadBy } from "../../builders/command/environment.ts";

import { relativePath } from "../../system/files/paths.ts";
import { shellWord } from "../../system/text.ts";
import { Unknown } from "../../terraform/hcl/evaluate/values.ts";
import type { Script } from "../read/generators.ts";
import type { Builder } from "./recipe.ts";

/** The command builder that runs `scripts`, from the folder of the first, to make `target`. */
export function commandFor(
  scripts: readonly Script[],
  target: string,
  rootModule: string,
  refuse: (why: string) => Error,
): Builder {
  const { folder: start } = scripts[0] as Script;
  const env: Record<string, string> = {};
  const inherited = new Set<string>();
  const lines = scripts.map(({ invocation, folder }) => {
    if (invocation instanceof Unknown) throw refuse(`its command cannot be resolved: ${invocation.reason}`);
    const own = Object.entries(invocation.env);
    for (const name of variablesReadBy(invocation.run, folder)) if (!(name in invocation.env)) inherited.add(name);
    // `path.cwd` and `abspath` give paths of this machine, so the shell must work them out again.
    const fromHere = (path: string): string => `"$PWD"/${shellWord(relativePath(folder, path))}`.replace(/\/\.$/, "");
    // `env` holds either values or names.
    const isShared = scripts.length > 1 || inherited.size > 0;
    const exported = own.filter(([name, value]) => /^\w+$/.test(name) && (value.startsWith(rootModule) || isShared));
    const prelude = exported.map(
      ([name, value]) => `export ${name}=${value.startsWith(rootModule) ? fromHere(value) : shellWord(value)}`,
    );
    Object.assign(env, Object.fromEntries(own.filter((variable) => !exported.includes(variable))));
    if (folder !== start) prelude.unshift(`cd ${shellWord(relativePath(start, folder))} || exit`);
    const run = [...prelude, invocation.run].join("\n");
    // Terraform gives each script its own shell, and stops at the first that fails.
    return scripts.length === 1 ? run : /[\n#]/.test(run) ? `(\n${run}\n)` : `(${run})`;
  });
  const run = lines.join(" && ");
  if ([run, ...Object.values(env)].some((text) => text.includes(rootModule))) {
    throw refuse("its command holds an absolute path of this machine");
  }
  const declared = Object.keys(env).length > 0 ? { env } : inherited.size > 0 && { env: [...inherited] };
  // A provisioner sees every variable, and nothing shows all that a build tool reads.
  return { use: "command", run, output: relativePath(start, target), ...declared, passEnv: ["*"] };
}
