// Real files, so that they compress as real dependencies do.
import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { basename, dirname, join } from "node:path";
import { checkout, rigDir } from "../rig/environment.ts";

const PYTHON_PACKAGES = ["python=3.13", "numpy", "pandas", "scipy", "libopenblas"];

function filesBelow(root) {
  return fs
    .readdirSync(root, { recursive: true, encoding: "utf8" })
    .filter((path) => !/(^|\/)(__pycache__|\.[^/]*)(\/|$)/.test(path))
    .sort()
    .map((path) => ({ path, from: join(root, path), stats: fs.lstatSync(join(root, path)) }))
    .filter(({ stats }) => stats.isFile())
    .map(({ path, from, stats }) => ({ path, from, size: stats.size }));
}

/** The `count` neighbouring files whose total comes nearest to `bytes`. */
function nearestRun(files, count, bytes) {
  const totals = [0];
  for (const { size } of files) totals.push(totals.at(-1) + size);
  const miss = (start) => Math.abs(totals[start + count] - totals[start] - bytes);
  let best = 0;
  for (let start = 1; start + count <= files.length; start++) if (miss(start) < miss(best)) best = start;
  return files.slice(best, best + count);
}

function copy(files, to) {
  for (const { path, from } of files) {
    fs.mkdirSync(dirname(join(to, path)), { recursive: true });
    fs.copyFileSync(from, join(to, path));
  }
}

function handler(folder, name) {
  fs.mkdirSync(folder, { recursive: true });
  fs.writeFileSync(join(folder, "index.js"), `// ${name}\n${fs.readFileSync(join(checkout, "test/rig/process.ts"))}`);
}

let nodeFiles;
/** From the checkout's dependencies and npm's own, without the large bundles, to come to 2.4 kB a file. */
function nodeModules(count) {
  const roots = [
    join(checkout, "node_modules"),
    join(dirname(fs.realpathSync(process.execPath)), "../lib/node_modules"),
  ];
  nodeFiles ??= roots.flatMap(filesBelow).filter(({ path, size }) => size < 17_000 && !/\.(node|so|exe)$/.test(path));
  return nearestRun(nodeFiles, count, count * 2400);
}

function sitePackages() {
  const prefix = `${rigDir}-bench`;
  const site = join(prefix, "lib/python3.13/site-packages");
  if (!fs.existsSync(join(site, "pandas"))) {
    const channel = ["--override-channels", "--channel", "conda-forge"];
    execFileSync("micromamba", ["create", "--quiet", "--yes", "--prefix", prefix, ...channel, ...PYTHON_PACKAGES]);
  }
  // Wheels carry their BLAS with them; conda keeps it apart.
  const blas = filesBelow(join(prefix, "lib")).filter(({ path }) => /^libopenblas/.test(path));
  const all = [...blas.map((file) => ({ ...file, path: `numpy.libs/${basename(file.path)}` })), ...filesBelow(site)];
  const libraries = all.filter(({ path }) => /\.so(\.|$)/.test(path));
  const sources = all.filter(({ path }) => /\.pyi?$/.test(path)).slice(0, 2_300);
  const chosen = [...sources];
  let room = 139e6 - sources.reduce((sum, { size }) => sum + size, 0);
  for (const library of libraries) {
    if (library.size > room) continue;
    chosen.push(library);
    room -= library.size;
  }
  return chosen;
}

function each(count, make) {
  return Object.fromEntries(
    Array.from({ length: count }, (_, index) => [`fn${index}`, { source: make(`fn${index}`) }]),
  );
}

function withOwnCopies(dir, packages, files) {
  return each(packages, (name) => {
    handler(join(dir, name), name);
    copy(files, join(dir, name, "node_modules"));
    return name;
  });
}

/** Each fills `dir` with folders fn0, fn1, … and returns the config's packages. */
export const WORKLOADS = {
  SMALL: (dir) => withOwnCopies(dir, 30, []),
  NODE: (dir) => withOwnCopies(dir, 1, nodeModules(10_000)),
  PY: (dir) =>
    each(1, (name) => {
      handler(join(dir, name), name);
      copy(sitePackages(), join(dir, name));
      return name;
    }),
  MONO: (dir) => withOwnCopies(dir, 20, nodeModules(4_200)),
  // The peers can only zip the copies; lambda-ship names the one folder that they were copied from.
  "MONO shared": (dir) => {
    withOwnCopies(dir, 20, nodeModules(4_200));
    return each(20, (name) => [`${name}/index.js`, { from: "fn0/node_modules", to: "node_modules" }]);
  },
  "100 packages": (dir) => withOwnCopies(dir, 100, nodeModules(99)),
  "1,000 packages": (dir) => withOwnCopies(dir, 1_000, nodeModules(99)),
};

export function describeFolder(folder) {
  const files = filesBelow(folder);
  return { files: files.length, bytes: files.reduce((sum, { size }) => sum + size, 0) };
}
