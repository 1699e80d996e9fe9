// Every code that an error or a warning can have. Scripts match on them, so none is renamed or given a new meaning.
// docs/reference/codes.md is generated from the tables in codes/.

import type * as build from "./codes/build.ts";
import type * as deploy from "./codes/deploy.ts";
import type * as releases from "./codes/releases.ts";
import type * as starts from "./codes/starts.ts";

export { RULE_IDS, type RuleId } from "./codes/deploy.ts";

// Only as types, so that the descriptions stay out of the bundle.
export type ErrorCode = keyof (typeof build.ERRORS &
  typeof deploy.ERRORS &
  typeof releases.ERRORS &
  typeof starts.ERRORS);
export type WarningCode = keyof (typeof build.WARNINGS &
  typeof deploy.WARNINGS &
  typeof releases.WARNINGS &
  typeof starts.WARNINGS);
