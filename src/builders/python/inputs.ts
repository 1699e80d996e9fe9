import { basename, join } from "node:path";
import { fileURLToPath } from "node:url";
import type { PackageFile } from "../../archive/package-file.ts";
import { namesIn } from "../../archive/reads/disk.ts";
import { rememberWithReads } from "../../archive/reads/log.ts";
import { currentEnv } from "../../system/context.ts";
import { isFile, isFolder } from "../../system/files/lookup.ts";
import { displayPath } from "../../system/files/paths.ts";
import { oncePer, remember } from "../../system/memo.ts";
import type { BuildContext } from "../builder.ts";
import { scanWithoutClutter } from "../ignored/sources.ts";
import { digestOf } from "../inputs/package-files.ts";
import { textOf } from "../inputs/text-files.ts";
import { withoutCredentials } from "./credentials.ts";
import { localStateIn } from "./local-state.ts";
import type { Index, Requirement } from "./requirements/requirement.ts";

/** A build back end makes the first ones, and reads none of the others. */
const NOT_BUILT_FROM = [
  ...["/build/", "/dist/", "*.pyc", "*.egg-info"],
  ...["/uv.lock", "/poetry.lock", "/pdm.lock", "/Pipfile.lock", "/pylock*.toml"],
  ...["/uv.toml", "/poetry.toml", "/pdm.toml", "/pip.conf", "/pip.ini"],
];
const NAMES_INDEXES = /(^|\/)(pyproject\.toml|Pipfile|(requirements|constraints)[^/]*\.(txt|in))$/;
const DESCRIBES_PROJECT = /^(pyproject\.toml|setup\.(py|cfg)|requirements[^/]*\.(txt|in))$/;
/** How a back end that reads the version from git is told it in a copy without history. */
const VERSION_VARIABLE = /^(SETUPTOOLS_SCM_PRETEND_|PDM_BUILD_SCM_VERSION$|(POETRY|UV)_DYNAMIC_VERSIONING_BYPASS$)/;
/** An included URL, a path that only the installer resolves, and a source archive that no hash pins. */
const UNKNOWN_CONTENT = /^--(requirement|constraint) |\bfile:|@\s*\.{0,2}\/|^(?!-|.*(\.whl|sha256)).*:\/\//;

/** Wheels, and the source archives that installers take. */
const DISTRIBUTION = /\.(whl|zip|tgz|tar(\.(gz|bz2|xz|zst))?)$/;

/** What a folder holds, from there. */
export function pathsIn(folder: string, { isDeep }: { isDeep: boolean }): string[] {
  return namesIn(folder).flatMap((name) => {
    const inner = isDeep && isFolder(join(folder, name)) ? pathsIn(join(folder, name), { isDeep }) : [];
    return [name, ...inner.map((path) => join(name, path))];
  });
}

/** The files that a local project, or a source archive, is built from. */
export function projectFiles(location: string, context: BuildContext): PackageFile[] {
  const exclude = [...localStateIn(location), ...NOT_BUILT_FROM];
  return scanWithoutClutter({ sources: [{ from: location, to: "" }], exclude, keepLinks: [] }, context).files;
}

interface Archives {
  wheels: string[];
  files: PackageFile[];
}

/** The members of a workspace share a folder of wheels. By the scanner's generation. */
const localIndexes = oncePer((_generation: object) => new Map<string, unknown>());
const digests = new WeakMap<PackageFile[], Promise<string>>();

function readArchives(locations: readonly string[], { scanner }: BuildContext): Archives {
  const found = locations.filter(isFile).sort();
  const files = found.flatMap((from, number) =>
    scanner
      .scan([{ from, to: "" }])
      // A folder on a Windows drive marks every file executable, and two of an index's folders may share a name.
      .files.map((file) => ({ ...file, path: `${number}/${basename(from)}`, executable: false })),
  );
  return { wheels: found.filter((location) => location.endsWith(".whl")), files };
}

