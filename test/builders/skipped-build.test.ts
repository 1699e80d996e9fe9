import { describe, expect, test } from "vitest";
import { Project } from "../rig/project.ts";

const json = JSON.stringify;
const HANDLER = "exports.handler = () => 1;";

/** "built", or the code of the error. */
async function outcomeOf(pkg, scripts, files) {
  const project = new Project({
    ".gitignore": "dist\ngenerated\n",
    "package.json": json({ scripts: { build: "tsc", ...scripts } }),
    "package-lock.json": json({ packages: { "": {} } }),
    "api/index.js": HANDLER,
    ...files,
  });
  await project.configure({ packages: { api: { source: "api", runtime: "nodejs22.x", ...pkg } } }).commit();
  return JSON.parse((await project.ship(["--json", "build"])).stdout).error?.code ?? "built";
}

test.each([
  [{ prepare: "npm run build" }, "built"],
  [{ prepare: "husky && pnpm -r build" }, "built"],
  [{ prepare: "npx tsc -p tsconfig.build.json" }, "built"],
  [{ postinstall: "yarn build:docs" }, "built"],
  [{ prepare: "npm run build", build: "patch-package && tsc" }, "install-script"],
  [{ prepare: "npm run build", postbuild: "cp a.js node_modules/a" }, "install-script"],
  [{ prepare: "npm run build", build: "npm run fix && tsc", fix: "patch-package" }, "install-script"],
  [{ postinstall: "graphql-codegen && svelte-kit sync" }, "built"],
  [{ prepare: "npm run builder" }, "install-script"],
])("the scripts %j, of which the handler needs nothing: %s", async (scripts, outcome) => {
  expect(await outcomeOf({ build: "node" }, scripts)).toBe(outcome);
});

describe.each([true, false])("with bundle: %s, a script that builds", (bundle) => {
  const pkg = { build: { use: "node", bundle }, exclude: ["!generated/"] };
  const using = (code, files = {}) => ({ "api/index.js": `${code};\n${HANDLER}`, ...files });
  const reading = 'require("fs").readFileSync(__dirname + "/generated/a.txt")';
  const generated = using('require("./generated/a")', { "api/generated/a.js": "" });

  test.each([
    ["what the handler does not use", pkg, { "dist/index.js": "" }, "built"],
    ["nothing that is committed", pkg, using(reading.replace("generated/", ""), { "api/a.txt": "" }), "built"],
    ["code that the handler imports", pkg, generated, "install-script"],
    ["a file that the handler reads", pkg, using(reading), "install-script"],
    ["what before makes too", { ...pkg, before: "true" }, generated, "built"],
  ])("%s", async (_what, pkg, files, outcome) => {
    expect(await outcomeOf(pkg, { prepare: "npm run build" }, files)).toBe(outcome);
  });
});
