import { readdirSync } from "node:fs";
import { code, page, table } from "./markdown.ts";

type Codes = Record<string, string>;

export async function codesPage(): Promise<string> {
  const folder = new URL("../../src/system/codes/", import.meta.url);
  const subjects: Record<"ERRORS" | "WARNINGS", Codes>[] = await Promise.all(
    readdirSync(folder).map((name) => import(new URL(name, folder).href)),
  );
  const tableOf = (kind: "ERRORS" | "WARNINGS"): string => {
    const codes: Codes = Object.assign({}, ...subjects.map((subject) => subject[kind]));
    const names = Object.keys(codes).sort();
    return table(
      ["code", "meaning"],
      names.map((name) => [code(name), codes[name] as string]),
    );
  };
  return page("Error and warning codes", "src/system/codes/", [
    "Every error and warning ends in its code, and `--json` has it in `error.code`. Scripts can rely on them. The message\n" +
      "itself names the cause and the fix.",
    "## Errors",
    tableOf("ERRORS"),
    "## Warnings",
    "`--strict` turns a warning into an error. A package's [`allow`](packages.md#the-config) silences one about that\n" +
      "package. `up` also shows the findings of [`check`](terraform.md#the-rules-of-check) that do not stop it as warnings, with the rule as the code.",
    tableOf("WARNINGS"),
  ]);
}
