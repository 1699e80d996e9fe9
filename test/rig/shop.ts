import { Project } from "./project.ts";

export const TFVARS = "lambda-ship.auto.tfvars.json";

export function code(version) {
  return `def handler(event, context): return ${JSON.stringify(version)}\n`;
}

/** Two Python packages, `api` and `worker`, with a new bucket on `server` as their store. */
export async function createShop(server, { store = {}, env = {}, ...config } = {}) {
  const bucket = store.bucket ?? (await server.createBucket());
  const project = new Project(
    { "api/app.py": code("api 1"), "worker/app.py": code("worker 1") },
    { env: { ...server.env, ...env } },
  );
  const packages = { api: { source: "api" }, worker: { source: "worker" } };
  return { bucket, project: project.configure({ store: { bucket, prefix: "shop", ...store }, packages, ...config }) };
}
