// Each version of Go makes other bytes, so the store pins the one that first built a go.mod.

import type { PackageFile } from "../../archive/package-file.ts";
import type { Versions } from "../../store/records/pins.ts";
import { codeOf, ShipError } from "../../system/errors.ts";
import { findUp } from "../../system/files/lookup.ts";
import { sha256 } from "../../system/hash.ts";
import type { Pinned, Pinning } from "../builder.ts";
import { goModulesIn, STANDARD_LIBRARY } from "../contents/go.ts";
import { readText } from "../inputs/text-files.ts";

const NAME = /^go\d+\.\d+(\.\d+|(rc|beta)\d+)?$/;
const CANNOT_BE_HAD = /toolchain not available|golang\.org\/toolchain@|download go\d|cannot find "go\d/;
const TOO_OLD = /requires go >= /;

export function pinningOf(main: string, binary: () => PackageFile): Pinning {
  const words = readText(findUp(main, "go.mod") as string)
    .replace(/\/\/.*/g, "")
    .match(/\S+/g);
  const versionsIn: Pinning["versionsIn"] = (contents): Versions => {
    const go = contents.find(({ ecosystem, name }) => ecosystem === "golang" && name === STANDARD_LIBRARY)?.version;
    return go ? { go } : {};
  };
  return { key: sha256(JSON.stringify(words)), versionsIn, result: () => versionsIn(goModulesIn(binary())) };
}

/** Calls `compile` with the value for GOTOOLCHAIN, and makes sure that Go heeded it. */
export async function withPinnedGo(
  pinned: Pinned | undefined,
  compile: (toolchain: string | undefined) => Promise<PackageFile>,
): Promise<PackageFile> {
  const wanted = pinned?.versions.go;
  if (wanted === undefined || !NAME.test(wanted)) return compile(undefined);
  try {
    const binary = await compile(wanted);
    if (goModulesIn(binary)[0]?.version === wanted) return binary;
    throw unavailable(wanted, "This machine's go ignores GOTOOLCHAIN.");
  } catch (error) {
    const output = (codeOf(error) === "build-failed" && (error as ShipError).detail) || "";
    if (pinned?.isGuess && TOO_OLD.test(output)) return compile(undefined);
    throw CANNOT_BE_HAD.test(output) || TOO_OLD.test(output) ? unavailable(wanted, output) : error;
  }
}

function unavailable(version: string, detail: string): ShipError {
  return new ShipError({
    code: "pin-unavailable",
    message: `the team builds it with ${version}, which cannot be used here`,
    detail,
    fix: `install ${version}, or let go download it; or move everyone to this machine's version with lambda-ship build --refresh`,
  });
}
