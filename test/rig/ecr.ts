import { randomBytes } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { CreateRepositoryCommand, DescribeRepositoriesCommand, ECRClient } from "@aws-sdk/client-ecr";
import { rigDir } from "./environment.ts";
import { start, waitFor } from "./process.ts";
import { temporaryFolder } from "./project.ts";
import { startRelay } from "./relay.ts";
import { freePort } from "./servers.ts";

export const ACCOUNT = "123456789012";

const ACCEPT = "application/vnd.docker.distribution.manifest.v2+json, application/vnd.oci.image.manifest.v1+json";

export function registryOf(account) {
  return `${account}.dkr.ecr.us-east-1.amazonaws.com`;
}

/**
 * ECR on loopback. moto has the repositories, the same ones in every account, but takes no layers. So the images are in
 * a real registry for each account, behind ECR's login and its immutable tags. `env` also sets up buildah.
 */
export async function startEcr(moto, accounts = [ACCOUNT]) {
  const client = new ECRClient(moto.clientConfig);
  const password = randomBytes(24).toString("hex");
  const token = Buffer.from(`AWS:${password}`).toString("base64");
  const describe = (name) =>
    client.send(new DescribeRepositoriesCommand({ repositoryNames: [name] })).then(
      ({ repositories }) => repositories[0],
      () => undefined,
    );
  const settings = { refusesPushes: false, failureCode: undefined };
  const registries = {};
  for (const account of accounts) registries[account] = await startRegistry(token, describe, settings);

  const answers = {
    GetAuthorizationToken: ({ registryIds: [account] = [ACCOUNT] }) => ({
      authorizationData: [{ authorizationToken: token, proxyEndpoint: registries[account].front.url }],
    }),
    GetDownloadUrlForLayer: ({ registryId, repositoryName, layerDigest }) => ({
      downloadUrl: `${registries[registryId].url}/v2/${repositoryName}/blobs/${layerDigest}`,
    }),
    DescribeImages: async ({ registryId, repositoryName, imageIds: [{ imageDigest }] }) => {
      const { url, manifest } = registries[registryId];
      if (!(await manifest(repositoryName, imageDigest)).ok) return { __type: "ImageNotFoundException" };
      const { tags } = await (await fetch(`${url}/v2/${repositoryName}/tags/list`)).json();
      const heads = await Promise.all(tags.map((tag) => manifest(repositoryName, tag, "HEAD")));
      const imageTags = tags.filter((_, index) => heads[index].headers.get("docker-content-digest") === imageDigest);
      return { imageDetails: [{ imageTags, imagePushedAt: Date.now() / 1000 - 3600, imageSizeInBytes: 1000 }] };
    },
    BatchDeleteImage: async ({ registryId, repositoryName, imageIds: [{ imageDigest }] }) => {
      const { ok } = await registries[registryId].manifest(repositoryName, imageDigest, "DELETE");
      return { failures: ok ? [] : [{ failureCode: "ImageNotFound" }] };
    },
    BatchGetImage: async ({ registryId, repositoryName, imageIds: [{ imageDigest, imageTag }] }) => {
      if (!(await describe(repositoryName))) return { __type: "RepositoryNotFoundException", message: "no repository" };
      if (settings.failureCode) return { images: [], failures: [{ failureCode: settings.failureCode }] };
      const reply = await registries[registryId].manifest(repositoryName, imageDigest ?? imageTag);
      if (!reply.ok)
        return { images: [], failures: [{ failureCode: "ImageNotFound", failureReason: "Requested image not found" }] };
      const image = {
        imageId: { imageDigest: reply.headers.get("docker-content-digest") },
        imageManifest: await reply.text(),
        imageManifestMediaType: reply.headers.get("content-type"),
      };
      return { images: [image], failures: [] };
    },
  };
  const api = await startRelay(moto, async (call, forward) => {
    const answer = answers[/^AmazonEC2ContainerRegistry\w+\.(\w+)/.exec(call.headers["x-amz-target"] ?? "")?.[1]];
    if (!answer) return forward(call);
    const body = await answer(JSON.parse(call.body));
    return { status: body.__type ? 400 : 200, headers: {}, body: JSON.stringify(body) };
  });

  const folder = temporaryFolder();
  const hosts = Object.values(registries).map(({ front }) => `127.0.0.1:${front.port}`);
  writeFileSync(
    join(folder, "registries.conf"),
    hosts.map((host) => `[[registry]]\nlocation = "${host}"\ninsecure = true\n`).join(""),
  );
  writeFileSync(
    join(folder, "storage.conf"),
    `[storage]\ndriver = "vfs"\ngraphroot = "${folder}/images"\nrunroot = "${folder}/run"\n`,
  );
  writeFileSync(join(folder, "config.json"), "{}");
  const registryFor = (uri) => registries[uri.slice(0, 12)];
  const partsOf = (uri) => /^[^/]+\/(.*)@(.*)/.exec(uri).slice(1);
  return {
    env: {
      ...api.env,
      BUILDAH_ISOLATION: "chroot",
      CONTAINERS_REGISTRIES_CONF: join(folder, "registries.conf"),
      CONTAINERS_STORAGE_CONF: join(folder, "storage.conf"),
      // Without the user's plugins, docker has no buildx, and so no test reaches a real engine.
      DOCKER_CONFIG: folder,
      REGISTRY_AUTH_FILE: join(folder, "config.json"),
    },
    password,
    token,
    settings,
    /** Where the tools reach the first account's registry. */
    host: hosts[0],
    createRepository: (repositoryName) =>
      client.send(new CreateRepositoryCommand({ repositoryName, imageTagMutability: "IMMUTABLE" })),
    /** How many requests have written to a registry. */
    writes: () =>
      Object.values(registries).flatMap(({ front }) => front.calls.filter(({ method }) => /^P/.test(method))).length,
    /** The config and the layers of a pinned image. */
    async download(uri) {
      const [name, digest] = partsOf(uri);
      const { config, layers } = await (await registryFor(uri).manifest(name, digest)).json();
      const blob = async ({ digest }) =>
        Buffer.from(await (await fetch(`${registryFor(uri).url}/v2/${name}/blobs/${digest}`)).arrayBuffer());
      return { config: JSON.parse(String(await blob(config))), layers: await Promise.all(layers.map(blob)) };
    },
    async hasImage(uri) {
      return (await registryFor(uri).manifest(...partsOf(uri), "HEAD")).ok;
    },
    deleteImage(uri) {
      const [name, digest] = partsOf(uri);
      return registryFor(uri).manifest(name, digest, "DELETE");
    },
    async stop() {
      api.stop();
      client.destroy();
      await Promise.all(Object.values(registries).map((registry: { stop(): unknown }) => registry.stop()));
    },
  };
}

