import { nearest, quote } from "../../system/text.ts";
import type { Examination } from "../examination.ts";
import type { ImportWalk } from "./imports.ts";
import { LOADED_FIRST } from "./runtime-modules.ts";

export function checkModuleName(exam: Examination, module: string): void {
  const top = module.split(".")[0] as string;
  if (!LOADED_FIRST.includes(top)) return;
  exam.refuse({
    code: "handler-unusable",
    message: `the handler is in ${quote(top)}, and Lambda would take Python's own module of that name`,
    fix: "rename the file or folder, and correct handler",
  });
}

export function checkHandler(exam: Examination, walk: ImportWalk, module: string, name: string, path: string): void {
  const code = "handler-not-exported";
  const names = walk.parsed(module)?.names;
  const isDefined = walk.defines(module, name);
  const fault = walk.parsed(module)?.unusable.find((each) => each.name === name)?.fault;
  if (fault !== undefined) {
    const what =
      fault === "async" ? "is async, and Lambda does not await it" : "cannot be called with an event and a context";
    const body = fault === "async" ? ", which calls asyncio.run" : "";
    exam.refuse({
      code: "handler-unusable",
      message: `${quote(name)} in ${quote(path)} ${what}`,
      fix: `write def ${name}(event, context)${body}`,
    });
  }
  if (names === undefined || isDefined) return;
  if (isDefined === undefined) {
    exam.warn(
      code,
      `${quote(path)} computes its names, so it may lack ${quote(name)}; if it has it, add allow: [${code}]`,
    );
    return;
  }
  const guess = nearest(name, names) ?? names.find((other) => /handler|^main$/.test(other));
  exam.refuse({
    code,
    message: `the handler is ${quote(`${module}.${name}`)}, but ${quote(path)} does not define ${quote(name)}`,
    fix: `define it, or correct handler${guess ? `: the file has ${quote(guess)}` : ""}`,
  });
}
