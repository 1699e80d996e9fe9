import { generateKeyPairSync } from "node:crypto";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { Project } from "../rig/project.ts";
import { namesIn, readZip, unzip } from "../rig/zip.ts";

const MARK = "s3cr3tMark";
const newKey = () => generateKeyPairSync("ed25519").privateKey.export({ type: "pkcs8", format: "pem" });
const PLAN = { format_version: "1.2", terraform_version: "1.15.5", variables: { password: { value: MARK } } };

const SECRET_NAMES = `.env .env.production .envrc prod.env .env-prod .env~ .npmrc .netrc .pypirc id_rsa src/id_ed25519
  .ssh/deploy .aws/credentials .aws/sso/cache/a.json .git-credentials .yarnrc.yml .terraformrc .docker/config.json pip.conf
  .kube/config terraform.tfstate terraform.tfstate.backup terraform.tfstate.d/dev/a.json prod.tfvars a.tfvars.json
  prod.tfvars.bak .terraform/a.json src/.env src/.npmrc src/a.tfvars.json prod.json`.split(/\s+/);

const PLANTED = {
  ...Object.fromEntries(SECRET_NAMES.map((name) => [name, `${name} ${MARK}`])),
  "plan.json": JSON.stringify(PLAN),
  "src/review.json": Buffer.from(`\ufeff${JSON.stringify(PLAN, null, 2)}`, "utf16le"),
  "pulled.json": JSON.stringify({ version: 4, terraform_version: "1.15.5", outputs: MARK }),
  "requirements.in": `--index-url https://me:${MARK}@index.example/simple\n`,
  Pipfile: `[[source]]\nurl = "https://me:a/${MARK}@index.example/simple"\n`,
  "package.json": JSON.stringify({ devDependencies: { a: `git+https://${MARK}@git.example/a.git` } }),
};

function filesBelow(folder) {
  const paths = readdirSync(folder, { recursive: true }).map((path) => join(folder, String(path)));
  return paths.filter((path) => statSync(path).isFile());
}

/** The files of the store, unzipped, and of tfvars, that hold the mark. */
async function leaksIn(project) {
  const stored = [...filesBelow(project.path(".lambda-ship/store")), project.path("lambda-ship.auto.tfvars.json")];
  const files = await Promise.all(
    stored.map(async (path) => (path.endsWith(".zip") ? filesBelow(await unzip(path)) : path)),
  );
  return files.flat().filter((path) => readFileSync(path, "latin1").replaceAll("\0", "").includes(MARK));
}

/** Adds the patterns that a message offers to `exclude`, as a user would paste them. */
function patternsIn(hint, pattern) {
  return parse(`[${pattern.exec(hint)[1]}]`);
}

test("no planted secret reaches a zip, a record or the output, whatever builds the package", async () => {
  const project = new Project({ "app.py": "", "src/lib.py": "", "index.js": "" });
  await project.commit();
  await project.exec("git", ["remote", "add", "origin", `https://${MARK}@git.example/a.git`]);
  project.write({ ...PLANTED, tfplan: MARK });
  await project.exec("sh", ["-c", "zip -q0 saved.zip tfplan && mv saved.zip src/out.bin"]);
  const command = (run, output) => ({ source: ".", build: { use: "command", run, output, inputs: ["."] } });
  project.configure({
    terraform: { varFiles: ["prod.json"] },
    packages: {
      folder: { source: "." },
      listed: { source: ".", exclude: ["*", "!src/", "!src/**"] },
      typed: { source: ".", exclude: ["*", "!*/", "!*.py", "!*.json"] },
      everything: { source: ".", exclude: ["*", "!*", "!.*"] },
      zipped: command("zip -qr ../o.zip .", "../o.zip"),
      copied: command("cp -R . ../dist", "../dist"),
      archive: { archive: "../prebuilt.zip" },
    },
  });
  await project.exec("zip", ["-qr", "../prebuilt.zip", "."]);
  for (const args of [["preview"], ["build"], ["build"]]) {
    const { code, stdout, stderr } = await project.ship(args);
    expect([code, stdout + stderr]).toEqual([0, expect.not.stringContaining(MARK)]);
  }
  expect(await leaksIn(project)).toEqual([]);
  const all = ["Pipfile", "app.py", "index.js", "package.json", "requirements.in", "src/lib.py"];
  for (const name of ["folder", "everything", "zipped", "copied", "archive"])
    expect(await namesIn(project.zip(name)), name).toEqual(all);
  expect(await namesIn(project.zip("listed"))).toEqual(["src/lib.py"]);
  expect(await namesIn(project.zip("typed"))).toEqual(["app.py", "package.json", "src/lib.py"]);
});

