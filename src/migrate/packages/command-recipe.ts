import { dirname, parse } from "node:path";
import { variablesReadBy } from "../../builders/command/environment.ts";
import { relativePath } from "../../system/files/paths.ts";
import { findRepositoryRoot } from "../../system/git/git.ts";
import { shellWord } from "../../system/text.ts";
import { Unknown } from "../../terraform/hcl/evaluate/values.ts";
import type { Script } from "../read/generators.ts";
import type { Builder } from "./recipe.ts";

const TOP = "PROJECT_ROOT";

/** The command builder that runs `scripts`, from the folder of the first, to make `target`. */
export function commandFor(
  scripts: readonly Script[],
  target: string,
  rootModule: string,
  refuse: (why: string) => Error,
): Builder {
  const { folder: start } = scripts[0] as Script;
  // `path.cwd` and `abspath` give paths of this machine, so the shell must work them out again.
  const top =
    findRepositoryRoot(rootModule) ??
    (dirname(dirname(rootModule)) === parse(rootModule).root ? rootModule : dirname(rootModule));
  const local = new RegExp(`(?<![\\w./-])${top.replace(/[^\w/]/g, "\\$&")}(?![\\w.-])`, "g");
  const isLocal = (text: string): boolean => text.search(local) === 0;
  const env: Record<string, string> = {};
  const inherited = new Set<string>();
  const lines = scripts.map(({ invocation, folder }) => {
    if (invocation instanceof Unknown) throw refuse(`its command cannot be resolved: ${invocation.reason}`);
    const own = Object.entries(invocation.env);
    for (const name of variablesReadBy(invocation.run, folder)) if (!(name in invocation.env)) inherited.add(name);
    const fromHere = (path: string): string => `"$PWD"/${shellWord(relativePath(folder, path))}`.replace(/\/\.$/, "");
    // `env` holds either values or names.
    const isShared = scripts.length > 1 || inherited.size > 0;
    const exported = own.filter(([name, value]) => /^\w+$/.test(name) && (isLocal(value) || isShared));
    const prelude = exported.map(
      ([name, value]) => `export ${name}=${isLocal(value) ? fromHere(value) : shellWord(value)}`,
    );
    Object.assign(env, Object.fromEntries(own.filter((variable) => !exported.includes(variable))));
    if (folder !== start) prelude.unshift(`cd ${shellWord(relativePath(start, folder))} || exit`);
    const portable = withVariable(invocation.run, local);
    if (portable !== invocation.run) prelude.push(`${TOP}="$(cd ${shellWord(relativePath(folder, top))} && pwd)"`);
    const run = [...prelude, portable].join("\n");
    // Terraform gives each script its own shell, and stops at the first that fails.
    return scripts.length === 1 ? run : /[\n#]/.test(run) ? `(\n${run}\n)` : `(${run})`;
  });
  const run = lines.join(" && ");
  if ([run, ...Object.values(env)].some((text) => text.search(local) !== -1)) {
    throw refuse("its command holds an absolute path of this machine");
  }
  const declared = Object.keys(env).length > 0 ? { env } : inherited.size > 0 && { env: [...inherited] };
  // A provisioner sees every variable, and nothing shows all that a build tool reads.
  return { use: "command", run, output: relativePath(start, target), ...declared, passEnv: ["*"] };
}

/** Puts the variable where `path` matches, so that the shell gives the same text inside any quotes. */
function withVariable(run: string, path: RegExp): string {
  // A here-document has quoting rules of its own.
  if (run.includes("<<") || run.includes(TOP)) return run;
  return run.replace(/\\.|(?<=^|\s)#.*|'[^']*'|"(?:\\[\s\S]|[^"\\])*"|[^\s\\'"]+/g, (part) => {
    const variable = part[0] === "'" ? `'"$${TOP}"'` : part[0] === '"' ? `\${${TOP}}` : `"$${TOP}"`;
    return part.replace(path, () => variable);
  });
}
