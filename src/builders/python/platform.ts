import type { Target } from "../../aws/lambda/runtimes.ts";
import { glibcOf } from "../../starts/native/operating-system.ts";
import { ShipError } from "../../system/errors.ts";
import { quote } from "../../system/text.ts";

/** What decides which wheels a function can load. */
export interface Platform {
  /** "3.13" */
  version: string;
  machine: "x86_64" | "aarch64";
  /** The minor version of glibc 2 that wheels may need. */
  glibc: number;
}

/** manylinux2014, which nearly every project publishes for. */
export const COMMON_GLIBC = 17;
export const AMAZON_LINUX_2_GLIBC = 26;

/** The names that manylinux tags had before they were numbered by glibc. */
export const MANYLINUX_NAMES: Record<number, string> = { 17: "manylinux2014", 12: "manylinux2010", 5: "manylinux1" };

export function platformOf({ runtime, architecture }: Target): Platform {
  const minor = /^python3\.(\d+)$/.exec(runtime ?? "")?.[1];
  if (minor === undefined) {
    throw new ShipError({
      code: "runtime-needed",
      message: `the python builder needs a Python runtime to choose wheels for${runtime ? `, not ${quote(runtime)}` : ""}`,
      fix: "set runtime on the package or in defaults, such as runtime: python3.13",
    });
  }
  const glibc = glibcOf(runtime);
  return { version: `3.${minor}`, machine: architecture === "arm64" ? "aarch64" : "x86_64", glibc };
}

export function describePlatform({ version, machine, glibc }: Platform): string {
  return `Python ${version} on Linux ${machine} (glibc 2.${glibc})`;
}

/** Lambda keeps a runtime at its newest patch release, so this is above any that a package can ask for. */
export function fullVersion({ version }: Platform): string {
  return `${version}.99`;
}

/** What the variables of a marker (`; sys_platform == "linux"`) are on Lambda. */
export function markerValues(platform: Platform): Record<string, string> {
  return {
    implementation_name: "cpython",
    implementation_version: fullVersion(platform),
    os_name: "posix",
    platform_machine: platform.machine,
    platform_python_implementation: "CPython",
    platform_release: "",
    platform_system: "Linux",
    platform_version: "",
    python_full_version: fullVersion(platform),
    python_version: platform.version,
    sys_platform: "linux",
  };
}
