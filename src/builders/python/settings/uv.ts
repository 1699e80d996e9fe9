import { dirname, join } from "node:path";
import { currentEnv } from "../../../system/context.ts";
import { isFile } from "../../../system/files/lookup.ts";
import { ancestors } from "../../../system/files/paths.ts";
import { withLogin } from "../credentials.ts";
import { readToml } from "../lockfiles/pyproject.ts";
import { fileNamedBy, systemConfigFolders, xdgConfigHome } from "./folders.ts";
import { addSetting, noSettings, type Settings, urlOf } from "./settings.ts";

type Table = Record<string, unknown>;

interface IndexTable {
  url?: string;
  name?: string;
  default?: boolean;
  explicit?: boolean;
  format?: string;
  "exclude-newer"?: unknown;
}

/** The variables that change what uv installs. They are named one by one, since any other could hold a secret. */
const DECIDING_VARIABLES = [
  ...["index", "default-index", "index-url", "extra-index-url", "find-links", "index-strategy", "torch-backend"],
  ...["constraint", "build-constraint", "override", "exclude", "require-hashes", "no-build-isolation"],
  ...["resolution", "prerelease", "fork-strategy", "exclude-newer"],
];

/** The keys that do not: they are about connections, caches and interpreters, or are read only to lock and publish. */
const IDLE_KEY = new RegExp(
  `^(${[
    "native-tls|system-certs|allow-insecure-host|keyring-provider|offline|.*proxy|concurrent-.*|preview.*",
    "cache-.*|no-cache|link-mode|compile-bytecode|required-version|python|python-(preference|downloads.*)|.*-mirror",
    "workspace|sources|package|managed|dev-dependencies|default-groups|dependency-groups|conflicts|.*environments",
    "build-backend|add-bounds|publish-url|check-url|trusted-publishing|audit|pip",
    "system|break-system-packages|universal|generate-hashes|emit-.*|no-(header|annotate|emit-package)|annotation-style",
  ].join("|")})$`,
);

/** What uv would read in `folder`, without running it. */
export function readUvSettings(folder: string): Settings {
  const settings = noSettings();
  const addIndex = ({ url = "", name, ...index }: IndexTable, base: string): void => {
    const variable = `UV_INDEX_${name?.toUpperCase().replace(/[^A-Z\d]/g, "_")}`;
    settings.indexes.push({
      url: withLogin(urlOf(url, base), currentEnv()[`${variable}_USERNAME`], currentEnv()[`${variable}_PASSWORD`]),
      role: index.explicit ? "explicit" : index.default ? "default" : "extra",
      flat: index.format === "flat",
    });
    if (index["exclude-newer"] !== undefined) settings.others.push(["index.exclude-newer", index["exclude-newer"]]);
  };

  for (const name of DECIDING_VARIABLES) {
    const value = currentEnv()[`UV_${name.toUpperCase().replaceAll("-", "_")}`];
    if (!value) continue;
    if (name === "index" || name === "default-index") {
      for (const [, label, url] of value.matchAll(/(?:([\w.-]+)=)?(\S+)/g)) {
        addIndex({ url: url as string, name: label ?? "", default: name === "default-index" }, folder);
      }
    } else addSetting(settings, name, name === "find-links" ? value.split(",") : value, folder);
  }
  for (const [file, table] of configTables(folder)) {
    for (const [name, value] of [...Object.entries(table.pip ?? {}), ...Object.entries(table)]) {
      if (name === "index" && Array.isArray(value)) for (const index of value) addIndex(index, dirname(file));
      else if (!IDLE_KEY.test(name)) addSetting(settings, name, name === "index-url" ? [value] : value, dirname(file));
    }
  }
  return settings;
}

/** The project's, the user's and the system's. */
function configTables(folder: string): [file: string, table: Table][] {
  const read = (file: string): [string, Table][] => (isFile(file) ? [[file, readToml<Table>(file)]] : []);
  const isSet = (variable: string): boolean => /^(1|true|yes|on)$/i.test(currentEnv()[variable] ?? "");
  const named = fileNamedBy("UV_CONFIG_FILE", folder);
  if (named) return read(named);
  if (isSet("UV_NO_CONFIG")) return [];

  const levels = [...ancestors(folder)].map((level) => [
    ...read(join(level, "uv.toml")),
    ...read(join(level, "pyproject.toml")).flatMap(([file, { tool }]): [string, Table][] => {
      const table = (tool as { uv?: Table } | undefined)?.uv;
      return table ? [[file, table]] : [];
    }),
  ]);
  // In a workspace uv reads the root's settings, and otherwise the nearest.
  const nearest = levels.find((tables) => tables.length > 0) ?? [];
  const root = levels.find((tables) => tables.some(([, table]) => table.workspace)) ?? [];
  const system = isSet("UV_NO_SYSTEM_CONFIG") ? [] : [...systemConfigFolders(), "/etc"];
  return [
    ...new Set([...root, ...nearest]),
    ...read(join(xdgConfigHome(), "uv/uv.toml")),
    ...system.flatMap((top) => read(join(top, "uv/uv.toml"))).slice(0, 1),
  ];
}
