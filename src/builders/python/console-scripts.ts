import { inlineFile, type PackageFile } from "../../archive/package-file.ts";
import { bytesOf } from "../../archive/read-file.ts";
import type { Target } from "../../aws/lambda/runtimes.ts";
import { hasScriptHandler } from "../../starts/handlers.ts";

const ENTRY_POINT = /^[ \t]*(\w[\w.+-]*)[ \t]*=[ \t]*([\w.]+)[ \t]*:[ \t]*([\w.]+)/gm;

/**
 * The dependencies' commands, for a function that a script starts. Without a handler in the config, those that a
 * script at the root names. The installers' own launchers differ from each other, and name this machine's Python.
 */
export function consoleScriptsFor(
  target: Target,
  own: readonly PackageFile[],
  installed: readonly PackageFile[],
): PackageFile[] {
  const wantsAll = hasScriptHandler(target);
  const scripts = target.handler === undefined ? own.filter(({ path }) => /^([^/]+\.sh|bootstrap)$/.test(path)) : [];
  if (!wantsAll && scripts.length === 0) return [];
  const words = new Set(
    scripts.flatMap(
      (script) =>
        bytesOf(script)
          .toString()
          .match(/[\w.+-]+/g) ?? [],
    ),
  );
  const taken = new Set(installed.map(({ path }) => path));
  const launchers = installed
    .filter(({ path }) => /^[^/]+\.dist-info\/entry_points\.txt$/.test(path))
    .flatMap((file) => bytesOf(file).toString().split(/^\[/m))
    .filter((section) => section.startsWith("console_scripts]"))
    .flatMap((section) => [...section.matchAll(ENTRY_POINT)])
    .filter(([, name = ""]) => (wantsAll || words.has(name)) && !taken.has(`bin/${name}`))
    .map(([, name, module = "", member = ""]) => inlineFile(`bin/${name}`, launcherOf(module, member), true));
  return [...new Map(launchers.map((file) => [file.path, file])).values()];
}

function launcherOf(module: string, member: string): string {
  return `#!/usr/bin/env python3
import os, sys

sys.path[0] = os.path.dirname(sys.path[0])
from ${module} import ${member.split(".")[0]}

if __name__ == "__main__":
    sys.exit(${member}())
`;
}
