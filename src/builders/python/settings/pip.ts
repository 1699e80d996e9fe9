import { devNull } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { currentEnv, homeFolder } from "../../../system/context.ts";
import { isFile, realPathOf } from "../../../system/files/lookup.ts";
import { readText } from "../../inputs/text-files.ts";
import { fileNamedBy, nativeConfigHome, ON_MACOS, ON_WINDOWS, systemConfigFolders, xdgConfigHome } from "./folders.ts";
import { addSetting, noSettings, type Settings } from "./settings.ts";

/** The options of `pip install` that change what it installs. The rest say how to connect, cache and print. */
const DECIDING = [
  ...["index-url", "pypi-url", "extra-index-url", "find-links", "no-index"],
  ...["constraint", "build-constraint", "requirement", "no-deps", "no-dependencies", "require-hashes"],
  ...["pre", "all-releases", "only-final", "uploaded-prior-to", "ignore-requires-python", "use-deprecated"],
  ...["abi", "platform", "config-settings", "no-build-isolation"],
];
const FILE_NAME = ON_WINDOWS ? "pip.ini" : "pip.conf";

/** What pip would read in `folder`, without running it. */
export function readPipSettings(folder: string): Settings {
  const sections = pipConfigFiles(folder).map((file) => parseConfig(readText(file)));
  const option = (name: string): string | undefined =>
    currentEnv()[`PIP_${name.toUpperCase().replaceAll("-", "_")}`] ||
    sections.findLast((keys) => keys.has(`install.${name}`))?.get(`install.${name}`) ||
    sections.findLast((keys) => keys.has(`global.${name}`))?.get(`global.${name}`);

  const settings = noSettings();
  for (const name of DECIDING) {
    const value = option(name)?.trim();
    if (value && !/^(0|false|no|off)$/i.test(value)) addSetting(settings, name, value, folder);
  }
  const trusted = option("trusted-host")?.match(/[^\s:]+(?=:\d+|\s|$)/g) ?? ([] as string[]);
  for (const index of settings.indexes) {
    const isTrusted = URL.canParse(index.url) && trusted.includes(new URL(index.url).hostname);
    index.certificate = isTrusted ? false : option("cert");
    index.clientCertificate = option("client-cert");
  }
  return settings;
}

/** Those that exist. A later one wins. */
export function pipConfigFiles(folder: string): string[] {
  const named = fileNamedBy("PIP_CONFIG_FILE", folder);
  if (named === devNull || named === "nul") return [];
  const system = ON_MACOS
    ? ["/Library/Application Support/pip", "/opt/homebrew/share/pip"]
    : [...systemConfigFolders().map((top) => join(top, "pip")), ...(ON_WINDOWS ? [] : ["/etc"])];
  const user = [
    join(homeFolder(), ON_WINDOWS ? "pip" : ".pip"),
    join(xdgConfigHome(), "pip"),
    join(nativeConfigHome(), "pip"),
  ];
  const folders = [...system, ...(named && isFile(named) ? [] : user), ...pythonPrefix()];
  return [...folders.map((each) => join(each, FILE_NAME)), ...(named ? [named] : [])].filter(isFile);
}

/** The Python installation or virtual environment of the pip on PATH, where `pip config --site` writes. */
function pythonPrefix(): string[] {
  const folders = (currentEnv().PATH ?? "").split(delimiter).filter(Boolean);
  for (const program of ["pip3", "pip", "python3", "python"]) {
    const found = folders.map((each) => join(each, ON_WINDOWS ? `${program}.exe` : program)).find(isFile);
    if (found) return [dirname(dirname(program.startsWith("pip") ? realPathOf(found) : found))];
  }
  return [];
}

/** "section.key" → value. In Python's dialect of INI a value goes on in indented lines, which `ini` cannot read. */
function parseConfig(text: string): Map<string, string> {
  const values = new Map<string, string>();
  let section = "";
  let last: { key: string; indent: number } | undefined;
  for (const line of text.split("\n").filter((each) => !/^\s*([#;]|$)/.test(each))) {
    const indent = line.search(/\S/);
    const [, header, name, value = ""] = /^\s*(?:\[(.*)\]|([^=:]+?)\s*[=:]\s*(.*))/.exec(line) ?? [];
    if (last && indent > last.indent) values.set(last.key, `${values.get(last.key)}\n${line.trim()}`);
    else if (header !== undefined) [section, last] = [header, undefined];
    else if (name !== undefined) {
      last = { key: `${section}.${name.toLowerCase().replaceAll("_", "-").replace(/^--/, "")}`, indent };
      values.set(last.key, value);
    }
  }
  return values;
}
