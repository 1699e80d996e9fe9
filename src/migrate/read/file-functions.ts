import { existsSync, readFileSync } from "node:fs";
import { basename, resolve, sep } from "node:path";
import { asText } from "../../terraform/hcl/evaluate/convert.ts";
import { BUILTINS, type Builtin, type Functions } from "../../terraform/hcl/evaluate/functions.ts";
import { plain, toSet, Unknown, type Value } from "../../terraform/hcl/evaluate/values.ts";
import { matchFiles } from "./globs.ts";

const IS_BUILT = /\.(zip|jar)$|(^|\/)(dist|build|target|bootstrap)(\/|$)/;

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
    // What a pipeline builds is there when it deploys, although a fresh clone would take a fallback in its place.
    fileexists: (path) => existsSync(locate(path)) || IS_BUILT.test(asText(path)),
    fileset: (path, pattern) => toSet(matchFiles(locate(path), asText(pattern))),
    templatefile: (path) => {
      const file = unlessTemplate(new FileText(locate(path)));
      return file ?? new Unknown(`Terraform fills values into ${basename(locate(path))}`, `<template ${locate(path)}>`);
    },
    jsondecode: readingFiles(BUILTINS.jsondecode),
    yamldecode: readingFiles(BUILTINS.yamldecode),
  };
}

/** A template that has nothing to fill in is its file. */
export function unlessTemplate(template: Value | undefined): FileText | undefined {
  const file = plain(template ?? null);
  if (!(file instanceof FileText) || !existsSync(file.path)) return undefined;
  return /[$%]\{/.test(readFileSync(file.path, "utf8")) ? undefined : file;
}

function readingFiles(decode: Builtin): Builtin {
  return (source) => {
    const value = plain(source);
    return decode(value instanceof FileText ? readFileSync(value.path, "utf8") : source);
  };
}