/** Collects what an installer is given, in a form that is the same on every machine and holds no credential. */
export class InstallerInputs {
  /** One for each thing whose content cannot be seen from here. */
  readonly gaps: string[] = [];
  /** Wheels, source archives and folders of them, on this machine. */
  readonly archives = new Set<string>();
  /** The wheels among them. */
  readonly wheels = new Set<string>();
  /** The folders of the local projects. */
  readonly projects = new Set<string>();
  readonly #context: BuildContext;
  readonly #values: unknown[] = [];
  readonly #fileLists: PackageFile[][] = [];
  #hasNoIndex = false;

  constructor(context: BuildContext) {
    this.#context = context;
  }

  addValue(value: unknown, variables: NodeJS.ProcessEnv = currentEnv()): void {
    this.#values.push(withoutCredentials(JSON.stringify(value), variables));
  }

  addRequirement(requirement: Requirement, variables: NodeJS.ProcessEnv = currentEnv()): void {
    if (requirement.kind === "index") {
      this.addValue(requirement.option);
      this.addIndex({ url: requirement.url, flat: requirement.option === "--find-links" });
    } else if ("location" in requirement) {
      this.addValue(requirement.suffix);
      this.addPath(requirement.location);
    } else {
      this.addValue(requirement, variables);
      this.#hasNoIndex ||= requirement.kind === "option" && requirement.line === "--no-index";
      if (requirement.kind === "git") this.#addVersionVariables();
      if ("ref" in requirement && !/^[\da-f]{40}$/.test(requirement.ref))
        this.gaps.push("a requirement names a branch or tag of git, which can move");
      if ("line" in requirement && UNKNOWN_CONTENT.test(requirement.line))
        this.gaps.push("its requirements name a URL or path whose content can change");
    }
  }

  /** A wheel, a source archive or a project. */
  addPath(location: string): void {
    if (isFile(location)) {
      this.archives.add(location);
      this.#addArchives(readArchives([location], this.#context));
      return;
    }
    this.projects.add(location);
    const withoutTokens = (file: PackageFile): PackageFile =>
      file.kind === "file" && NAMES_INDEXES.test(file.path)
        ? { ...file, content: Buffer.from(withoutCredentials(textOf(file))) }
        : file;
    this.#fileLists.push(projectFiles(location, this.#context).map(withoutTokens));
    this.#addVersionVariables();
  }

  addIndex({ url, flat }: Index, variables: NodeJS.ProcessEnv = currentEnv()): void {
    if (!url.startsWith("file:")) {
      this.addValue(url.replace(/\/$/, ""), variables);
      return;
    }
    if (this.#hasNoIndex && !flat) return;
    const location = fileURLToPath(url);
    this.archives.add(location);
    const { archives, hasPage } = rememberWithReads(
      localIndexes(this.#context.scanner.generation),
      `${flat} ${location}`,
      () => {
        const paths = pathsIn(location, { isDeep: !flat });
        const found = paths.filter((path) => DISTRIBUTION.test(path)).map((path) => join(location, path));
        const hasPage = isFile(location) || paths.some((path) => /\.html?$/.test(path));
        return { archives: readArchives(found, this.#context), hasPage };
      },
    );
    this.#addArchives(archives);
    if (hasPage) this.gaps.push(`the index in ${displayPath(location)} has a page, which can link to anything`);
  }

  async identity(): Promise<unknown> {
    return [
      this.#values,
      await Promise.all(this.#fileLists.map((files) => remember(digests, files, () => digestOf(files, this.#context)))),
    ];
  }

  /** Stands for the names and versions of the local wheels and projects, and for what those require. */
  async localRequirements(): Promise<unknown> {
    const files = this.#fileLists.flat();
    const archives = files.filter(({ path }) => DISTRIBUTION.test(path)).map(({ path }) => basename(path));
    const described = await Promise.all(
      this.#fileLists.map((list) =>
        digestOf(
          list.filter(({ path }) => DESCRIBES_PROJECT.test(path)),
          this.#context,
        ),
      ),
    );
    return [archives, described];
  }

  #addArchives({ wheels, files }: Archives): void {
    for (const location of wheels) this.wheels.add(location);
    this.#fileLists.push(files);
  }

  #addVersionVariables(): void {
    this.addValue(
      Object.entries(currentEnv())
        .filter(([name]) => VERSION_VARIABLE.test(name))
        .sort(),
    );
  }
}
