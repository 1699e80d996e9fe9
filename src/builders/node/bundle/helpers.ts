import type { Edit } from "./edits.ts";

const NAME_CALL = "__name(";
const PURE = "/* @__PURE__ */ ";
// It holds no quotes, because what looks like a call may be in a string.
const SET_NAME = "((f,value)=>Object.defineProperties(f,{name:{value,configurable:true}}))(";
const AT_TOP_LEVEL = /^(var [\w$]+ = \/\* @__PURE__ \*\/ )?$/;
const LOOK_UP_PATTERN = /^var __glob = .*\n {2}var \w+ = (\w+)\[(\w+)\]/m;
export const ENDINGS = '[".js", ".json", ".ts", ".tsx", "/index.js", "/index.ts"]';

/**
 * esbuild keeps names by calling a helper of the bundle. A function that is turned into text and run elsewhere, as by
 * Puppeteer's `evaluate`, would not find it. So each call within a function gets the helper's code instead.
 */
export function inlineNameHelper(code: string): Edit[] {
  const edits: Edit[] = [];
  for (let start = code.indexOf(NAME_CALL); start !== -1; start = code.indexOf(NAME_CALL, start + 1)) {
    const before = code.slice(code.lastIndexOf("\n", start) + 1, start);
    const isCall = before.endsWith(PURE) || before.trim() === "";
    if (isCall && !AT_TOP_LEVEL.test(before)) edits.push({ start, end: start + NAME_CALL.length, text: SET_NAME });
  }
  return edits;
}

/** For `require("./drivers/" + name)`, esbuild's helper finds a file only by its whole name. Node tries endings. */
export function tryEndingsInPatterns(code: string): Edit[] {
  const match = LOOK_UP_PATTERN.exec(code.slice(0, 4_000));
  if (match === null) return [];
  const end = match.index + match[0].length;
  return [{ start: end, end, text: ` || ${ENDINGS}.map((ending) => ${match[1]}[${match[2]} + ending]).find(Boolean)` }];
}

/** esbuild exports through getters that cannot be replaced, and tracing layers replace the handler. */
export const PLAIN_EXPORTS =
  'module.exports = Object.defineProperty({ ...module.exports }, "__esModule", { value: true });\n';

/** A function of the bundle that gives the path of a file beside it; and its URL, and a `require` that starts there. */
export const BESIDE_BUNDLE = "__shipBeside";

export function besideBundle(format: "cjs" | "esm"): string {
  const start =
    format === "cjs" ? "require, __filename" : "__shipCreateRequire(import.meta.url), __shipPathOf(import.meta.url)";
  return [
    `var ${BESIDE_BUNDLE} = ((load, file) => {`,
    'const at = (path) => load("node:path").join(file, "..", path);',
    'at.url = (path) => load("node:url").pathToFileURL(at(path)).href;',
    'at.require = (path) => load("node:module").createRequire(at(path));',
    `return at; })(${start});`,
  ].join(" ");
}

/** Starts the name of an import that only decorator metadata uses. */
export const TYPES_IMPORT = "__shipTypes";
