import { currentEnv } from "../../system/context.ts";
import { ShipError } from "../../system/errors.ts";
import { show } from "../../system/files/lookup.ts";
import { sha256 } from "../../system/hash.ts";
import { isNamedAsSecret } from "../../system/secrets.ts";
import { wildcardMatcher } from "../../system/wildcard.ts";
import type { OptionsOf } from "../../workspace/builders/options.ts";
import type { SourcePackage } from "../../workspace/workspace.ts";
import type { BuildContext } from "../builder.ts";
import { scriptsOf, variablesOfScript } from "./scripts.ts";

type Options = OptionsOf<"command">;

/** They say where tools, caches and registries are, and not what to build. docs/reference/environment.md lists them. */
const BASE_VARIABLES = `
  PATH HOME USER LOGNAME SHELL TERM TMPDIR TMP TEMP LANG LANGUAGE LC_* XDG_* LD_LIBRARY_PATH SSH_AUTH_SOCK
  SYSTEMROOT SYSTEMDRIVE WINDIR COMSPEC PATHEXT USERPROFILE USERNAME HOMEDRIVE HOMEPATH APPDATA LOCALAPPDATA
  PROGRAMDATA PROGRAMFILES* PROCESSOR_ARCHITECTURE NUMBER_OF_PROCESSORS DEVELOPER_DIR SDKROOT
  HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY
  SSL_CERT_FILE SSL_CERT_DIR *_CA_BUNDLE NODE_EXTRA_CA_CERTS GIT_SSL_CAINFO GIT_SSH GIT_SSH_COMMAND GIT_ASKPASS
  ASDF_DIR ASDF_DATA_DIR MISE_DATA_DIR NVM_DIR VOLTA_HOME PYENV_ROOT RBENV_ROOT SDKMAN_DIR VIRTUAL_ENV CONDA_PREFIX
  PNPM_HOME BUN_INSTALL COREPACK_HOME COREPACK_NPM_* NPM_TOKEN NODE_AUTH_TOKEN YARN_NPM_* YARN_REGISTRY YARN_CACHE_FOLDER
  NPM_CONFIG_*REGISTRY NPM_CONFIG_//* NPM_CONFIG_USERCONFIG NPM_CONFIG_CACHE NPM_CONFIG_CAFILE NPM_CONFIG_*PROXY
  PIP_*INDEX_URL PIP_CONFIG_FILE PIP_CACHE_DIR PIP_CERT PIP_TRUSTED_HOST NETRC
  UV_*INDEX* UV_CACHE_DIR UV_NATIVE_TLS UV_PYTHON_INSTALL_DIR POETRY_HOME POETRY_CACHE_DIR POETRY_HTTP_BASIC_*
  GOROOT GOPATH GOCACHE GOMODCACHE GOPROXY GOPRIVATE GONOPROXY GOSUMDB GONOSUMDB GOTOOLCHAIN
  CARGO_HOME RUSTUP_HOME CARGO_REGISTRIES_* CARGO_REGISTRY_* CARGO_HTTP_* CARGO_NET_*
  JAVA_HOME MAVEN_HOME M2_HOME GRADLE_USER_HOME DOTNET_ROOT DOTNET_CLI_* NUGET_PACKAGES GEM_HOME GEM_PATH
  DOCKER_HOST DOCKER_CONFIG DOCKER_CONTEXT DOCKER_CERT_PATH DOCKER_TLS_VERIFY`;

// Proxies and npm's settings are written in either case, and Windows does not tell them apart.
const isBase = wildcardMatcher(BASE_VARIABLES.toUpperCase().trim().split(/\s+/));
const SET_BY_US = /^LAMBDA_SHIP_(PACKAGE|RUNTIME|ARCHITECTURE)$/;
const SET_BY_SHELL =
  /^(_|PWD|OLDPWD|IFS|PPID|E?UID|RANDOM|LINENO|SECONDS|OPTARG|OPTIND|OSTYPE|BASH\w*|SHLVL|npm_(package|lifecycle)_\w+|PIPESTATUS|CD|ERRORLEVEL)$/;

