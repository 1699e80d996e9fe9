import { readdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { type Problem, ShipError } from "../../system/errors.ts";
import { isOnPath } from "../../system/subprocess.ts";
import { quote } from "../../system/text.ts";
import type { BuildContext } from "../builder.ts";
import { isFile, show } from "../shared/locations.ts";
import { runTool, toolMissing } from "../shared/tool.ts";
import { type Dependencies, filesAt, type PythonOptions } from "./dependencies.ts";
import { normalize } from "./normalize.ts";
import { type Platform, pipMarkerPatch, pipPlatformFlags, uvPlatformFlags } from "./platform.ts";
import { formatRequirement, type Requirement } from "./requirements.ts";

interface Job {
  dependencies: Dependencies;
  platform: Platform;
  options: PythonOptions;
  context: BuildContext;
}

/** A program, and the arguments that come before ours. */
type Installer = readonly [string, ...string[]];

const PIPS: readonly Installer[] = [["pip3"], ["pip"], ["python3", "-m", "pip"], ["python", "-m", "pip"]];

/** How uv, then pip, say that a package has nothing to install for the platform. */
const NO_WHEEL = [
  /([\w.-]+)(?:\[\S*\])?(?:[<>=!~]\S*)? (?:has|have) no (?:usable wheels|wheels with a matching)/,
  /Wheels are required for `([\w.-]+)/,
  /Building source distributions (?:for|is disabled.*?) `([\w.-]+)/,
  /Failed to (?:download and )?build `([\w.-]+).*Building source distributions/,
  /([\w.]+)-[^\s/]+\.whl(?:\S* is not a supported wheel|\S* (?:dependency )?is incompatible)/,
];
const PIP_FOUND_NOTHING = /No matching distribution found for ([\w.-]+)/;

/** Installs into a scratch folder, and returns it. */
export async function install(job: Job): Promise<string> {
  const { dependencies, platform, options, context } = job;
  const installer = chooseInstaller(dependencies.lock === undefined ? options.installer : "uv");
  const [command, ...first] = installer;
  const { lines, uvFlags } = await dependencies.list();
  const requirements: Requirement[] = [];
  for (const line of lines) {
    requirements.push(
      line.kind === "project" ? { ...line, location: await buildWheel(line.location, installer, job) } : line,
    );
  }

  const work = context.scratchFolder();
  const target = context.scratchFolder();
  const file = writeRequirements(requirements, work);
  const common = ["--requirement", file, "--target", target, "--only-binary=:all:"];
  const run = { command, cwd: dependencies.folder, timeout: options.timeout };
  const explain = (output: string): Omit<Problem, "detail"> => explainFailure(output, command, platform);

  if (command === "uv") {
    // Hard links would let a change to uv's cache reach ours.
    const flags = [...uvPlatformFlags(platform), "--link-mode=copy", ...(context.refresh ? ["--refresh"] : [])];
    await runTool({ ...run, args: ["pip", "install", ...common, ...flags, ...uvFlags], explain });
  } else {
    writeFileSync(join(work, "sitecustomize.py"), pipMarkerPatch(platform));
    const flags = [...pipPlatformFlags(platform), "--no-compile", "--no-input", "--disable-pip-version-check"];
    const env = { PYTHONPATH: work, PIP_USER: "0", PIP_REQUIRE_VIRTUALENV: "0" };
    await runTool({ ...run, args: [...first, "install", ...common, ...flags], env, explain });
  }
  normalize(target, context);
  return target;
}

/** Returns the requirements file, which includes that of the constraints. */
function writeRequirements(requirements: readonly Requirement[], folder: string): string {
  const isConstraint = (requirement: Requirement): boolean => "line" in requirement && requirement.isConstraint;
  const format = (chosen: Requirement[]): string => chosen.map((line) => `${formatRequirement(line)}\n`).join("");
  const file = join(folder, "requirements.txt");
  writeFileSync(join(folder, "constraints.txt"), format(requirements.filter(isConstraint)));
  writeFileSync(file, `${format(requirements.filter((line) => !isConstraint(line)))}-c constraints.txt\n`);
  return file;
}

function chooseInstaller(wanted: PythonOptions["installer"]): Installer {
  const candidates: Installer[] = [...(wanted === "pip" ? [] : [["uv"] as const]), ...(wanted === "uv" ? [] : PIPS)];
  const found = candidates.find(([program]) => isOnPath(program));
  if (found === undefined) throw toolMissing(wanted ?? "uv");
  return found;
}

/** Builds from a copy, since build back ends write into the project. */
async function buildWheel(project: string, [command, ...first]: Installer, job: Job): Promise<string> {
  const { dependencies, options, context } = job;
  const inCopy = filesAt(project, context).copyTo(context.scratchFolder(), [
    isFile(project) ? dirname(project) : project,
  ]);
  const output = context.scratchFolder();
  const args =
    command === "uv"
      ? ["build", "--wheel", "--no-sources", "--out-dir", output]
      : [...first, "wheel", "--no-deps", "--no-input", "--wheel-dir", output];
  const fix = "correct what its build reports, or require a wheel of it";
  await runTool({
    command,
    args: [...args, inCopy(project)],
    cwd: dependencies.folder,
    timeout: options.timeout,
    explain: () => ({ code: "install-failed", message: `cannot build a wheel of ${show(project)}`, fix }),
  });
  const wheel = readdirSync(output).find((name) => name.endsWith("-any.whl"));
  if (wheel !== undefined) return join(output, wheel);
  throw new ShipError({
    code: "no-wheel",
    message: `${show(project)} has native code, which would be compiled for this machine and not for Lambda`,
    fix: "build a manylinux wheel of it, and require that",
  });
}

function explainFailure(output: string, command: string, platform: Platform): Omit<Problem, "detail"> {
  const text = output.replace(/[\s│├╰─▶×]+/g, " ");
  const wanted = `Python ${platform.version} on Linux ${platform.machine} (glibc 2.${platform.glibc})`;
  const fix = "choose a version that has one, or build the wheel yourself and add --find-links with its folder";
  const name = NO_WHEEL.map((pattern) => pattern.exec(text)?.[1]).find(Boolean);
  if (name) return { code: "no-wheel", message: `${quote(name)} has no wheel for ${wanted}`, fix };
  // pip says the same of a package that does not exist, and of an index that it cannot reach.
  const unfound = /Retrying|Could not fetch URL|401 Error/.test(text) ? undefined : PIP_FOUND_NOTHING.exec(text)?.[1];
  if (unfound) {
    const message = `pip found no wheel of ${quote(unfound)} for ${wanted}`;
    return { code: "no-wheel", message, fix: `check its name, its version and the index; else ${fix}` };
  }
  return {
    code: "install-failed",
    message: `${command} could not install the dependencies for ${wanted}`,
    fix:
      command === "uv"
        ? "correct what uv reports; if your index is set in pip's configuration, which uv does not read, set build.installer to pip"
        : "correct what pip reports",
  };
}
