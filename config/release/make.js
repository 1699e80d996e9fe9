// Writes the npm tarball, a self-contained archive for this machine, and their checksums to release/.
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { cpSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { copyNode, findNodeParts } from "./node.js";

process.chdir(fileURLToPath(new URL("../..", import.meta.url)));
const { name, version } = JSON.parse(readFileSync("package.json", "utf8"));
const platform = `${process.platform}-${process.arch}`;
const tarball = `${name}-${version}.tgz`;
const archive = `${name}-${version}-${platform}.tar.gz`;
// Without a version, so that an upgrade keeps the path that symlinks and the guard's file hold.
const home = join("release", name);

// COPYFILE_DISABLE keeps macOS's tar from adding a ._ file for each extended attribute.
const run = (program, ...args) =>
  execFileSync(program, args, { stdio: ["ignore", 2, 2], env: { ...process.env, COPYFILE_DISABLE: "1" } });

function makeTarball() {
  // The bundler saves bytecode for the Node that runs it, which must be the one in the archive.
  for (const script of ["config/bundle.js", "config/types.js"]) run(process.execPath, script);
  run("npm", "pack", "--ignore-scripts", "--loglevel=error", "--pack-destination=release");
}

function makeArchive(node) {
  mkdirSync(home);
  run("tar", "-xzf", join("release", tarball), "-C", home, "--strip-components=1", "--exclude=*.map");
  for (const part of ["esbuild/package.json", "esbuild/LICENSE.md", "esbuild/lib", `@esbuild/${platform}`])
    cpSync(join("node_modules", part), join(home, "node_modules", part), { recursive: true, dereference: true });
  copyNode(node, join(home, "runtime"));
  cpSync("config/release/launcher.sh", join(home, name));
  // Unpacked by root, the files would otherwise belong to whoever has this user's id there.
  const asRoot = process.platform === "darwin" ? ["--uid=0", "--gid=0"] : ["--owner=0", "--group=0"];
  run("tar", "-czf", join("release", archive), ...asRoot, "--numeric-owner", "-C", "release", name);
  rmSync(home, { recursive: true });
}

function writeChecksum(file) {
  const path = join("release", file);
  const line = `${createHash("sha256").update(readFileSync(path)).digest("hex")}  ${file}\n`;
  writeFileSync(`${path}.sha256`, line);
  process.stdout.write(line);
}

try {
  const node = findNodeParts();
  rmSync("release", { recursive: true, force: true });
  mkdirSync("release");
  makeTarball();
  makeArchive(node);
  for (const file of [tarball, archive]) writeChecksum(file);
} catch (error) {
  console.error(`error: ${error.message}`);
  process.exitCode = 1;
}
