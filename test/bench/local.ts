import { appendFileSync, statSync } from "node:fs";
import { cliPath } from "../rig/environment.ts";
import { Project } from "../rig/project.ts";
import { interleave, measure, megabytes, ratio, seconds, spread } from "./measure.ts";
import { describeFolder, WORKLOADS } from "./workloads.ts";

const TARGETS = {
  SMALL: { cold: 2.5 },
  NODE: { cold: 1.5, "nothing changed": 10, "one file changed": 5 },
  PY: { cold: 2, "nothing changed": 35, "one file changed": 14 },
  MONO: { cold: 2.5, "nothing changed": 6 },
  "MONO shared": { cold: 7 },
};

export function archiveBlocks(names) {
  return `
data "archive_file" "each" {
  for_each    = toset(${JSON.stringify(names)})
  type        = "zip"
  source_dir  = "../\${each.key}"
  output_path = "zips/\${each.key}.zip"
}
`;
}

export function createWorkload(workload, options = {}) {
  const project = new Project({}, options);
  const packages = WORKLOADS[workload](project.dir);
  return { project, packages, names: Object.keys(packages) };
}

export function editOneFile(project) {
  appendFileSync(project.path("fn0/index.js"), "// edited\n");
}

// No timed build installs anything, and Node 20 would load a registry's certificates as it starts.
const WITHOUT_CERTIFICATES = { env: { NODE_EXTRA_CA_CERTS: undefined } };

export function timeBuild(project) {
  return measure(project, process.execPath, [cliPath, "build"], WITHOUT_CERTIFICATES);
}

/** One workload with the local store, beside archive_file and zip -r. */
export async function benchLocal(workload, rounds) {
  const { project, packages, names } = createWorkload(workload);
  project.configure({ packages }).write({ "peer/main.tf": archiveBlocks(names) });
  await project.exec("terraform", ["init"], { cwd: "peer" });

  const zipEach = 'for name; do rm -f "peer/$name.zip" && (cd "$name" && zip -qr "../peer/$name.zip" .); done';
  const results = await interleave(
    {
      archive: () => measure(project, "terraform", ["plan"], { cwd: "peer" }),
      zip: () => measure(project, "sh", ["-c", zipEach, "sh", ...names]),
      node: () => measure(project, process.execPath, ["-e", ""], WITHOUT_CERTIFICATES),
      cold: () => timeBuild(project.remove(".lambda-ship", "lambda-ship.auto.tfvars.json")),
      "nothing changed": () => timeBuild(project),
      "one file changed": () => {
        editOneFile(project);
        return timeBuild(project);
      },
    },
    rounds,
  );

  const { archive, zip, node, ...ours } = results;
  const times = Object.entries(ours).map(([scenario, result]) => ({
    workload,
    case: scenario,
    "lambda-ship": seconds(result),
    "× `archive_file`": ratio(archive, result),
    "by round": spread(archive, result),
    target: TARGETS[workload]?.[scenario] ?? "",
    "× `zip -r`": ratio(zip, result),
    "bare Node's start, times": ratio(result, node),
    "peak memory": megabytes(result.bytes),
  }));
  const total = (pathOf) => names.reduce((sum, name) => sum + statSync(pathOf(name)).size, 0);
  const archiveSize = total((name) => project.path(`peer/zips/${name}.zip`));
  const { files, bytes } = describeFolder(project.path("fn0"));
  const peers = {
    workload,
    input: `${names.length} × ${files} files, ${megabytes(bytes * names.length)}`,
    "`archive_file`": seconds(archive),
    "`zip -r`": seconds(zip),
    "`archive_file`'s zips": megabytes(archiveSize),
    "ours, as a share": `${((100 * total((name) => project.zip(name))) / archiveSize).toFixed(1)}%`,
    "`zip -r`'s, as a share": `${((100 * total((name) => project.path(`peer/${name}.zip`))) / archiveSize).toFixed(1)}%`,
  };
  return { times, peers };
}
