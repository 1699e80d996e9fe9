import { join } from "node:path";
import { compilePatterns } from "../../../archive/patterns.ts";
import { currentEnv } from "../../../system/context.ts";
import { expandUrl, withLogin } from "../credentials.ts";
import { PYPI } from "../dependencies.ts";
import { fileUrlOf, type Index } from "../requirements/requirement.ts";
import { nativeConfigHome } from "../settings/folders.ts";
import { urlOf } from "../settings/settings.ts";
import { readToml } from "./pyproject.ts";

export interface PdmSource
  extends Partial<Record<"url" | "username" | "password" | "type" | "ca_certs" | "client_cert", string>> {
  name: string;
  verify_ssl?: boolean;
  include_packages?: string[];
  exclude_packages?: string[];
}

/** `[pypi]` in PDM's config: the default index's keys, and a table for each other index. */
type Stored = Partial<PdmSource> & { ignore_stored_index?: boolean };

/** Gives the indexes that PDM would ask for a package, since its lockfile does not say where it found one. */
export function pdmIndexes(folder: string, declared: readonly PdmSource[]): (name: string) => Index[] {
  const files = [currentEnv().PDM_CONFIG_FILE || join(nativeConfigHome(), "pdm/config.toml"), join(folder, "pdm.toml")];
  const configs = files.map((file) => readToml<{ pypi: Stored }>(file).pypi ?? {});
  const stored = new Map<string, Partial<PdmSource>>();
  for (const [name, table] of configs.flatMap((config) => Object.entries(config))) {
    if (typeof table === "object") stored.set(name, { ...stored.get(name), ...(table as object) });
  }
  const variables = ["url", "username", "password"].map((key) => [key, currentEnv()[`PDM_PYPI_${key.toUpperCase()}`]]);
  const main: Stored = Object.assign(
    { url: PYPI },
    ...configs,
    Object.fromEntries(variables.filter(([, value]) => value)),
  );
  // Last, so that uv looks for a private name on the public index only if no other has it.
  stored.set("pypi", { ...main, ...stored.get("pypi") });
  const ignoresStored = /^(1|true|yes)$/i.test(
    String(currentEnv().PDM_IGNORE_STORED_INDEX ?? main.ignore_stored_index),
  );
  const names = new Set([...declared.map(({ name }) => name), ...(ignoresStored ? [] : stored.keys())]);
  const sources = [...names]
    .map((name): PdmSource => ({ name, ...stored.get(name), ...declared.find((source) => source.name === name) }))
    .filter(({ url }) => url);

  const indexOf = ({ url = "", username, password, ...source }: PdmSource): Index => {
    const place = url.replace(/^(file:\/\/\/)?\$\{PROJECT_ROOT\}/, fileUrlOf(folder));
    return {
      url: withLogin(urlOf(expandUrl(place, currentEnv()), folder), username, password),
      flat: source.type === "find_links",
      certificate: source.verify_ssl === false ? false : source.ca_certs,
      clientCertificate: source.client_cert,
    };
  };
  return (name) => {
    const matches = (patterns: string[] = []): boolean => name !== "" && compilePatterns(patterns)(name) === true;
    const including = sources.filter((source) => matches(source.include_packages));
    return (including.length > 0 ? including : sources.filter((source) => !matches(source.exclude_packages))).map(
      indexOf,
    );
  };
}
