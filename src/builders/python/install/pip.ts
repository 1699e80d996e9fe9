import { writeFileSync } from "node:fs";
import { join } from "node:path";
import {
  AMAZON_LINUX_2_GLIBC,
  COMMON_GLIBC,
  fullVersion,
  MANYLINUX_NAMES,
  markerValues,
  type Platform,
} from "../platform.ts";
import type { Index, Installable } from "../requirements/requirement.ts";
import { pipConfigFiles } from "../settings/pip.ts";
import { installArguments } from "./arguments.ts";
import { explainFailure } from "./failure.ts";
import { type Installer, type Job, runInstaller } from "./installer.ts";

/** Returns the scratch folder that it filled. */
export async function installWithPip(
  installer: Installer,
  lines: Installable[],
  indexes: Index[],
  job: Job,
): Promise<string> {
  const { platform, context, dependencies } = job;
  const [target, hooks] = [context.scratchFolder(), context.scratchFolder()];
  writeFileSync(join(hooks, "sitecustomize.py"), startupScript(platform, pipConfigFiles(dependencies.folder)));
  const flags = [...platformFlags(platform), "--no-compile", ...(context.refresh ? ["--no-cache-dir"] : [])];
  await runInstaller(installer, job, {
    args: ["install", ...installArguments(lines, target, job), ...flags],
    lines,
    indexes,
    env: { PYTHONPATH: hooks },
    explain: (output) => explainFailure(output, installer[0], platform),
  });
  return target;
}

/** pip takes each tag literally, so all are listed, best first. */
function platformFlags(platform: Platform): string[] {
  const { machine, glibc } = platform;
  const oldest = machine === "x86_64" ? 5 : COMMON_GLIBC;
  const minors = Array.from({ length: glibc - oldest + 1 }, (_, step) => glibc - step);
  // On Amazon Linux 2, uv takes a newer wheel only if there is no manylinux2014 one, and pip must agree.
  if (glibc === AMAZON_LINUX_2_GLIBC) minors.push(...minors.splice(0, glibc - COMMON_GLIBC));
  const tags = minors.flatMap((minor) => [`manylinux_2_${minor}`, MANYLINUX_NAMES[minor] ?? []].flat());
  const platforms = [...tags, "linux"].map((tag) => `--platform=${tag}_${machine}`);
  return [`--python-version=${fullVersion(platform)}`, "--implementation=cp", ...platforms];
}

/**
 * pip evaluates markers for the machine that it runs on, whatever `--platform` says, and has no flag for it. And behind
 * a shim such as pyenv's it can have a config file that is not among those `known` to the fingerprint.
 */
function startupScript(platform: Platform, known: readonly string[]): string {
  return `import os, sys
from pip._vendor.packaging import markers
markers.default_environment = lambda: ${JSON.stringify(markerValues(platform))}
own = os.path.join(sys.prefix, "pip.ini" if os.name == "nt" else "pip.conf")
is_read = os.path.isfile(own) and os.environ.get("PIP_CONFIG_FILE") != os.devnull
if is_read and not any(os.path.samefile(own, file) for file in ${JSON.stringify(known)}):
    print(f"lambda-ship cannot tell beforehand that pip reads {own}: name it in PIP_CONFIG_FILE", flush=True)
    os._exit(1)
`;
}
