import { join } from "node:path";
import { afterAll } from "vitest";
import { open } from "../../../src/index.ts";
import { baseEnv, rigDir } from "../../rig/environment.ts";
import { Project } from "../../rig/project.ts";

/** With the rig's Node 22 and Python 3.13. */
export const runEnv = { ...baseEnv, PATH: `${join(rigDir, "tools/node22/env/bin")}:${baseEnv.PATH}` };

export const NODE = { runtime: "nodejs22.x", handler: "index.handler" };
export const PYTHON = { runtime: "python3.13", handler: "app.handler" };

const engines = [];
afterAll(() => Promise.all(engines.map((ship) => ship.close())));

/** A project with a package for each of `{ name: { files, ...config } }`, and an engine in it. */
export async function shipOf(packages, { env = {}, files = {} } = {}) {
  const project = new Project(files, { env: { PATH: runEnv.PATH, ...env } });
  const config = Object.entries(packages).map(([name, { files: own = {}, ...settings }]) => {
    for (const [path, content] of Object.entries(own)) project.write({ [`${name}/${path}`]: content });
    return [name, { ...(!settings.archive && { source: name }), ...settings }];
  });
  project.configure({ packages: Object.fromEntries(config) });
  const warnings = [];
  const onEvent = (event) => event.type === "warning" && warnings.push(event);
  const ship = await open({ cwd: project.dir, env: { ...runEnv, ...env }, onEvent });
  engines.push(ship);
  const call = async (name, event, options) =>
    JSON.parse((await ship.invoke({ name, local: true, event, ...options })).payload);
  return { project, ship, warnings, call };
}
