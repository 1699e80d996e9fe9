import { readdirSync, readFileSync } from "node:fs";
import { join, posix, resolve } from "node:path";
import type { PackageFile } from "../../archive/package-file.ts";
import type { ContainedPackage } from "../../store/records/contents.ts";
import { isFile } from "../../system/files/lookup.ts";
import { goModulesIn } from "../contents/go.ts";
import { waysThrough } from "../contents/ways.ts";

/** For `go list -deps -f`: a line for each package outside the standard library. */
export const LIST_FORMAT =
  '{{if not .Standard}}{{.ImportPath}}\t{{with .Module}}{{.Path}}{{end}}\t{{.Dir}}\t{{join .Imports " "}}{{end}}';

// A module does not declare its licence. These are the phrases that tell the usual texts apart.
const LICENSES: readonly (readonly [string, RegExp])[] = [
  ["MPL-2.0", /Mozilla Public License,? version 2\.0/i],
  ["Apache-2.0", /Apache License,? Version 2\.0/i],
  ["MIT", /Permission is hereby granted, free of charge, to any person obtaining a copy of this software.*The above/i],
  ["ISC", /Permission to use, copy, modify, and(\/or)? distribute this software for any purpose.*provided that/i],
  ["BSD-3-Clause", /Redistributions in binary form(?!.*advertising).*to endorse or promote/i],
  ["BSD-2-Clause", /Redistributions in binary form(?!.*to endorse or promote)/i],
];

/** The modules in a binary, with what only their sources say. `listed` is the output of `go list`, which ran in a copy. */
export function contentsOfProgram(
  binary: PackageFile,
  listed: string,
  originalOf: (folder: string) => string,
): ContainedPackage[] {
  const packages = listed
    .split(/\r?\n/)
    .map((line) => line.split("\t"))
    .filter((fields) => fields.length === 4)
    .map(([path = "", module = "", folder = "", imports = ""]) => ({ path, module, folder, imports }));
  // The main package comes last.
  const ways = waysThrough(
    new Map(packages.map(({ path, imports }) => [path, imports.split(" ")])),
    packages.slice(-1).map(({ path }) => path),
  );
  return goModulesIn(binary).map((each) => {
    const own = packages.filter(({ module }) => module === each.name);
    const [via = []] = own.map(({ path }) => ways.get(path) ?? []).sort((a, b) => a.length - b.length);
    const root = own[0] && resolve(own[0].folder, posix.relative(`/${own[0].path}`, `/${each.name}`));
    return { ...each, via, license: root ? licenseIn(originalOf(root)) : each.license };
  });
}

function licenseIn(folder: string): string | null {
  const text = readdirSync(folder)
    .filter((name) => /^(licen[cs]e|copying)/i.test(name) && isFile(join(folder, name)))
    .map((name) => readFileSync(join(folder, name), "utf8"))
    .join(" ")
    .replace(/\s+/g, " ");
  return LICENSES.flatMap(([name, phrase]) => (phrase.test(text) ? name : [])).join(" AND ") || null;
}
