import type { Target } from "../../lambda/runtimes.ts";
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

export function platformOf({ runtime, architecture }: Target): Platform {
  const minor = /^python3\.(\d+)$/.exec(runtime ?? "")?.[1];
  if (minor === undefined) {
    throw new ShipError({
      code: "runtime-needed",
      message: `the python builder needs a Python runtime to choose wheels for${runtime ? `, not ${quote(runtime)}` : ""}`,
      fix: "set runtime on the package or in defaults, such as runtime: python3.13",
    });
  }
  // Amazon Linux 2023 has glibc 2.34. Amazon Linux 2 has 2.26, and the newest tag below that in wide use is 2.17.
  const glibc = Number(minor) >= 12 ? 34 : 17;
  return { version: `3.${minor}`, machine: architecture === "arm64" ? "aarch64" : "x86_64", glibc };
}

export function uvPlatformFlags({ version, machine, glibc }: Platform): string[] {
  return [`--python-version=${version}`, `--python-platform=${machine}-manylinux_2_${glibc}`];
}

/** pip takes each tag literally, so all are listed, best first. */
export function pipPlatformFlags({ version, machine, glibc }: Platform): string[] {
  const aliases: Record<number, string> = { 17: "manylinux2014", 12: "manylinux2010", 5: "manylinux1" };
  const tags: string[] = [];
  for (let minor = glibc; minor >= (machine === "x86_64" ? 5 : 17); minor--) {
    tags.push(`manylinux_2_${minor}`, ...[aliases[minor] ?? []].flat());
  }
  const platforms = [...tags, "linux"].map((tag) => `--platform=${tag}_${machine}`);
  return [`--python-version=${version}`, "--implementation=cp", ...platforms];
}

/**
 * A sitecustomize.py for pip, which evaluates markers (`; sys_platform == "linux"`) for the machine that it runs on,
 * whatever `--platform` says, and has no flag for it.
 */
export function pipMarkerPatch({ version, machine }: Platform): string {
  const markers = {
    implementation_name: "cpython",
    implementation_version: `${version}.0`,
    os_name: "posix",
    platform_machine: machine,
    platform_python_implementation: "CPython",
    platform_release: "",
    platform_system: "Linux",
    platform_version: "",
    python_full_version: `${version}.0`,
    python_version: version,
    sys_platform: "linux",
  };
  return `from pip._vendor.packaging import markers\nmarkers.default_environment = lambda: ${JSON.stringify(markers)}\n`;
}
