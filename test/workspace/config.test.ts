import { describe, expect, test, vi } from "vitest";
import { loadWorkspace } from "../../src/workspace/load.ts";
import { Project } from "../rig/project.ts";

function load(text, stack = undefined, warnings = []) {
  const project = new Project({ "lambda-ship.yaml": text });
  const host = { notify: ({ message }) => warnings.push(message) };
  return { project, workspace: loadWorkspace({ config: project.path("lambda-ship.yaml"), stack }, host) };
}

function problemOf(text, stack = undefined) {
  try {
    load(text, stack).workspace.storeSettings();
  } catch ({ message, fix }) {
    return `${message.replace(/^.*lambda-ship\.yaml:/, "")} -> ${fix}`;
  }
}

const API = "packages:\n  api:\n    source: api\n";

test.each([
  [`${API}    exlude: [a]\n`, '4: unknown key "exlude" in packages.api -> did you mean "exclude"?'],
  ["pakages: {}\n", '1: unknown key "pakages" in the config -> did you mean "packages"?'],
  [`${API}store:\n  role_arn: a\n`, '5: unknown key "role_arn" in store -> did you mean "roleArn"?'],
  [`${API}    architecture: amd64\n`, '4: packages.api.architecture cannot be "amd64" -> use one of: x86_64, arm64'],
  [`${API}    build: fils\n`, '4: packages.api.build cannot be "fils" -> did you mean "files"?'],
  [`${API}    build: { use: fils }\n`, '4: packages.api.build.use cannot be "fils" -> did you mean "files"?'],
  [`${API}    exclude: tests\n`, "4: packages.api.exclude must be a list -> put the value in [brackets]"],
  [`${API}    exclude:\n      - *.md\n`, 'put a pattern that starts with "*" in quotes'],
  [`${API}    exclude:\n      - !.env\n`, 'put a pattern that starts with "!" in quotes'],
  [`${API}    image: a\n`, '4: package "api" cannot have both source and image'],
  [`${API}  api: { source: b }\n`, '4: the key "api" is given twice'],
  ["packages:\n  a.b: { source: b }\n", '2: "a.b" is not a valid name'],
  ["packages:\n  __proto__: { source: b }\n", '"__proto__" is not a valid name'],
  ["packages:\n  api:\n", "2: packages.api is empty"],
  ["packages:\n  api: { runtime: python3.13 }\n", '2: package "api" has nothing to ship'],
  [
    "packages:\n  api:\n    source:\n      - a\n      - { form: b }\n",
    '5: unknown key "form" in packages.api.source[1] -> did you mean "from"?',
  ],
  ["packages:\n  api: { source: [{ from: a, to: ../b }] }\n", '2: "../b" is not the path of a place inside the zip'],
  ["packages:\n\tapi: {}\n", "2: Tabs are not allowed as indentation -> indent with spaces"],
  ["packages:\n  api:\n    source:\u00a0api\n", "replace the no-break space on line 3"],
  ["", "1: packages is missing"],
  [`${API}store: { bucket: acme }\n`, "4: store.prefix is missing"],
  [`${API}store: { bucket: "s3://acme", prefix: a }\n`, '4: store.bucket cannot be "s3://acme"'],
  [`${API}store: { bucket: acme, prefix: a/../b }\n`, '4: store.prefix cannot be "a/../b"'],
  [`${API}store: { bucket: acme, prefix: 2024 }\n`, "4: store.prefix must be text -> put the value in quotes"],
  [`${API}store:\n  bucket: \${NOT_SET}\n`, "5: store.bucket needs the environment variable NOT_SET"],
])("a fault in the config gets its line, cause and fix: %j", (text, expected) => {
  expect(problemOf(text)).toContain(expected);
});

test("a config saved with a BOM, CRLF or as UTF-16 reads as a clean one does", () => {
  const text = "packages:\n  api:\n    source:\n      - to: é.txt\n        content: |\n          a\n          b\n";
  const utf16 = (source) => Buffer.from(source, "utf16le");
  for (const saved of [
    text,
    `\ufeff${text}`,
    text.replaceAll("\n", "\r\n"),
    utf16(`\ufeff${text}`),
    utf16(`\ufeff${text}`).swap16(),
  ]) {
    expect(load(saved).workspace.packages[0].sources).toEqual([{ content: "a\nb\n", to: "é.txt" }]);
  }
});

