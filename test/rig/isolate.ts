import { afterAll, aroundAll, aroundEach } from "vitest";
import { currentEnv, isInCall } from "../../src/system/context.ts";
import { inProcessContext } from "./context.ts";
import { isolation } from "./environment.ts";
import { removeTemporaryFolders } from "./project.ts";

for (const name of Object.keys(process.env)) {
  if (/^(AWS_|TF_|LAMBDA_SHIP_STACK|CI$|npm_lifecycle_event)|_proxy$/i.test(name)) delete process.env[name];
}
Object.assign(process.env, isolation);

// The sources get what the bundle has built in: inside an engine, the AWS SDK sees its variables.
const real = process.env;
Object.defineProperty(process, "env", { configurable: true, get: () => (isInCall() ? currentEnv() : real) });

aroundAll((runSuite) => inProcessContext(runSuite));
aroundEach((runTest) => inProcessContext(runTest));
afterAll(removeTemporaryFolders);
