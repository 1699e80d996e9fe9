import { posix } from "node:path";
import { familyOf, type RuntimeFamily, type Target } from "../aws/lambda/runtimes.ts";
import { nearest } from "../system/text.ts";

/** What a `provided` runtime starts. As a `Need` it has the kind of a handler's class, which it stands for. */
export const BOOTSTRAP = "bootstrap";

const CANDIDATES: Partial<Record<RuntimeFamily, (handler: string) => string[]>> = {
  node: (handler) => {
    const module = posix.join(posix.dirname(handler), posix.basename(handler).split(".")[0] ?? "");
    const files = [".js", ".mjs", ".cjs", "", "/index.js"].map((ending) => module + ending);
    return [...files, `node_modules/${module}/package.json`, `node_modules/${module}.js`];
  },
  python: (handler) => {
    const module = pythonModuleOf(handler).replaceAll(".", "/");
    return [".py", "/__init__.py", ".pyc", ".so"].map((ending) => module + ending);
  },
  ruby: (handler) => [`${posix.normalize(handler).split(".")[0]}.rb`],
};

/** "shop.api" of "shop/api.handler". */
export function pythonModuleOf(handler: string): string {
  return handler
    .replace(/\.[^.]*$/, "")
    .split(/[./]/)
    .filter(Boolean)
    .join(".");
}

/** Whether the handler names a script for a layer to start, as it does with the Lambda Web Adapter. */
export function hasScriptHandler({ handler, runtime }: Pick<Target, "handler" | "runtime">): boolean {
  return familyOf(runtime) !== "provided" && (handler === "bootstrap" || (handler?.endsWith(".sh") ?? false));
}

/** The files that Lambda would load `handler` from, likeliest first. Empty where a handler names no file. */
export function handlerFiles(handler: string, runtime: string | undefined): string[] {
  if (runtime === undefined) {
    // "example.Handler::run" and "bootstrap" belong to runtimes whose handlers name no file.
    if (handler.includes("::") || !handler.includes(".")) return [];
    return Object.values(CANDIDATES).flatMap((candidates) => candidates(handler));
  }
  const family = familyOf(runtime);
  if (family === "dotnet") {
    // Native code has no ending, and may also be called bootstrap.
    const assembly = (handler.split("::")[0] as string).trim().replace(/\.dll$/, "");
    return [`${assembly}.dll`, assembly, BOOTSTRAP];
  }
  return (family && CANDIDATES[family]?.(handler)) ?? [];
}

/** Whether one of `entries` is the handler's file, or a link on the way to it. */
export function holdsHandler(
  entries: readonly { path: string; kind: "file" | "link" }[],
  handler: string,
  runtime: string | undefined,
): boolean {
  const wanted = handlerFiles(handler, runtime);
  const matches = ({ path, kind }: (typeof entries)[number]): boolean =>
    wanted.includes(path) ||
    path === handler ||
    (kind === "link" && wanted.some((file) => file.startsWith(`${path}/`))) ||
    (path.endsWith(".so") && wanted.includes(path.replace(/\.(cpython-[^/]+|abi3)\.so$/, ".so")));
  return wanted.length === 0 || entries.some(matches);
}

/** As the `by` of a `Need`: its name is a handler, whose file only a layer could have. */
export const HANDLER = "handler";

/** The modules of tracing layers that call the real handler. Unlike most, their names do not start with /opt. */
export const NODE_WRAPPERS: readonly string[] = ["newrelic-lambda-wrapper", "lumigo-auto-instrument"];

const USUAL_OWN_MODULE = /^(index|app|main|handlers?|lambda(_function|_handler)?|function|src|dist|build|lib)$/;

/** Whether a handler that is in none of `paths` may be a layer's, and does not look like a slip in naming the package's own. */
export function mayBeOfLayer(paths: readonly string[], { handler = "", runtime }: Target): boolean {
  if (handler.startsWith("/opt/")) return true;
  if (hasScriptHandler({ handler, runtime }) || familyOf(runtime) === "dotnet") return false;
  const top = posix.normalize(handler).split(/[./]/)[0] as string;
  const own = paths.filter((path) => !path.startsWith("node_modules/"));
  const isNear = nearest(top, new Set(own.map((path) => path.split(/[./]/)[0] as string).filter(Boolean)));
  const isDeeper = own.some((path) => handlerFiles(handler, runtime).some((file) => path.endsWith(`/${file}`)));
  return !USUAL_OWN_MODULE.test(top) && isNear === undefined && !isDeeper;
}

/** Whether one of a layer's `paths` is the handler's file, in any of the folders where runtimes look. */
export function layerHoldsHandler(paths: readonly string[], handler: string, runtime: string | undefined): boolean {
  const wanted = handlerFiles(handler.replace(/^\/opt\//, ""), runtime);
  return paths.some((path) => wanted.some((file) => `/${path}`.endsWith(`/${file}`)));
}
