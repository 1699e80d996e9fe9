// An image's context is screened as a zip is. Its .dockerignore takes the place of `exclude`.

import { basename, join } from "node:path";
import { isInDependencyFolder } from "../../archive/dependency-files.ts";
import { PRIVATE_KEY, TERRAFORM_DATA } from "../../archive/file-format.ts";
import type { DiskFile, PackageFile } from "../../archive/package-file.ts";
import { ShipError } from "../../system/errors.ts";
import { isFile } from "../../system/files/lookup.ts";
import { displayPath, isWithin, relativePath } from "../../system/files/paths.ts";
import { isNamedAsSecret, redact } from "../../system/secrets.ts";
import { listSome, quote } from "../../system/text.ts";
import type { ImageRecipe } from "../../workspace/workspace.ts";
import type { BuildContext } from "../builder.ts";
import { allOutputs } from "../command/order.ts";
import { isClutter } from "../ignored/rules.ts";
import { hasTrackedFiles } from "../ignored/sources.ts";
import { HOLDS_DEPENDENCIES } from "../secrets/kinds.ts";
import { dependencyTest } from "../secrets/output.ts";
import type { Dockerfile } from "./dockerfile.ts";
import type { IgnoreRules } from "./ignore-rules.ts";

/** So that `USE_TOKEN: true` is none. */
const SHORTEST_SECRET = 6;

/** Decides what becomes of the files of a context that are not the commit's. */
export class ContextScreen {
  readonly #root: string;
  readonly #context: BuildContext;
  readonly #isCopied: (path: string) => boolean;
  readonly #isNamed: (name: string) => boolean;
  readonly #named: readonly string[];

  constructor(root: string, dockerfile: Dockerfile, rules: IgnoreRules, context: BuildContext) {
    this.#root = root;
    this.#context = context;
    this.#isCopied = dockerfile.copyTest();
    this.#isNamed = dockerfile.namesTest(rules.exceptions);
    this.#named = [...dockerfile.sources(), ...rules.exceptions].map((path) => path.replace(/\/?[^/]*[*?[].*/, ""));
  }

  /** Whether git ignores this file or folder, and it is clutter, or nothing that the image could hold. */
  isLocal(path: string, isDirectory: boolean): boolean {
    if (this.#ignoredPartOf(path) === undefined || this.#isAskedFor(path)) return false;
    if (isClutter(isDirectory ? `${path}/` : path) && !isInDependencyFolder(path)) return true;
    return isDirectory ? isFile(join(this.#root, path, "pyvenv.cfg")) : !this.#isCopied(path);
  }

  /** Drops plans and state, and refuses an uncommitted key, and any other file that git ignores. */
  async screen(files: readonly PackageFile[]): Promise<PackageFile[]> {
    const { scanner, inspector, allows } = this.#context;
    await inspector.inspect(files);
    const isDependency = dependencyTest(files);
    const own = files.filter(({ path }) => !isDependency(path) && !this.#isAskedFor(path));
    const formatOf = ({ content }: PackageFile): string | undefined => (content as DiskFile).summary?.format;
    const plans = new Set(own.filter((file) => formatOf(file) === TERRAFORM_DATA));
    const isKey = (file: PackageFile): boolean =>
      (formatOf(file) === PRIVATE_KEY && !HOLDS_DEPENDENCIES.test(file.path)) || /\.(p12|pfx)$/.test(file.path);
    const isUncommitted = ({ path }: PackageFile): boolean =>
      scanner.git.statusOf(join(this.#root, path)) !== "tracked" && scanner.git.trackedAround(this.#root).length > 0;
    const keys = own.filter((file) => isKey(file) && this.#isCopied(file.path) && isUncommitted(file));
    const ignored = own.filter((file) => !plans.has(file) && !isKey(file) && this.#ignoredPartOf(file.path));
    const refusedKeys = allows("private-key") ? [] : keys;
    if (ignored.length > 0) throw this.#refusal("ignored-file", [...ignored, ...refusedKeys], "which git ignores");
    if (refusedKeys.length > 0) throw this.#refusal("private-key", refusedKeys, "a private key that is not committed");
    return files.filter((file) => !plans.has(file));
  }

  /** The path itself, or the outermost folder above it that git ignores. */
  #ignoredPartOf(path: string): string | undefined {
    const location = this.#context.scanner.git.outermostIgnored(join(this.#root, path));
    if (location === undefined || isWithin(location, this.#root) || !hasTrackedFiles(this.#root, this.#context))
      return undefined;
    const isOutput = allOutputs(this.#context.workspace).some((output) => isWithin(output, join(this.#root, path)));
    return isOutput ? undefined : relativePath(this.#root, location);
  }

  /** Whether the Dockerfile or a `!` line names the file, or the ignored folder that it is in. */
  #isAskedFor(path: string): boolean {
    const part = this.#ignoredPartOf(path) ?? path;
    const isWithinPart = (named: string): boolean =>
      `${named}/`.startsWith(`${part}/`) && `${path}/`.startsWith(`${named}/`);
    return this.#isNamed(basename(path)) || this.#named.some(isWithinPart);
  }

  #refusal(code: "ignored-file" | "private-key", files: readonly PackageFile[], what: string): ShipError {
    const names = listSome(files.map(({ path }) => quote(displayPath(join(this.#root, path)))));
    const lines = [...new Set(files.map(({ path }) => this.#ignoredPartOf(path) ?? path))];
    const listed = (sign: string): string =>
      lines.map((line) => quote(sign + line.replace(/[\\*?[\]]/g, "\\$&"))).join(", ");
    return new ShipError({
      code,
      message: `the image would hold ${names}, ${what}`,
      fix: `add ${listed("")} to .dockerignore to leave it out, or ${listed("!")} to ship it`,
    });
  }
}

/** Whoever can pull an image can read the arguments of its last stage. */
export function refuseSecretArguments(recipe: ImageRecipe, dockerfile: Dockerfile, context: BuildContext): void {
  const code = "secret-in-image";
  const declared = dockerfile.argumentsOf(recipe.stage);
  const isSecret = ([name, value]: [string, string]): boolean =>
    value.length >= SHORTEST_SECRET && (isNamedAsSecret(name) || redact(value) !== value);
  const [name] = Object.entries(recipe.args()).find((entry) => declared.includes(entry[0]) && isSecret(entry)) ?? [];
  if (name === undefined || context.allows(code)) return;
  throw new ShipError({
    code,
    message: `the build argument ${name} looks like a secret, and the last stage would keep it in the image's history`,
    fix: `move it from args to secrets: { ${name.toLowerCase()}: ${name} }, and read it with RUN --mount=type=secret,id=${name.toLowerCase()}; or, if it is public, add allow: [${code}]`,
  });
}