test("a pattern that names a file brings it back", async () => {
  const files = [".env.production", "a.tfvars", ".ssh/known_hosts", ".aws/credentials", "plan.json"];
  const project = new Project(
    Object.fromEntries([...files, ".env", ".ssh/id_rsa"].map((name) => [`api/${name}`, JSON.stringify(PLAN)])),
  ).write({ "api/.ssh/known_hosts": "", "api/a.tfvars": "" });
  const exclude = ["!.env.*", "!*.tfvars", "!.ssh/**", "!.aws/credentials", "!plan.json"];
  await project
    .write({ "api/.env.production": "" })
    .configure({ packages: { api: { source: "api", exclude } } })
    .build();
  expect(await namesIn(project.zip("api"))).toEqual(files.sort());
});

test("what only looks like a secret ships, and so do a dependency's files", async () => {
  const key = newKey();
  const files = {
    ".env.example": "",
    "example.env": "",
    "parse.tfstate.js": "",
    "app.env/index.js": "",
    "tfplan/parse.py": "",
    "stage.tfvars.tftpl": "",
    "config.json": "",
    credentials: "",
    "ca.pem": `-----BEGIN CERTIFICATE-----\n${"A".repeat(64)}\n-----END CERTIFICATE-----\n`,
    "pem.py": 'HEADER = "-----BEGIN PRIVATE KEY-----"',
    "package.json": '{ "config": { "dsn": "https://key@host/1" }, "dependencies": { "a": "git+ssh://git@host/a" } }',
    "requirements.txt": "-i https://${USER}:${TOKEN}@host/simple",
    "node_modules/ssh/test/id_rsa": key,
    "node_modules/ssh/.envrc": "",
    "sftp/test/id_rsa": key,
    "sftp/test/host.key": key,
    "py_sftp-1.dist-info/RECORD": "sftp/test/host.key,sha256=a,1\nsftp/test/id_rsa,sha256=a,1\n",
  };
  const project = new Project({ ".gitignore": "api\n*.zip" }).configure({
    packages: { api: { source: "api" }, archive: { archive: "a.zip" } },
  });
  await project.commit();
  new Project(files, { dir: project.path("api") });
  await project.exec("zip", ["-qr", "../a.zip", "."], { cwd: "api" });
  const { packages } = await project.build("--strict");
  const shipped = Object.entries(await readZip(project.zip("api"))).map(([name, { text }]) => [name, text]);
  expect(Object.fromEntries(shipped)).toEqual(files);
  expect(packages.archive.digest).toBe(packages.api.digest);
});

test("a private key that git ignores is an error until the config decides, also in a large package", async () => {
  const many = Object.fromEntries(Array.from({ length: 500 }, (_, n) => [`api/lib/${n}`, ""]));
  const keys = { "api/[a].pem": newKey(), "api/account.json": JSON.stringify({ private_key: newKey() }) };
  const project = new Project({ ...many, ...keys, "api/test.key": newKey() });
  const configure = (more = {}) => project.configure({ packages: { api: { source: "api", ...more } } });
  await configure().exec("sh", ["-c", "git init -q && git add api/test.key"]);
  expect((await project.failure()).code).toBe("private-key");
  const { code, message, fix } = await project.write({ ".gitignore": "*.pem\n*.json\n*.key" }).failure();
  expect([code, message]).toEqual(["private-key", expect.stringMatching(/"\[a\].pem", "account.json"$/)]);
  const shipped = async (more) => {
    await configure(more).build();
    return (await namesIn(project.zip("api"))).filter((name) => !name.startsWith("lib/"));
  };
  expect(await shipped({ exclude: patternsIn(fix, /add (.*) to exclude/) })).toEqual(["test.key"]);
  expect(await shipped({ exclude: patternsIn(fix, /, or (.*) if/) })).toEqual(["[a].pem", "account.json", "test.key"]);
  expect(await shipped({ allow: ["private-key"] })).toHaveLength(3);
});

