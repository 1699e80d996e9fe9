import { existsSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

export const checkout = fileURLToPath(new URL("../..", import.meta.url));
/** The unit tests run the sources; the end-to-end tests and the benchmark run the bundle. */
export const runsSources = process.env.LAMBDA_SHIP_TEST_SOURCES === "1";
export const cliPath = join(checkout, runsSources ? "test/rig/cli-from-source.js" : "bin/lambda-ship.js");

export const rigDir =
  process.env.LAMBDA_SHIP_RIG ?? join(process.env.XDG_CACHE_HOME ?? join(homedir(), ".cache"), "lambda-ship/rig");
export const hasRig = existsSync(join(rigDir, "installed"));

export const ACCESS_KEY = "rig-access-key";
export const SECRET_KEY = "rig-secret-key";

/** Whatever a test forgets to point at its own server goes to a closed port on loopback, never to AWS. */
export const isolation = {
  AWS_EC2_METADATA_DISABLED: "true",
  CHECKPOINT_DISABLE: "1",
  AWS_ACCESS_KEY_ID: ACCESS_KEY,
  AWS_SECRET_ACCESS_KEY: SECRET_KEY,
  AWS_REGION: "us-east-1",
  AWS_ENDPOINT_URL: "http://127.0.0.1:1",
  AWS_CONFIG_FILE: join(rigDir, "no-aws-config"),
  AWS_SHARED_CREDENTIALS_FILE: join(rigDir, "no-aws-credentials"),
  AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: "true",
  TF_CLI_CONFIG_FILE: join(rigDir, "terraformrc"),
};

/** The whole environment of a child process. Nothing else is inherited. */
export const baseEnv = {
  ...isolation,
  PATH: [join(rigDir, "bin"), dirname(process.execPath), join(checkout, "node_modules/.bin"), process.env.PATH].join(
    delimiter,
  ),
  HOME: homedir(),
  TMPDIR: tmpdir(),
  LAMBDA_SHIP_RIG: rigDir,
  GIT_CONFIG_GLOBAL: "/dev/null",
  GIT_AUTHOR_NAME: "test",
  GIT_AUTHOR_EMAIL: "test@example.com",
  GIT_COMMITTER_NAME: "test",
  GIT_COMMITTER_EMAIL: "test@example.com",
};

/** What npm needs, beyond its config files, to reach the machine's own registry. */
export const npmEnv = Object.fromEntries(
  Object.entries(process.env).filter(([name]) =>
    /^(NODE_EXTRA_CA_CERTS|npm_config_(registry|cafile|cache))$/i.test(name),
  ),
);
