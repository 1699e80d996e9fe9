// Every code that an error or a warning can have. Scripts match on them, so none is renamed or given a new meaning.
// docs/codes.md is generated from these tables.

import * as build from "./codes/build.ts";
import * as deploy from "./codes/deploy.ts";
import * as releases from "./codes/releases.ts";
import * as starts from "./codes/starts.ts";

export { RULE_IDS, type RuleId } from "./codes/deploy.ts";

export const ERRORS = { ...build.ERRORS, ...deploy.ERRORS, ...releases.ERRORS, ...starts.ERRORS };
export const WARNINGS = { ...build.WARNINGS, ...deploy.WARNINGS, ...releases.WARNINGS, ...starts.WARNINGS };

export type ErrorCode = keyof typeof ERRORS;
export type WarningCode = keyof typeof WARNINGS;
