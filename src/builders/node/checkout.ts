import { resolve } from "node:path";
import { rememberWithReads } from "../../archive/reads/log.ts";
import type { Scanner } from "../../archive/scan/scanner.ts";
import type { ReadList } from "../../store/records/reads.ts";
import { exists } from "../../system/files/lookup.ts";
import { ancestors, isWithin, relativePath } from "../../system/files/paths.ts";
import { sha256 } from "../../system/hash.ts";
import { remember } from "../../system/memo.ts";
import type { BuildContext } from "../builder.ts";
import { digestOf } from "../inputs/package-files.ts";
import { acrossReads } from "./across-reads.ts";
import { DiskReads } from "./disk-reads.ts";
import { describeInstall, type InstallRequest, installInputsOf } from "./install/inputs.ts";
import { lockedFoldersAbove, type NodeLockfile, readLockfile } from "./lockfiles/lockfile.ts";
import { lookUp, signatureOf } from "./lockfiles/signature.ts";
import { packageJsonIn } from "./package-json.ts";
import { requireCurrentOutput } from "./sibling-output.ts";
import { scanLoaded, siblingFiles } from "./siblings.ts";

/**
 * What a Node build can depend on. The second item is always a location, which records hold as a path from the
 * workspace.
 */
export type NodeRead =
  /** See `DiskReads`. */
  | readonly ["file" | "name" | "scope", string]
  | readonly ["glob" | "unlocked", string, string]
  /** What the lockfile in a folder has for a name that is imported from a path within it ("" by a dependency). */
  | readonly ["bundled" | "shipped", root: string, from: string, name: string]
  /** All else that an install from the lockfile in a folder depends on. */
  | readonly ["install", root: string]
  /** The files of a workspace package that is shipped. */
  | readonly ["sibling", folder: string]
  /** A file or folder that the user's bundled code reaches by its path. */
  | readonly ["loaded", location: string]
  /** See `declaredFor`. */
  | readonly ["declared", folder: string]
  /** Whether a name is only among the `development` ones of `declaredFor`. */
  | readonly ["tool", folder: string, name: string]
  /** That the lockfile in a folder has, or had, one version of a bundled package in several places. */
  | readonly ["copies", root: string]
  /** That the git-ignored output of a workspace package is not older than its sources. */
  | readonly ["output", folder: string, name: string];

const shared = new WeakMap<object, NodeCheckout>();

/** The checkout as the Node packages of one build see it. Twenty of them ask mostly the same. */
export class NodeCheckout {
  readonly root: string;
  /** The git repository; without git, the folder that holds the workspace and its sources. */
  readonly repository: string;
  readonly git: Scanner["git"];
  readonly disk: DiskReads;
  readonly #known: Map<string, unknown>;
  readonly #onDisk = new Map<string, unknown>();

  private constructor(root: string, { top, git }: Pick<Scanner, "top" | "git">, known: Map<string, unknown>) {
    this.root = root;
    this.repository = top;
    this.git = git;
    this.disk = new DiskReads(root);
    this.#known = known;
  }

  /** A new one after anything that may have changed files. */
  static of({ scanner, workspace }: BuildContext): NodeCheckout {
    return remember(shared, scanner.generation, () => new NodeCheckout(workspace.root, scanner, new Map()));
  }

