import { type Problem, ShipError } from "../../../system/errors.ts";
import { quote } from "../../../system/text.ts";
import { describePlatform, type Platform } from "../platform.ts";

/** How uv, then pip, say that a package has nothing to install for the platform. */
const NO_WHEEL = [
  /([\w.-]+)(?:\[\S*\])?(?:[<>=!~]\S*)? (?:has|have) no (?:usable wheels|wheels with a matching)/,
  /Wheels are required for `([\w.-]+)/,
  /Building source distributions (?:for|is disabled.*?) `([\w.-]+)/,
  /Failed to (?:download and )?build `([\w.-]+).*Building source distributions/,
  /([\w.]+)-[^\s/]+\.whl(?:\S* is not a supported wheel|\S* (?:dependency )?is incompatible)/,
];
const PIP_FOUND_NOTHING =
  /(?:No matching distribution found for|no matching distributions available for your environment:) ([\w.-]+)/;
const NO_WHEEL_FIX =
  "choose a version that has one; or build the wheel yourself, and add it by path or with --find-links";

export function noWheel(name: string, platform: Platform): ShipError {
  return new ShipError(noWheelProblem(name, platform));
}

export function explainFailure(output: string, command: string, platform: Platform): Omit<Problem, "detail"> {
  const text = output.replace(/[\s│├╰─▶×]+/g, " ");
  const wanted = describePlatform(platform);
  const name = NO_WHEEL.map((pattern) => pattern.exec(text)?.[1]).find(Boolean);
  if (name) return noWheelProblem(name, platform);
  const message = `${command} could not install the dependencies for ${wanted}`;
  if (/\b40[13] (Error|Unauthorized|Forbidden|Client Error)|User for \S+:/.test(text)) {
    const fix =
      "give the index's credentials in a variable, a config file or ~/.netrc, as docs/reference/builders.md lists for each manager";
    return { code: "install-failed", message: `${message}: an index refused it`, fix };
  }
  // pip says the same of a package that does not exist, and of an index that it cannot reach.
  const unfound = /Retrying|Could not fetch URL/.test(text) ? undefined : PIP_FOUND_NOTHING.exec(text)?.[1];
  if (unfound === undefined)
    return { code: "install-failed", message, fix: `correct what ${command === "uv" ? "uv" : "pip"} reports` };
  return {
    code: "no-wheel",
    message: `pip found no wheel of ${quote(unfound)} for ${wanted}`,
    fix: `check its name, its version, the index and its credentials; else ${NO_WHEEL_FIX}`,
  };
}

function noWheelProblem(name: string, platform: Platform): Problem {
  return {
    code: "no-wheel",
    message: `${quote(name)} has no wheel for ${describePlatform(platform)}`,
    fix: NO_WHEEL_FIX,
  };
}
