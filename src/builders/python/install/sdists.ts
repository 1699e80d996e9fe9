// A dependency without a wheel for the target is built from its sdist, and taken if that gives pure Python.

import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { codeOf, ShipError } from "../../../system/errors.ts";
import { sha256 } from "../../../system/hash.ts";
import { distributionsIn } from "../distributions.ts";
import { fileUrlOf, formatRequirement, type Index, type Installable, isPackage } from "../requirements/requirement.ts";
import { nameOf } from "../requirements/specifier.ts";
import { NO_COMPILERS } from "./environment.ts";
import { type Installer, type Job, runInstaller } from "./installer.ts";
import { installWithPip } from "./pip.ts";
import { installWithUv } from "./uv.ts";

/** Resolves to the scratch folder that it filled, and the packages that it built. */
export async function installWithSources(
  installer: Installer,
  given: Installable[],
  indexes: Index[],
  job: Job,
): Promise<{ folder: string; built: string[] }> {
  const isUv = installer[0] === "uv";
  const lacking = new Map<string, ShipError>();
  let lines = given;
  for (;;) {
    const built = [...lacking.keys()];
    const result = await (isUv
      ? installWithUv(lines, indexes, job, built)
      : installWithPip(installer, lines, indexes, job)
    ).catch(ShipError.from);
    if (typeof result === "string") {
      const native = distributionsIn(result).find(({ name, glibc }) => lacking.has(name) && glibc > 0);
      if (native) throw notPure(lacking.get(native.name) as ShipError);
      return { folder: result, built };
    }
    const name = result.code === "no-wheel" ? nameOf(/"(.+?)"/.exec(result.message)?.[1] ?? "") : undefined;
    if (name === undefined || lacking.has(name)) {
      const mentioned =
        name ?? built.findLast((each) => nameOf(result.detail?.replace(/\W+/g, "-") ?? "").includes(each));
      const cause = lacking.get(mentioned ?? "");
      throw cause && /^(no-wheel|install-failed)$/.test(result.code) ? notPure(cause, result) : result;
    }
    lacking.set(name, result);
    if (!isUv) lines = await withBuiltWheel(name, result, { installer, lines, indexes }, job);
  }
}

function notPure({ code, message, fix, detail }: ShipError, cause?: ShipError): ShipError {
  return new ShipError({
    code,
    message: `${message}, and no source that builds as pure Python`,
    fix,
    detail: cause?.detail ?? detail,
    cause,
  });
}

/** pip builds nothing for another platform, so the wheel is made first and then offered to it. */
async function withBuiltWheel(
  name: string,
  lack: ShipError,
  { installer, lines, indexes }: { installer: Installer; lines: Installable[]; indexes: Index[] },
  job: Job,
): Promise<Installable[]> {
  const isIt = (line: Installable): boolean => line.kind === "remote" && nameOf(line.line) === name;
  const own = lines.filter(isIt).map((line) => formatRequirement(line).replace(/;.*?(?=\s--hash|$)/, ""));
  const asked = /No matching distribution found for (\S+?);?(\s|$)/.exec(lack.detail ?? "")?.[1] ?? name;
  const settings = lines.filter((line) => line.kind !== "remote" && !isPackage(line)).map(formatRequirement);
  const [folder, wheels] = [job.context.scratchFolder(), job.context.scratchFolder()];
  const file = join(folder, "requirements.txt");
  writeFileSync(file, [...settings, ...(own.length > 0 ? own : [asked])].join("\n"));
  await runInstaller(installer, job, {
    args: ["wheel", "--no-deps", "--no-cache-dir", `--no-binary=${name}`, "--requirement", file, "--wheel-dir", wheels],
    lines,
    indexes,
    env: NO_COMPILERS,
    explain: () => ({ code: lack.code, message: lack.message, fix: lack.fix }),
  }).catch((error) => Promise.reject(codeOf(error) === lack.code ? notPure(lack, error) : error));
  const wheel = readdirSync(wheels).find((each) => each.endsWith("-any.whl"));
  if (wheel === undefined) throw notPure(lack);
  // pip has checked the sdist against the hashes that the line gives.
  const hash = ` --hash=sha256:${sha256(readFileSync(join(wheels, wheel)))}`;
  return [
    ...lines.map((line) =>
      isIt(line) && "line" in line && line.line.includes("--hash") ? { ...line, line: line.line + hash } : line,
    ),
    { kind: "index", option: "--find-links", url: fileUrlOf(wheels) },
  ];
}
