import { AsyncResource } from "node:async_hooks";
import { dirname, resolve } from "node:path";
import type { Plugin } from "esbuild";
import { runtimeHas, sdkPattern } from "../../../starts/node/sdk.ts";
import { isPath, packageNameOf } from "../../../starts/node/specifiers.ts";
import type { Lookups } from "./lookups.ts";
import type { SourceRewrite } from "./own-code.ts";
import { isBelowNodeModules } from "./surroundings.ts";

/** How imports that stay outside the bundle are written. */
export interface Outside {
  /** For an external package of which the bundle's parts need different versions, by `<importer's folder> <name>`. */
  aliases: Readonly<Record<string, string>>;
  /** Specifiers of CommonJS files. Node would hide some of their exports from an `import`. */
  commonJs: readonly string[];
  /** What does not resolve, as `importKey`s. */
  missing: readonly string[];
  /** Those of them that name only types. */
  typesOnly: readonly string[];
}

export function importKey({ importer, specifier }: { importer: string; specifier: string }): string {
  return `${importer}\0${specifier}`;
}

/** For imports that name a path in node_modules, directly or through tsconfig: takes it from where it really is. */
export function redirectPlugin(specifiers: readonly string[], lookups: Lookups): Plugin {
  return {
    name: "node_modules",
    setup: ({ onResolve, resolve: find }) =>
      // esbuild calls back from a process that all calls share.
      onResolve(
        { filter: exactly(specifiers) },
        AsyncResource.bind(async ({ path, kind, importer, resolveDir, pluginData }) => {
          if (pluginData || lookups.isDependency(importer)) return undefined;
          const candidates = lookups.pathsFor(importer, path);
          const isPlain = (candidate: string): boolean => lookups.packages.follow(candidate) === candidate;
          if (candidates.every(isPlain) && (isPath(path) || !isBelowNodeModules(importer))) return undefined;
          for (const candidate of candidates) {
            const real = lookups.packages.follow(candidate);
            const found = real === null ? undefined : await find(resolve(real), { kind, resolveDir, pluginData: true });
            if (found?.errors.length === 0) return { path: found.path, sideEffects: found.sideEffects };
          }
          return undefined;
        }),
      ),
  };
}

export function outsidePlugin({ aliases, commonJs, missing, typesOnly }: Outside, lookups: Lookups): Plugin {
  const specifiers = [...commonJs, ...[...missing, ...typesOnly].map((key) => key.split("\0")[1] as string)];
  const filter = Object.keys(aliases).length > 0 ? /./ : exactly(specifiers);
  return {
    name: "outside",
    setup: ({ onResolve, onLoad }) => {
      onResolve({ filter: /./, namespace: "commonjs" }, ({ path }) => ({ path, external: true }));
      onResolve({ filter, namespace: "file" }, ({ path: specifier, importer, kind }) => {
        const key = importKey({ importer, specifier });
        if (typesOnly.includes(key)) return { path: "types", namespace: "empty" };
        const name = packageNameOf(specifier);
        const alias = aliases[`${dirname(importer)} ${name}`];
        const path = (alias ?? name) + specifier.slice(name.length);
        // An import statement would move to the top of the bundle, and fail there even if its file is never loaded.
        const isLazy = missing.includes(key) && kind === "import-statement" && lookups.isDependency(importer);
        if (isLazy || (commonJs.includes(specifier) && kind !== "require-call" && kind !== "require-resolve"))
          return { path, namespace: "commonjs" };
        return alias !== undefined || missing.includes(key) ? { path, external: true } : undefined;
      });
      onLoad({ filter: /./, namespace: "commonjs" }, ({ path }) => ({
        contents: `module.exports = require(${JSON.stringify(path)});`,
      }));
      onLoad({ filter: /./, namespace: "empty" }, () => ({ contents: "module.exports = {};" }));
    },
  };
}

/** The runtime's AWS SDK is used unless the project depends on a version of its own, or the runtime lacks the package. */
export function sdkPlugin(node: number, lookups: Lookups): Plugin {
  return {
    name: "sdk",
    setup: ({ onResolve }) =>
      onResolve(
        { filter: sdkPattern(node), namespace: "file" },
        AsyncResource.bind(({ path, importer }) => {
          const name = packageNameOf(path);
          if (lookups.isDependency(importer) || !runtimeHas(name, node)) return undefined;
          const { production } = lookups.checkout.declaredFor(lookups.packages.placeOf(dirname(importer)));
          return production.includes(name) ? undefined : { path, external: true };
        }),
      ),
  };
}

export function rewritePlugin(rewrites: Readonly<Record<string, SourceRewrite>>, lookups: Lookups): Plugin {
  return {
    name: "rewrite",
    setup: ({ onLoad }) =>
      onLoad(
        { filter: exactly(Object.keys(rewrites)), namespace: "file" },
        AsyncResource.bind(async ({ path }) =>
          (await import("./own-code.ts")).rewrite(path, rewrites[path] ?? {}, lookups),
        ),
      ),
  };
}

/** Starts `work` once esbuild has this thread's answer to its start, which it waits for. A failure of `work` is ignored. */
export function waitingPlugin(work: () => Promise<void>): Plugin {
  const start = (): void => void setImmediate(() => work().catch(() => {}));
  return { name: "waiting", setup: ({ onStart }) => onStart(AsyncResource.bind(start)) };
}

function exactly(texts: readonly string[]): RegExp {
  return new RegExp(`^(${texts.map((text) => text.replace(/[$()*+.?[\\\]^{|}]/g, "\\$&")).join("|")})$`);
}
