import { mayHoldDependencies } from "../../builders/contents/find.ts";
import { findRelease } from "../../releases/choose/find.ts";
import { openStore } from "../../store/open.ts";
import { readContents } from "../../store/records/contents.ts";
import { readManifest } from "../../store/records/manifests.ts";
import { type Release, readRelease, releasedPackages, releaseIdOf } from "../../store/records/releases.ts";
import type { ZipReference } from "../../store/records/zip-reference.ts";
import type { Store } from "../../store/store.ts";
import { mapConcurrently } from "../../system/concurrency.ts";
import { ShipError } from "../../system/errors.ts";
import { type Host, warn } from "../../system/progress.ts";
import { compareText, quote } from "../../system/text.ts";
import { commandLine } from "../../terraform/next-steps.ts";
import { readOwnTfvars } from "../../terraform/tfvars/file.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { measureStored } from "../inspect/measure.ts";
import { whyIncomplete, type ZipListing } from "./completeness.ts";
import { type DescribedPackage, type Sbom, toCycloneDx } from "./cyclonedx.ts";

type Subject = Pick<Release, "id" | "packages" | "builders">;

/** What a release holds, by default the one in tfvars. Reads the store alone, and no source. */
export async function sbom(workspace: Workspace, id: string | undefined, host: Host): Promise<Sbom> {
  const store = await openStore(workspace.storeSettings(), host);
  const release = id === undefined ? await releaseInTfvars(workspace, store) : await findRelease(workspace, store, id);
  const names = Object.keys(release.packages).sort(compareText);
  const packages = await mapConcurrently(names, store.concurrency, (name) => describe(name, release, store));

  const allowed = workspace.packages.filter(({ allow }) => allow.includes("sbom-incomplete")).map(({ name }) => name);
  for (const { name, incomplete } of packages) {
    if (incomplete !== undefined && !allowed.includes(name))
      warn(host, "sbom-incomplete", `package ${quote(name)}: the SBOM is incomplete, since ${incomplete}`);
  }
  workspace.stopIfWarned();
  return toCycloneDx(release.id, packages);
}

async function releaseInTfvars(workspace: Workspace, store: Store): Promise<Subject> {
  const artifacts = readOwnTfvars(workspace)?.artifacts;
  if (artifacts === undefined) {
    throw new ShipError({
      code: "tfvars-missing",
      message: "there is no tfvars file to say which build is meant",
      fix: `run ${commandLine("build", workspace)} first, or name a release with --release`,
    });
  }
  const id = releaseIdOf(artifacts);
  const recorded = await readRelease(store, workspace.stack, id);
  return { id, packages: releasedPackages(artifacts), builders: recorded?.builders };
}

async function describe(name: string, release: Subject, store: Store): Promise<DescribedPackage> {
  const released = release.packages[name] as Subject["packages"][string];
  const { digest } = released;
  if ("image" in released)
    return { name, kind: "image", digest, sha256: digest, dependencies: [], incomplete: "it is an image" };
  const listing = await listZip(name, released, store);
  return {
    name,
    kind: "zip",
    digest,
    sha256: Buffer.from(released.hash, "base64").toString("hex"),
    dependencies: listing.dependencies,
    incomplete: whyIncomplete(listing, release.builders?.[name]),
  };
}

/** Downloads the zip only if it holds dependencies and has no record of them. */
async function listZip(name: string, zip: ZipReference, store: Store): Promise<ZipListing> {
  const [manifest, contents] = await Promise.all([
    readManifest(store, name, zip.digest),
    readContents(store, name, zip.digest),
  ]);
  const hasRecord = contents !== undefined;
  if (manifest && (hasRecord || !mayHoldDependencies(manifest.entries)))
    return { files: manifest.entries, dependencies: contents?.packages ?? [], hasRecord };

  const artifact = await store.findArtifact(name, zip.digest, zip);
  if (artifact) return { ...(await measureStored(store, name, artifact)), hasRecord };
  throw new ShipError({
    code: "artifact-missing",
    message: `${store.location} no longer has the zip of ${quote(name)}`,
    fix: "choose another release, or check out this one's commit and build it again",
  });
}
