// ECR's side of the registry protocol: enough to tag an image, and to copy one without a container tool.

import type { IncomingMessage } from "node:http";
import { GetAuthorizationTokenCommand } from "@aws-sdk/client-ecr";
import { mapConcurrently } from "../../system/concurrency.ts";
import { quote } from "../../system/text.ts";
import type { AwsAccess } from "../access.ts";
import { callAws, statusOf } from "../failures.ts";
import type { RequestHandlerOptions } from "../transport.ts";
import { type FoundImage, withEcr } from "./access.ts";
import { type HttpRequest, send } from "./http.ts";
import type { ImageUri } from "./uri.ts";

export interface RegistryLogin {
  /** As ECR gives it, so that a mistyped host never gets the token. */
  url: URL;
  /** `AWS:<password>` in base64. */
  token: string;
}

interface Layer {
  digest: string;
  size: number;
}

const LAYERS_AT_ONCE = 3;

/** One repository, logged in to. */
export class Repository {
  readonly login: RegistryLogin;
  readonly #name: string;
  readonly #transport: RequestHandlerOptions;

  private constructor(name: string, login: RegistryLogin, transport: RequestHandlerOptions) {
    this.#name = name;
    this.login = login;
    this.#transport = transport;
  }

  static open({ account, host, name, region }: ImageUri, access: AwsAccess): Promise<Repository> {
    return withEcr({ ...access, region }, async (client, { requestHandler }) => {
      const { authorizationData: [data] = [] } = await callAws(
        "ecr:GetAuthorizationToken",
        `the registry ${host}`,
        () => client.send(new GetAuthorizationTokenCommand({ registryIds: [account] })),
      );
      const login = { url: new URL(data?.proxyEndpoint as string), token: data?.authorizationToken as string };
      return new Repository(name, login, requestHandler);
    });
  }

  /** Adds a tag to an image that is here. An immutable tag that exists is left as it is. */
  async addTag(image: FoundImage, tag: string): Promise<void> {
    await this.#call("ecr:PutImage", () => this.#putManifest(image, tag).catch(unlessStatus(400)));
  }

  /** The manifest is copied byte for byte, so the digest stays the same. */
  async copyFrom(source: Repository, image: FoundImage, tag: string): Promise<void> {
    const { config, layers } = JSON.parse(image.manifest) as { config: Layer; layers: Layer[] };
    const distinct = new Map([config, ...layers].map((layer) => [layer.digest, layer]));
    await mapConcurrently([...distinct.values()], LAYERS_AT_ONCE, async (layer) => {
      const isHere = await this.#call("ecr:BatchCheckLayerAvailability", () =>
        this.#exchange({ method: "HEAD", url: this.#url(`blobs/${layer.digest}`) }).catch(unlessStatus(404)),
      );
      if (!isHere) await this.#call("ecr:UploadLayerPart", () => this.#copyLayer(source, layer));
    });
    await this.#call("ecr:PutImage", () => this.#putManifest(image, tag));
  }

  async #copyLayer(source: Repository, { digest, size }: Layer): Promise<void> {
    const started = await this.#exchange({ method: "POST", url: this.#url("blobs/uploads/"), body: "" });
    const body = await source.#call("ecr:GetDownloadUrlForLayer", () =>
      source.#send({ method: "GET", url: source.#url(`blobs/${digest}`) }),
    );
    const headers = { "content-type": "application/octet-stream", "content-length": size };
    const upload = this.#exchange({ method: "PATCH", url: this.#nextUrl(started), headers, body });
    const url = this.#nextUrl(await upload.finally(() => body.destroy()));
    url.search += `${url.search ? "&" : ""}digest=${digest}`;
    await this.#exchange({ method: "PUT", url, body: "" });
  }

  #putManifest({ manifest, mediaType }: FoundImage, tag: string): Promise<IncomingMessage> {
    const headers = { "content-type": mediaType };
    return this.#exchange({ method: "PUT", url: this.#url(`manifests/${tag}`), headers, body: manifest });
  }

  #call<T>(action: string, request: () => Promise<T>): Promise<T> {
    return callAws(action, `the repository ${quote(`${this.login.url.host}/${this.#name}`)}`, request);
  }

  /** For a request whose reply has only headers of interest. */
  async #exchange(request: HttpRequest): Promise<IncomingMessage> {
    return (await this.#send(request)).resume();
  }

  #send(request: HttpRequest): Promise<IncomingMessage> {
    const login = request.url.origin === this.login.url.origin && { authorization: `Basic ${this.login.token}` };
    return send({ ...request, headers: { ...request.headers, ...login } }, this.#transport);
  }

  #url(path: string): URL {
    return new URL(`/v2/${this.#name}/${path}`, this.login.url);
  }

  #nextUrl({ headers }: IncomingMessage): URL {
    return new URL(headers.location ?? "", this.login.url);
  }
}

function unlessStatus(status: number): (error: unknown) => undefined {
  return (error) => {
    if (statusOf(error) !== status) throw error;
    return undefined;
  };
}
