import { isDeepStrictEqual } from "node:util";
import { ShipError } from "../../../system/errors.ts";
import { isOnPath } from "../../../system/subprocess.ts";
import type { BuildContext } from "../../builder.ts";
import { runTool, type ToolRun, toolMissing } from "../../tools/run.ts";
import { withoutCredentials } from "../credentials.ts";
import type { PythonOptions, Request } from "../dependencies.ts";
import type { Platform } from "../platform.ts";
import type { Index, Requirement } from "../requirements/requirement.ts";
import { hasSettings, type Settings } from "../settings/settings.ts";
import { onlyIndexes, pipIndexesForUv, pipVariables, uvVariables } from "./environment.ts";

export interface Job extends Request {
  platform: Platform;
  options: PythonOptions;
  context: BuildContext;
}

/** A program, and the arguments that come before ours. */
export type Installer = readonly [string, ...string[]];

export interface InstallerRun extends Pick<ToolRun, "env" | "explain"> {
  args: readonly string[];
  /** The requirements that the run is for, and their indexes, as in a `Batch`. */
  lines: readonly Requirement[];
  indexes: readonly Index[];
}

type Tool = "uv" | "pip";

const PROGRAMS: Record<Tool, readonly Installer[]> = {
  uv: [["uv"]],
  pip: [["pip3"], ["pip"], ["python3", "-m", "pip"], ["python", "-m", "pip"]],
};

export function chooseInstaller(job: Job): Installer {
  const tools = suitableTools(job);
  const found = tools.flatMap((tool) => PROGRAMS[tool]).find(([program]) => isOnPath(program));
  if (found) return found;
  const [tool] = tools;
  if (tools.length > 1 || job.options.installer || job.dependencies.origin === "uv.lock") throw toolMissing(tool);
  throw new ShipError({
    code: "tool-missing",
    message: `${tool}'s settings say what to install here, and ${tool} is not on PATH`,
    fix: `install ${tool}; or set build.installer to ${tool === "uv" ? "pip" : "uv"}, and give it the same settings`,
  });
}

/** Those that would install the same files with these settings, best first. */
function suitableTools({ dependencies: { origin }, options, settings: { uv, pip } }: Job): [Tool, ...Tool[]] {
  if (origin === "uv.lock") return ["uv"];
  if (options.installer) return [options.installer];
  const onlyIndexesOf = ({ indexes, lists, others }: Settings): string[] | undefined =>
    lists.length === 0 && others.every(([name]) => name === "no-index")
      ? indexes.map(({ role, url }) => `${role} ${withoutCredentials(url).replace(/\/$/, "")}`)
      : undefined;
  if (hasSettings(uv)) {
    const isSame = onlyIndexesOf(uv) !== undefined && isDeepStrictEqual(onlyIndexesOf(uv), onlyIndexesOf(pip));
    return origin === "lockfile" || isSame ? ["uv", "pip"] : ["uv"];
  }
  if (hasSettings(pip)) return origin === "lockfile" || onlyIndexesOf(pip) ? ["pip", "uv"] : ["pip"];
  return ["uv", "pip"];
}

export async function runInstaller([command, ...first]: Installer, job: Job, run: InstallerRun): Promise<void> {
  const { dependencies, settings, options } = job;
  const { args, lines, indexes, explain } = run;
  const isUv = command === "uv";
  const pipHasNoIndex = settings.uv.indexes.length === 0 && settings.pip.others.some(([name]) => name === "no-index");
  const asksNoIndex = indexes.length > 0 ? indexes.every(({ flat }) => flat) : pipHasNoIndex;
  const env = {
    ...(isUv ? uvVariables(dependencies.folder) : pipVariables(dependencies.folder)),
    ...(indexes.length > 0 ? onlyIndexes(indexes, settings) : isUv && pipIndexesForUv(settings, lines)),
    ...run.env,
  };
  const flags = [
    ...(asksNoIndex ? ["--no-index"] : []),
    ...(isUv ? [] : ["--no-input", "--disable-pip-version-check"]),
  ];
  await runTool({
    command,
    args: [...first, ...args, ...flags],
    cwd: dependencies.folder,
    env,
    timeout: options.timeout,
    explain,
  });
}
