import { chmodSync, readdirSync, renameSync } from "node:fs";
import { test } from "vitest";
import { expectNeverStale } from "../rig/never-stale.ts";
import { Project } from "../rig/project.ts";

test("files, archives and commands are never stale", { tags: ["slow"] }, async () => {
  const settings = { exclude: [], flag: "a" };
  const command = (run, output, inputs) => ({ use: "command", run, output, inputs, env: ["STAGE"] });
  const config = () => ({
    defaults: { exclude: settings.exclude },
    packages: {
      files: { source: ["src", { from: "gen/out", to: "gen" }, { content: settings.flag, to: "flag" }] },
      archive: { archive: "pack/o.zip" },
      pack: { source: "pack", build: command("cd ../src && zip -qry ../pack/o.zip .", "o.zip", ["../src"]) },
      gen: {
        source: "gen",
        build: command(
          `mkdir -p out && cp ../src/*.js out && cat conf/*.json proto/*/*.proto .env.* > out/all && echo ${settings.flag} $STAGE > out/stage`,
          "out",
          ["../src/*.js", "conf/*.json", "proto/**/*.proto", ".env.*"],
        ),
      },
      mixed: { source: "mixed", build: command("cp package.json app/meta", "app", ["."]) },
    },
  });
  const project = new Project({
    ".gitignore": "out\no.zip\nmeta\n.env.*\n",
    ...Object.fromEntries(["a", "b", "c", "d"].map((name) => [`src/${name}.js`, name])),
    "src/link": { link: "data" },
    "src/data": "",
    "pack/README": "",
    "gen/.env.production": "A=1",
    "gen/conf/real.txt": "1",
    "gen/conf/app.json": { link: "real.txt" },
    "gen/proto/v1/a.proto": "1",
    "gen/proto/v2/a.proto": "2",
    "gen/proto/current": { link: "v1" },
    "mixed/package.json": "{}",
    "mixed/app/main.py": "",
  }).configure(config());
  await project.commit();

  const word = (random) => random.bytes(4).toString("hex");
  const anyScript = (random) =>
    `src/${random.pick(readdirSync(project.path("src")).filter((name) => name.endsWith(".js")))}`;
  const edit = (path) => (_, random) => project.write({ [path]: word(random) });
  const reconfigure = (change) => (_, random) => project.configure(Object.assign(settings, change(random)) && config());
  let version = 1;
  await expectNeverStale(
    project,
    {
      content: (_, random) => project.write({ [anyScript(random)]: word(random) }),
      add: (_, random) => project.write({ [`src/${word(random)}.js`]: "" }),
      remove: (_, random) => project.remove(anyScript(random)),
      rename: (_, random) => renameSync(project.path(anyScript(random)), project.path(`src/${word(random)}.js`)),
      mode: (_, random) => chmodSync(project.path(anyScript(random)), 0o755),
      linkTarget: edit("gen/conf/real.txt"),
      retarget: () =>
        project.remove("gen/proto/current").write({ "gen/proto/current": { link: `v${1 + (version++ % 2)}` } }),
      envFile: edit("gen/.env.production"),
      handlerInOutput: edit("mixed/app/main.py"),
      setting: (_, random) =>
        project.write({ "mixed/package.json": `{"config":{"dsn":"https://${word(random)}@host/1"}}` }),
      variable: (_, random) => Object.assign(project.env, { STAGE: word(random) }),
      run: reconfigure((random) => ({ flag: word(random) })),
      exclude: reconfigure((random) => ({ exclude: [`${random.pick(["a", "b", "c"])}.js`] })),
      outputLost: () => project.remove("gen/out", "pack/o.zip"),
      outputDamaged: edit("gen/out/all"),
    },
    { rounds: 2 },
  );
});
