import { parse } from "smol-toml";
import type { InspectedFile } from "../../archive/manifest/inspector.ts";
import { bytesOf } from "../../archive/read-file.ts";
import { decodeText } from "../../system/files/read.ts";
import { quote } from "../../system/text.ts";
import type { Examination } from "../examination.ts";

interface Pyproject {
  project?: { dependencies?: unknown[] };
  tool?: { poetry?: { dependencies?: object } };
}

/** The requirements in each kind of list, without those for development: a layer often has these. */
const LISTS = new Map<string, (text: string) => unknown[]>([
  ["requirements.txt", (text) => text.split("\n")],
  ["Pipfile", (text) => Object.keys(parse(text).packages ?? {})],
  [
    "pyproject.toml",
    (text) => {
      const { project, tool } = parse(text) as Pyproject;
      return [...(project?.dependencies ?? []), ...Object.keys(tool?.poetry?.dependencies ?? {})];
    },
  ],
]);
/** Common dependencies whose module is named quite differently. */
const MODULES: Readonly<Record<string, string>> = {
  attrs: "attr",
  beautifulsoup4: "bs4",
  dnspython: "dns",
  grpcio: "grpc",
  mysqlclient: "MySQLdb",
  opencv_python: "cv2",
  opencv_python_headless: "cv2",
  opensearch_py: "opensearchpy",
  pillow: "PIL",
  protobuf: "google",
  pycryptodome: "Crypto",
  pymupdf: "fitz",
  scikit_learn: "sklearn",
};

/** A project that lists a dependency, and says nothing of layers, expects it to be installed. */
export function refuseUninstalled(exam: Examination, module: string, importer: string): void {
  const { pkg, entries } = exam;
  if (pkg.kind !== "source" || pkg.build.use !== "files" || pkg.layers !== undefined) return;
  const top = module.split(".")[0] as string;
  const list = entries.find((file) => namesIn(file).some((name) => provides(name, top)));
  if (list === undefined) return;
  exam.refuse({
    code: "import-missing",
    message: `${quote(importer)} imports ${quote(module)}, which ${list.path} lists and nothing installs`,
    fix: "set build: python; if a layer has it, list that under layers, or write layers: [external]",
  });
}

function namesIn(file: InspectedFile): string[] {
  try {
    const requirements = LISTS.get(file.path)?.(decodeText(bytesOf(file))) ?? [];
    return requirements.flatMap((requirement) => /^\w[\w.-]*/.exec(String(requirement)) ?? []);
  } catch {
    // No builder reads this file, so it need not be valid.
    return [];
  }
}

/** "PyYAML" gives yaml, "psycopg2-binary" psycopg2, and "google-cloud-storage" google. */
function provides(dependency: string, module: string): boolean {
  const name = dependency.toLowerCase().replace(/[-_.]+/g, "_");
  const stems = [name, name.replace(/^py(thon_)?/, "")];
  return MODULES[name] === module || stems.some((stem) => `${stem}_`.startsWith(`${module.toLowerCase()}_`));
}
