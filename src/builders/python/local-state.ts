import { join } from "node:path";
import { literalPattern } from "../../archive/patterns.ts";
import { listFolder } from "../../archive/reads/disk.ts";
import { isFile } from "../../system/files/lookup.ts";

/** What tools leave in a Python project. Deeper down, a `node_modules` is something that the function serves or runs. */
const LEFT_BY_TOOLS: readonly string[] = [
  "/node_modules",
  "/__pypackages__",
  "/.pdm-build",
  "/.pdm-python",
  ".venv",
  ".tox",
  ".nox",
  ".hypothesis",
  ".mypy_cache",
  ".pytest_cache",
  ".ruff_cache",
  ".turbo",
  "*.tsbuildinfo",
];

/** Exclude patterns for what differs between two checkouts of `folder`, with virtual environments of any name. */
export function localStateIn(folder: string): string[] {
  const names = listFolder(folder).flatMap((entry) => (entry.isFile() ? [] : entry.name));
  const environments = names.filter((name) => isFile(join(folder, name, "pyvenv.cfg")));
  return [...LEFT_BY_TOOLS, ...environments.map(literalPattern)];
}
