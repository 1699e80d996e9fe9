// A folder may list dependencies that a pipeline installs into it before Terraform runs. On any other machine the zip
// would lack them, so the package installs them itself.

import { basename, dirname, join } from "node:path";
import { compilePatterns } from "../../archive/patterns.ts";
import { familyOf } from "../../aws/lambda/runtimes.ts";
import { findUp, isFolder } from "../../system/files/lookup.ts";
import { displayPath } from "../../system/files/paths.ts";
import { readIfExists } from "../../system/files/read.ts";
import { listUnignored } from "../../system/git/status.ts";
import { listSome, quote } from "../../system/text.ts";
import { plain } from "../../terraform/hcl/evaluate/values.ts";
import { noteAt } from "../notes.ts";
import { isLayer } from "../read/kinds.ts";
import type { Use } from "../trace/use.ts";
import { listSource } from "./contents.ts";
import { type Builder, type Draft, NPM_INSTALL, Obstacle, type Recipe } from "./recipe.ts";

const LOCKFILES = ["package-lock.json", "npm-shrinkwrap.json", "yarn.lock", "pnpm-lock.yaml", "bun.lock"];
const UNLOCKED_INSTALL = "npm install --omit=dev --no-package-lock";
const LIST = /^(package\.json|requirements\.txt|pyproject\.toml|Pipfile|Gemfile)$/;
const BESIDE_A_LIST = /^(\..*|readme.*|.*(\.md|\.lock|-lock\.(json|yaml)|\.sh|\.zip)|requirements.*\.txt|Makefile)$/i;
const INSTALLED = /(^|\/)(node_modules|site-packages|vendor\/bundle|ruby\/gems|[^/]+\.(dist|egg)-info)\//;

/** Distributions that are imported under a name which theirs does not hold. */
const IMPORTED_AS: Readonly<Record<string, string>> = {
  pillow: "pil",
  beautifulsoup4: "bs4",
  "scikit-learn": "sklearn",
  "opencv-python": "cv2",
  "opencv-python-headless": "cv2",
  pycryptodome: "crypto",
  pymupdf: "fitz",
};

export function isInRuntime(dependency: string): boolean {
  return /^(boto3|botocore|urllib3|s3transfer|jmespath|python-dateutil|six|aws-sdk|@aws-sdk\/.*)$/i.test(dependency);
}

export function hasNodeLockfile(folder: string): boolean {
  return findUp(folder, ...LOCKFILES) !== undefined;
}

/** The node builder installs only what a lockfile pins. */
export function npmInstall(folder: string, output = "."): Builder {
  if (hasNodeLockfile(folder) || listedIn(join(folder, "package.json")).length === 0) return NPM_INSTALL;
  return { use: "command", run: UNLOCKED_INSTALL, output };
}

/** Whether a builder only adds dependencies to its source. */
export function isInstaller(build: Builder): boolean {
  if (typeof build === "string") return build === "python";
  return build === NPM_INSTALL || build.use === "python" || (build.use === "command" && build.run === UNLOCKED_INSTALL);
}

/** The draft with a builder, if its code or its layer needs dependencies that nothing in Terraform installs. */
export function withInstaller(draft: Draft, use: Use): Draft {
  const { recipe, notes } = draft;
  const [source, second] = recipe.sources;
  if (recipe.build || use.producer.block.type === "module" || !source || second || !("from" in source)) return draft;
  if (source.to !== "" || !isFolder(source.from)) return draft;
  const unignored = listUnignored(source.from);
  // `excludes` may keep the list itself out of the zip.
  const exclude = [...recipe.exclude, "!/requirements.txt", "!/package.json"];
  const files = listSource(source, exclude).files.filter((path) => unignored?.has(join(source.from, path)) ?? true);
  // What is committed is deployed as it is.
  if (files.some((path) => INSTALLED.test(path))) return draft;
  if (compilePatterns(recipe.exclude)("node_modules/")) return draft;
  const found = (isLayer(use.consumer) ? forLayer : forFunction)(source.from, files, use);
  if (found === undefined) return draft;
  const { list, ...changes } = found;
  const reason = `${quote(displayPath(list))} lists dependencies that Terraform does not install, so the package installs them`;
  return {
    ...draft,
    recipe: { ...recipe, ...changes },
    notes: [...notes, noteAt(use.producer.block, undefined, reason)],
  };
}

type Installer = (Partial<Recipe> & { list: string }) | undefined;

function forFunction(folder: string, files: readonly string[], { consumer }: Use): Installer {
  const runtime = plain(consumer.given("runtime") ?? null);
  const family = typeof runtime === "string" ? familyOf(runtime) : undefined;
  const layers = plain(consumer.given("layers") ?? []);
  // A layer may bring them.
  if ((family !== "node" && family !== "python") || !Array.isArray(layers) || layers.length > 0) return undefined;
  const name = family === "node" ? "package.json" : "requirements.txt";
  if (!files.includes(name)) return undefined;
  const list = join(folder, name);
  const imported = importsIn(folder, files);
  const needs = (dependency: string): boolean =>
    (family === "node" ? [dependency] : moduleNamesOf(dependency)).some((one) => imported.has(one));
  if (!listedIn(list).some((one) => !isInRuntime(one) && needs(one))) return undefined;
  return { list, build: family === "node" ? npmInstall(folder) : "python" };
}

