import { expect, test } from "vitest";
import { Project } from "../rig/project.ts";
import { namesIn } from "../rig/zip.ts";

const FUNCTION = { source: "api", runtime: "nodejs22.x", build: "node" };
const projectOf = (files, packages = { api: FUNCTION }) => new Project(files).configure({ packages });
const besideBundle = async (project, name = "api") =>
  (await namesIn(project.zip(name))).filter((path) => path !== "index.js").sort();

const SOURCE = {
  "api/views/a.html": "",
  "api/views/README.md": "",
  "api/views/a.test.js": "",
  "api/mail/hello.txt": "",
  "api/mail/logo.png": "",
  "api/migrations/1.js": "",
  "api/openapi.yaml": "$ref: parts/user.yaml",
  "api/parts/user.yaml": "",
  "api/parts/other.yaml": "",
  "api/test/fixture.yaml": "",
};

test.each([
  ['lib("views")', ["views/a.html"]],
  ['lib({ dir: "./migrations" })', ["migrations/1.js"]],
  ['lib(path.join(__dirname, "mail", ":name.txt"))', ["mail/hello.txt"]],
  ['lib(path.join("mail", name + ".txt"))', ["mail/hello.txt"]],
  ['lib("mail/{{name}}.txt")', ["mail/hello.txt"]],
  ['lib("**/*.html")', ["views/a.html"]],
  ['lib("openapi.yaml")', ["openapi.yaml", "parts/user.yaml"]],
  ['lib(path.join(__dirname, "mail", "hello.txt"))', ["mail/hello.txt"]],
  ['lib("/views", "*", `${name}.yaml`, { mail: kind === "views" })', []],
])("%s ships %j", async (code, paths) => {
  const project = projectOf({ ...SOURCE, "api/index.js": code });
  await project.build("--strict");
  expect(await besideBundle(project)).toEqual(paths);
});

test("one line names the data that is left out, docs and tests change nothing, and a new file ships", async () => {
  const project = projectOf(
    { ...SOURCE, "api/index.js": 'lib("views", "parts")' },
    { api: { ...FUNCTION, exclude: ["*.png"] } },
  );
  const first = await project.build();
  expect(first.stderr).toContain("api: left out: mail/hello.txt, openapi.yaml (no code names them");
  project.write({
    "api/README.md": "1",
    "api/views/README.md": "1",
    "api/test/fixture.yaml": "1",
    "api/plan.json": "{}",
  });
  const second = await project.build();
  expect([second.packages.api.digest, second.stderr.includes("bundling")]).toEqual([first.packages.api.digest, false]);
  await project.write({ "api/views/b.html": "" }).build();
  expect(await besideBundle(project)).toContain("views/b.html");
});

test("functions that share a source ship none of each other's code", async () => {
  const files = {
    "api/users/main.js": 'query("orders", "./orders", "helpers", "sql")',
    "api/orders/main.js": 'require("../helpers/a")',
    "api/helpers/a.js": "",
    "api/sql/a.sql": "",
  };
  const entry = (name) => ({ ...FUNCTION, build: { use: "node", entry: `${name}/main.js` } });
  const project = projectOf(files, { users: entry("users"), orders: entry("orders") });
  await project.build();
  expect([await besideBundle(project, "users"), await besideBundle(project, "orders")]).toEqual([["sql/a.sql"], []]);
});

test("a named folder that git ignores ships once exclude keeps it", async () => {
  const project = projectOf({ ".gitignore": "made\n", "api/index.js": 'lib("made")', "api/made/a.json": "1" });
  await project.commit();
  expect((await project.build()).stderr).toContain('add "!/made/" to exclude');
  await project.configure({ packages: { api: { ...FUNCTION, exclude: ["!/made/"] } } }).build();
  expect(await besideBundle(project)).toEqual(["made/a.json"]);
});

test("ignored data that is imported stops the build, also where the store has a record", async () => {
  const project = projectOf({ "api/index.js": 'console.log(require("./keys.json"), require("./made"))' });
  await project.commit();
  await project.write({ "api/keys.json": "1", "api/made.js": "" }).build();
  project.write({ ".gitignore": "keys.json\nmade.js\n" });
  expect(await project.failure()).toMatchObject({
    code: "ignored-file",
    message: expect.not.stringContaining("made.js"),
  });
  await project.configure({ packages: { api: { ...FUNCTION, exclude: ["!/keys.json"] } } }).build();
});
