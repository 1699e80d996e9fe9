import { satisfies, valid, validRange } from "@renovatebot/pep440";

/** A dependency as pyproject.toml and a wheel's metadata write it: `name[extra] >=1 ; marker`, or `name @ url`. */
export interface Declared {
  name: string;
  extras: string[];
  /** "" for any version. */
  range: string;
  url: string | undefined;
  marker: string | undefined;
}

const DECLARED = /^\s*([\w.-]*)\s*(?:\[([^\]]*)\])?\s*(?:@\s*(\S+?)(?=\s|;|$)|([^;]*))\s*(?:;(.*))?/s;

export function parseDeclared(text: string): Declared {
  const [, name = "", extras = "", url, range = "", marker] = DECLARED.exec(text) ?? [];
  return {
    name: nameOf(name),
    extras: extras.split(",").map(nameOf).filter(Boolean),
    range: range.replace(/[\s()]/g, ""),
    url,
    marker: marker?.trim(),
  };
}

/** The normalized name that a requirement starts with. */
export function nameOf(requirement: string): string {
  return (/^[\w.-]*/.exec(requirement.trim())?.[0] ?? "").toLowerCase().replace(/[-_.]+/g, "-");
}

/** Takes Poetry's ranges too (`^1.2`, `~1.2`, `1.2`, `a || b`). A range that cannot be read rules nothing out. */
export function isInRange(version: string, range: string): boolean {
  return range.split(/\|+/).some((alternative) =>
    (alternative.replace(/([<>=!~^])\s+/g, "$1").match(/[^\s,]+/g) ?? []).every((clause) => {
      const standard = standardRange(clause);
      return !valid(version) || !validRange(standard) || satisfies(version, standard, { prereleases: true });
    }),
  );
}

function standardRange(clause: string): string {
  const [, operator, version = ""] = /^(\^|~(?!=))(.*)/.exec(clause) ?? [];
  if (operator === undefined) return clause === "*" ? ">=0.dev0" : clause.replace(/^=?(?=\d)/, "==");
  const parts = (/^[\d.]*\d/.exec(version)?.[0] ?? "0").split(".").map(Number);
  const firstNonZero = parts.findIndex((part, index) => part > 0 || index === parts.length - 1);
  const raised = operator === "^" ? firstNonZero : Math.min(1, parts.length - 1);
  return `>=${version},<${[...parts.slice(0, raised), (parts[raised] as number) + 1].join(".")}`;
}
