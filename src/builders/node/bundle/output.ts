import { readFileSync } from "node:fs";
import { join, posix } from "node:path";
import { inlineFile, type PackageFile } from "../../../archive/package-file.ts";
import { applyEdits, type ByteText, shiftColumns, toByteText } from "./edits.ts";
import { withEsbuild } from "./esbuild.ts";
import { BESIDE_BUNDLE, besideBundle, inlineNameHelper, PLAIN_EXPORTS, tryEndingsInPatterns } from "./helpers.ts";
import type { BundleJob } from "./job.ts";
import { META } from "./options.ts";
import { CLIMB, outputFor } from "./pass.ts";
import type { BundledEntry } from "./setup.ts";

/** One entry's share of a pass. */
export interface BundleFiles {
  /** Under the names that they have in the zip. The bundle comes first. */
  files: PackageFile[];
  /** The names that an entry which is an ES module exports. Undefined for CommonJS. */
  exported: string[] | undefined;
}

interface SourceMap {
  sources: string[];
  mappings: string;
}

interface Code {
  code: ByteText;
  map: string | undefined;
}

// esbuild leaves import.meta empty in CommonJS, where the ES modules that were bundled still use it.
const IMPORT_META = `var ${META} = { url: require("node:url").pathToFileURL(__filename).href, dirname: __dirname, filename: __filename };`;

export async function outputOf(outcome: BundledEntry, job: BundleJob): Promise<BundleFiles> {
  const { pass, entry, labels } = outcome;
  const { outfile } = job.settings;
  const { name, cssBundle, imports } = outputFor(pass, entry);
  const isWritten = (output: string): boolean => Object.hasOwn(pass.metafile.outputs, output);
  const read = (output: string): Buffer => (isWritten(output) ? readFileSync(join(pass.cwd, output)) : Buffer.alloc(0));
  const fileOf = (path: string, text: ByteText): PackageFile => inlineFile(path, Buffer.from(text, "latin1"));
  const written = {
    code: read(name).toString("latin1"),
    map: isWritten(`${name}.map`) ? read(`${name}.map`).toString() : undefined,
  };
  const corrected = correct(written, outcome, job);
  const { code, map } = job.request.options.minify ? await minify(corrected, job) : corrected;
  const link = `//# sourceMappingURL=${encodeURIComponent(posix.basename(outfile))}.map\n`;
  // A map beside a script would turn up when its folder is listed.
  const files =
    map === undefined || job.isScript
      ? [fileOf(outfile, code + inlined(map))]
      : [fileOf(outfile, code + link), inlineFile(`${outfile}.map`, map)];

  const css = cssBundle && read(cssBundle).toString("latin1");
  if (css) files.push(fileOf(outfile.replace(/\.[cm]?js$/, ".css"), applyEdits(css, labels.editsIn(css))));
  const assets = [...imports, ...(pass.metafile.outputs[cssBundle ?? ""]?.imports ?? [])]
    .filter(({ path, external }) => !external && isWritten(path))
    .map(({ path }) => path);
  for (const asset of new Set(assets)) files.push(inlineFile(posix.join(posix.dirname(outfile), asset), read(asset)));
  return { files, exported: exportedBy(written.code, outcome, job) };
}

function exportedBy(code: ByteText, { pass, entry }: BundledEntry, { settings }: BundleJob): BundleFiles["exported"] {
  const { entryPoint, exports } = outputFor(pass, entry);
  const format = pass.metafile.inputs[entryPoint]?.format;
  if (settings.format === "esm") return format === "cjs" ? undefined : exports;
  if (format !== "esm") return undefined;
  // For CommonJS the metafile lists none, but esbuild writes them down for Node's own use.
  const start = code.lastIndexOf("\n0 && (module.exports = {");
  const list = start === -1 ? "" : code.slice(start, code.indexOf("});", start));
  return [...list.matchAll(/^ {2}(\.{3}|[\w$]+)/gm)].map(([, name]) => name as string);
}

function correct({ code, map }: Code, { pass, entry, labels }: BundledEntry, { settings }: BundleJob): Code {
  const edits = [...labels.editsIn(code), ...inlineNameHelper(code), ...tryEndingsInPatterns(code)];
  const isCommonJs = settings.format === "cjs";
  const { entryPoint } = outputFor(pass, entry);
  const footer = isCommonJs && pass.metafile.inputs[entryPoint]?.format === "esm" ? PLAIN_EXPORTS : "";
  const prelude =
    (isCommonJs && code.includes(META) ? IMPORT_META : "") +
    (code.includes(BESIDE_BUNDLE) ? besideBundle(settings.format) : "");
  const edited = applyEdits(code, edits) + footer;
  const result = { code: prelude ? withFirstLine(edited, prelude) : edited, map };
  if (map === undefined) return result;
  const parsed = JSON.parse(map) as SourceMap;
  const sources = parsed.sources.map((url) => (url.startsWith(CLIMB) ? labels.of(decodeURIComponent(url)) : url));
  const mappings = (prelude ? ";" : "") + shiftColumns(parsed.mappings, code, edits);
  return { ...result, map: JSON.stringify({ ...parsed, sources, mappings }) };
}

/** A step of its own, because the corrections go by the names of esbuild's helpers. */
async function minify({ code, map }: Code, { settings: { format, target } }: BundleJob): Promise<Code> {
  const options = {
    minify: true,
    platform: "node",
    format,
    target,
    sourcesContent: false,
    logLevel: "silent",
  } as const;
  const input = Buffer.from(code + inlined(map), "latin1");
  const result = await withEsbuild(({ transform }) => transform(input, { ...options, sourcemap: map !== undefined }));
  return { code: toByteText(result.code), map: map && result.map };
}

function inlined(map: string | undefined): string {
  if (map === undefined) return "";
  return `//# sourceMappingURL=data:application/json;base64,${Buffer.from(map).toString("base64")}\n`;
}

function withFirstLine(code: ByteText, line: string): ByteText {
  const [, shebang = "", directive = ""] = /^(#!.*\n)?("use strict";)?/.exec(code) ?? [];
  // Any code before the directive would cancel it.
  return `${shebang}${directive}${line}\n${code.slice(shebang.length)}`;
}
