import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { resolve } from "node:path";
import { text } from "node:stream/consumers";
import { Project } from "./project.ts";
import { listen } from "./servers.ts";
import { base64Sha256 } from "./zip.ts";

/** Stands in for the Terraform binary, and leaves the work to the Cloud at `port`. Bash starts ten times faster than Node. */
const client = (port) => `#!/usr/bin/env bash
exec 3<>/dev/tcp/127.0.0.1/${port}
call=$(printf '%s\\n' "$PWD" "\${TF_WORKSPACE:-default}" "$@")
LC_ALL=C
printf 'POST /terraform HTTP/1.0\\r\\nContent-Length: %d\\r\\n\\r\\n%s' "\${#call}" "$call" >&3
read -r _ status _ <&3
while read -r header <&3 && [ "\${#header}" -gt 1 ]; do :; done
[ "$status" = 200 ] && exec cat <&3
cat <&3 >&2
exit 1
`;

export function functionArn(workspace, name) {
  return `arn:aws:lambda:us-east-1:123456789012:function:${workspace}-${name}`;
}

/**
 * Lambda's API on loopback, for the real SDK, and a Terraform whose configuration has one function for each entry of
 * `var.lambda_artifacts`. Unlike moto and Terraform it takes milliseconds, and fails wherever a test wants it to.
 */
export class Cloud {
  /** ARN → CodeSha256. */
  functions = new Map();
  /** Terraform workspace → package → tfvars entry. */
  states = new Map();
  /**
   * The next apply updates `after` functions, and fails. With `kill`, it calls that and saves no state; with `hangs`,
   * it then waits to be interrupted.
   */
  fault;
  deniesLambda = false;
  /** `[status, error type]` for each of the next requests to update code. */
  updateFaults = [];
  /** The ARN of each function whose code was set through the API. */
  updates = [];
  /** Attributes to add to a package's function in the state, and further resources. */
  attributes = {};
  otherResources = [];
  /** Whether the functions are in another account than the one that is listed. */
  isElsewhere = false;
  hasState = true;
  terraformCalls = [];

  static async start() {
    const cloud = new Cloud();
    cloud.server = createServer(async (request, response) => {
      const body = await text(request);
      const [status, reply, type = ""] =
        request.url === "/terraform" ? await cloud.#terraform(...body.split("\n")) : cloud.#lambda(request, body);
      response
        .writeHead(status, { "x-amzn-errortype": type })
        .end(typeof reply === "string" ? reply : JSON.stringify(reply));
    });
    const port = await listen(cloud.server.unref());
    cloud.env = { AWS_ENDPOINT_URL_LAMBDA: `http://127.0.0.1:${port}` };
    cloud.binary = new Project({ terraform: { content: client(port), mode: 0o755 } }).path("terraform");
    return cloud;
  }

  stop() {
    this.server.closeAllConnections();
    this.server.close();
  }

  /** A plain `terraform apply`. Returns whether it ran to its end. */
  apply(workspace, entries) {
    const { after = Number.POSITIVE_INFINITY, kill = undefined } = this.fault ?? {};
    this.fault = undefined;
    const state = new Map(this.states.get(workspace));
    const changed = Object.entries(entries).filter(
      ([name, one]) => state.get(name)?.source_code_hash !== one.source_code_hash,
    );
    for (const [name, entry] of changed.slice(0, after)) {
      this.functions.set(functionArn(workspace, name), entry.source_code_hash);
      state.set(name, entry);
    }
    if (kill) kill();
    else this.states.set(workspace, state);
    return after === Number.POSITIVE_INFINITY;
  }

  #lambda({ method, url }, body) {
    if (this.deniesLambda) return [403, {}, "AccessDeniedException"];
    const [, , collection, name] = new URL(url, "http://host").pathname.split("/").map(decodeURIComponent);
    if (collection === "layers") return [200, { Layers: [] }];
    const describe = (arn) => ({ FunctionName: arn, FunctionArn: arn, CodeSha256: this.functions.get(arn) });
    if (!name) return [200, { Functions: this.isElsewhere ? [] : [...this.functions.keys()].map(describe) }];
    if (!this.functions.has(name)) return [404, {}, "ResourceNotFoundException"];
    if (method === "PUT") {
      const [status, type] = this.updateFaults.shift() ?? [];
      if (status) return [status, {}, type];
      this.updates.push(name);
      this.functions.set(name, base64Sha256(Buffer.from(JSON.parse(body).ZipFile, "base64")));
    }
    return [200, { Configuration: describe(name) }];
  }

  async #terraform(cwd, workspace, ...args) {
    this.terraformCalls.push(args[0]);
    if (!this.hasState) return [500, "Error: the backend cannot be reached"];
    const flag = (name) => args.findLast((arg) => arg.startsWith(`-${name}=`))?.slice(name.length + 2);
    const state = this.states.get(workspace) ?? new Map();
    const valuesOf = (name, entry) =>
      entry && { ...entry, arn: functionArn(workspace, name), ...this.attributes[name] };
    const resource = (name) => ({ mode: "managed", type: "aws_lambda_function", name });
    if (args[0] === "state") {
      const resources = [...state].map(([name, entry]) => ({
        ...resource(name),
        instances: [{ attributes: valuesOf(name, entry) }],
      }));
      return [200, { version: 4, resources: [...resources, ...this.otherResources] }];
    }
    if (args[0] === "plan") {
      const value = JSON.parse(
        readFileSync(resolve(cwd, flag("var-file") ?? "lambda-ship.auto.tfvars.json"), "utf8"),
      ).lambda_artifacts;
      const resource_changes = Object.entries(value).map(([name, entry]) => {
        const [before, after] = [valuesOf(name, state.get(name)), valuesOf(name, entry)];
        const action = !before ? "create" : before.source_code_hash === after.source_code_hash ? "no-op" : "update";
        return {
          ...resource(name),
          address: `aws_lambda_function.${name}`,
          change: { actions: [action], before, after },
        };
      });
      const variables = { lambda_artifacts: { value } };
      writeFileSync(
        flag("out"),
        JSON.stringify({ format_version: "1.2", planned_values: {}, variables, resource_changes }),
      );
      return [200, "A plan."];
    }
    const saved = readFileSync(args.at(-1), "utf8");
    if (args[0] === "show") return [200, saved];
    const hangs = this.fault?.hangs;
    const succeeded = this.apply(workspace, JSON.parse(saved).variables.lambda_artifacts.value);
    if (hangs) await new Promise(() => {});
    return succeeded ? [200, ""] : [500, "Error: failed"];
  }
}
