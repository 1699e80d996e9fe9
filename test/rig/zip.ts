import { createHash } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { succeed } from "./process.ts";
import { temporaryFolder } from "./project.ts";

const DESCRIBE = `
import hashlib, json, sys, zipfile
with zipfile.ZipFile(sys.argv[1]) as archive:
    print(json.dumps({
        entry.filename: {
            "mode": oct(entry.external_attr >> 16)[2:],
            "utf8": bool(entry.flag_bits & 0x800),
            "sha256": hashlib.sha256(data := archive.read(entry)).hexdigest(),
            "text": data[:4096].decode(errors="replace"),
        }
        for entry in archive.infolist()
    }))
`;

export function base64Sha256(bytes) {
  return createHash("sha256").update(bytes).digest("base64");
}

function asPath(zip) {
  if (typeof zip === "string") return zip;
  const path = join(temporaryFolder(), "artifact.zip");
  writeFileSync(path, zip);
  return path;
}

/** What Python's zipfile finds in a zip (a path or bytes), CRCs checked: name → `{ mode, utf8, sha256, text }`. */
export async function readZip(zip) {
  return JSON.parse(await succeed("python3", ["-c", DESCRIBE, asPath(zip)]));
}

export async function namesIn(zip) {
  return Object.keys(await readZip(zip));
}

/** Extracts with Info-ZIP's unzip, and resolves to the folder. */
export async function unzip(zip) {
  const folder = temporaryFolder();
  await succeed("unzip", ["-q", asPath(zip), "-d", folder], { env: { LC_ALL: "C.UTF-8" } });
  return folder;
}
