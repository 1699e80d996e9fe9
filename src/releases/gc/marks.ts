import { type Artifact, type Artifacts, copiesOf, isSameArtifact } from "../../store/artifact.ts";
import { listMarks, readMark, writeMark, type ZipId, zipId } from "../../store/records/marks.ts";
import { unlessUnreadable, warnIfReadOnly } from "../../store/records/record.ts";
import type { Store } from "../../store/store.ts";
import { mapConcurrently } from "../../system/concurrency.ts";
import { ShipError } from "../../system/errors.ts";
import type { Host } from "../../system/progress.ts";
import { quote } from "../../system/text.ts";

// gc deletes a zip right after it marks it as being deleted. A mark this old was left by a gc that was killed.
const ABANDONED_AFTER_MS = 5 * 60_000;

/**
 * The zips that gc has marked. List them first: otherwise gc could delete a zip and its mark just after we found the
 * zip.
 */
export async function listMarked(store: Store, host: Host): Promise<Set<ZipId>> {
  return (await unlessUnreadable(host, "look for gc's marks", () => listMarks(store))) ?? new Set();
}

/** Keeps gc from deleting the marked ones among these artifacts. */
export async function cancelMarks(
  store: Store,
  marked: ReadonlySet<ZipId>,
  artifacts: Artifacts,
  host: Host,
): Promise<void> {
  await mapConcurrently([...artifacts], store.concurrency, async ([name, artifact]) => {
    if (!marked.has(zipId(name, artifact.digest))) return;
    const what = `the ${artifact.kind === "image" ? "image" : "zip"} of ${quote(name)}`;
    const isSafe = await warnIfReadOnly(host, `keep gc from deleting ${what}`, () => cancelMark(store, name, artifact));
    if (isSafe !== false) return;
    throw new ShipError({
      code: "artifact-collected",
      message: `gc is deleting ${what} at this moment`,
      fix: "when gc has finished, build it again; that uploads it anew",
    });
  });
}

async function cancelMark(store: Store, name: string, artifact: Artifact): Promise<boolean> {
  const id = zipId(name, artifact.digest);
  const found = await readMark(store, id);
  const mark = found?.value;
  if (mark?.state === "cancelled") return true;
  const versions = copiesOf(artifact).map((copy) =>
    copy.kind === "image" ? copy.uri : copy.kind === "s3" ? copy.version : "",
  );
  if (found && mark?.versions.some((version) => versions.includes(version))) {
    if (mark.state === "deleting" && Date.now() - Date.parse(mark.time) < ABANDONED_AFTER_MS) return false;
    if (!(await writeMark(store, id, { ...mark, state: "cancelled" }, found.tag)))
      return cancelMark(store, name, artifact);
  }
  // gc deletes a mark after the image.
  if (artifact.kind === "image") return found !== undefined;
  const stored = await store.findArtifact(name, artifact.digest);
  return stored !== undefined && isSameArtifact(stored, artifact);
}