async function startRegistry(token, describe, settings) {
  const [folder, port] = [temporaryFolder(), await freePort()];
  const config = {
    version: "0.1",
    log: { level: "error", accesslog: { disabled: true } },
    storage: { filesystem: { rootdirectory: folder }, delete: { enabled: true } },
    http: { addr: `127.0.0.1:${port}`, relativeurls: true },
  };
  writeFileSync(join(folder, "config.yml"), JSON.stringify(config));
  const server = start(join(rigDir, "tools/images/usr/bin/docker-registry"), ["serve", join(folder, "config.yml")]);
  const url = `http://127.0.0.1:${port}`;
  await waitFor(() => fetch(`${url}/v2/`).catch(() => false), "the registry", 30_000);

  const manifest = (name, reference, method = "GET") =>
    fetch(`${url}/v2/${name}/manifests/${reference}`, { method, headers: { accept: ACCEPT } });
  const refusal = (status, code, message, headers = {}) => ({
    status,
    headers: { "content-type": "application/json", ...headers },
    body: JSON.stringify({ errors: [{ code, message }] }),
  });
  const front = await startRelay({ url }, async (call, forward) => {
    if (call.headers.authorization !== `Basic ${token}`)
      return refusal(401, "UNAUTHORIZED", "Not Authorized", { "www-authenticate": 'Basic realm="ecr"' });
    if (settings.refusesPushes && /^P/.test(call.method)) return refusal(403, "DENIED", "not authorized to upload");
    const [, name, kind, reference] = /^\/v2\/(.*)\/(manifests|blobs)\/([^/]*)$/.exec(call.url) ?? [];
    // ECR serves layers from S3.
    if (kind === "blobs" && call.method === "GET") return { status: 307, headers: { location: url + call.url } };
    const isTaken = kind === "manifests" && call.method === "PUT" && (await manifest(name, reference, "HEAD")).ok;
    if (isTaken && (await describe(name))?.imageTagMutability === "IMMUTABLE")
      return refusal(400, "TAG_INVALID", "the tag exists, and the repository is immutable");
    return forward(call);
  });
  const stop = () => {
    front.stop();
    server.child.kill("SIGKILL");
    return server.done;
  };
  return { url, front, manifest, stop };
}
