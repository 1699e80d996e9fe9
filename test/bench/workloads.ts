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

/** The run of `count` files, in order of size, whose total comes nearest to `bytes`. */
function nearestRun(files, count, bytes) {
  const sorted = files.toSorted((a, b) => a.size - b.size);
  let start = 0;
  for (let total = sorted.slice(0, count).reduce((sum, { size }) => sum + size, 0); total < bytes; start++) {
    if (start + count === sorted.length) break;
    total += sorted[start + count].size - sorted[start].size;
  }
  return sorted.slice(start, start + count);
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
function nodeModules(count) {
  nodeFiles ??= filesBelow(join(checkout, "node_modules")).filter(({ path }) =>
    /\.([cm]?[jt]s|json|md|map)$/.test(path),
  );
  // Where the checkout has too few files, the rest are npm's own.
  const npm = join(dirname(fs.realpathSync(process.execPath)), "../lib/node_modules");
  const more = fs.existsSync(npm) ? filesBelow(npm).map((file) => ({ ...file, path: `global/${file.path}` })) : [];
  return nearestRun([...nodeFiles, ...more], count, count * 2400);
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
