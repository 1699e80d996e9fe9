import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { dump } from "js-yaml";
import { temporaryFolder } from "../../../system/context.ts";
import type { Manager } from "../lockfiles/lockfile.ts";
import { readYamlFile } from "../lockfiles/yaml.ts";
import { type PackageJson, type PnpmSettings, packageJsonIn } from "../package-json.ts";

export interface Wanted {
  /** As npm names it. */
  cpu: string;
  production: boolean;
  scripts: boolean;
}

/** How to make a manager lay out a flat tree of plain files, as npm does, for Linux with glibc. */
export interface NodeInstaller {
  /** Its settings, from the lockfile's folder. They go into the copy, and into no fingerprint: they hold tokens. */
  settings: readonly string[];
  /** Whether it also reads settings in the folders above. */
  inherits?: boolean;
  /** Adjusts the copy in `root`, and says what to run there. */
  prepare(root: string, wanted: Wanted): { runs: string[][]; env?: NodeJS.ProcessEnv };
  /** The lines of its output that say that package.json is ahead of the lockfile. */
  stale: RegExp;
  /** What another major version of the program says to these commands. */
  wrongVersion?: RegExp;
}

// `scripts: true` keeps to a project's own list of the dependencies that may run scripts. Without one, all may.

const npm: NodeInstaller = {
  settings: [".npmrc"],
  prepare: (root, { cpu, production, scripts }) => ({
    runs: [
      [
        ...["ci", production ? "--omit=dev" : "--include=dev", "--include=optional", "--include=peer"],
        ...["--os=linux", `--cpu=${cpu}`, "--libc=glibc", `--ignore-scripts=${!scripts}`, "--engine-strict=false"],
        ...["--no-audit", "--no-fund", "--no-update-notifier"],
      ],
    ],
    // As a flag, older versions would refuse it.
    env: scripts && !packageJsonIn(root).allowScripts ? { npm_config_dangerously_allow_all_scripts: "true" } : {},
  }),
  stale: /are in sync|\b(Missing|Invalid): /,
};

const PNPM_ALLOW_LISTS = [
  "onlyBuiltDependencies",
  "onlyBuiltDependenciesFile",
  "neverBuiltDependencies",
  "allowBuilds",
];

const pnpm: NodeInstaller = {
  settings: [".npmrc"],
  prepare: (root, { cpu, production, scripts }) => {
    const file = join(root, "pnpm-workspace.yaml");
    const settings = readYamlFile<PnpmSettings>(file);
    const packageJson = packageJsonIn(root);
    const hasList = PNPM_ALLOW_LISTS.some((key) => settings[key] ?? packageJson.pnpm?.[key]);
    const supportedArchitectures = { os: ["linux"], cpu: [cpu], libc: ["glibc"] };
    // pnpm 9 reads its settings from package.json and flags, and pnpm 12 from this file.
    const layout = { nodeLinker: "hoisted", packageImportMethod: "copy", optional: true };
    const builds = { ignoreScripts: !scripts, strictDepBuilds: false, engineStrict: false, sideEffectsCache: false };
    const all = scripts && !hasList && { dangerouslyAllowAllBuilds: true };
    writeFileSync(file, dump({ packages: ["."], ...settings, ...layout, ...builds, ...all, supportedArchitectures }));
    writePackageJson(root, { ...packageJson, pnpm: { ...packageJson.pnpm, supportedArchitectures } });
    const flags = Object.entries({ ...layout, ...builds }).map(
      ([key, value]) => `--config.${key.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}=${value}`,
    );
    // NODE_ENV must not decide.
    return {
      runs: [["install", "--frozen-lockfile", ...(production ? ["--prod"] : []), ...flags]],
      env: { NODE_ENV: undefined },
    };
  },
  stale:
    /OUTDATED_LOCKFILE|LOCKFILE_CONFIG_MISMATCH|not up to date|specifiers in the lockfile|^\s*[*-] .*(added|removed|mismatched|lockfile:)/,
};

const yarnClassic: NodeInstaller = {
  settings: [".npmrc", ".yarnrc", ".yarn/releases"],
  inherits: true,
  prepare: (root, { cpu, production, scripts }) => {
    writePackageJson(root, { ...packageJsonIn(root), installConfig: undefined });
    // It cannot be told a platform. It installs for all of them, and the others are removed afterwards.
    const isNative = process.platform === "linux" && process.arch === cpu;
    // Two installs at once corrupt its cache.
    const mutex = `--mutex=file:${join(temporaryFolder(), `lambda-ship-yarn-${process.getuid?.() ?? "user"}`)}`;
    const flags = ["--frozen-lockfile", "--non-interactive", "--ignore-engines", `--production=${production}`, mutex];
    return {
      runs: [
        ["install", ...flags, ...(isNative ? [] : ["--ignore-platform"]), ...(scripts ? [] : ["--ignore-scripts"])],
      ],
      env: { YARN_IGNORE_SCRIPTS: String(!scripts), npm_config_ignore_scripts: String(!scripts) },
    };
  },
  stale: /lockfile needs to be updated/,
  wrongVersion: /YN0050|Unknown Syntax Error/,
};

const yarn: NodeInstaller = {
  settings: [".yarnrc.yml", ".env.yarn", ".yarn/releases", ".yarn/plugins", ".yarn/cache"],
  inherits: true,
  prepare: (root, { cpu, scripts }) => {
    const file = join(root, ".yarnrc.yml");
    const supportedArchitectures = { os: ["linux"], cpu: [cpu], libc: ["glibc"] };
    writeFileSync(file, dump({ ...readYamlFile(file), supportedArchitectures }));
    const hasList = Object.values(packageJsonIn(root).dependenciesMeta ?? {}).some(({ built }) => built === true);
    return {
      // Yarn 1 would ignore this lockfile and succeed. It has no such command, and fails.
      runs: [
        ["plugin", "runtime"],
        ["install", "--immutable", ...(scripts ? [] : ["--mode=skip-build"])],
      ],
      env: {
        YARN_NODE_LINKER: "node-modules",
        YARN_NM_MODE: "classic",
        YARN_NM_HOISTING_LIMITS: "none",
        // A committed cache may lack the target's binaries.
        YARN_ENABLE_IMMUTABLE_CACHE: "false",
        YARN_ENABLE_TELEMETRY: "false",
        ...(scripts && !hasList && { YARN_ENABLE_SCRIPTS: "true" }),
      },
    };
  },
  stale: /YN0028|YN0085/,
  wrongVersion: /Command "plugin" not found|the current global version of Yarn is 1/,
};

const bun: NodeInstaller = {
  settings: [".npmrc", "bunfig.toml"],
  prepare: (root, { cpu, scripts }) => {
    const install = [
      "install",
      "--frozen-lockfile",
      "--linker=hoisted",
      "--backend=copyfile",
      "--os=linux",
      `--cpu=${cpu}`,
    ];
    const trustsAll = scripts && packageJsonIn(root).trustedDependencies === undefined;
    return {
      runs: [[...install, ...(scripts ? [] : ["--ignore-scripts"])], ...(trustsAll ? [["pm", "trust", "--all"]] : [])],
    };
  },
  stale: /lockfile had changes/,
};

export const INSTALLERS: Record<Manager, NodeInstaller> = { npm, pnpm, "yarn-classic": yarnClassic, yarn, bun };

export function writePackageJson(folder: string, packageJson: PackageJson & Record<string, unknown>): void {
  writeFileSync(join(folder, "package.json"), JSON.stringify(packageJson));
}
