import { basename, posix } from "node:path";
import { inlineFile, type PackageFile } from "../../../archive/package-file.ts";
import { type Labels, shiftColumns } from "./labels.ts";
import { META_URL } from "./options.ts";
import { CLIMB, type Pass } from "./pass.ts";
import type { BundleSettings } from "./settings.ts";

interface SourceMap {
  sources: string[];
  mappings: string;
}

/** One entry's share of a pass, under the names that it has in the zip. */
export function outputOf(
  pass: Pass,
  entry: string,
  labels: Labels,
  { outfile, format }: BundleSettings,
): PackageFile[] {
  const own = `${pass.entries.indexOf(entry)}.js`;
  const outputs = new Map(pass.outputFiles.map((file) => [basename(file.path), file]));
  const original = outputs.get(own)?.contents ?? new Uint8Array();
  const { code: labelled, changes } = labels.inCode(original);
  const needsMetaUrl = format === "cjs" && labelled.includes(META_URL);
  const code = needsMetaUrl ? withMetaUrl(labelled) : labelled;

  const mapText = outputs.get(`${own}.map`)?.text;
  const files = [inlineFile(outfile, code)];
  if (mapText !== undefined) {
    const map = JSON.parse(mapText) as SourceMap;
    const sources = map.sources.map((url) => (url.startsWith(CLIMB) ? labels.of(decodeURIComponent(url)) : url));
    const mappings = (needsMetaUrl ? ";" : "") + shiftColumns(map.mappings, original, changes);
    const link = `//# sourceMappingURL=${encodeURIComponent(posix.basename(outfile))}.map\n`;
    files[0] = inlineFile(outfile, Buffer.concat([code, Buffer.from(link)]));
    files.push(inlineFile(`${outfile}.map`, JSON.stringify({ ...map, sources, mappings })));
  }

  const { cssBundle = "", imports = [] } = pass.metafile.outputs[own] ?? {};
  const css = outputs.get(cssBundle);
  if (css) files.push(inlineFile(outfile.replace(/\.m?js$/, ".css"), labels.inCode(css.contents).code));
  const assets = [...imports, ...(pass.metafile.outputs[cssBundle]?.imports ?? [])].filter(({ external }) => !external);
  for (const name of new Set(assets.map(({ path }) => path))) {
    const asset = outputs.get(name);
    if (asset) files.push(inlineFile(posix.join(posix.dirname(outfile), name), asset.contents));
  }
  return files;
}

/** esbuild leaves import.meta.url empty in CommonJS, where the ES modules that were bundled still use it. Adds one line. */
function withMetaUrl(bytes: Buffer): Buffer {
  const code = bytes.toString();
  const [, shebang = "", directive = ""] = /^(#!.*\n)?("use strict";)?/.exec(code) ?? [];
  // Any code before the directive would cancel it.
  const line = `${directive}var ${META_URL} = require("node:url").pathToFileURL(__filename).href;\n`;
  return Buffer.from(shebang + line + code.slice(shebang.length));
}
