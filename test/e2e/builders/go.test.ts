import { renameSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { expectNeverStale } from "../../rig/never-stale.ts";
import { succeed } from "../../rig/process.ts";
import { Project, temporaryFolder } from "../../rig/project.ts";
import { readZip, unzip } from "../../rig/zip.ts";
import { checkoutOn, cpuOf, digestsOf, machine, treeOf } from "./support.ts";

// Only the runtime is imported: with an empty cache, each package of the standard library is compiled.
const FILES = {
  "shop/go.mod":
    "module example.com/shop\ngo 1.21\nrequire example.com/lib v0.0.0\nreplace example.com/lib => ../lib\n",
  "shop/cmd/api/main.go": `package main
import (
	_ "embed"
	"example.com/lib"
	"example.com/shop/internal/db"
)
//go:embed page.txt
var page string
var stage string
func main() { println(lib.Name, db.Name, page, stage) }
`,
  "shop/cmd/api/page.txt": "page",
  "shop/internal/db/prod.go": '//go:build prod && lambda.norpc\npackage db\nconst Name = "db"\n',
  "lib/go.mod": "module example.com/lib\ngo 1.21\n",
  "lib/lib.go": 'package lib\nconst Name = "lib"\n',
};
const build = { use: "go", tags: ["prod"], ldflags: "-X main.stage=live" };
const own = process.arch === "arm64" ? "arm64" : "x86_64";
const GOCACHE = temporaryFolder();

async function output(zip) {
  return (await succeed("sh", ["-c", "./bootstrap 2>&1"], { cwd: await unzip(zip) })).trim();
}

test("inspect knows a program's modules from the record, and from the binary without it", async () => {
  const files = {
    ...FILES,
    "lib/lib.go": "package lib\nvar Name = name()\n//go:noinline\nfunc name() string { println(1); return `lib` }\n",
    "lib/LICENSE": "Apache License\n   Version 2.0, January 2004",
  };
  const project = new Project(files, machine({ GOCACHE }));
  await project.configure({ packages: { api: { source: "shop/cmd/api", build } } }).build();
  const { parts } = await project.remove(".lambda-ship/cache").json(["inspect", "api"]);
  expect(parts).toMatchObject([
    { name: "bootstrap", ecosystem: null },
    { name: "stdlib", ecosystem: "golang", version: expect.stringMatching(/^go1\./) },
    { name: "example.com/lib", license: "Apache-2.0", via: ["example.com/shop/cmd/api"] },
  ]);
  expect([parts[1].size > 100_000, parts[2].size > 0 && parts[2].size < 1_000]).toEqual([true, true]);
  const again = await project.remove(".lambda-ship/store/_meta/v1/contents").json(["inspect", "api"]);
  expect(again.parts.map(({ name, size }) => [name, size])).toEqual(parts.map(({ name, size }) => [name, size]));
});

test("a bootstrap runs, is the same from another machine, and is built for either CPU", async () => {
  const project = new Project(FILES, machine({ GOCACHE })).configure({
    packages: {
      x86_64: { source: "shop/cmd/api", build },
      arm64: { source: "shop", architecture: "arm64", build: { ...build, entry: "cmd/api" } },
    },
  });
  await project.commit();
  const before = treeOf(project);
  const built = digestsOf(await project.build());
  expect(treeOf(project)).toEqual(before);
  for (const name of ["x86_64", "arm64"]) {
    expect(await readZip(project.zip(name))).toMatchObject({ bootstrap: { mode: "100755" } });
    expect(cpuOf(join(await unzip(project.zip(name)), "bootstrap"))).toBe(name);
  }
  if (process.platform === "linux") expect(await output(project.zip(own))).toBe("lib db page live");

  const elsewhere = checkoutOn(machine({ GOFLAGS: "-tags=other", GOAMD64: "v3", CGO_ENABLED: "1" }), project);
  new Project({ ".config/go/env": "GOEXPERIMENT=fieldtrack\n" }, { dir: elsewhere.env.HOME });
  await elsewhere.write({ "README.md": "another commit" }).commit();
  const { code, message } = await elsewhere.failure(["build", "--shard", "2/2"]);
  expect([code, message]).toEqual(["go-settings-ignored", expect.stringContaining("-tags in GOFLAGS, GOEXPERIMENT")]);
  const config = parse(elsewhere.read("lambda-ship.yaml"));
  elsewhere.configure({ ...config, defaults: { ...config.defaults, allow: [code] } });
  expect(digestsOf(await elsewhere.build("--shard", "2/2"))).toEqual({ x86_64: built.x86_64 });
});

test("a Go workspace and a vendor folder build, and a compiler's error is shown", async () => {
  const project = new Project(FILES, machine({ GOCACHE })).configure({
    packages: { api: { source: "shop/cmd/api", architecture: own, build } },
  });
  await project.exec("go", ["mod", "vendor"], { cwd: "shop" });
  await project.write({ "shop/vendor/example.com/lib/lib.go": 'package lib\nconst Name = "vendored"\n' }).build();
  if (process.platform === "linux") expect(await output(project.zip("api"))).toBe("vendored db page live");

  project.remove("shop/vendor").write({
    "go.work": "go 1.21\nuse ./shop\nuse ./lib\n",
    "shop/go.mod": "module example.com/shop\ngo 1.21\n",
  });
  // As on macOS, the temporary folder is behind a link.
  const TMPDIR = new Project({ tmp: { link: temporaryFolder() } }).path("tmp");
  await project.json(["build"], { env: { TMPDIR } });
  if (process.platform === "linux") expect(await output(project.zip("api"))).toBe("lib db page live");

  project.write({ "lib/lib.go": "package lib\nconst Name = missing\n" });
  expect(await project.failure()).toMatchObject({ code: "build-failed", detail: expect.stringContaining("lib.go:2") });
});

test("an embedded folder keeps its node_modules, and an edit there is a new build", async () => {
  const main = `package main
import "embed"
//go:embed static
var static embed.FS
func main() { text, _ := static.ReadFile("static/node_modules/a.js"); println(string(text)) }
`;
  const project = new Project({ "go.mod": "module a\ngo 1.21\n", "main.go": main }, machine({ GOCACHE })).configure({
    packages: { api: { source: ".", architecture: own, build: "go" } },
  });
  for (const text of ["one", "two"]) {
    const { packages } = await project.write({ "static/index.html": "", "static/node_modules/a.js": text }).build();
    expect(packages.api.status).not.toBe("unchanged");
    if (process.platform === "linux") expect(await output(project.zip("api"))).toBe(text);
  }
});

test("after any edit, a Go build equals one with an empty store", async () => {
  const lib = (name) => `package lib\nconst Name = "${name}"\n`;
  const files = {
    ...FILES,
    "shop/cmd/api/main.go": FILES["shop/cmd/api/main.go"].replace("page.txt", "package.json"),
    "shop/cmd/api/package.json": "",
    "fork/go.mod": FILES["lib/go.mod"],
    "fork/lib.go": lib("fork"),
    "linked.txt": lib("linked"),
  };
  const configWith = (more) => ({
    packages: { api: { source: "shop/cmd/api", architecture: own, build: { ...build, ...more } } },
  });
  const project = new Project(files, machine({ GOCACHE })).configure(configWith({}));
  const text = (random) => random.bytes(4).toString("hex");
  const db = (name) => project.path("shop/internal/db", name);
  // Go's own cache goes by content, and emptying it would compile the standard library for every step.
  await expectNeverStale(project, {
    "edit a replaced module": (_, random) => project.remove("lib/lib.go").write({ "lib/lib.go": lib(text(random)) }),
    "embed a URL with a login": (_, random) =>
      project.write({ "shop/cmd/api/package.json": `"https://${text(random)}@host"` }),
    "link a source file": () => project.remove("lib/lib.go").write({ "lib/lib.go": { link: "../linked.txt" } }),
    "rename a file": () => renameSync(db("prod.go"), db("prod_linux.go")),
    "change a mode": () => project.exec("chmod", ["+x", "shop/cmd/api/main.go"]),
    "replace another folder": () => project.write({ "shop/go.mod": FILES["shop/go.mod"].replace("../lib", "../fork") }),
    "add a workspace": () => project.write({ "go.work": "go 1.21\nuse ./shop\nuse ./lib\n" }),
    "turn the workspace off": () => Object.assign(project.env, { GOWORK: "off" }),
    "change the config": (_, random) => project.configure(configWith({ ldflags: `-X main.stage=${text(random)}` })),
  });
});

test("the fixes for a folder without go.mod, and for an embedded secret, lead to a build", async () => {
  const main = 'package main\nimport _ "embed"\n//go:embed settings*\nvar text string\nfunc main() { println(text) }\n';
  const files = { "api/main.go": main, "api/settings.txt": "public", "api/settings.env": "secret" };
  const project = new Project(files, machine({ GOCACHE }));
  const configure = (exclude) =>
    project.configure({ packages: { api: { source: "api", architecture: own, build: "go", exclude } } });
  const first = await configure().failure();
  expect(first.code).toBe("go-module-missing");
  await project.exec("sh", ["-c", first.fix.replace("run there: ", "")], { cwd: "api" });
  const { code, fix } = await project.failure();
  expect(code).toBe("embed-excluded");
  await configure([/add "(.*?)" to exclude/.exec(fix)[1]]).build();
  expect(await output(project.zip("api"))).toBe("public");
});
