import { afterAll } from "vitest";
import { isolation } from "./environment.ts";
import { removeTemporaryFolders } from "./project.ts";

for (const name of Object.keys(process.env)) {
  if (/^(AWS_|TF_|LAMBDA_SHIP_STACK)|_proxy$/i.test(name)) delete process.env[name];
}
Object.assign(process.env, isolation);

afterAll(removeTemporaryFolders);
