import { posix } from "node:path";
import picomatch from "picomatch";
import { wildcardMatcher } from "../../system/wildcard.ts";

/** The little that we need to know of a Dockerfile. Where it cannot be sure, it errs toward "may be copied". */
export class Dockerfile {
  readonly #instructions: string;

  constructor(text: string) {
    this.#instructions = text.replace(/^\s*#.*\n/gm, "").replace(/\\[ \t]*\n/g, " ");
  }

  /** Whether a `COPY`, an `ADD`, a mount or one of `others` asks for a file of this name, and not just for `*` or `*.json`. */
  namesTest(others: readonly string[]): (name: string) => boolean {
    const copies = this.#instructions.match(/^\s*(COPY|ADD)\s.*|--mount=\S+/gim) ?? [];
    const paths = [...copies.flatMap((line) => line.split(/[\s,="[\]]+/)), ...others];
    return wildcardMatcher(paths.flatMap((path) => path.split("/")).filter((name) => !/^\.?\*/.test(name)));
  }

  /** The paths and patterns that are taken from the context. */
  sources(): string[] {
    const copies = [...this.#instructions.matchAll(/^\s*(?:ONBUILD\s+)?(?:COPY|ADD)\s(.*)/gim)].flatMap(
      ([, line = ""]) => {
        const words = (line.match(/"[^"]*"|[^\s",]+/g) ?? []).filter((word) => word !== "[" && word !== "]");
        const paths = words.filter((word) => !word.startsWith("--")).map((word) => word.replace(/^"|"$/g, ""));
        return words.some((word) => word.startsWith("--from=")) ? [] : paths.slice(0, -1);
      },
    );
    const mounts = (this.#instructions.match(/--mount=\S+/g) ?? [])
      .filter((mount) => !/\bfrom=|\btype=(?!bind)/.test(mount))
      .map((mount) => /\b(?:source|src)=([^,]+)/.exec(mount)?.[1] ?? ".");
    return [...copies, ...mounts].map((path) => posix.join(".", path.replace(/[^/]*\$.*/, "")).replace(/\/$/, ""));
  }

  /** Whether an instruction may take this path of the context. */
  copyTest(): (path: string) => boolean {
    const sources = this.sources();
    if (sources.includes(".")) return () => true;
    const matches = picomatch(
      sources.flatMap((source) => [source, `${source}/**`]),
      { dot: true, nonegate: true },
    );
    return (path) => matches(path);
  }

  /** The arguments of the stage that becomes the image, and of those that it is built on. They stay in its history. */
  argumentsOf(target: string | undefined): string[] {
    const stages = this.#instructions
      .split(/^\s*(?=FROM\s)/im)
      .filter((text) => /^FROM\s/i.test(text))
      .map((text) => {
        const [, base, name] = /^FROM\s+(?:--\S+\s+)*(\S+)(?:[ \t]+AS[ \t]+(\S+))?/i.exec(text) ?? [];
        const lines = [...text.matchAll(/^\s*ARG\s(.*)/gim)].map(([, line = ""]) =>
          line.replace(/=("[^"]*"|\S*)/g, ""),
        );
        return {
          base: base?.toLowerCase(),
          name: name?.toLowerCase(),
          args: lines.flatMap((line) => line.trim().split(/\s+/)),
        };
      });
    const named = (name: string | undefined): typeof stages => stages.filter((stage) => name && stage.name === name);
    const chain = new Set(target === undefined ? stages.slice(-1) : named(target.toLowerCase()));
    for (const { base } of chain) for (const stage of named(base)) chain.add(stage);
    return [...chain].flatMap(({ args }) => args);
  }
}