test("a command may copy a committed key into its ignored output, and no other", async () => {
  const build = { use: "command", run: "mkdir dist && cp *.pem dist", output: "dist" };
  const project = new Project({ ".gitignore": "dist\nreal.pem", "api/test.pem": newKey() });
  await project.configure({ packages: { api: { source: "api", build } } }).commit();
  await project.build();
  expect((await project.write({ "api/real.pem": newKey() }).failure()).message).toMatch(/not committed: "real.pem"$/);
});

test("a committed .env is an error whose hints work, an ignored one needs no word, and any other is a warning", async () => {
  const project = new Project({ ".gitignore": ".env", "api/a": "", "api/.env": "", "api/[id]/.env.production": "A=1" });
  const configure = (more = {}) =>
    project.configure({ packages: { api: { source: { from: "api", to: "app" }, ...more } } });
  expect((await configure().build()).stderr).toMatch(
    /left out "api\/.env", "api\/\[id\]\/.env.production".*\[env-left-out\]/,
  );
  await project.commit();
  const { code, fix } = await project.failure();
  expect(code).toBe("env-committed");
  await configure({ exclude: patternsIn(fix, /add (.*) to exclude/) }).build("--strict");
  expect(await namesIn(project.zip("api"))).toEqual(["app/[id]/.env.production", "app/a"]);
  await configure({ exclude: patternsIn(fix, /, or (.*) if/) }).build("--strict");
  expect(await namesIn(project.zip("api"))).toEqual(["app/a"]);

  const build = { use: "command", run: "cp -R . ../dist", output: "../dist" };
  expect((await configure({ source: "api", build }).failure()).code).toBe("env-committed");
});

test.each([
  { source: "api" },
  { source: "api", build: { use: "command", run: "cp -R . ../dist", output: "../dist" } },
  { archive: "api.zip" },
])("an .env of tests or containers is left out with no word: %j", async (pkg) => {
  const names = ["tests/.env.test", "test/.env", "lib/spec/a.env", "docker/local.env"];
  const files = Object.fromEntries([...names, "app.py"].map((name) => [`api/${name}`, ""]));
  const project = new Project({ ...files, ".gitignore": "dist\napi/test/.env" }, { env: { CI: "true" } });
  await project.exec("zip", ["-qr", "../api.zip", "."], { cwd: "api" });
  await project.configure({ packages: { api: pkg } }).commit();
  await project.build("--strict");
  expect(await namesIn(project.zip("api"))).toEqual(["app.py"]);
});

test.each([
  ["beside the handler", { handler: "docker/app.handler" }, { "api/docker/app.py": "", "api/docker/.env": "" }],
  ["in a folder of a similar name", {}, { "api/app.py": "", "api/contests/.env": "" }],
  [
    "that a bundle names",
    { build: "node" },
    { "api/index.js": 'require("fs").readFileSync(__dirname + "/docker/local.env")', "api/docker/local.env": "" },
  ],
])("a committed .env %s is still an error", async (_where, pkg, files) => {
  const project = new Project(files).configure({ packages: { api: { source: "api", ...pkg } } });
  await project.commit();
  expect((await project.failure()).code).toBe("env-committed");
});

test("an .env that is found in CI is named with its folder", async () => {
  const project = new Project({ ".gitignore": ".env", "services/api/app.py": "", "services/api/.env": "" });
  await project.configure({ packages: { api: { source: "services/api" } } }).commit();
  const { message, fix } = await project.failure(["build"], { env: { CI: "true" } });
  expect(message).toContain('"services/api/.env", which git ignores, was found in CI');
  expect(fix).toContain('add "!/.env" to exclude');
});

test("init keeps a committed .env, and not one that git ignores", async () => {
  const project = new Project({
    ".gitignore": ".env.local",
    "api/app.py": "def handler(event, context): pass",
    "api/.env": "A=1",
    "api/.env.local": MARK,
    "main.tf": `
data "archive_file" "api" {
  type        = "zip"
  source_dir  = "api"
  output_path = "api.zip"
}
resource "aws_lambda_function" "api" {
  function_name    = "api"
  runtime          = "python3.13"
  handler          = "app.handler"
  filename         = data.archive_file.api.output_path
  source_code_hash = data.archive_file.api.output_base64sha256
}
`,
  });
  await project.commit();
  await project.json(["init", "--write"]);
  await project.build("--strict");
  expect(await namesIn(project.zip("api"))).toEqual([".env", "app.py"]);
});

