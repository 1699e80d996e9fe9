import { mkdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { sniffFormat } from "../../archive/file-format.ts";
import { readZip } from "../../archive/zip/reader.ts";
import { throwIfAborted } from "../../system/abort.ts";
import { ShipError } from "../../system/errors.ts";
import { isWithin } from "../../system/files/paths.ts";
import { quote } from "../../system/text.ts";

/** Unzips into `folder`, a later zip over an earlier one. Returns the formats of the files, as `sniffFormat` has them. */
export async function unpack(zips: readonly Buffer[], folder: string): Promise<Set<string>> {
  mkdirSync(folder, { recursive: true });
  const formats = new Set<string>();
  const links = new Map<string, string>();
  for (const zip of zips) {
    for (const { name, kind, executable, read } of await readZip(zip)) {
      throwIfAborted();
      const path = join(folder, name);
      if (!isWithin(folder, path)) {
        const message = `the zip holds the path ${quote(name)}, which leads out of it`;
        throw new ShipError({ code: "archive-unsafe", message, fix: "make it again with relative paths" });
      }
      mkdirSync(kind === "folder" ? path : dirname(path), { recursive: true });
      if (kind === "folder") continue;
      const content = await read();
      links.delete(path);
      rmSync(path, { force: true });
      if (kind === "link") links.set(path, content.toString());
      else writeFileSync(path, content, { mode: executable ? 0o755 : 0o644 });
      formats.add(sniffFormat(content));
    }
  }
  // Last, so that no file is written through one.
  for (const [path, target] of links) symlinkSync(target.replace(/^\/opt\//, `${layersFolderBeside(folder)}/`), path);
  return formats;
}

/** `folder` stands for /var/task or /opt. */
function layersFolderBeside(folder: string): string {
  return folder.replace(/(var[/\\]task|opt)$/, "opt");
}
