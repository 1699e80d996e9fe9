import { join, resolve } from "node:path";
import { currentEnv } from "../../../system/context.ts";
import { withLogin } from "../credentials.ts";
import { PYPI } from "../dependencies.ts";
import type { Index } from "../requirements/requirement.ts";
import { nativeConfigHome } from "../settings/folders.ts";
import type { PoetrySource } from "./poetry-files.ts";
import { readToml } from "./pyproject.ts";

type Config = Record<string, Record<string, Record<string, string | boolean>>>;

/** A project's sources, with the credentials and certificates that Poetry would use for them. */
export class PoetrySources {
  readonly #folder: string;
  readonly #sources: readonly PoetrySource[];
  readonly #configs: Partial<Config>[];

  constructor(folder: string, sources: readonly PoetrySource[]) {
    this.#folder = folder;
    this.#sources = sources;
    const home = currentEnv().POETRY_CONFIG_DIR || join(nativeConfigHome(), "pypoetry");
    const files = [join(folder, "poetry.toml"), join(home, "auth.toml"), join(home, "config.toml")];
    this.#configs = sources.length > 0 ? files.map(readToml<Config>) : [];
  }

  named(name: string, lockedUrl = PYPI): Index {
    const url = this.#sources.find((source) => source.name.toLowerCase() === name.toLowerCase())?.url ?? lockedUrl;
    const certificate = this.#setting("certificates", name, "cert");
    const clientCertificate = this.#setting("certificates", name, "client-cert");
    const isPath = certificate !== undefined && !/^(true|false)$/.test(certificate);
    return {
      url: withLogin(url, this.#setting("http-basic", name, "username"), this.#setting("http-basic", name, "password")),
      certificate: isPath ? resolve(this.#folder, certificate) : certificate === "false" ? false : undefined,
      clientCertificate: clientCertificate && resolve(this.#folder, clientCertificate),
    };
  }

  /** Where Poetry looks for a package that names no source. A primary source turns PyPI off. */
  searched(): Index[] {
    const open = this.#sources.filter(({ priority }) => priority !== "explicit");
    const primary = open.filter(
      ({ priority = "primary", secondary }) => /^(primary|default)$/.test(priority) && !secondary,
    );
    const indexes = [...new Set([...primary, ...open])].map(({ name }) => this.named(name));
    return primary.length > 0 || indexes.length === 0 ? indexes : [{ url: PYPI }, ...indexes];
  }

  #setting(table: string, source: string, key: string): string | undefined {
    const variable = `POETRY_${table}_${source}_${key}`.toUpperCase().replace(/[-.]/g, "_");
    const values = [currentEnv()[variable], ...this.#configs.map((config) => config[table]?.[source]?.[key])];
    return values.find((value) => value !== undefined)?.toString();
  }
}
