import type { InspectedFile } from "../archive/manifest/inspector.ts";
import { bytesOf } from "../archive/read-file.ts";
import { quote } from "../system/text.ts";
import type { Examination } from "./examination.ts";
import { checkGems } from "./gems.ts";
import { handlerFiles } from "./handlers.ts";

/** A handler is "file.method" or "file.Class.method". Ruby can define a method anywhere, so only a name that no file has is refused. */
export function checkRubyHandler(exam: Examination, handler: string, runtime: string): void {
  const [path] = handlerFiles(handler, runtime);
  const own = exam.entries.find((file) => file.path === path && file.kind === "file");
  const method = /\.(\w+)$/.exec(handler)?.[1];
  const { layers } = exam.pkg;
  if (own === undefined || method === undefined || layers?.hasExternal || layers?.packages.length) return;
  checkGems(exam, own);
  const word = new RegExp(`\\b${method}\\b`);
  const mentions = (file: InspectedFile): boolean => word.test(String(bytesOf(file)));
  if (mentions(own) || exam.entries.some((file) => file.path.endsWith(".rb") && mentions(file))) return;
  exam.refuse({
    code: "handler-not-exported",
    message: `${quote(own.path)} has no method ${quote(method)}`,
    fix: "add it, or correct handler; if a layer defines it, list the package's layers",
  });
}