/** All that the command sees, and the names whose values must stay out of our output. */
export function environmentOf(pkg: SourcePackage, options: Options): { env: NodeJS.ProcessEnv; passed: string[] } {
  // "*" does not say that every value is a secret.
  const isPassed = wildcardMatcher(options.passEnv?.filter((pattern) => pattern !== "*") ?? []);
  const inherited = Object.entries(currentEnv()).filter(([name]) => isDeclared(name, options));
  const env = {
    ...Object.fromEntries(inherited),
    LAMBDA_SHIP_PACKAGE: pkg.name,
    LAMBDA_SHIP_RUNTIME: pkg.target.runtime ?? "",
    LAMBDA_SHIP_ARCHITECTURE: pkg.target.architecture,
    ...(Array.isArray(options.env) ? {} : options.env),
  };
  return { env, passed: Object.keys(env).filter((name) => isPassed(name)) };
}

/** The part of the fingerprint that covers `env`. */
export function hashVariables(env: Options["env"] = []): Record<string, string | null> {
  const values = Array.isArray(env) ? env.map((name) => [name, currentEnv()[name]] as const) : Object.entries(env);
  return Object.fromEntries(values.map(([name, value]) => [name, value === undefined ? null : sha256(value)]));
}

/** A variable that `run` names and the command cannot see would silently be empty. */
export function requireDeclaredVariables(options: Options, folder: string, context: BuildContext): void {
  const code = "variable-undeclared";
  const refuse = (user: string, used: readonly string[], otherwise = ""): void => {
    const hidden = used.filter(
      (name) => !isDeclared(name, options) && !SET_BY_US.test(name) && !SET_BY_SHELL.test(name),
    );
    if (hidden.length === 0) return;
    const names = [...new Set(hidden)].join(", ");
    throw new ShipError({
      code,
      message: `${user} uses ${names}, which the command cannot see`,
      fix: `add env: [${names}] if the value changes the output, or passEnv: [${names}] if it does not, as for a token${otherwise}`,
    });
  };
  refuse("build.run", variablesIn(options.run));
  // A script often has a fallback for a variable, so only one that is set here shows a mistake.
  for (const { location, text } of context.allows(code) ? [] : scriptsOf(options.run, folder)) {
    const isSet = (name: string): boolean => name in currentEnv() && !isAssigned(name, `${options.run}\n${text}`);
    refuse(show(location), variablesOfScript(location, text).filter(isSet), `; or allow: [${code}] to run without it`);
  }
}

/** The variables from outside that `run`, or a script that it names, may build into its output. */
export function variablesReadBy(run: string, folder: string): string[] {
  const inScripts = scriptsOf(run, folder).flatMap(({ location, text }) =>
    variablesOfScript(location, text).filter((name) => !isAssigned(name, `${run}\n${text}`)),
  );
  return [...new Set([...variablesIn(run), ...inScripts])]
    .filter((name) => !isBase(name.toUpperCase()) && !SET_BY_SHELL.test(name) && !isNamedAsSecret(name))
    .sort();
}

function isDeclared(name: string, { env = [], passEnv = [] }: Options): boolean {
  const listed = Array.isArray(env) ? env : Object.keys(env);
  return isBase(name.toUpperCase()) || listed.includes(name) || wildcardMatcher(passEnv)(name);
}

/** The variables that a shell line expects from outside. */
function variablesIn(line: string): string[] {
  const namesIn = (text: string): string[] =>
    [...text.matchAll(process.platform === "win32" ? /%([A-Za-z_]\w*)%/g : /\$\{?#?([A-Za-z_]\w*)/g)].map(
      ([, name]) => name as string,
    );
  // Escapes, single quotes and comments hide a `$` from this shell.
  const expanded = line.replace(/\\.|'[^']*'|(?<=^|\s)#.*|"(?:\\.|[^"\\])*"/gs, (part) =>
    part[0] === '"' ? part.replace(/\\./gs, "") : part[0] === "#" ? part.replace(/.*/, "") : "",
  );
  const loadsMore = /(^|[;&|(\s])(source|eval)\s|(^|[;&|(\n])\s*\.\s|export\s+\$\(/.test(expanded);
  const certain = loadsMore ? [] : namesIn(expanded);
  // Quoted text may be for an inner shell, or for awk. It means our variable if we have one of that name.
  const likely = namesIn(line).filter((name) => name in currentEnv());
  return [...certain, ...likely].filter((name) => !isAssigned(name, line));
}

function isAssigned(name: string, text: string): boolean {
  return new RegExp(`(?<![\\w$-])${name}=(?!=|"?\\$\\{?${name}\\b)|\\b(for|read)(\\s+[\\w-]+)*?\\s+${name}\\b`).test(
    text,
  );
}
