import { bytesOf } from "../archive/read-file.ts";
import { readZip } from "../archive/zip/reader.ts";
import type { Examination } from "./examination.ts";

/** The class path is the root of the zip, and the jars in its lib/. */
export async function checkJavaHandler(exam: Examination, handler: string): Promise<void> {
  const name = handler.split("::")[0] as string;
  const wanted = `${name.replaceAll(".", "/")}.class`;
  if (exam.entries.some(({ path }) => path === wanted || path === handler)) return;
  for (const jar of exam.entries.filter(({ path }) => /^lib\/.+\.jar$/.test(path))) {
    // A link, or a jar that only Java can read, may have it.
    const holdsIt = (): Promise<boolean> =>
      readZip(bytesOf(jar)).then(
        (classes) => classes.some((each) => each.name === wanted),
        () => true,
      );
    if (await exam.readings.of(jar, holdsIt)) return;
  }
  const className = wanted.slice(wanted.lastIndexOf("/") + 1);
  const similar = exam.entries.find(({ path }) => `/${path}`.endsWith(`/${className}`));
  const fix = `correct handler, or the build${similar ? `: there is ${JSON.stringify(similar.path)}` : ""}`;
  exam.needs.push({ kind: "class", name, by: handler, isCertain: true, fix });
}
