import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { RegistryLogin } from "../../aws/ecr/registry.ts";
import { currentEnv, workingFolder } from "../../system/context.ts";
import { type Problem, ShipError } from "../../system/errors.ts";
import { withScratch } from "../../system/files/scratch.ts";
import { redactBuildLog } from "../../system/secrets.ts";
import { isOnPath, runSubprocess } from "../../system/subprocess.ts";
import { describeEnding, runTool } from "../tools/run.ts";
import { copyContext, type ImageSources } from "./context.ts";
import { writeAuthFile, writeDockerConfig } from "./login-file.ts";

export type ContainerTool = "docker" | "podman" | "buildah";

export interface ImageJob {
  sources: ImageSources;
  platform: string;
  args: Readonly<Record<string, string>>;
  /** See `ImageRecipe`. */
  secrets: Readonly<Record<string, string>>;
  stage: string | undefined;
  /** Pull the base images again, and use no cached layer. */
  refresh: boolean;
  login: RegistryLogin;
  /** `name:tag` in the login's registry. */
  destination: string;
}

const TIMEOUT_SECONDS = 3 * 60 * 60;
/** Both kinds of tool only warn of this, and may still label the image with the platform that was asked for. */
const WRONG_BASE = /^.*(was pulled with platform .*, expected|does not match the expected platform).*$/m;

export async function findContainerTool(): Promise<ContainerTool> {
  const tool = (await hasBuildx()) ? "docker" : (["podman", "buildah"] as const).find(isOnPath);
  if (tool !== undefined) return tool;
  throw new ShipError({
    code: "tool-missing",
    message: `this image needs Docker with buildx, Podman or buildah, and ${isOnPath("docker") ? "the docker on PATH has no buildx" : "none is on PATH"}`,
    fix: "install one, or build on a machine that has one: the others then take the image from ECR",
  });
}

export function buildAndPush(tool: ContainerTool, job: ImageJob): Promise<void> {
  return withScratch(async (newFolder) => {
    const folder = newFolder();
    const [context, dockerfile] = [join(folder, "context"), join(folder, "Dockerfile")];
    copyContext(job.sources, context);
    writeFileSync(dockerfile, job.sources.dockerfile);
    // This takes the place of a .dockerignore in the context, whose rules have been applied.
    writeFileSync(`${dockerfile}.dockerignore`, "# nothing\n");

    const { flags, secrets } = buildArguments(job.args);
    const common = ["--platform", job.platform, "--file", dockerfile, ...flags, ...secretMounts(job)];
    if (job.stage !== undefined) common.push(`--target=${job.stage}`);
    const reference = `${job.login.url.host}/${job.destination}`;
    const run = (args: string[], env: NodeJS.ProcessEnv = {}): Promise<void> =>
      runTool({
        command: tool,
        args,
        cwd: folder,
        env: { ...secrets, ...env },
        secretNames: [...Object.keys(secrets), ...Object.values(job.secrets)],
        timeout: TIMEOUT_SECONDS,
        onOutput: (output) => refuseWrongBase(output, job.platform),
        explain: (output, status) =>
          explainFailure(`${tool} ${describeEnding(status)}`, args[0] === "push" || /failed to push/.test(output)),
      });

    if (tool === "docker") {
      const config = newFolder();
      writeDockerConfig(config, job.login);
      // With attestations, buildx pushes an index, which Lambda refuses.
      const own = ["--provenance=false", "--sbom=false", "--progress=plain", "--tag", reference, "--push"];
      const fresh = job.refresh ? ["--pull", "--no-cache"] : [];
      return run(["buildx", "build", ...common, ...own, ...fresh, context], { DOCKER_CONFIG: config });
    }
    const [login, idFile] = [["--authfile", writeAuthFile(newFolder(), job.login)], join(folder, "id")] as const;
    // The OCI format would drop a Dockerfile's SHELL.
    const own = ["--format=docker", "--layers", "--ignorefile", `${dockerfile}.dockerignore`, "--iidfile", idFile];
    const fresh = job.refresh ? ["--pull=always", "--no-cache"] : [];
    await run(["build", ...common, ...login, ...own, ...fresh, context]);
    await run(["push", ...login, readFileSync(idFile, "utf8").trim().replace("sha256:", ""), reference]);
  });
}

/** Podman's stand-in for docker answers too, but with buildah's version. */
async function hasBuildx(): Promise<boolean> {
  if (!isOnPath("docker")) return false;
  const probe = { command: "docker", args: ["buildx", "version"], timeoutSeconds: 60 };
  const { status, output } = await runSubprocess({ ...probe, cwd: workingFolder(), env: { ...currentEnv() } });
  return status === 0 && output.includes("buildx");
}

/** Any user can read a command line, so a secret is only named there, and the tool takes it from its environment. */
function buildArguments(args: ImageJob["args"]): { flags: string[]; secrets: Record<string, string> } {
  const isSecret = (name: string, value: string): boolean =>
    redactBuildLog(value, { ...currentEnv(), [name]: value }) !== value;
  const secrets = Object.fromEntries(Object.entries(args).filter(([name, value]) => isSecret(name, value)));
  const words = Object.entries(args).map(([name, value]) => (Object.hasOwn(secrets, name) ? name : `${name}=${value}`));
  return { flags: words.flatMap((word) => ["--build-arg", word]), secrets };
}

function secretMounts({ secrets }: ImageJob): string[] {
  return Object.entries(secrets).flatMap(([id, name]) => {
    if (currentEnv()[name]) return ["--secret", `id=${id},env=${name}`];
    throw new ShipError({
      code: "variable-unset",
      message: `image.secrets.${id} needs the environment variable ${name}, which is not set`,
      fix: `set ${name}; it is needed only where the image is built`,
    });
  });
}

function refuseWrongBase(output: string, platform: string): void {
  const line = WRONG_BASE.exec(output)?.[0];
  if (line === undefined) return;
  throw new ShipError({
    code: "image-architecture",
    message: `a base image is not for ${platform}`,
    detail: redactBuildLog(line, currentEnv()),
    fix: "take a base image for that CPU, or correct the package's architecture",
  });
}

function explainFailure(ending: string, wasPushing: boolean): Omit<Problem, "detail"> {
  return wasPushing
    ? {
        code: "image-push-failed",
        message: `the image could not be pushed: ${ending}`,
        fix: "check the network, and that the credentials have the ECR actions of config/iam/publish.json",
      }
    : {
        code: "image-build-failed",
        message: `the image did not build: ${ending}`,
        fix: "correct what its output names",
      };
}
