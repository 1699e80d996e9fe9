// What the manual links to, names and shows must exist.
import { existsSync } from "node:fs";
import { join, posix } from "node:path";
import { globSync } from "tinyglobby";
import { describe, expect, test } from "vitest";
import { createProgram } from "../../src/cli/program.ts";
import { RULE_IDS } from "../../src/system/codes/deploy.ts";
import { parseConfig } from "../../src/workspace/config-file.ts";
import { parse } from "../rig/command-line.ts";
import { checkout } from "../rig/environment.ts";
import { blocksOf, callsIn, firstExample, readPage, withoutBlocks } from "../rig/manual.ts";

const find = (...patterns) => globSync(patterns, { cwd: checkout, dot: true, ignore: ["**/.lambda-ship"] }).sort();
const GUIDES = find("docs/guides/*.md");
const PAGES = find("README.md", "docs/**/*.md");

/** As GitHub makes them. */
function anchorsOf(page) {
  const headings = withoutBlocks(readPage(page)).matchAll(/^#+ (.*)/gm);
  return [...headings].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );
}

/** `target` is a path in the repository, perhaps with an anchor. */
function resolves(target) {
  const [path, anchor] = target.split("#");
  return existsSync(join(checkout, path)) && (anchor === undefined || anchorsOf(path).includes(anchor));
}

function linksOf(page) {
  const targets = [...withoutBlocks(readPage(page)).matchAll(/\]\((?!https?:)([^)\s]+)\)/g)].map(
    ([, target]) => target,
  );
  return targets.map((target) => (target.startsWith("#") ? page + target : posix.join(posix.dirname(page), target)));
}

function spansOf(page) {
  return [...withoutBlocks(readPage(page)).matchAll(/`([^`]+)`/g)].map(([, span]) => span.replaceAll("\n", " "));
}

describe.for(PAGES)("%s", (page) => {
  test("links to files and headings that exist", () => {
    expect(linksOf(page).filter((target) => !resolves(target))).toEqual([]);
  });

  test("shows command lines that parse", () => {
    const inline = spansOf(page).filter((span) => !span.includes("[options]"));
    const script = [...blocksOf(readPage(page), "sh", "console", "yaml"), ...inline].join("\n");
    for (const args of callsIn(script).filter(([first]) => first !== "--version"))
      expect(() => parse(args), args.join(" ")).not.toThrow();
  });

  test("gives a command only flags that it has", () => {
    const program = createProgram();
    const unknown = spansOf(page).filter((span) => {
      const command = program.commands.find((each) => span.startsWith(`${each.name()} `));
      const known = [...(command?.options ?? []), ...program.options].map((option) => option.long);
      return command && span.match(/--[\w-]+/g)?.some((flag) => !known.includes(flag));
    });
    expect(unknown).toEqual([]);
  });

  test("shows configs that are valid", () => {
    for (const block of blocksOf(readPage(page), "yaml").filter((yaml) => !/^jobs:/m.test(yaml))) {
      const whole = /^packages:/m.test(block) ? block : `${block}packages: { api: { source: api } }`;
      expect(() => parseConfig("lambda-ship.yaml", whole), block).not.toThrow();
    }
  });
});

test("the checks notice a broken link, anchor and config, and find each call in a line", () => {
  expect(["docs/gone.md", "README.md#gone", "README.md#manual"].map(resolves)).toEqual([false, false, true]);
  expect(() => parseConfig("lambda-ship.yaml", "packages: { api: { sorce: api } }")).toThrow();
  expect(callsIn("id=$(lambda-ship verify --json | jq) && lambda-ship up --stack '*' # lambda-ship gc")).toEqual([
    ["verify", "--json"],
    ["up", "--stack", "*"],
  ]);
});

test("the pages that messages, comments and examples name exist", () => {
  const broken = find("src/**", "examples/**", "action/**", "action.yml").flatMap((file) => {
    const named = readPage(file).match(/\bdocs\/[\w/-]+\.md(#[\w-]+)?/g) ?? [];
    return named.filter((target) => !resolves(target)).map((target) => `${file}: ${target}`);
  });
  expect(broken).toEqual([]);
});

test("the changelog's links resolve", () => {
  expect(linksOf("CHANGELOG.md").filter((target) => !resolves(target))).toEqual([]);
});

test("the README leads to every page", () => {
  const linked = linksOf("README.md");
  expect(PAGES.filter((page) => page.startsWith("docs/") && !linked.includes(page))).toEqual([]);
});

test("the reference explains each rule of check, and each variable", () => {
  const variables = find("src/**/*.ts").flatMap((file) => readPage(file).match(/\bLAMBDA_SHIP_[A-Z_]+/g) ?? []);
  const spans = ["terraform", "releases", "environment"].flatMap((name) => spansOf(`docs/reference/${name}.md`));
  expect([...RULE_IDS, ...variables].filter((name) => !spans.includes(name))).toEqual([]);
});

test("the guides have at most 10,000 words", () => {
  expect(GUIDES.map(readPage).join(" ").match(/\S+/g).length).toBeLessThanOrEqual(10_000);
});

test.for(GUIDES)("%s starts with an example that a test runs", (guide) => {
  expect(firstExample(guide).calls).not.toEqual([]);
  const tests = find("test/docs/*.ts", "test/e2e/*.ts").map(readPage).join("");
  expect(tests).toContain(`firstExample("${guide}")`);
});
