// The functions on text whose rules in Go, which Terraform is written in, differ from JavaScript's.

import { isScalar, parseDocument, visit } from "yaml";
import { asInteger, asText, invalid, notEvaluated } from "./convert.ts";
import { fromJson, plain, Unknown, type Value } from "./values.ts";

/** The languages differ in how they count and change the case of other characters. */
export function asciiOnly(text: string): string {
  if (/[^\n\t -~]/.test(text)) throw notEvaluated("this function for text beyond ASCII");
  return text;
}

export function format(pattern: string, args: readonly Value[]): string {
  const rest = [...args];
  const text = pattern.replace(/%.?/gs, (verb) => {
    if (verb === "%%") return "%";
    if (!/^%[sdv]$/.test(verb)) throw notEvaluated(`this ${verb} in format()`);
    const arg = rest.shift();
    if (arg === undefined) throw invalid("format() has too few arguments");
    const value = plain(arg);
    const isJson = typeof value === "object" && !(value instanceof Unknown);
    if (verb === "%v" && (isJson || (typeof value === "number" && Math.abs(value) >= 1e6)))
      throw notEvaluated("this %v in format()");
    return verb === "%d" ? String(asInteger(arg)) : asText(arg);
  });
  if (rest.length > 0) throw invalid("format() has too many arguments");
  return text;
}

/** What both languages read alike: no flags, lookarounds, named groups, POSIX classes, or escapes of other letters. */
const COMMON_SYNTAX =
  /^(?:\\[^\w]|\\[dDwWsSn]|\[\^?(?:\\[^\w]|\\[dwsn]|[^[\]\\])+\]|\(\?:|\((?!\?)|\{\d+(,\d*)?\}|[^\\[\]({}])*$/;

function matchesOf(source: string, text: string): RegExpExecArray[] {
  // They also differ in what a repeated group captures.
  if (!COMMON_SYNTAX.test(asciiOnly(source)) || /\)[*+{]/.test(source)) throw notEvaluated("this regular expression");
  const all = [...asciiOnly(text).matchAll(new RegExp(source, "g"))];
  const ends = all.filter(([whole]) => whole !== "").map((match) => match.index + match[0].length);
  // Go skips an empty match right after another match.
  return all.filter((match) => match[0] !== "" || !ends.includes(match.index));
}

export function regexall(source: string, text: string): Value[] {
  return matchesOf(source, text).map(([whole, ...groups]) =>
    groups.length === 0 ? whole : groups.map((group) => group ?? null),
  );
}

export function regex(source: string, text: string): Value {
  const [first] = regexall(source, text);
  if (first === undefined) throw invalid("regex() finds no match");
  return first;
}

export function replace(text: string, wanted: string, replacement: string): string {
  if (wanted === "") return ["", ...text, ""].join(replacement);
  if (!/^\/.*\/$/s.test(wanted)) return text.split(wanted).join(replacement);
  let result = "";
  let end = 0;
  for (const match of matchesOf(wanted.slice(1, -1), text)) {
    const expanded = replacement.replace(/\$(?:(\$)|\{(\w+)\}|(\w+))/g, (_, dollar, braced, bare) => {
      const group: string = braced ?? bare;
      return dollar ?? (/^(0|[1-9]\d*)$/.test(group) ? (match[Number(group)] ?? "") : "");
    });
    result += text.slice(end, match.index) + expanded;
    end = match.index + match[0].length;
  }
  return result + text.slice(end);
}

export function jsondecode(text: string): Value {
  return fromJson(JSON.parse(text, (_, value) => (typeof value === "number" ? exactNumber(value) : value)));
}

export function yamldecode(text: string): Value {
  const document = parseDocument(text, { schema: "failsafe", merge: true });
  if (document.errors.length + document.warnings.length > 0 || !/^[^#\s]/m.test(text.replace(/^[ \t]+/gm, ""))) {
    throw notEvaluated("this YAML");
  }
  visit(document, {
    Node(key, node) {
      if (node.tag) throw notEvaluated("tags in YAML");
      if (!isScalar(node) || node.type !== "PLAIN" || typeof node.value !== "string") return;
      const value = readPlainScalar(node.value);
      if (key === "key" && typeof value === "object") throw notEvaluated("this key in YAML");
      node.value = value;
    },
  });
  return fromJson(document.toJS());
}

/** Terraform reads YAML 1.2, but with the booleans, dates and numbers of 1.1 too. */
function readPlainScalar(text: string): Value {
  if (/^(y|Y|yes|Yes|YES|on|On|ON|true|True|TRUE)$/.test(text)) return true;
  if (/^(n|N|no|No|NO|off|Off|OFF|false|False|FALSE)$/.test(text)) return false;
  if (/^(|~|null|Null|NULL)$/.test(text)) return null;
  if (/^-?(0|[1-9]\d*)(\.\d+)?$/.test(text)) return exactNumber(Number(text));
  const mayBeOther =
    /^[-+]?(\.(inf|nan)|0[xob][\da-f_]+|[\d_]*\.?[\d_]*(e[-+]?\d+)?)$|^\d{4}-\d\d?-\d\d?(?![\w-])|^\d{4}-.*:/i.test(
      text,
    );
  return mayBeOther && /\d|inf|nan/i.test(text)
    ? new Unknown("lambda-ship does not evaluate this number or date in YAML")
    : text;
}

function exactNumber(number: number): Value {
  return /^-?[\d.]{1,15}$/.test(String(number))
    ? number
    : new Unknown("a number has more digits than lambda-ship keeps");
}
