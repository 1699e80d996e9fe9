import { beforeAll, describe, expect, test } from "vitest";
import { npmEnv } from "../../rig/environment.ts";
import { callHandler } from "../../rig/node-handler.ts";
import { Project } from "../../rig/project.ts";
import * as hard from "./node-corpus.ts";
import { DATA_CORPUS, DATA_VERSIONS } from "./node-data-corpus.ts";

const CORPUS = { ...hard.CORPUS, ...DATA_CORPUS };
const VERSIONS = { ...hard.VERSIONS, ...DATA_VERSIONS };

// With LAMBDA_SHIP_CORPUS set to a folder, all of the corpus is tried there, and its install is kept for the next run.
const dir = process.env.LAMBDA_SHIP_CORPUS;
const names = dir
  ? Object.keys(CORPUS)
  : ["sharp", "pdfkit", "pino", "nest", "config", "nunjucks-views", "opentelemetry"];
const FORMATS = ["cjs", "esm"];
const isNeeded = (name) =>
  dir || /^(sharp|pdfkit|pino|@nestjs|reflect-metadata|rxjs|config$|nunjucks|pg$|@opentelemetry)/.test(name);

function sourceOf(name, format) {
  const [imports, body, , files = hard.OWN_FILES] = CORPUS[name];
  const lines = Object.entries(imports).map(([names, specifier]) =>
    names === "_" ? `import "${specifier}";` : `import ${names} from "${specifier}";`,
  );
  const code = `${lines.join("\n")}\nexport const handler = async () => {\n${body}\n};\n`;
  const own = {
    ...files,
    [format === "esm" ? "index.mts" : "index.ts"]:
      format === "esm" ? code.replaceAll("__dirname", "import.meta.dirname") : code,
  };
  return Object.entries(own).map(([path, text]) => [`functions/${name}-${format}/${path}`, text]);
}

let project;
beforeAll(async () => {
  const dependencies = Object.fromEntries(Object.entries(VERSIONS).filter(([name]) => isNeeded(name)));
  const files = {
    "package.json": JSON.stringify({ name: "corpus", private: true, dependencies }),
    ".npmrc": "legacy-peer-deps=true\n",
    "tsconfig.json": JSON.stringify({ compilerOptions: { experimentalDecorators: true, emitDecoratorMetadata: true } }),
    ...Object.fromEntries(names.flatMap((name) => FORMATS.flatMap((format) => sourceOf(name, format)))),
  };
  project = new Project(files, { env: npmEnv, dir });
  if (!project.exists("package-lock.json"))
    await project.exec("npm", ["install", "--package-lock-only", "--ignore-scripts", "--no-audit"]);
  // What the store has was made by other code of ours.
  project.remove(".lambda-ship/store", ".lambda-ship/cache/uses");
});

describe.each(names)("%s", (name) => {
  let log;
  beforeAll(async () => {
    const architecture = process.arch === "arm64" ? "arm64" : "x86_64";
    project.configure({
      defaults: { build: "node", runtime: "nodejs22.x", handler: "index.handler", architecture },
      packages: Object.fromEntries(FORMATS.map((format) => [format, { source: `functions/${name}-${format}` }])),
    });
    log = (await project.build()).stderr;
    project.write({ [`logs/${name}.txt`]: log });
  });

  test.each(FORMATS)("works from its zip as %s", async (format) => {
    expect(await callHandler(project.zip(format))).toEqual(CORPUS[name][2]);
    if (name === "sharp") expect(log).toContain(`${format}: not bundled: sharp (native code)`);
  });
});