function forLayer(folder: string, files: readonly string[], { producer }: Use): Installer {
  const lists = files.filter((path) => LIST.test(basename(path)) && listedIn(join(folder, path)).length > 0);
  const [path] = lists;
  if (path === undefined) return undefined;
  const list = join(folder, path);
  const hasCode = files.some((one) => !LIST.test(basename(one)) && !BESIDE_A_LIST.test(basename(one)));
  const isAllInPlace = (top: string): boolean =>
    path.startsWith(top) && files.every((one) => one.startsWith(top) || BESIDE_A_LIST.test(basename(one)));
  const inPlace = { list, sources: [{ from: dirname(list), to: "" }], exclude: [], layer: true as const };
  if (path === "nodejs/package.json") {
    const build = npmInstall(dirname(list), "..");
    if (build !== NPM_INSTALL) return { ...inPlace, build };
    if (isAllInPlace("nodejs/")) return { ...inPlace, build };
  } else if (path === "package.json" && !hasCode && hasNodeLockfile(folder)) return { ...inPlace, build: NPM_INSTALL };
  else if (basename(path) === "requirements.txt" && lists.length === 1) {
    if (!hasCode) return { ...inPlace, sources: [{ from: list, to: "" }], build: "python" };
    if (path === "python/requirements.txt" && isAllInPlace("python/")) return { ...inPlace, build: "python" };
    if (
      path === "requirements.txt" &&
      files.every((one) => one.startsWith("python/") || BESIDE_A_LIST.test(basename(one)))
    ) {
      const sources = [{ from: join(folder, "python"), to: "" }];
      return { ...inPlace, sources, build: { use: "python", requirements: "../requirements.txt" } };
    }
  }
  // A list deep inside a layer's own code may be that of a library which was copied there.
  if (hasCode && path.split("/").length > 2) return undefined;
  const reason = `${quote(displayPath(list))} lists ${listSome(listedIn(list))}, which nothing in Terraform installs into this layer`;
  throw new Obstacle(producer, undefined, reason, {
    sources: [{ from: folder, to: "" }],
    build: { use: "command", run: "<command>", output: "." },
  });
}

/** The dependencies that a list names, without those for development. */
export function listedIn(list: string): string[] {
  const text =
    readIfExists(list)
      ?.toString()
      .replace(/^\uFEFF/, "") ?? "";
  const namesBy = (pattern: RegExp, part = text): string[] => [...part.matchAll(pattern)].map(([, name = ""]) => name);
  switch (basename(list)) {
    case "package.json":
      return namesBy(/"([^"]+)"\s*:\s*"/g, /"dependencies"\s*:\s*\{([^}]*)/.exec(text)?.[1] ?? "");
    case "Gemfile":
      return namesBy(/^\s*gem\s+["']([^"']+)/gm);
    case "requirements.txt":
      // PowerShell writes UTF-16.
      return namesBy(/^[ \t\uFFFD]*([A-Za-z0-9][\w.-]*)/gm, text.replaceAll("\0", ""));
    default:
      return namesBy(/^\s*"([\w.-]+)/gm, /^dependencies\s*=\s*\[([^\]]*)/m.exec(text)?.[1] ?? "");
  }
}

/** The packages and top-level modules that the code outside its tests imports; Python's in lower case. */
function importsIn(folder: string, files: readonly string[]): Set<string> {
  const names = files
    .filter((path) => !/(^|\/)(tests?|__tests__|spec)\/|(^|\/)(test_|conftest)[^/]*$|[._](test|spec)\.\w+$/.test(path))
    .flatMap((path) => {
      const isPython = path.endsWith(".py");
      if (!isPython && !/\.[cm]?js$/.test(path)) return [];
      const pattern = isPython
        ? /^[ \t]*(?:from|import)\s+(\w+)/gm
        : /\b(?:require\s*\(|import\s*\(?|from)\s*["'`]((?:@[\w.-]+\/)?[\w.-]+)/g;
      const found = [...(readIfExists(join(folder, path))?.toString() ?? "").matchAll(pattern)];
      // A copy of the library may be committed beside the code.
      const isOwn = (name: string): boolean =>
        isPython && files.some((file) => file === `${name}.py` || file.startsWith(`${name}/`));
      return found.flatMap(([, name = ""]) => (isOwn(name) ? [] : isPython ? name.toLowerCase() : name));
    });
  return new Set(names);
}

/** PyYAML is `yaml`, python-jose is `jose`, and psycopg2-binary is `psycopg2`. */
function moduleNamesOf(distribution: string): string[] {
  const name = distribution.toLowerCase().replace(/[_.]/g, "-");
  const [first = ""] = name.replace(/^python-/, "").split("-");
  return [
    name.replaceAll("-", "_"),
    name.replaceAll("-", ""),
    first,
    first.replace(/^py/, ""),
    IMPORTED_AS[name] ?? name,
  ];
}
