import { dirname, join, resolve } from "node:path";
import { type Dependent, packageJsonIn, rangesOf } from "../package-json.ts";
import { addLink, type Edges, emptyContents, type LockContents } from "./contents.ts";
import { readYamlFile } from "./yaml.ts";

interface Entry extends Dependent {
  /** Such as `lib@npm:1.0.0`, or `lib@file:../lib#../lib::hash=1&locator=<who asked for it>`. */
  resolution: string;
  checksum?: string;
}

/** The lockfile of Yarn 2 and later. */
export function readYarn(location: string): LockContents {
  const root = dirname(location);
  const { __metadata, ...entries } = readYamlFile<Record<string, Entry>>(location) as Record<string, Entry>;
  const contents = emptyContents();
  const byRequest = new Map<string, string>();
  const byName = new Map<string, string[]>();
  for (const [key, { resolution }] of Object.entries(entries)) {
    for (const request of key.split(", ")) byRequest.set(request, resolution);
    byName.set(partsOf(key).name, [...(byName.get(partsOf(key).name) ?? []), resolution]);
  }
  // Which version `resolutions` gives to whom is not written down, so all of them count.
  const redirected = Object.keys(packageJsonIn(root).resolutions ?? {}).join(" ");
  const find = (name: string, range: string, asker: string): string[] => {
    const requests = [range, `npm:${range}`, `${range}::locator=${encodeURIComponent(asker)}`];
    const exact = requests.flatMap((request) => byRequest.get(`${name}@${request}`) ?? []);
    return exact.length > 0 && !redirected.includes(name) ? exact : (byName.get(name) ?? []);
  };

  for (const { resolution, checksum, dependencies } of Object.values(entries)) {
    const folder = linkedFolder(resolution, root);
    const edges: Edges = new Map();
    for (const [name, range] of rangesOf({ dependencies })) {
      const found = find(name, range, resolution);
      const [target] = found.flatMap((id) => linkedFolder(id, root) ?? []);
      edges.set(
        name,
        found.filter((id) => linkedFolder(id, root) === undefined),
      );
      if (folder && target) addLink(contents, join(folder, "node_modules", name), target);
    }
    const { name, protocol } = partsOf(resolution);
    if (folder === undefined) {
      contents.packages.set(resolution, { identity: [resolution, checksum], edges });
      contents.attachments.push(...filesOf(resolution, root));
      continue;
    }
    const ranges = rangesOf({ dependencies }).map(([key, range]) => [key, range.replace(/^npm:(?!.+@)/, "")] as const);
    contents.projects.set(folder, { ranges: new Map(ranges), edges });
    if (protocol === "workspace" && folder !== root) contents.links.set(join(root, "node_modules", name), folder);
  }
  return contents;
}

function partsOf(resolution: string): { name: string; protocol: string; path: string; asker: string | null } {
  const [, name = "", protocol = "", path = "", query] =
    /^(.[^@]*)@(?:(\w+):)?(.*?)(?:::(.*))?$/.exec(resolution) ?? [];
  return { name, protocol, path, asker: new URLSearchParams(query).get("locator") };
}

/** Paths start from the package that asked for them. */
function locate(path: string, asker: string | null, root: string): string {
  if (asker === null || path.startsWith("~/")) return resolve(root, path.replace(/^~\//, ""));
  const parent = partsOf(asker);
  return resolve(locate(parent.path.replace(/#.*/, ""), parent.asker, root), path);
}

function linkedFolder(resolution: string, root: string): string | undefined {
  if (!/@(workspace|portal|link):/.test(resolution)) return undefined;
  const { protocol, path, asker } = partsOf(resolution);
  return ["workspace", "portal", "link"].includes(protocol) ? locate(path, asker, root) : undefined;
}

function filesOf(resolution: string, root: string): string[] {
  const { protocol, path, asker } = partsOf(resolution);
  const [source = "", patches = ""] = path.split("#");
  const own = patches.split("&").filter((patch) => !patch.includes("builtin<"));
  const paths = protocol === "patch" ? own : protocol === "file" || protocol === "exec" ? [source] : [];
  return paths.map((each) => locate(decodeURIComponent(each).replace(/^optional!/, ""), asker, root));
}
