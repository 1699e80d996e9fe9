import * as z from "zod/mini";
import { doc, mapping, optional, text, textList } from "./schema-parts.ts";

const alias = z.string().check(z.regex(/^(?!\d+$)[\w-]{1,128}$/, "write an alias's name, such as live"));
const percent = z.number().check(z.positive(), z.lte(100, "a step is a percentage, up to 100"));

const settings = {
  smoke: optional(
    "Tries the new version before it has traffic: an event's file, a list of them, or { run }.",
    z.union([text, textList, mapping({ run: doc("A command. It gets LAMBDA_SHIP_FUNCTION_ARN.", text) })]),
  ),
  steps: optional("The percentages before 100. Default: none.", z.array(percent)),
  wait: optional(
    "How long to watch each step, and 100%. Default: 5m.",
    z.union([z.string().check(z.regex(/^\d+(\.\d+)?[smh]$/, "write a duration, such as 90s or 5m")), z.literal(0)]),
  ),
  alarms: optional("CloudWatch alarms that take the release back.", textList),
  minInvocations: optional("Fewer requests than this fail a step.", z.int().check(z.nonnegative())),
};

export const packageTraffic = optional(
  "Lets lambda-ship move an alias to each release, and back if it fails.",
  mapping({ alias: doc("The alias that callers use.", alias), ...settings }),
);

export const stackTraffic = optional(
  "Merged over the traffic of each package that has one.",
  mapping({ alias: optional("The alias that callers use.", alias), ...settings }),
);
