import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { elf } from "../../rig/binaries.ts";
import { baseEnv, rigDir } from "../../rig/environment.ts";
import { casesOf } from "../../rig/long.ts";
import { succeed } from "../../rig/process.ts";
import { temporaryFolder } from "../../rig/project.ts";
import { unzip } from "../../rig/zip.ts";
import { startRegistry, TOKEN } from "./support.ts";

export const json = JSON.stringify;
export const tools = join(rigDir, "tools/node");
export const MANAGERS = casesOf(
  ["npm12", "pnpm12", "yarn1", "yarn4", "bun"],
  ["npm10", "npm11", "pnpm9", "pnpm10", "pnpm11"],
);

export const programOf = (manager) => manager.replace(/\d+$/, "");
export const siblingRange = (manager) => (/^(npm|yarn1)/.test(manager) ? "*" : "workspace:*");

export function startNodeRegistry() {
  const simple = (name, code, more = {}, files = {}) => [
    { name, version: "1.0.0", ...more },
    { "index.js": code, ...files },
  ];
  const binary = (name, cpu, more) => [{ name, version: "1.0.0", os: ["linux"], ...more }, { "core.node": elf(cpu) }];
  const builds = { "native-x64": "1.0.0", "native-arm64": "1.0.0", "native-arm64-musl": "1.0.0" };
  const usesWord = { dependencies: { word: "1.0.0" } };
  return startRegistry([
    simple("word", "module.exports = 'one';\n"),
    simple("word", "module.exports = 'two';\n", { version: "2.0.0" }),
    simple("word", "module.exports = 'three';\n", { version: "3.0.0" }),
    simple("old", "try { require('stray') } catch {}\nmodule.exports = require('word')", usesWord),
    simple("reader", "require('word'); module.exports = __dirname + '/data.txt'", usesWord, { "data.txt": "" }),
    simple("reader", "module.exports = ''", { version: "2.0.0" }),
    simple("stray", "globalThis.stray = true"),
    simple("@private/secret", "module.exports = 'private'"),
    simple("devtool", "module.exports = 'dev'"),
    simple("linter", "", { dependencies: { word: "3.0.0" } }),
    simple(
      "@acme/tsconfig",
      "",
      {},
      { "tsconfig.json": json({ compilerOptions: { paths: { "@/*": ["${configDir}/src/*"] } } }) },
    ),
    simple("native", "module.exports = require('word')", { optionalDependencies: builds, ...usesWord }),
    simple("scripted", "", { scripts: { install: "echo $npm_config_target_arch > built" } }),
    binary("native-x64", "x86_64", { cpu: ["x64"] }),
    binary("native-arm64", "arm64", { cpu: ["arm64"], libc: ["glibc"] }),
    binary("native-arm64-musl", "arm64", { cpu: ["arm64"], libc: ["musl"] }),
  ]);
}

/** A machine with empty caches and one package manager, behind a script that logs each call. */
export function nodeMachine(manager, registry) {
  const home = temporaryFolder();
  const log = join(home, "calls");
  const program = programOf(manager);
  const real = join(tools, manager, "node_modules/.bin", program);
  writeFileSync(join(home, program), `#!/bin/sh\necho "${program} $1" >> '${log}'\nexec '${real}' "$@"\n`, {
    mode: 0o755,
  });
  // Where each of them looks for the user's registry.
  writeFileSync(join(home, ".npmrc"), `registry=${registry.url}/\nupdate-notifier=false\naudit=false\n`);
  writeFileSync(join(home, ".yarnrc"), `registry "${registry.url}/"\ndisable-self-update-check true\n`);
  const yarn = {
    npmRegistryServer: registry.url,
    unsafeHttpWhitelist: ["127.0.0.1"],
    enableTelemetry: false,
    npmMinimalAgeGate: 0,
  };
  writeFileSync(join(home, ".yarnrc.yml"), json(yarn));
  const env = {
    HOME: home,
    PATH: [home, join(tools, "node24/bin"), baseEnv.PATH].join(delimiter),
    NODE_ENV: "production",
    YARN_CACHE_FOLDER: manager === "yarn1" ? join(home, "cache") : undefined,
    DO_NOT_TRACK: "1",
    pnpm_config_update_notifier: "false",
    pnpm_config_minimum_release_age: "0",
  };
  /** The calls since the last time this was asked. */
  const calls = () => {
    const lines = existsSync(log) ? readFileSync(log, "utf8").trim().split("\n") : [];
    rmSync(log, { force: true });
    return lines;
  };
  return { env, calls };
}

/** The files that make `members` a workspace, and give it the registry's private scope. */
export function workspaceFiles(manager, registry, members, packageJson = {}) {
  const url = `${registry.url}/private/`;
  return {
    "package.json": json({ name: "root", private: true, workspaces: members, ...packageJson }),
    ...(manager.startsWith("pnpm") && { "pnpm-workspace.yaml": json({ packages: members }) }),
    ...(manager === "yarn4"
      ? {
          ".yarnrc.yml": json({
            npmScopes: { private: { npmRegistryServer: url, npmAuthToken: TOKEN, npmMinimalAgeGate: 0 } },
          }),
        }
      : { ".npmrc": `@private:registry=${url}\n${url.slice("http:".length)}:_authToken=${TOKEN}\n` }),
  };
}

/** Makes or updates the lockfile as a developer would. What that installs stays behind in the checkout. */
export async function install(project, manager, cwd = ".") {
  if (manager === "yarn4" && !project.exists(join(cwd, "yarn.lock"))) project.write({ [join(cwd, "yarn.lock")]: "" });
  const flags = manager === "yarn4" ? ["--mode=skip-build"] : ["--ignore-scripts"];
  await project.exec(programOf(manager), ["install", ...flags], { cwd, env: { NODE_ENV: undefined } });
  return project;
}

/** What the handler returns, away from any node_modules. */
export async function invoke(zip, file = "index.js") {
  const code = `import("./${file}").then((module) => console.log((module.handler ?? module.default.handler)()))`;
  return (await succeed("node", ["-e", code], { cwd: await unzip(zip) })).trim();
}