test("both hints for a bad link work as printed", async () => {
  const project = new Project({ "api/a": "", "api/[id]/l": { link: "nowhere" } });
  const configure = (more = {}) => project.configure({ packages: { api: { source: "api", ...more } } });
  const { fix } = await configure().failure();
  await configure({ exclude: patternsIn(fix, /exclude: \[(.*)\]$/) }).build();
  expect(await namesIn(project.zip("api"))).toEqual(["a"]);
  await configure({ keepLinks: patternsIn(fix, /keepLinks: \[(.*)\], or/) }).build();
  expect(await namesIn(project.zip("api"))).toEqual(["[id]/l", "a"]);
});

test("a failed command or before line shows no secret", async () => {
  const key = newKey();
  const env = {
    PRIVATE_KEY: key,
    DB_PASS: "hunter2",
    GH_PAT: `a${MARK}`,
    TF_VAR_db_pwd: `b${MARK}`,
    LICENCE: `c${MARK}`,
  };
  const script = `echo $PRIVATE_KEY "$PRIVATE_KEY" $DB_PASS $GH_PAT $TF_VAR_db_pwd; cat .env key url; echo cause; exit 1`;
  const files = {
    "fail.sh": script,
    ".env": `API_KEY=d${MARK}\n`,
    key: newKey(),
    url: `postgres://me:a/${MARK}@db/x\n`,
  };
  const project = new Project(files, { env });
  const build = { use: "command", run: "echo $LICENCE; sh fail.sh", output: "dist", passEnv: Object.keys(env) };
  for (const pkg of [{ build }, { before: "sh fail.sh" }]) {
    const { stdout, stderr } = await project
      .configure({ packages: { api: { source: ".", ...pkg } } })
      .ship(["--json", "build"]);
    expect(stderr).toContain("postgres://***@db/x\n  cause");
    for (const secret of [MARK, "hunter2", key.split("\n")[1], files.key.split("\n")[1]])
      expect(stdout + stderr).not.toContain(secret);
  }
});

test.each([
  ["prod.tfvars", 'packaged_by = "lambda-ship"\n'],
  ["lambda-ship.tf", 'variable "lambda_artifacts" {}\n'],
  ["own.tfvars.json", '{ "lambda_artifacts": { "api": "mine" } }'],
  ["lambda-ship.own.tfvars.json", '{ "region": "eu-west-1", }'],
])("preview --var-file leaves the user's %s alone", async (name, text) => {
  const project = new Project({ "api/a": "", [name]: text }).configure({ packages: { api: { source: "api" } } });
  expect((await project.failure(["preview", "--var-file", name])).code).toBe("output-foreign");
  expect(project.read(name)).toBe(text);
});

test("what editors and test runners leave behind changes nothing", async () => {
  const project = new Project({ "api/app.py": "" }).configure({ packages: { api: { source: "api" } } });
  await project.build();
  for (const name of [".pytest_cache/v/a", ".coverage", ".coverage.host.1", ".app.py.swp", "app.py~", ".idea/a.xml"])
    project.write({ [`api/${name}`]: "x" });
  project.write({ "api/.#app.py": { link: "me@host.1" } });
  expect((await project.build("--strict")).packages.api.status).toBe("unchanged");
});

test("a link under another name does not carry a secret out", async () => {
  const project = new Project({ ".env": MARK, "api/a": "", "api/settings": { link: "../.env" } });
  const configure = (more = {}) => project.configure({ packages: { api: { source: "api", ...more } } });
  const { code, fix } = await configure().failure();
  expect(code).toBe("bad-symlink");
  await configure({ exclude: patternsIn(fix, /, or (.*) if/) }).build();
  expect((await readZip(project.zip("api"))).settings.text).toBe(MARK);
});

test.each([[{ source: "api" }], [{ archive: "a.zip" }]])(
  "a key does not pass for a dependency's when a layer puts it below node_modules: %j",
  async (origin) => {
    const project = new Project({ ".gitignore": "*.pem\n*.zip", "api/index.js": "", "api/own.pem": newKey() });
    await project.configure({ packages: { api: { ...origin, layer: true, runtime: "nodejs22.x" } } }).commit();
    await project.exec("zip", ["-qj", "a.zip", "api/index.js", "api/own.pem"]);
    const { code, fix } = await project.failure();
    expect(code).toBe("private-key");
    await project
      .configure({ packages: { api: { ...origin, exclude: patternsIn(fix, /add (.*) to exclude/) } } })
      .build();
    expect(await namesIn(project.zip("api"))).toEqual(["index.js"]);
  },
);
