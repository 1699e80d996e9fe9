import { currentEnv } from "../../../system/context.ts";
import { withKnownLogin } from "../credentials.ts";
import { PYPI, type Request } from "../dependencies.ts";
import { isPypi } from "../lockfiles/locked.ts";
import type { Index, Requirement } from "../requirements/requirement.ts";
import { fileNamedBy } from "../settings/folders.ts";
import { defaultIndexOf } from "../settings/settings.ts";

// Indexes go to the installers in variables: arguments would show their credentials to the machine's other users.

type Settings = Request["settings"];

/** They would point uv at another project, or change what an export holds. */
const UNSET_FOR_UV = ["PROJECT", "WORKING_DIR", "WORKING_DIRECTORY", "LOCKED", "DEV", "NO_DEV", "NO_GROUP"];

/** For building an sdist: native code fails at once, and optional native code is left out on every machine alike. */
export const NO_COMPILERS = { CC: "false", CXX: "false", CARGO: "false", RUSTC: "false" };

export function uvVariables(folder: string): NodeJS.ProcessEnv {
  return {
    ...Object.fromEntries(UNSET_FOR_UV.map((name) => [`UV_${name}`, undefined])),
    UV_CONFIG_FILE: fileNamedBy("UV_CONFIG_FILE", folder),
  };
}

export function pipVariables(folder: string): NodeJS.ProcessEnv {
  return { PIP_USER: "0", PIP_REQUIRE_VIRTUALENV: "0", PIP_CONFIG_FILE: fileNamedBy("PIP_CONFIG_FILE", folder) };
}

/** `url` with the credentials that the installers' settings have for its server. */
export function withConfiguredLogin(url: string, { uv, pip }: Settings): string {
  return withKnownLogin(
    url,
    [...uv.indexes, ...pip.indexes].map((index) => index.url),
  );
}

/** Makes either installer ask `indexes`, whatever its own settings name. */
export function onlyIndexes(indexes: readonly Index[], settings: Settings): NodeJS.ProcessEnv {
  const mirror: Index = defaultIndexOf(settings.uv) ?? defaultIndexOf(settings.pip) ?? { url: PYPI };
  const isConfiguredFlat = ({ url }: Index): boolean =>
    settings.uv.indexes.some((other) => other.flat && withConfiguredLogin(url, settings) === other.url);
  const all = indexes
    .map((index) => (isPypi(index.url) ? mirror : index))
    .map((index) => ({
      ...index,
      url: withConfiguredLogin(index.url, settings),
      flat: index.flat || isConfiguredFlat(index),
    }));
  const pages = all.filter(({ flat }) => flat).map(({ url }) => url);
  const urls = all.filter(({ flat }) => !flat).map(({ url }) => url);
  return {
    ...connectionVariables(all),
    UV_INDEX: urls.join(" ") || undefined,
    UV_DEFAULT_INDEX: urls.at(-1),
    UV_INDEX_URL: undefined,
    UV_EXTRA_INDEX_URL: undefined,
    UV_FIND_LINKS: pages.join(",") || undefined,
    UV_INDEX_STRATEGY: "unsafe-first-match",
    PIP_INDEX_URL: urls[0],
    // An empty value would let pip.conf through.
    PIP_EXTRA_INDEX_URL: urls.join(" "),
    PIP_FIND_LINKS: pages.join(" "),
    PIP_NO_INDEX: urls.length > 0 ? "0" : "1",
  };
}

/** uv does not read pip's settings, and would look for private names on PyPI. It gets those that it has none for. */
export function pipIndexesForUv({ uv, pip }: Settings, lines: readonly Requirement[]): NodeJS.ProcessEnv {
  const inFile = lines.some((line) => line.kind === "index" && line.option === "--index-url");
  const main = inFile || defaultIndexOf(uv) ? undefined : defaultIndexOf(pip);
  const others =
    uv.indexes.length > 0 ? [] : pip.indexes.filter(({ role, flat }) => role === "extra" && (flat || !inFile));
  const extra = others.filter(({ flat }) => !flat).map(({ url }) => url);
  const pages = others.filter(({ flat }) => flat).map(({ url }) => url);
  return {
    ...connectionVariables([main ?? [], others].flat()),
    ...(main && { UV_DEFAULT_INDEX: main.url }),
    // pip takes the best version that any index has.
    ...(extra.length > 0 && { UV_EXTRA_INDEX_URL: extra.join(" "), UV_INDEX_STRATEGY: "unsafe-best-match" }),
    ...(pages.length > 0 && { UV_FIND_LINKS: pages.join(",") }),
  };
}

/** The indexes of a requirements file, for a run that does not read the file. */
export function indexesIn(lines: readonly Requirement[]): NodeJS.ProcessEnv {
  const urlsOf = (wanted: string): string[] =>
    lines.flatMap((line) => (line.kind === "index" && line.option === wanted ? [line.url] : []));
  const [main, extra, pages] = [urlsOf("--index-url").at(-1), urlsOf("--extra-index-url"), urlsOf("--find-links")];
  const added = (variable: string, urls: string[], separator = " "): NodeJS.ProcessEnv =>
    urls.length > 0 ? { [variable]: [currentEnv()[variable] || [], urls].flat().join(separator) } : {};
  return {
    ...(main && { PIP_INDEX_URL: main, UV_DEFAULT_INDEX: currentEnv().UV_DEFAULT_INDEX || main }),
    ...added("PIP_EXTRA_INDEX_URL", extra),
    ...added("UV_EXTRA_INDEX_URL", extra),
    ...added("PIP_FIND_LINKS", pages),
    ...added("UV_FIND_LINKS", pages, ","),
  };
}

function connectionVariables(indexes: readonly Index[]): NodeJS.ProcessEnv {
  const unchecked = indexes.filter(({ url, certificate }) => certificate === false && URL.canParse(url));
  const hosts = unchecked.map(({ url }) => new URL(url).host).join(" ");
  const bundle = indexes.map(({ certificate }) => certificate).find(Boolean) as string | undefined;
  const client = indexes.map(({ clientCertificate }) => clientCertificate).find(Boolean);
  return {
    ...(hosts && { UV_INSECURE_HOST: hosts, PIP_TRUSTED_HOST: hosts }),
    ...(bundle && { SSL_CERT_FILE: bundle, PIP_CERT: bundle }),
    ...(client && { SSL_CLIENT_CERT: client, PIP_CLIENT_CERT: client }),
  };
}
