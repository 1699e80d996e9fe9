import { createHash } from "node:crypto";
import { existsSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { delimiter, join } from "node:path";
import JSZip from "jszip";
import { baseEnv } from "../../rig/environment.ts";
import { succeed } from "../../rig/process.ts";
import { Project, temporaryFolder } from "../../rig/project.ts";
import { listen } from "../../rig/servers.ts";

export const TOKEN = "s3cr3t-t0ken-value";

export function cpuOf(path) {
  return { 62: "x86_64", 183: "arm64" }[readFileSync(path).readUInt16LE(18)];
}

/** A machine with empty caches, whose installers and compilers are the real ones behind a script that logs each call. */
export function machine(more = {}) {
  const home = temporaryFolder();
  const log = join(home, "calls");
  for (const tool of ["uv", "pip3", "npm", "pnpm", "go"]) {
    const real = baseEnv.PATH.split(delimiter)
      .map((folder) => join(folder, tool))
      .find(existsSync);
    writeFileSync(join(home, tool), `#!/bin/sh\necho "${tool} $1" >> '${log}'\nexec '${real}' "$@"\n`, { mode: 0o755 });
  }
  const env = {
    HOME: home,
    PATH: home + delimiter + baseEnv.PATH,
    // What a test does not point at its own server must find a closed port.
    UV_DEFAULT_INDEX: "http://127.0.0.1:1",
    UV_PYTHON_DOWNLOADS: "never",
    PIP_INDEX_URL: "http://127.0.0.1:1",
    PIP_CONFIG_FILE: "/dev/null",
    npm_config_registry: "http://127.0.0.1:1",
    npm_config_globalconfig: join(home, "no-npmrc"),
    npm_config_update_notifier: "false",
    npm_config_audit: "false",
    GOPROXY: "off",
    GOTOOLCHAIN: "local",
    ...more,
  };
  /** The calls since the last time this was asked. */
  const calls = () => {
    const lines = existsSync(log) ? readFileSync(log, "utf8").trim().split("\n") : [];
    rmSync(log, { force: true });
    return lines;
  };
  return { env, calls };
}

/** A checkout of `project` on another machine. */
export function checkoutOn({ env }, project) {
  return new Project({}, { env, dir: project.checkout().dir });
}

export function digestsOf({ packages }) {
  return Object.fromEntries(Object.entries(packages).map(([name, { digest }]) => [name, digest]));
}

/** Every file outside lambda-ship's own, with its mtime. */
export function treeOf({ dir }) {
  return readdirSync(dir, { recursive: true })
    .filter((path) => !/^\.lambda-ship|\.tfvars\.json$/.test(path))
    .map((path) => `${path} ${statSync(join(dir, path)).mtimeMs}`)
    .sort();
}

export function filesHolding(text, folder) {
  return readdirSync(folder, { recursive: true }).filter(
    (path) => statSync(join(folder, path)).isFile() && readFileSync(join(folder, path)).includes(text),
  );
}

/** Resolves to `{ [file name]: bytes }`. */
export async function wheel(
  name,
  version,
  files,
  { tag = "py3-none-any", requires = [], entryPoints = undefined } = {},
) {
  const info = `${name}-${version}.dist-info`;
  const requirements = requires.map((requirement) => `Requires-Dist: ${requirement}\n`).join("");
  const all = {
    ...files,
    [`${info}/METADATA`]: `Metadata-Version: 2.1\nName: ${name}\nVersion: ${version}\n${requirements}`,
    [`${info}/WHEEL`]: `Wheel-Version: 1.0\nGenerator: test\nRoot-Is-Purelib: ${tag.endsWith("any")}\nTag: ${tag}\n`,
    ...(entryPoints && { [`${info}/entry_points.txt`]: entryPoints }),
  };
  const rows = Object.entries(all).map(
    ([path, content]) =>
      `${path},sha256=${createHash("sha256").update(content).digest("base64url")},${content.length}\n`,
  );
  all[`${info}/RECORD`] = `${rows.join("")}${info}/RECORD,,\n`;
  const zip = new JSZip();
  for (const [path, content] of Object.entries(all)) zip.file(path, content, { createFolders: false });
  return { [`${name}-${version}-${tag}.whl`]: await zip.generateAsync({ type: "nodebuffer" }) };
}

async function serve(answer, authorization) {
  const server = createServer((request, response) => {
    const path = decodeURIComponent(request.url);
    const isAllowed = !path.startsWith("/private/") || request.headers.authorization === authorization;
    const [type, body] = (isAllowed && answer(path.replace(/^\/private/, ""), request.headers.host)) || [];
    const headers = { "content-type": type ?? "text/plain", "content-length": Buffer.byteLength(body ?? "") };
    response.writeHead(body ? 200 : isAllowed ? 404 : 401, headers).end(body);
  });
  const url = `http://127.0.0.1:${await listen(server)}`;
  return { url, stop: () => server.close().closeAllConnections() };
}

/** A Python package index at `/simple`, and at `/private/simple` for the user `ci` with TOKEN. */
export function startIndex(files) {
  const answer = (path) => {
    const name = /^\/simple\/([^/]+)\/$/.exec(path)?.[1];
    if (name === undefined) return ["application/octet-stream", files[path.slice("/files/".length)]];
    const links = Object.entries(files)
      .filter(([file]) => file.startsWith(`${name.replaceAll("-", "_")}-`))
      .map(
        ([file, bytes]) =>
          `<a href="../../files/${file}#sha256=${createHash("sha256").update(bytes).digest("hex")}">${file}</a>`,
      );
    return links.length > 0 && ["text/html", `<!DOCTYPE html>${links.join("")}`];
  };
  return serve(answer, `Basic ${btoa(`ci:${TOKEN}`)}`);
}

/** An npm registry of `[packageJson, files]` pairs. The scope @private is below `/private/`, and needs TOKEN. */
export async function startRegistry(packages) {
  const published = [];
  for (const [packageJson, files] of packages) {
    const { dir } = new Project({ "package.json": JSON.stringify(packageJson), ...files });
    await succeed("tar", ["-czf", "package.tgz", "project"], { cwd: join(dir, "..") });
    published.push({ packageJson, tarball: readFileSync(join(dir, "../package.tgz")) });
  }
  const answer = (path, host) => {
    const number = /\/-\/(\d+)\.tgz$/.exec(path)?.[1];
    if (number) return ["application/gzip", published[number].tarball];
    const name = path.slice(1);
    const base = `http://${host}${name.startsWith("@private/") ? "/private" : ""}/${name}`;
    const versions = published.flatMap(({ packageJson, tarball }, index) => {
      const integrity = `sha512-${createHash("sha512").update(tarball).digest("base64")}`;
      const dist = { tarball: `${base}/-/${index}.tgz`, integrity };
      return packageJson.name === name ? [[packageJson.version, { ...packageJson, dist }]] : [];
    });
    const document = { name, versions: Object.fromEntries(versions), "dist-tags": { latest: versions.at(-1)?.[0] } };
    return versions.length > 0 && ["application/json", JSON.stringify(document)];
  };
  return serve(answer, `Bearer ${TOKEN}`);
}
