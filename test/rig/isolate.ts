import { afterAll, aroundAll, aroundEach } from "vitest";
import { inProcessContext } from "./context.ts";
import { isolation } from "./environment.ts";
import { removeTemporaryFolders } from "./project.ts";

for (const name of Object.keys(process.env)) {
  if (/^(AWS_|TF_|LAMBDA_SHIP_STACK)|_proxy$/i.test(name)) delete process.env[name];
}
Object.assign(process.env, isolation);

aroundAll((runSuite) => inProcessContext(runSuite));
aroundEach((runTest) => inProcessContext(runTest));
afterAll(removeTemporaryFolders);
