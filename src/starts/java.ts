import { bytesOf } from "../archive/read-file.ts";
import { readZip } from "../archive/zip/reader.ts";
import { quote } from "../system/text.ts";
import type { Examination } from "./examination.ts";
import { type JavaClass, readClass } from "./java-class.ts";

/** The class path is the root of the zip, and the jars in its lib/. */
export async function checkJavaHandler(exam: Examination, handler: string): Promise<void> {
  const [name = "", method] = handler.split("::");
  const wanted = `${name.replaceAll(".", "/")}.class`;
  if (exam.entries.some(({ path }) => path === handler)) return;
  const own = exam.entries.find(({ path }) => path === wanted);
  if (own) return checkClass(exam, name, method, readClass(bytesOf(own), method));
  for (const jar of exam.entries.filter(({ path }) => /^lib\/.+\.jar$/.test(path))) {
    const lookInside = async (): Promise<JavaClass | null | false> => {
      const entry = (await readZip(bytesOf(jar))).find((each) => each.name === wanted);
      return entry ? readClass(await entry.read(), method) : false;
    };
    // A link, or a jar that only Java can read, may have it.
    const { found } = await exam.readings.of(jar, async () => ({ found: await lookInside().catch(() => null) }));
    if (found !== false) return checkClass(exam, name, method, found);
  }
  const className = wanted.slice(wanted.lastIndexOf("/") + 1);
  const similar = exam.entries.find(({ path }) => `/${path}`.endsWith(`/${className}`));
  const fix = `correct handler, or the build${similar ? `: there is ${JSON.stringify(similar.path)}` : ""}`;
  exam.needs.push({ kind: "class", name, by: handler, isCertain: true, fix });
}

function checkClass(exam: Examination, name: string, method: string | undefined, found: JavaClass | null): void {
  const { runtime = "" } = exam.pkg.target;
  const version = Number(/\d+/.exec(runtime)?.[0]);
  if (found && found.version > version) {
    exam.refuse({
      code: "runtime-mismatch",
      message: `${quote(name)} is compiled for Java ${found.version}, and cannot load in ${runtime}`,
      fix: `compile with --release ${version}, or choose a later runtime`,
    });
  }
  if (found?.mayHaveMethod === false) {
    exam.refuse({
      code: "handler-not-exported",
      message: `the class ${quote(name)} has no method ${quote(method ?? "")}`,
      fix: "add it, or correct handler",
    });
  }
}
