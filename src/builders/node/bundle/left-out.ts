import { basename, join } from "node:path";
import { compilePatterns } from "../../../archive/patterns.ts";
import { isWithin } from "../../../system/files/paths.ts";
import { listSome } from "../../../system/text.ts";
import { locationsOf } from "../ignored.ts";
import { listSource, SCRIPT } from "../source-data.ts";
import type { BundleJob } from "./job.ts";
import type { BundlePart } from "./parts.ts";

/** Names the data files of the source that the zip lacks, apart from those that `exclude` lists. */
export function tellOfLeftOut(parts: readonly BundlePart[], { pkg, request, checkout, context }: BundleJob): void {
  const { source } = request;
  const owns = parts.map(({ outcome }) => outcome.own);
  const taken = [
    ...owns.flatMap(({ files }) => locationsOf(files)),
    ...parts.flatMap(({ outcome }) => outcome.findings.ownFiles),
    ...pkg.sources.slice(1).flatMap((each) => ("from" in each ? each.from : [])),
  ];
  const isExcluded = compilePatterns(pkg.exclude);
  const isLeftOut = (path: string): boolean =>
    !SCRIPT.test(path) &&
    !isExcluded(path) &&
    !taken.some((location) => isWithin(location, join(source, path)) || isWithin(join(source, path), location));
  const isInCode = (path: string): boolean =>
    parts.some(({ outcome }) =>
      outcome.findings.ownFiles.some((file) =>
        [..."\"'`/"].some((mark) => checkout.textOf(file).includes(mark + basename(path))),
      ),
    );
  const unnamed = (owns[0]?.loose ?? []).filter(isLeftOut);
  const ignored = listSource(request, checkout, context).ignored.filter(isLeftOut).filter(isInCode);
  const groups = [
    ...(unnamed.length > 0 ? [`${listSome(unnamed)} (no code names them: add to source what is needed)`] : []),
    ...(ignored.length > 0
      ? [`${listSome(ignored)} (git ignores them: add "!/${ignored[0]}" to exclude if it is needed)`]
      : []),
  ];
  if (groups.length > 0) context.tell(`left out: ${groups.join("; ")}`);
}
