import { existsSync, readFileSync } from "node:fs";
import { resolve, sep } from "node:path";
import { asText } from "../../terraform/hcl/evaluate/convert.ts";
import { BUILTINS, type Builtin, type Functions } from "../../terraform/hcl/evaluate/functions.ts";
import { plain, toSet, Unknown, type Value } from "../../terraform/hcl/evaluate/values.ts";
import { matchFiles } from "./globs.ts";

/** The result of `file()`. It stays unread, so that a package names the file and does not copy it. */
export class FileText extends Unknown {
  readonly path: string;

  constructor(path: string) {
    super("it is computed from the text of a file", `<file ${path}>`);
    this.path = path;
  }
}

/** The functions that look at the disk. Relative paths start in the root module. */
export function fileFunctions(rootModule: string): Functions {
  const locate = (path: Value): string => resolve(rootModule, asText(path));
  return {
    abspath: (path) => locate(path).replaceAll(sep, "/"),
    file: (path) => new FileText(locate(path)),
    fileexists: (path) => existsSync(locate(path)),
    fileset: (path, pattern) => toSet(matchFiles(locate(path), asText(pattern))),
    jsondecode: readingFiles(BUILTINS.jsondecode),
    yamldecode: readingFiles(BUILTINS.yamldecode),
  };
}

function readingFiles(decode: Builtin): Builtin {
  return (source) => {
    const value = plain(source);
    return decode(value instanceof FileText ? readFileSync(value.path, "utf8") : source);
  };
}
