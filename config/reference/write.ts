// Writes docs/reference/ and the config's JSON Schema. test/cli/contract.test.ts fails when one is out of date.
import { writeFileSync } from "node:fs";
import { GENERATED } from "./pages.ts";

for (const [path, generate] of Object.entries(GENERATED))
  writeFileSync(new URL(`../../${path}`, import.meta.url), await generate());
