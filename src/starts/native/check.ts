import { posix } from "node:path";
import { compilePatterns } from "../../archive/patterns.ts";
import { listSome, quote } from "../../system/text.ts";
import type { Examination } from "../examination.ts";
import { isFixture, withoutAlternatives } from "./binaries.ts";
import { type Linkage, linkageOf } from "./elf.ts";
import { glibcOf, hasLibrary } from "./operating-system.ts";

const MUSL = /^(libc\.musl-|ld-musl-|libc\.so$)/;
const FIX_OR_LIST = "list a file that is never loaded under exclude or foreignBinaries";

/** Holds the C library and the other libraries that each binary needs against the runtime's. */
export async function checkLinkage(exam: Examination): Promise<void> {
  const { entries, pkg } = exam;
  const { runtime, architecture } = pkg.target;
  const isAccepted = compilePatterns(pkg.foreignBinaries);
  const binaries: (Linkage & { path: string })[] = [];
  for (const file of entries) {
    if (file.format !== `linux-${architecture}` || isAccepted(file.path) || isFixture(file.path)) continue;
    binaries.push({ path: file.path, ...(await exam.readings.of(file, async () => linkageOf(file))) });
  }
  const shipped = new Set(entries.map(({ path }) => posix.basename(path)));
  const lacking = ({ libraries }: Linkage): string[] =>
    libraries.filter((name) => !shipped.has(posix.basename(name)) && !hasLibrary(runtime, name));
  const glibc = shipped.has("libc.so.6") ? Number.POSITIVE_INFINITY : glibcOf(runtime);
  const faulty = withoutAlternatives(binaries, (binary) => binary.glibc > glibc || lacking(binary).length > 0);

  const forMusl = faulty.filter((binary) => lacking(binary).some((name) => MUSL.test(name)));
  if (forMusl.length > 0) {
    exam.refuse({
      code: "foreign-binary",
      message: `native code for musl, as on Alpine, cannot run on Lambda: ${listSome(forMusl.map(({ path }) => quote(path)))}`,
      fix: `install or build it for glibc; ${FIX_OR_LIST}`,
    });
  }
  const tooNew = faulty.filter((binary) => binary.glibc > glibc);
  if (tooNew.length > 0) {
    exam.refuse({
      code: "glibc-too-new",
      message: `${runtime ?? "Lambda"} has glibc 2.${glibc}, which is too old for ${listSome(tooNew.map((binary) => `${quote(binary.path)} (2.${binary.glibc})`))}`,
      fix: `build it on the runtime's Amazon Linux, link it statically, or choose a later runtime; ${FIX_OR_LIST}`,
    });
  }
  for (const binary of faulty) {
    for (const name of lacking(binary))
      exam.needs.push({ kind: "library", name, by: binary.path, isCertain: false, fix: "ship it in lib/" });
  }
}
