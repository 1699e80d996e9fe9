import { expect, test } from "vitest";
import { loadWorkspace } from "../../src/workspace/load.ts";
import { Project } from "../rig/project.ts";

const filesAt = (...paths) => Object.fromEntries(paths.map((path) => [path, `# ${path}\n`]));
const load = (project, stack) => loadWorkspace({ config: project.path("lambda-ship.yaml"), stack }, { notify() {} });
const namesIn = (project, stack) => load(project, stack).packages.map(({ name }) => name);

test("a new folder is a new package, and the others keep their artifacts", async () => {
  const project = new Project(filesAt("functions/a/app.py", "functions/README.md", "common/x.py")).configure({
    packages: { "{name}": { source: ["functions/{name}", { from: "common", to: "common" }] } },
  });
  await project.build();
  const before = project.tfvars();
  await project.write(filesAt("functions/b/app.py", "functions/gone/__pycache__/app.pyc")).build();
  expect(project.tfvars()).toEqual({ a: before.a, b: expect.anything() });
});

test("placeholders are filled in everywhere but in inline content, and tests are no functions", () => {
  const handlers = ["get.ts", "get.test.ts", "types.d.ts", "_shared.ts", ".#get.ts", "list.v2.ts", "notes.md"];
  const project = new Project(filesAt(...handlers.map((name) => `svc/shop/src/${name}`), "svc/empty/a")).configure({
    packages: {
      "{service}-{name}": {
        source: [".\\svc\\{service}\\src\\{name}.ts", { content: "f'{name}'", to: "{service}.py" }],
        handler: "{name}.handler",
        before: "echo ${name} {name}",
      },
    },
  });
  expect(namesIn(project)).toEqual(["shop-get", "shop-list-v2"]);
  expect(load(project).packages[0]).toMatchObject({
    sources: [{ from: project.path("svc/shop/src/get.ts") }, { content: "f'{name}'", to: "shop.py" }],
    target: { handler: "get.handler" },
    before: "echo ${name} get",
  });
});

test("a package that is written out wins, and a layer may come from a pattern", () => {
  const project = new Project(filesAt("fn/a/x", "fn/b/x", "layers/deps/deps.txt", "layers/odd/x")).configure({
    packages: {
      "{name}": { source: "fn/{name}", layers: ["deps"] },
      "{layer}": { source: "layers/{layer}/{layer}.txt", layer: true },
      b: { source: "elsewhere" },
    },
  });
  expect(load(project).packages).toMatchObject([
    { name: "a", layers: { packages: ["deps"] } },
    { name: "b", sources: [{ from: project.path("elsewhere") }] },
    { name: "deps" },
  ]);
});

test.each([
  ['"{name}": { source: "nowhere/{name}" }', /:2: "nowhere\/\{name\}" matches nothing/],
  ['"{name}": { source: "fn/{group}/{name}.py" }', /both "fn\/a\/x.py" and "fn\/b\/x.py" give the package name "x"/],
  ['"{name}": { source: "fn/{nam}" }', /has the placeholder \{name\}, but its source does not/],
  ['"{name}": { source: "odd/{name}" }', /"odd\/a \$\(b\)" matches .* cannot name a package/],
  ['"{name}": { source: "fn/{name}", layers: [none] }', /:2: there is no layer "none"/],
  ['"{name": { source: fn }', /not a valid name/],
  ['{name}: { source: "fn/{name}" }', /put a name with placeholders in quotes/],
])("%s is refused", async (line, message) => {
  const files = { ...filesAt("fn/a/x.py", "fn/b/x.py", "odd/a $(b)/x"), "lambda-ship.yaml": `packages:\n  ${line}\n` };
  const error = await new Project(files).failure();
  expect(`${error.message} ${error.fix}`).toMatch(message);
});

test("a stack leaves packages out with !name", () => {
  const project = new Project(filesAt("fn/api/x", "fn/edge/x", "fn/edge2/x")).configure({
    packages: { "{name}": { source: "fn/{name}" } },
    stacks: { most: { packages: ["*", "!edge"] }, few: { packages: ["!edge*"] }, typo: { packages: ["!egde"] } },
  });
  expect([namesIn(project, "most"), namesIn(project, "few")]).toEqual([["api", "edge2"], ["api"]]);
  expect(() => load(project, "typo")).toThrow('"!egde" matches no package');
});