test.each([
  ["Windows-1252", Buffer.from('packages: { api: { source: { content: "café", to: a } } }', "latin1")],
  ["UTF-16 without a byte order mark", Buffer.from("packages: {}", "utf16le")],
])("a config saved as %s is an error", (_, bytes) => {
  expect(problemOf(bytes)).toMatch(/lambda-ship.yaml is not UTF-8 text -> save it as UTF-8/);
});

test("x- keys hold anchors, and a build without use merges over the default one", () => {
  const { packages } = load(`
x-py: &py { runtime: python3.13 }
defaults: { build: { use: node, sourcemap: true, minify: false } }
packages:
  merged: { source: a, build: { minify: true } }
  replaced: { <<: *py, source: a, build: { use: python } }
`).workspace;
  expect(packages).toMatchObject([
    { build: { use: "node", sourcemap: true, minify: true } },
    { target: { runtime: "python3.13" } },
  ]);
  expect(packages[1]).toHaveProperty("build", { use: "python" });
});

test.each([
  ["defaults: { build: node }", /^3: unknown key "minfy" in packages.api.build/],
  ["", /^3: packages.api.build has no "use"/],
])("a fault in a build without use is explained, under %j", (defaults, message) => {
  expect(problemOf(`${defaults}\npackages:\n  api: { source: a, build: { minfy: true } }`)).toMatch(message);
});

test.each(["api", "./api/", ".\\api"])("a path may be typed %s", (typed) => {
  const { project, workspace } = load(JSON.stringify({ packages: { api: { source: typed } } }));
  expect(workspace.packages[0].sources[0].from).toBe(project.path("api"));
});

test("an unknown runtime is a warning", () => {
  const warnings = [];
  load(`${API}    runtime: python3.99\n`, undefined, warnings);
  expect(warnings).toEqual([expect.stringContaining('"python3.99"')]);
});

test("a variable is needed only when its value is used", () => {
  vi.stubEnv("STAGE", "dev");
  const { workspace } = load(
    'store: { bucket: "b-${STAGE}", prefix: "${UNSET:-shop}/" }\npackages: { model: { image: "r:${UNSET}" } }',
  );
  expect(workspace.storeSettings()).toMatchObject({ bucket: "b-dev", prefix: "shop" });
  expect(() => workspace.packages[0].image()).toThrow("needs the environment variable UNSET");
});

describe("stacks", () => {
  const text = `
store: { bucket: acme, prefix: shop, region: eu-west-1 }
terraform: { dir: infra }
packages: { api: { source: a }, web: { source: a }, worker: { source: a } }
stacks:
  prod: { store: { bucket: acme-prod }, terraform: { dir: envs/prod }, packages: ["w*"] }
  test: { terraform: { workspace: test } }
  typo: { packages: [apo] }
`;

  test("a stack merges over the top level and selects packages", () => {
    const { project, workspace } = load(text, "prod");
    expect(workspace.storeSettings()).toMatchObject({ bucket: "acme-prod", prefix: "shop", region: "eu-west-1" });
    expect(workspace.packages.map(({ name }) => name)).toEqual(["web", "worker"]);
    expect(workspace.tfvarsPath()).toBe(project.path("envs/prod/lambda-ship.auto.tfvars.json"));
  });

  test("a stack that shares its root module gets a file that Terraform does not load by itself", () => {
    const { project, workspace } = load(text, "test");
    expect(workspace.tfvarsPath()).toBe(project.path("infra/lambda-ship.test.tfvars.json"));
  });

  test("a misspelt stack or package gets the nearest name", () => {
    expect([problemOf(text, "prd"), problemOf(text, "typo")]).toEqual([
      expect.stringContaining('"prod"?'),
      expect.stringContaining('"api"?'),
    ]);
  });
});
