// The tools get ECR's token in a private copy of the user's login file. So their other logins still work for base
// images, and the token is in no argument, keychain or lasting file.

import { readdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { RegistryLogin } from "../../aws/ecr/registry.ts";
import { currentEnv, homeFolder } from "../../system/context.ts";
import { isFile, isFolder } from "../../system/files/lookup.ts";
import { parseFile } from "../inputs/text-files.ts";

interface LoginFile {
  auths?: Record<string, unknown>;
  credHelpers?: Record<string, string>;
}

/** Fills `folder` for use as DOCKER_CONFIG. */
export function writeDockerConfig(folder: string, login: RegistryLogin): void {
  const own = dockerFolder();
  // Plugins, contexts and builders are found beside config.json.
  for (const name of isFolder(own) ? readdirSync(own) : []) {
    if (isFolder(join(own, name))) symlinkSync(join(own, name), join(folder, name), "junction");
  }
  const config = withLogin([join(own, "config.json")], login);
  // An empty helper makes Docker read this registry's login from the file, even where credsStore is set.
  const credHelpers = { ...config.credHelpers, [login.url.host]: "" };
  writePrivately(join(folder, "config.json"), { ...config, credHelpers });
}

/** Writes the `--authfile` of Podman and buildah into `folder`, and returns its path. */
export function writeAuthFile(folder: string, login: RegistryLogin): string {
  const { REGISTRY_AUTH_FILE: chosen, XDG_CONFIG_HOME: settings, XDG_RUNTIME_DIR: runtime } = currentEnv();
  const usual = [
    join(dockerFolder(), "config.json"),
    join(settings || join(homeFolder(), ".config"), "containers/auth.json"),
    runtime ? join(runtime, "containers/auth.json") : `/run/containers/${process.getuid?.()}/auth.json`,
  ];
  const { auths, credHelpers } = withLogin(chosen ? [chosen] : usual, login);
  const path = join(folder, "auth.json");
  writePrivately(path, { auths, credHelpers });
  return path;
}

/** Later files win, and `login` replaces whatever they say of its registry. */
function withLogin(paths: readonly string[], { url: { host }, token }: RegistryLogin): Required<LoginFile> {
  const files = paths.filter(isFile).map((path) => parseFile<LoginFile>(path, (text) => JSON.parse(text || "{}")));
  const others = <T>(pick: (file: LoginFile) => Record<string, T> | undefined): Record<string, T> =>
    Object.fromEntries(
      files.flatMap((file) => Object.entries(pick(file) ?? {})).filter(([key]) => !key.split("/").includes(host)),
    );
  return {
    ...files.at(-1),
    auths: { ...others((file) => file.auths), [host]: { auth: token } },
    credHelpers: others((file) => file.credHelpers),
  };
}

function dockerFolder(): string {
  return currentEnv().DOCKER_CONFIG || join(homeFolder(), ".docker");
}

function writePrivately(path: string, content: LoginFile): void {
  writeFileSync(path, JSON.stringify(content), { mode: 0o600 });
}
