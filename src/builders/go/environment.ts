import { writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Architecture } from "../../aws/lambda/runtimes.ts";
import { currentEnv, homeFolder } from "../../system/context.ts";
import { ShipError } from "../../system/errors.ts";
import { isFile } from "../../system/files/lookup.ts";
import { listSome } from "../../system/text.ts";
import type { BuildContext } from "../builder.ts";
import { readText } from "../inputs/text-files.ts";

/** A machine's settings that would change the binary. GOPROXY and the like stay. */
const UNSET = ["GOFLAGS", "GOEXPERIMENT", "GO_EXTLINK_ENABLED", "GO_LDSO", "GOROOT_FINAL", "GOCOMPILEDEBUG"];

/** The variables to run `go build` with. `folder` is empty. */
export function goVariables(
  architecture: Architecture,
  workFile: string | undefined,
  folder: string,
): NodeJS.ProcessEnv {
  // Go takes a variable that is empty or unset from the file that `go env -w` writes, so it gets a copy without these.
  const stored = join(folder, "env");
  const kept = storedLines().filter((line) => !UNSET.some((name) => line.startsWith(`${name}=`)));
  writeFileSync(stored, `${kept.join("\n")}\n`);
  return {
    ...Object.fromEntries(UNSET.map((name) => [name, undefined])),
    GOENV: stored,
    GOOS: "linux",
    GOARCH: architecture === "arm64" ? "arm64" : "amd64",
    GOAMD64: "v1",
    GOARM64: "v8.0",
    CGO_ENABLED: "0",
    GO111MODULE: "on",
    GOFIPS140: "off",
    GOWORK: workFile ?? "off",
  };
}

/** The version of Go that GOTOOLCHAIN asks for, if it names one. */
export function pinnedToolchain(): string | undefined {
  return /^go\d.*/.exec(settingOf("GOTOOLCHAIN"))?.[0];
}

/** Whoever set these expects them to count, and would get another program. */
export function refuseIgnoredFlags(tags: readonly string[], context: BuildContext): void {
  const isHeeded = (flag: string): boolean =>
    /^--?tags=(.*)/
      .exec(flag)?.[1]
      ?.split(",")
      .every((tag) => [...tags, "lambda.norpc", ""].includes(tag)) ?? false;
  const flags = settingOf("GOFLAGS").match(/(?<!\S)--?(tags|ldflags|gcflags|asmflags|overlay|modfile|pgo)\b\S*/g) ?? [];
  const ignored = [
    ...flags.filter((flag) => !isHeeded(flag)).map((flag) => `${flag.replace(/=.*/, "")} in GOFLAGS`),
    ...(settingOf("GOEXPERIMENT") ? ["GOEXPERIMENT"] : []),
  ];
  const code = "go-settings-ignored";
  if (ignored.length === 0 || context.allows(code)) return;
  throw new ShipError({
    code,
    message: `the go builder would ignore this machine's ${listSome(ignored)}`,
    fix: `use build.tags and build.ldflags, and unset it; or, to build without it, add allow: [${code}]`,
  });
}

function settingOf(name: string): string {
  return (
    currentEnv()[name] ||
    (storedLines()
      .findLast((line) => line.startsWith(`${name}=`))
      ?.slice(name.length + 1) ??
      "")
  );
}

function storedLines(): string[] {
  const { GOENV, APPDATA, XDG_CONFIG_HOME } = currentEnv();
  const homes: Record<string, string | undefined> = {
    win32: APPDATA,
    darwin: join(homeFolder(), "Library/Application Support"),
  };
  const file = GOENV || join(homes[process.platform] ?? (XDG_CONFIG_HOME || join(homeFolder(), ".config")), "go/env");
  return file !== "off" && isFile(file) ? readText(file).split("\n") : [];
}
