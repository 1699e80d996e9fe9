// Maven's plugins write down when, by whom and with which JDK a jar was made.

import JSZip from "jszip";
import { inlineFile, type PackageFile } from "../../archive/package-file.ts";
import { bytesOf } from "../../archive/read-file.ts";
import { readZip } from "../../archive/zip/reader.ts";
import { compareText } from "../../system/text.ts";

const MANIFEST = "META-INF/MANIFEST.MF";
const STAMPS: readonly [path: RegExp, lines: RegExp][] = [
  [/^META-INF\/MANIFEST\.MF$/, /^(Built-By|Build-Jdk(-Spec)?|Created-By): .*\r?\n( .*\r?\n)*/gm],
  [/^META-INF\/maven\/.+\/pom\.properties$/, /^#.*\r?\n/gm],
];
const SIGNATURE = /^META-INF\/[^/]+\.SF$/;

/** The files without those stamps, also within the jars that `isOwn` says were made by this build. */
export function withoutStamps(files: readonly PackageFile[], isOwn: (path: string) => boolean): Promise<PackageFile[]> {
  return Promise.all(
    files.map(async (file) => {
      if (file.kind === "link") return file;
      if (file.path.endsWith(".jar") && isOwn(file.path)) return inlineFile(file.path, await repack(bytesOf(file)));
      const isStamped = STAMPS.some(([path]) => path.test(file.path));
      return isStamped ? inlineFile(file.path, unstamp(file.path, bytesOf(file))) : file;
    }),
  );
}

function unstamp(name: string, bytes: Buffer): Buffer {
  const lines = STAMPS.find(([path]) => path.test(name))?.[1];
  return lines ? Buffer.from(bytes.toString("latin1").replace(lines, ""), "latin1") : bytes;
}

/** Uncompressed, since the zip around it is compressed. The folders stay, because class path scanners need them. */
async function repack(jar: Buffer): Promise<Buffer> {
  const entries = await readZip(jar);
  const isSigned = entries.some(({ name }) => SIGNATURE.test(name));
  // A JarInputStream finds the manifest only at the start.
  const rankOf = (name: string): number => (MANIFEST.startsWith(name) ? 0 : 1);
  entries.sort((a, b) => rankOf(a.name) - rankOf(b.name) || compareText(a.name, b.name));
  const zip = new JSZip();
  for (const { name, kind, read } of entries) {
    const bytes = await read();
    const options = { dir: kind === "folder", date: new Date("1980-02-01T00:00:00Z"), createFolders: false };
    zip.file(name, isSigned ? bytes : unstamp(name, bytes), options);
  }
  return zip.generateAsync({ type: "nodebuffer" });
}
