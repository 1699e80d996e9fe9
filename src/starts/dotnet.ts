import { posix } from "node:path";
import { bytesOf } from "../archive/read-file.ts";
import { quote } from "../system/text.ts";
import { readDepsJson } from "./dotnet-deps.ts";
import type { Examination } from "./examination.ts";
import { handlerFiles } from "./handlers.ts";

/** A handler is "Assembly::Namespace.Class::Method", or only the assembly of a program. */
export function checkDotnetHandler(exam: Examination, handler: string, runtime: string): void {
  const files = new Map(exam.entries.filter(({ kind }) => kind === "file").map((file) => [file.path, file]));
  const [path = ""] = handlerFiles(handler, runtime);
  const [assembly, list] = [files.get(path), files.get(path.replace(/dll$/, "deps.json"))];
  const deps = list && readDepsJson(bytesOf(list));
  if (assembly === undefined || deps === undefined) return;

  const available = Number(/\d+/.exec(runtime)?.[0]);
  if (deps.version > available && !deps.libraries.some(({ type }) => type === "runtimepack")) {
    exam.refuse({
      code: "runtime-mismatch",
      message: `${quote(path)} is built for .NET ${deps.version}, and cannot load in ${runtime}`,
      fix: `set its TargetFramework to net${available}.0, or choose a later runtime`,
    });
  }

  const [, type, method] = handler.split("::").map((part) => part.trim());
  if (type === undefined || method === undefined) return;
  // An assembly holds the name of each of its types and methods, with a zero after it.
  const lacksType = !bytesOf(assembly).includes(`${type.split(/[.+]/).at(-1)}\0`);
  // The method may be inherited from another assembly, and that may be in a layer.
  const mayHaveMethod = (asset: string): boolean => {
    const file = files.get(posix.basename(asset));
    return file === undefined || bytesOf(file).includes(`${method}\0`);
  };
  const assemblies = deps.libraries.flatMap(({ assets }) => assets).filter((asset) => asset.endsWith(".dll"));
  if (lacksType || ![path, ...assemblies].some(mayHaveMethod)) {
    exam.refuse({
      code: "handler-not-exported",
      message: `${quote(path)} has no ${lacksType ? `class ${quote(type)}` : `method ${quote(method)}`}`,
      fix: "add it, or correct handler",
    });
  }
}