  /** Looks at the sources again, but keeps to the lockfiles that were installed from. */
  withDiskReadAgain(): NodeCheckout {
    return new NodeCheckout(this.root, { top: this.repository, git: this.git }, this.#known);
  }

  once<T>(key: readonly unknown[], find: () => T): T {
    return rememberWithReads(this.#known, JSON.stringify(key), find);
  }

  /** Like `once`, for what is read from the sources. */
  onDisk<T>(key: readonly string[], find: () => T): T {
    return rememberWithReads(this.#onDisk, key.join("\0"), find);
  }

  /** Of one of the user's files. */
  textOf(location: string): string {
    return this.onDisk(["text", location], () => String(this.disk.bytes(location) ?? ""));
  }

  /** The names that the package.json files in and above a folder depend on. */
  declaredFor(folder: string): { production: string[]; development: string[] } {
    return this.once(["declared", folder], () => {
      const top = [this.repository, ...this.lockedFoldersAbove(folder)];
      const folders = [...ancestors(folder)].filter((above) => top.some((each) => isWithin(each, above)));
      const all = folders.map((above) => this.once(["package", above], () => packageJsonIn(above)));
      return {
        production: all.flatMap((each) => Object.keys({ ...each.dependencies, ...each.optionalDependencies })),
        development: all.flatMap((each) => Object.keys(each.devDependencies ?? {})),
      };
    });
  }

  isTool(folder: string, name: string): boolean {
    const { production, development } = this.declaredFor(folder);
    return development.includes(name) && !production.includes(name);
  }

  lockedFoldersAbove(folder: string): string[] {
    return lockedFoldersAbove(
      folder,
      this.once(["locked"], () => new Map()),
    );
  }

  lockfileIn(root: string): Promise<NodeLockfile> {
    return this.once(["lockfile", root], () => readLockfile(root));
  }

  /** As records hold them: each once, sorted, with paths from the workspace. */
  toRecord(reads: Iterable<NodeRead>): ReadList {
    const texts = [...new Set(reads)].map(([kind, location, ...rest]) =>
      JSON.stringify([kind, relativePath(this.root, location), ...rest]),
    );
    return [...new Set(texts)].sort().map((text) => JSON.parse(text) as string[]);
  }

  /** Undoes `toRecord`. */
  locate(reads: ReadList): NodeRead[] {
    return reads.map(([kind, path = "", ...rest]) => [kind, resolve(this.root, path), ...rest] as unknown as NodeRead);
  }

  /** Of the reads and their answers. Undefined if a file that was read is gone. */
  async digestOf(reads: ReadList, request: InstallRequest, context: BuildContext): Promise<string | undefined> {
    const answers: unknown[] = [];
    const located = this.locate(reads);
    for (const read of located) {
      const answer = await this.#answer(read, request, context);
      if (answer === undefined) return undefined;
      answers.push(answer);
    }
    return sha256(JSON.stringify([reads, answers, ...(await acrossReads(located, request, this, context))]));
  }

  async #answer(read: NodeRead, request: InstallRequest, context: BuildContext): Promise<unknown> {
    switch (read[0]) {
      case "file": {
        const withMap = request.options.sourcemap === true;
        return this.onDisk([...read, String(withMap)], () => this.disk.file(read[1], withMap));
      }
      case "name":
      case "scope": {
        const [kind, location] = read;
        return this.onDisk(read, () => this.disk[kind](location));
      }
      case "glob":
      case "unlocked":
        return this.onDisk(read, () => this.disk[read[0]](read[1], read[2]));
      case "sibling":
        return this.once(read, () => digestOf(siblingFiles(read[1], context), context));
      case "loaded":
        return exists(read[1])
          ? this.once(read, () => digestOf(scanLoaded(read[1], context).files, context))
          : undefined;
      case "declared":
        return this.declaredFor(read[1]).production;
      case "tool":
        return this.isTool(read[1], read[2]);
      case "output":
        if (!context.allows("sibling-stale")) this.once(read, () => requireCurrentOutput(read[1], read[2], context));
        return true;
      case "copies":
        return true;
      case "install":
      case "bundled":
      case "shipped":
        return this.lockedFoldersAbove(read[1])[0] === read[1] ? this.#askLockfile(read, request, context) : undefined;
      default:
        // From a later release.
        return undefined;
    }
  }

  async #askLockfile(read: NodeRead, request: InstallRequest, context: BuildContext): Promise<unknown> {
    const [kind, root, from = "", name = ""] = read;
    const lockfile = await this.lockfileIn(root);
    if (kind === "install") return describeInstall(lockfile, installInputsOf(lockfile, request, context));
    return this.once(read, () =>
      signatureOf(lockfile, lookUp(lockfile, from === "" ? undefined : resolve(root, from), name), kind === "shipped"),
    );
  }
}
