import { appendFileSync } from "node:fs";
import { npmEnv } from "../rig/environment.ts";
import { Project } from "../rig/project.ts";
import { archiveBlocks, timeBuild } from "./local.ts";
import { interleave, measure, megabytes, ratio, seconds, spread } from "./measure.ts";

const json = JSON.stringify;
const NAMES = Array.from({ length: 20 }, (_, index) => `fn${index}`);
// A new one for each round.
const TOOLS = ["is-number", "is-odd", "left-pad", "picocolors", "ms", "ini", "dequal", "klona", "mri", "kleur"];

const LIBRARY = `import { Pool } from "pg";
import { z } from "zod";

const pool = new Pool();
export const order = z.object({ id: z.uuid(), items: z.array(z.object({ sku: z.string(), count: z.int() })) });
export const query = async (text: string, values: unknown[]) => (await pool.query(text, values)).rows;
`;

const handler = (name) => `import { order, query } from "@shop/lib";

export const handler = async (event: { body: string }) => query("select ${name}($1)", [order.parse(JSON.parse(event.body))]);
`;

export async function createWorkspace() {
  const dependencies = { "@shop/lib": "*" };
  const project = new Project(
    {
      "package.json": json({
        workspaces: ["lib", "functions"],
        devDependencies: { esbuild: "0.28.2", typescript: "5" },
      }),
      "tsconfig.json": json({ compilerOptions: { strict: true } }),
      "lib/package.json": json({ name: "@shop/lib", exports: "./src/index.ts", dependencies: { pg: "8", zod: "4" } }),
      "lib/README.md": "# lib\n",
      "lib/src/index.ts": LIBRARY,
      "functions/package.json": json({ name: "functions", dependencies }),
      ...Object.fromEntries(NAMES.map((name) => [`functions/${name}/index.ts`, handler(name)])),
      "peer/main.tf": archiveBlocks(NAMES).replace('"../', '"dist/'),
    },
    { env: npmEnv },
  ).configure({
    defaults: { runtime: "nodejs22.x", handler: "index.handler", build: "node" },
    packages: Object.fromEntries(NAMES.map((name) => [name, { source: `functions/${name}` }])),
  });
  await project.exec("npm", ["install"]);
  await project.exec("terraform", ["init"], { cwd: "peer" });
  await project.commit();
  await project.build();
  return project;
}

/** Twenty TypeScript handlers that share a library, beside one esbuild call plus archive_file in a plan. */
export async function benchBundles(workload, rounds) {
  const project = await createWorkspace();
  const esbuild = "node_modules/.bin/esbuild functions/*/index.ts --bundle --platform=node --target=node22";
  const bundle = `${esbuild} --log-level=error --outdir=peer/dist`;
  let edits = 0;
  const afterEdit = (path) => () => {
    appendFileSync(project.path(path), `console.debug(${edits++});\n`);
    return timeBuild(project);
  };
  const tools = [...TOOLS];
  const cases = {
    "shared code edited": [1.1, afterEdit("lib/src/index.ts")],
    "one handler edited": [4.5, afterEdit("functions/fn0/index.ts")],
    "the library's README edited": [10, afterEdit("lib/README.md")],
    "a development tool added at the root": [
      5,
      async () => {
        await project.exec("npm", ["install", "--save-dev", tools.shift()]);
        const result = await timeBuild(project);
        // The next bundling would otherwise pay for installing the new lockfile.
        appendFileSync(project.path("functions/fn1/index.ts"), "console.debug();\n");
        await project.build();
        return result;
      },
    ],
  };
  const { peer, alone, ...ours } = await interleave(
    {
      peer: () => measure(project, "sh", ["-c", `${bundle} && cd peer && terraform plan`]),
      alone: () => measure(project, "sh", ["-c", bundle]),
      ...Object.fromEntries(Object.entries(cases).map(([name, [, run]]) => [name, run])),
    },
    Math.min(rounds, TOOLS.length),
  );
  return Object.entries(ours).map(([name, result]) => ({
    workload,
    case: name,
    "lambda-ship": seconds(result),
    "esbuild + `archive_file`": seconds(peer),
    "esbuild alone": `${seconds(alone)}, ${megabytes(alone.bytes)}`,
    "×": ratio(peer, result),
    "by round": spread(peer, result),
    target: cases[name][0],
    "peak memory": megabytes(result.bytes),
  }));
}
