// Invariant 10: whatever a developer's checkout holds besides the commit, it gives a clean clone's zip, or names the file.

import { basename, join } from "node:path";
import { expect, test } from "vitest";
import { Project, temporaryFolder } from "../../rig/project.ts";
import { seeded } from "../faults/random.ts";
import { moduleWheel, offlineMachine, POETRY_BACKEND, poetryCore } from "./python-support.ts";
import { digestsOf } from "./support.ts";

const GOCACHE = join(temporaryFolder(), "go");

/** By path within a folder. Each is one that the .gitignore below covers. */
const LITTER = [
  ...["secrets.json", "local_settings.py", "local.js", "local.go", ".dev.vars", "db.sqlite3", "keys/aws.csv"],
  ...["debug.log", "logs/today", ".env", ".env.local", ".DS_Store", "__pycache__/a.pyc", ".pytest_cache/v"],
  ...["htmlcov/index.html", "coverage/lcov.info", ".idea/a.xml", ".vscode/launch.json", "go.work", "venv/pyvenv.cfg"],
];
const GITIGNORE = [...new Set(LITTER.map((path) => path.split("/")[0])), "out"].join("\n");
const TEXTS = { "local.go": "package main\nfunc init() { println(1) }\n", "go.work": "go 1.21\nuse ./gone\n" };
const VARIABLES = { NODE_ENV: "development", STAGE: "mine", TZ: "Asia/Tokyo", LANG: "de_DE.UTF-8", CGO_ENABLED: "1" };

const COPY_ALL = "mkdir -p ../out && cp -R . ../out";
const PROJECTS = {
  files: { pkg: {}, files: { "api/app.py": "1", "api/data/a.txt": "a" } },
  python: {
    pkg: { runtime: "python3.13", build: "python" },
    files: {
      "api/app.py": "1",
      "api/requirements.txt": "--no-index --find-links ../wheels\nlib==1.0\n../common",
      "common/pyproject.toml": `[project]\nname = "common"\nversion = "1"\n${POETRY_BACKEND}`,
      "common/common/__init__.py": "",
    },
    folders: ["api", "common", "common/common"],
  },
  bundle: {
    pkg: { runtime: "nodejs22.x", handler: "index.handler", build: "node" },
    files: {
      "api/index.js":
        "exports.handler = (name) => [require(`./data/${name}.json`), require('fs').readdirSync(`${__dirname}/data`)];",
      "api/data/a.json": "1",
    },
  },
  unbundled: { pkg: { runtime: "nodejs22.x", build: { use: "node", bundle: false } }, files: { "api/index.js": "" } },
  sibling: {
    pkg: { runtime: "nodejs22.x", build: { use: "node", bundle: false } },
    files: {
      "package.json": JSON.stringify({ workspaces: ["api", "lib"] }),
      "package-lock.json": JSON.stringify({
        lockfileVersion: 3,
        packages: {
          "": { workspaces: ["api", "lib"] },
          api: { dependencies: { lib: "*" } },
          lib: { version: "1.0.0" },
          "node_modules/api": { link: true, resolved: "api" },
          "node_modules/lib": { link: true, resolved: "lib" },
        },
      }),
      "api/package.json": JSON.stringify({ name: "api", dependencies: { lib: "*" } }),
      "api/index.js": 'require("lib")',
      "lib/package.json": JSON.stringify({ name: "lib", version: "1.0.0" }),
      "lib/index.js": "",
    },
    folders: ["lib"],
  },
  go: {
    pkg: { runtime: "provided.al2023", build: "go" },
    files: {
      "api/go.mod": "module api\ngo 1.21\n",
      "api/main.go":
        'package main\nimport "embed"\n//go:embed data\nvar data embed.FS\nfunc main() { data.Open("a") }\n',
      "api/data/a.txt": "a",
    },
  },
  command: { pkg: { build: { use: "command", run: COPY_ALL, output: "../out" } }, files: { "api/data/a.txt": "a" } },
};

test.each(Object.keys(PROJECTS))("%s", async (builder) => {
  const { pkg, files, folders = ["api", "api/data"] } = PROJECTS[builder];
  const wheels = Object.entries({ ...poetryCore(), ...(await moduleWheel("lib", "1.0")) });
  const all = { ...files, ...Object.fromEntries(wheels.map(([name, bytes]) => [`wheels/${name}`, bytes])) };
  const { env } = offlineMachine({ GOCACHE });
  const clean = new Project({ ...all, ".gitignore": GITIGNORE }, { env });
  await clean.configure({ packages: { api: { source: "api", ...pkg } } }).commit();
  const expected = digestsOf(await clean.build());

  const seed = process.env.LAMBDA_SHIP_SEED ?? "1";
  const random = seeded(`${seed} ${builder}`);
  const litter = random.shuffle(LITTER);
  let same = 0;
  while (litter.length > 0) {
    const planted = litter.splice(0, 4).map((path) => [`${random.pick(folders)}/${path}`, TEXTS[path] ?? `"${path}"`]);
    const laptop = clean.checkout().write(Object.fromEntries(planted));
    laptop.env = { ...env, ...Object.fromEntries(random.shuffle(Object.entries(VARIABLES)).slice(2)) };
    // Taking away what an error names must lead to the clean zip.
    for (let left = planted.map(([path]) => path); ; ) {
      const { error, packages } = JSON.parse((await laptop.ship(["--json", "build"])).stdout);
      const where = `seed ${seed}, with ${left}: ${error?.message}`;
      if (error === undefined) {
        expect(digestsOf({ packages }), where).toEqual(expected);
        same += left.length;
        break;
      }
      const named = left.filter((path) =>
        path.split("/").some((name) => isLitter(name) && error.message.includes(name)),
      );
      expect(named, where).not.toEqual([]);
      left = left.filter((path) => !named.includes(path));
      laptop.remove(...named.map((path) => (isLitter(basename(path)) ? path : join(path, ".."))));
    }
  }
  expect(same, "files that stopped nothing").toBeGreaterThan(LITTER.length / 3);
});

function isLitter(name) {
  return LITTER.some((path) => path.split("/")[0] === name);
}
