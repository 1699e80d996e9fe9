const FIXED_NAME = String.raw`\s*(?:"[^"\n]*"|'[^'\n]*')\s*\)`;
const HINT = new RegExp(
  String.raw`__dirname|__filename|import\.meta|createRequire|_require|\beval\(|\brequire(?:\.(?:resolve|main\.require)|\s*\((?!${FIXED_NAME}))|[=?:]\s*require\s*(?:[,;:)}]|$)|\bimport\s*\((?!${FIXED_NAME})`,
  "m",
);

/** False for code in which `usesIn` would find nothing. That is nearly all code, which then need not be parsed. */
export function mayHaveUses(text: string): boolean {
  return HINT.test(text);
}

/** Likewise for `workingPathsIn`. */
export function mayHaveWorkingPaths(text: string): boolean {
  return /process\.cwd\(|LAMBDA_TASK_ROOT|\/var\/task|\b(readFile|readdir|createReadStream)/.test(text);
}

/** False for code in which `namedPathsIn` would find nothing that leads to `path`. */
export function mayName(text: string, path: string): boolean {
  return text.includes(path.split("/")[0] as string) || /["'`](\.\/)?\*[*.]/.test(text);
}
