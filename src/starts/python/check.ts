import type { InspectedFile } from "../../archive/manifest/inspector.ts";
import { compilePatterns } from "../../archive/patterns.ts";
import { bytesOf } from "../../archive/read-file.ts";
import { listSome, quote } from "../../system/text.ts";
import type { Examination } from "../examination.ts";
import { pythonModuleOf } from "../handlers.ts";
import { isFixture } from "../native/binaries.ts";
import { checkHandler, checkModuleName } from "./handler.ts";
import { type Absence, ImportWalk } from "./imports.ts";
import { PythonModules } from "./modules.ts";
import { type Outline, outlineOf } from "./outline.ts";
import { refuseUninstalled } from "./uninstalled.ts";

const AT_LOAD = { path: "", line: 0, atLoad: true };

/** The handler, the syntax and imports of the package's own code that it loads, and the ABI of the extensions. */
export async function checkPython(exam: Examination, runtime: string): Promise<void> {
  const { entries, pkg } = exam;
  const modules = new PythonModules(entries, pkg.target);
  const byPath = new Map(entries.map((entry) => [entry.path, entry]));
  const read = async (path: string): Promise<Outline | undefined> => {
    const file = byPath.get(path) as InspectedFile;
    return file.kind === "link" ? undefined : exam.readings.of(file, () => outlineOf(bytesOf(file), runtime));
  };
  const { handler } = pkg.target;
  const module = handler && !byPath.has(handler) ? pythonModuleOf(handler) : undefined;
  await checkExtensions(exam, modules, module, new ImportWalk(modules, runtime, read, () => true));
  if (handler === undefined || module === undefined) return;

  checkModuleName(exam, module);
  const isInstalled = installedFiles(entries);
  const walk = new ImportWalk(modules, runtime, read, (path) => path === modules.fileOf(module) || !isInstalled(path));
  const name = handler.slice(handler.lastIndexOf(".") + 1);
  await walk.load(module, AT_LOAD);
  await walk.follow(module, name, false);
  checkSyntax(exam, walk, runtime);
  checkHandler(exam, walk, module, name, modules.fileOf(module) as string);
  for (const absence of walk.absent) reportAbsence(exam, absence, modules, walk.changesPath || modules.hasPathFile);
}

/** What wheels brought is not read: it is large, its authors have run it, and it plays tricks on imports. */
function installedFiles(entries: readonly InspectedFile[]): (path: string) => boolean {
  const records = entries.filter(({ path, kind }) => kind === "file" && /^[^/]+\.dist-info\/RECORD$/.test(path));
  const rows = `\n${records.map((record) => bytesOf(record).toString()).join("\n")}`;
  return (path) => rows.includes(`\n${path},`);
}

function checkSyntax(exam: Examination, { outlines }: ImportWalk, runtime: string): void {
  for (const [path, outline] of outlines) {
    if (outline?.error === undefined) continue;
    const { line, message } = outline.error;
    exam.refuse({
      code: "syntax-error",
      message: `${quote(path)}, line ${line}: ${message}`,
      fix: `correct it, for ${runtime}`,
    });
  }
  const isFile = (path: string): boolean => exam.entries.some((entry) => entry.path === path && entry.kind === "file");
  const unread = [...outlines].flatMap(([path, outline]) => (outline === undefined && isFile(path) ? quote(path) : []));
  if (unread.length > 0)
    exam.giveUp(
      "python-unchecked",
      `${listSome(unread)} cannot be checked without ${runtime}; put it on PATH, or run: uv python install ${runtime.slice("python".length)}`,
    );
}

function reportAbsence(exam: Examination, absence: Absence, modules: PythonModules, changesPath: boolean): void {
  const { module, owner, path, line, atLoad } = absence;
  if (owner === undefined) {
    const elsewhere = modules.findElsewhere(module);
    if (elsewhere && changesPath) return;
    const fix = elsewhere
      ? `import it as ${quote(elsewhere)}: imports start from the root of the zip`
      : "add it to source, or to the dependencies of build: python";
    const isCertain = atLoad && !changesPath;
    if (isCertain) refuseUninstalled(exam, module, path);
    exam.needs.push({ kind: "module", name: module, by: path, isCertain, fix });
    return;
  }
  const code = "import-missing";
  const isRelative = module.startsWith(".");
  const fault = isRelative ? "and is in no package for that to be relative to" : "which is not in the package";
  const message = `${quote(path)}, line ${line}, imports ${quote(module)}, ${fault}`;
  const fix = isRelative
    ? "import it by its full name from the root of the zip"
    : "correct the name, and check that exclude does not match its file";
  if (atLoad) exam.refuse({ code, message, fix });
  else exam.warn(code, `${message}; ${fix}`);
}

/** An extension for another Python is an error if it is imported, and a warning if the code may do without it. */
async function checkExtensions(
  exam: Examination,
  modules: PythonModules,
  handlerModule: string | undefined,
  walk: ImportWalk,
): Promise<void> {
  const isAccepted = compilePatterns(exam.pkg.foreignBinaries);
  const strays = modules.strays.filter(({ path }) => !isAccepted(path) && !isFixture(path));
  if (strays.length === 0) return;
  const starts = handlerModule ? [handlerModule] : strays.map(({ module }) => module.split(".")[0] as string);
  for (const start of starts) await walk.load(start, AT_LOAD);
  const imported = strays.filter(({ module }) => walk.asked.has(module));
  const shown = imported.length > 0 ? imported : strays;
  const code = "python-abi";
  const message = `${exam.pkg.target.runtime} cannot load ${listSome(shown.map(({ path }) => quote(path)))}, built for ${shown[0]?.runtime}`;
  const fix =
    "install it for the runtime with build: python, or correct runtime; list a file that is never loaded under foreignBinaries";
  if (imported.length > 0 || [...walk.outlines.values()].includes(undefined)) exam.refuse({ code, message, fix });
  else exam.warn(code, `${message}; ${fix}`);
}
