import { readFileSync } from "node:fs";
import { isFile, show } from "../../system/files/lookup.ts";
import { sha256 } from "../../system/hash.ts";
import { type Host, warn } from "../../system/progress.ts";

/** Nobody saves one file during this many builds in a row, with no pause after any of them. */
const MAX_BUILDS_IN_A_ROW = 5;

/** Tells the files that a command rewrites in every build from edits. Otherwise each build would start the next. */
export class BuildOutputs {
  readonly #host: Host;
  /** The files that changed during the last build: their content after it, and in how many builds in a row. */
  #last = new Map<string, { content: string; builds: number }>();

  constructor(host: Host) {
    this.#host = host;
  }

  /** `changed` are the files that changed during the build that has just ended. */
  among(changed: readonly string[]): string[] {
    const before = this.#last;
    this.#last = new Map();
    return changed.filter((location) => {
      const content = isFile(location) ? sha256(readFileSync(location)) : "";
      const builds = (before.get(location)?.builds ?? 0) + 1;
      this.#last.set(location, { content, builds });
      if (content === before.get(location)?.content) return true;
      if (builds < MAX_BUILDS_IN_A_ROW) return false;
      const message = `${show(location)} changes in every build, so a change to it during a build starts no other`;
      warn(this.#host, "changes-in-every-build", message);
      return true;
    });
  }
}
