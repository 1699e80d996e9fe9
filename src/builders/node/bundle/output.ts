import { basename, posix } from "node:path";
import { transform } from "esbuild";
import { inlineFile, type PackageFile } from "../../../archive/package-file.ts";
import { applyEdits, shiftColumns } from "./edits.ts";
import { BESIDE_BUNDLE, besideBundle, inlineNameHelper, PLAIN_EXPORTS, tryEndingsInPatterns } from "./helpers.ts";
import type { BundleJob } from "./job.ts";
import { META } from "./options.ts";
import { CLIMB } from "./pass.ts";
import type { Outcome } from "./setup.ts";

interface SourceMap {
  sources: string[];
  mappings: string;
}

interface Code {
  code: string;
  map: string | undefined;
}

// esbuild leaves import.meta empty in CommonJS, where the ES modules that were bundled still use it.
const IMPORT_META = `var ${META} = { url: require("node:url").pathToFileURL(__filename).href, dirname: __dirname, filename: __filename };`;

/** One entry's share of a pass, under the names that it has in the zip. The bundle comes first. */
export async function outputOf(outcome: Outcome, job: BundleJob): Promise<PackageFile[]> {
  const { pass, entry, labels } = outcome;
  const { outfile } = job.settings;
  const own = `${pass.entries.indexOf(entry)}.js`;
  const outputs = new Map(pass.outputFiles.map((file) => [basename(file.path), file]));
  const made = { code: outputs.get(own)?.text ?? "", map: outputs.get(`${own}.map`)?.text };
  const corrected = correct(made, outcome, job);
  const { code, map } = job.request.options.minify ? await minify(corrected, job) : corrected;
  let files = [inlineFile(outfile, code)];
  // A map beside a script would turn up when its folder is listed.
  if (map !== undefined && job.isScript) files = [inlineFile(outfile, code + inlined(map))];
  else if (map !== undefined) {
    const link = `//# sourceMappingURL=${encodeURIComponent(posix.basename(outfile))}.map\n`;
    files = [inlineFile(outfile, code + link), inlineFile(`${outfile}.map`, map)];
  }

  const { cssBundle = "", imports = [] } = pass.metafile.outputs[own] ?? {};
  const css = outputs.get(cssBundle)?.text;
  if (css) files.push(inlineFile(outfile.replace(/\.[cm]?js$/, ".css"), applyEdits(css, labels.editsIn(css))));
  const assets = [...imports, ...(pass.metafile.outputs[cssBundle]?.imports ?? [])].filter(({ external }) => !external);
  for (const name of new Set(assets.map(({ path }) => path))) {
    const asset = outputs.get(name);
    if (asset) files.push(inlineFile(posix.join(posix.dirname(outfile), name), asset.contents));
  }
  return files;
}

/** The names that an entry which is an ES module exports. Undefined for CommonJS. */
export function exportedBy({ pass, entry }: Outcome, { settings }: BundleJob): string[] | undefined {
  const own = `${pass.entries.indexOf(entry)}.js`;
  const { entryPoint = "", exports = [] } = pass.metafile.outputs[own] ?? {};
  if (settings.format === "esm") return pass.metafile.inputs[entryPoint]?.format === "cjs" ? undefined : exports;
  if (pass.metafile.inputs[entryPoint]?.format !== "esm") return undefined;
  // For CommonJS the metafile lists none, but esbuild writes them down for Node's own use.
  const code = pass.outputFiles.find(({ path }) => basename(path) === own)?.text ?? "";
  const start = code.lastIndexOf("\n0 && (module.exports = {");
  const list = start === -1 ? "" : code.slice(start, code.indexOf("});", start));
  return [...list.matchAll(/^ {2}(\.{3}|[\w$]+)/gm)].map(([, name]) => name as string);
}

function correct({ code, map }: Code, { pass, entry, labels }: Outcome, { settings }: BundleJob): Code {
  const edits = [...labels.editsIn(code), ...inlineNameHelper(code), ...tryEndingsInPatterns(code)];
  const isCommonJs = settings.format === "cjs";
  const { entryPoint = "" } = pass.metafile.outputs[`${pass.entries.indexOf(entry)}.js`] ?? {};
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
  const result = await transform(code + (map ? inlined(map) : ""), { ...options, sourcemap: map !== undefined });
  return { code: result.code, map: map && result.map };
}

function inlined(map: string): string {
  return `//# sourceMappingURL=data:application/json;base64,${Buffer.from(map).toString("base64")}\n`;
}

function withFirstLine(code: string, line: string): string {
  const [, shebang = "", directive = ""] = /^(#!.*\n)?("use strict";)?/.exec(code) ?? [];
  // Any code before the directive would cancel it.
  return `${shebang}${directive}${line}\n${code.slice(shebang.length)}`;
}
