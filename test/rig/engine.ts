import { onTestFinished } from "vitest";
import { open } from "../../src/index.ts";
import { baseEnv } from "./environment.ts";

/** An engine from the sources, in a Project's folder and with its variables. It is closed when the test ends. */
export async function openIn(project, options = {}) {
  const ship = await open({ cwd: project.dir, ...options, env: { ...baseEnv, ...project.env, ...options.env } });
  onTestFinished(() => ship.close());
  return ship;
}
