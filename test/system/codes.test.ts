import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { checkout } from "../rig/environment.ts";
import { BUILDS } from "./fixes/builds.ts";
import { DEPLOYMENTS } from "./fixes/deployments.ts";
import { FOLLOWED_IN, NOT_ORDINARY } from "./fixes/others.ts";

const CODES = join(checkout, "src/system/codes");
const tables = await Promise.all(readdirSync(CODES).map((name) => import(join(CODES, name))));
const codesOf = (kind) => tables.flatMap((table) => Object.keys(table[kind] ?? {}));
const accountedFor = [
  ...[...BUILDS, ...DEPLOYMENTS].map(({ code }) => code),
  ...Object.keys(FOLLOWED_IN),
  ...Object.values(NOT_ORDINARY).flat(),
];

test("a test follows the fix of each error that stops an ordinary project", () => {
  const advice = `Add each of these codes to one place in test/system/fixes/:
  - a row in builds.ts or deployments.ts, which follows its fix;
  - FOLLOWED_IN in others.ts, with the test file that does so;
  - NOT_ORDINARY in others.ts, if it is an outage, damage or misuse`;
  expect(
    codesOf("ERRORS").filter((code) => !accountedFor.includes(code)),
    advice,
  ).toEqual([]);
});

test("those lists name only errors that exist, and tests that meet them", () => {
  const gone = accountedFor.filter((code) => !codesOf("ERRORS").includes(code));
  expect(gone, "Remove these codes from test/system/fixes/").toEqual([]);
  const unmet = Object.entries(FOLLOWED_IN).filter(
    ([code, path]) => !readFileSync(join(checkout, "test", path), "utf8").includes(code),
  );
  expect(unmet, "These tests do not name their code: correct FOLLOWED_IN in test/system/fixes/others.ts").toEqual([]);
});

test("each error and warning is raised somewhere", () => {
  const sources = readdirSync(join(checkout, "src"), { recursive: true })
    .map((path) => join(checkout, "src", path))
    .filter((path) => path.endsWith(".ts") && !path.startsWith(CODES))
    .map((path) => readFileSync(path, "utf8"))
    .join();
  const unused = [...codesOf("ERRORS"), ...codesOf("WARNINGS")].filter((code) => !sources.includes(`"${code}"`));
  expect(unused, "Delete these from src/system/codes/").toEqual([]);
});
