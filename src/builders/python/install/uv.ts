import { basename } from "node:path";
import { codeOf } from "../../../system/errors.ts";
import { type Distribution, distributionsIn } from "../distributions.ts";
import { AMAZON_LINUX_2_GLIBC, COMMON_GLIBC, fullVersion } from "../platform.ts";
import { formatRequirement, type Index, type Installable, isPackage } from "../requirements/requirement.ts";
import { nameOf } from "../requirements/specifier.ts";
import { installArguments } from "./arguments.ts";
import { NO_COMPILERS } from "./environment.ts";
import { explainFailure, noWheel } from "./failure.ts";
import { type Job, runInstaller } from "./installer.ts";

/** uv has no target between manylinux2014 and this. */
const NEXT_UV_GLIBC = 28;

/** Returns the scratch folder that it filled. The packages in `fromSource` are built from their sdists. */
export async function installWithUv(
  lines: Installable[],
  indexes: Index[],
  job: Job,
  fromSource: readonly string[] = [],
): Promise<string> {
  const { platform, context, dependencies, inputs, settings } = job;
  const isLocked = dependencies.origin !== "requirements";
  // uv would serve a wheel that was rebuilt under the same version from its cache. --reinstall implies
  // --refresh, which uv refuses offline.
  const local = new Set([...inputs.wheels].map((wheel) => nameOf(basename(wheel).split("-")[0] as string)));
  const refresh = context.refresh ? ["--reinstall"] : [...local].map((name) => `--reinstall-package=${name}`);
  const hasCutoff = settings.uv.others.some(([name]) => name === "exclude-newer");
  const run = (wanted: Installable[], target: string, glibc: number, more: string[] = []): Promise<void> =>
    runInstaller(["uv"], job, {
      args: [
        ...["pip", "install", ...installArguments([...wanted, ...(isLocked ? pinsOf(wanted) : [])], target, job)],
        ...[`--python-version=${fullVersion(platform)}`, `--python-platform=${platform.machine}-manylinux_2_${glibc}`],
        // Hard links would let a change to uv's cache reach ours.
        ...["--link-mode=copy", ...refresh, ...more],
        // What is built without a compiler must not stay in the user's cache.
        ...fromSource.map((name) => `--no-binary=${name}`),
        ...(fromSource.length > 0 ? ["--no-cache"] : []),
        ...(isLocked ? ["--index-strategy=unsafe-first-match"] : []),
        // Another manager's lockfile was not made under uv's cutoff.
        ...(dependencies.origin === "lockfile" && hasCutoff ? ["--exclude-newer=false"] : []),
      ],
      lines,
      indexes,
      env: fromSource.length > 0 ? NO_COMPILERS : {},
      explain: (output) => explainFailure(output, "uv", platform),
    });

  if (platform.glibc !== AMAZON_LINUX_2_GLIBC) {
    const target = context.scratchFolder();
    await run(lines, target, platform.glibc);
    return target;
  }

  /** Whether `target` now has a wheel of this version that Amazon Linux 2 can load. */
  const makeLoadable = async ({ name, version, glibc }: Distribution, target: string): Promise<boolean> => {
    if (glibc <= COMMON_GLIBC) return true;
    const named = lines.filter((line) => isPackage(line) && nameOf(formatRequirement(line)) === name);
    const pin = `${name}==${version}`;
    const wanted = [...lines.filter((line) => !isPackage(line)), ...named, requirement(pin, named.length > 0)];
    try {
      await run(wanted, target, COMMON_GLIBC, [`--reinstall-package=${name}`, ...(isLocked ? [] : ["--no-deps"])]);
      return true;
    } catch (error) {
      if (codeOf(error) === "no-wheel") return glibc <= platform.glibc;
      throw error;
    }
  };
  // Install for the next target up, swap the wheels that are too new, and resolve again without versions that have no other.
  const refused: Distribution[] = [];
  for (;;) {
    const target = context.scratchFolder();
    const without = refused.map(({ name, version }) => requirement(`${name}!=${version}`, true));
    await run([...lines, ...without], target, NEXT_UV_GLIBC).catch((error: unknown) => {
      const last = refused.at(-1);
      throw last ? noWheel(last.name, platform) : error;
    });
    const before = refused.length;
    for (const each of distributionsIn(target)) {
      if (await makeLoadable(each, target)) continue;
      if (refused.some(({ name, version }) => name === each.name && version === each.version))
        throw noWheel(each.name, platform);
      refused.push(each);
    }
    if (refused.length === before) return target;
  }
}

/** As constraints, which hold even where the project's `override-dependencies` replace a requirement. */
function pinsOf(lines: readonly Installable[]): Installable[] {
  const pins = lines.flatMap((line) => (line.kind === "remote" && /^[\w.-]+==[^\s;]+/.exec(line.line)?.[0]) || []);
  return pins.map((pin) => requirement(pin, true));
}

function requirement(line: string, isConstraint: boolean): Installable {
  return { kind: "remote", line, isConstraint };
}
