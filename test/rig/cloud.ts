import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { resolve } from "node:path";
import { text } from "node:stream/consumers";
import { publishes, toAttributes, toConfiguration, toHcl } from "./declared.ts";
import { Project } from "./project.ts";
import { listen } from "./servers.ts";
import { Versions } from "./versions.ts";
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
  versions = new Versions();
  /** By package: see declared.ts. */
  declared = {};
  /** Function's ARN → what the last apply gave it: `{ settings, version, aliases, target }`. */
  applied = new Map();
  /** Layer version's ARN → CodeSha256. */
  layers = new Map();
  /** Called with the arguments of each run of Terraform. It may return a reply in place of Terraform's. */
  onTerraform;
  /** Called with each request to Lambda. It may return a reply in place of Lambda's. */
  onLambda;
  /** The packages for which the configuration has no function. */
  unmanaged = [];
  /** Counts the applies, so that a plan can be stale. */
  serial = 0;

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

  /** Sets the functions' settings and aliases in the project's configuration. */
  declare(project, declared) {
    this.declared = declared;
    return project.write({ "main.tf": toHcl(declared) });
  }

  /** The hashes that requests reach: through the function's alias `live` if it has one. */
  reached(arn) {
    if (!this.versions.aliases.has(`${arn}:live`)) return [this.functions.get(arn)];
    const versions = this.versions.reached(`${arn}:live`);
    return [...new Set(versions.map((version) => this.versions.configurationOf(arn, version).CodeSha256))];
  }

  /** A plain `terraform apply`. Returns whether it ran to its end. */
  apply(workspace, all) {
    const entries = this.#managed(all);
    const { after = Number.POSITIVE_INFINITY, kill = undefined } = this.fault ?? {};
    this.fault = undefined;
    const state = new Map(this.states.get(workspace));
    const changed = Object.entries(entries).filter(([name, one]) => this.#changes(workspace, name, one));
    for (const [name, entry] of changed.slice(0, after)) {
      const arn = functionArn(workspace, name);
      if (state.get(name)?.source_code_hash !== entry.source_code_hash) this.functions.set(arn, entry.source_code_hash);
      this.applied.set(arn, { ...this.applied.get(arn), settings: toAttributes(this.declared[name]) });
      if (publishes(this.declared[name])) this.versions.publish(arn, this.#configurationOf(arn));
      state.set(name, entry);
    }
    const unreached = changed.slice(after).map(([name]) => name);
    for (const name of Object.keys(entries)) if (!unreached.includes(name)) this.#point(workspace, name);
    this.serial++;
    if (kill) kill();
    else this.states.set(workspace, state);
    return after === Number.POSITIVE_INFINITY;
  }

  #managed(entries) {
    return Object.fromEntries(Object.entries(entries).filter(([name]) => !this.unmanaged.includes(name)));
  }

  #changes(workspace, name, entry) {
    const settings = this.applied.get(functionArn(workspace, name))?.settings ?? {};
    return (
      this.states.get(workspace)?.get(name)?.source_code_hash !== entry.source_code_hash ||
      JSON.stringify(settings) !== JSON.stringify(toAttributes(this.declared[name]))
    );
  }

  #configurationOf(arn) {
    return { CodeSha256: this.functions.get(arn), ...toConfiguration(this.applied.get(arn)?.settings) };
  }

  /** The version that Terraform gives each alias, if the function's is `version`. */
  #aliasVersions(arn, name, version) {
    return Object.entries(this.declared[name]?.aliases ?? {}).map(([alias, kind]) => {
      const kept = kind === "ignored" ? this.versions.aliases.get(`${arn}:${alias}`)?.version : undefined;
      return [alias, kept ?? (/^\d+$/.test(String(kind)) ? kind : version), kept !== undefined];
    });
  }

  /** Applies the function's aliases and its target. */
  #point(workspace, name) {
    if (!publishes(this.declared[name])) return;
    const arn = functionArn(workspace, name);
    const version = this.versions.newest(arn);
    const aliases = this.#aliasVersions(arn, name, version);
    for (const [alias, wanted, isKept] of aliases) {
      const now = this.versions.aliases.get(`${arn}:${alias}`);
      if (!isKept && (now?.version !== wanted || Object.keys(now.weights).length > 0))
        this.versions.move(`${arn}:${alias}`, wanted);
    }
    Object.assign(this.applied.get(arn), {
      version,
      aliases,
      target: this.declared[name].target && `${arn}:${version}`,
    });
  }

  #lambda({ method, url }, body) {
    if (this.deniesLambda) return [403, {}, "AccessDeniedException"];
    const { pathname, searchParams } = new URL(url, "http://host");
    const [, , top, named, collection, member] = pathname.split("/").map(decodeURIComponent);
    const name = [...this.functions.keys()].find((arn) => arn.endsWith(`:function:${named}`)) ?? named;
    const reply = this.onLambda?.(`${method} ${decodeURIComponent(pathname)}`);
    if (reply) return reply;
    if (top === "layers" && member) {
      const hash = this.layers.get(`${name}:${member}`);
      return hash ? [200, { Content: { CodeSha256: hash } }] : [404, {}, "ResourceNotFoundException"];
    }
    if (top === "layers") return [200, { Layers: [] }];
    const describe = (arn) => ({ FunctionName: arn, FunctionArn: arn, ...this.#configurationOf(arn) });
    if (!name) return [200, { Functions: this.isElsewhere ? [] : [...this.functions.keys()].map(describe) }];
    const [, arn, qualifier = searchParams.get("Qualifier")] = /^((?:[^:]*:){6}[^:]*)(?::(.*))?$/.exec(name) ?? [];
    if (!this.functions.has(name) && !this.functions.has(arn)) return [404, {}, "ResourceNotFoundException"];
    if (method === "POST" && collection === "versions")
      return [201, { Version: this.versions.publish(name, this.#configurationOf(name)) }];
    if (!this.functions.has(name) || (collection !== undefined && collection !== "code"))
      return this.versions.answer(method, arn, { qualifier, collection, name: member }, body);
    if (method !== "PUT") return [200, { Configuration: describe(name) }];

    const [status, type] = this.updateFaults.shift() ?? [];
    if (status) return [status, {}, type];
    const { ZipFile, Publish } = JSON.parse(body);
    this.updates.push(name);
    this.functions.set(name, base64Sha256(Buffer.from(ZipFile, "base64")));
    return [200, { Version: Publish ? this.versions.publish(name, this.#configurationOf(name)) : "$LATEST" }];
  }

  /** A package's function and what points at it, as `[type, name, attributes]`. */
  #resources(arn, name, entry, { settings = {}, version = undefined, aliases = [], target = undefined } = {}) {
    const pointer = ([alias, function_version]) => ({ arn: `${arn}:${alias}`, function_name: arn, function_version });
    return [
      ["aws_lambda_function", name, { ...entry, arn, ...settings, version, ...this.attributes[name] }],
      ...aliases.map((alias) => ["aws_lambda_alias", `${name}_${alias[0]}`, pointer(alias)]),
      ...(target === undefined || target === false
        ? []
        : [["aws_cloudwatch_event_target", name, { arn: target || undefined }]]),
    ];
  }

  #plan(workspace, name, entry) {
    const arn = functionArn(workspace, name);
    const declared = this.declared[name];
    const [known, applied] = [this.states.get(workspace)?.get(name), this.applied.get(arn)];
    const newest = publishes(declared) ? this.versions.newest(arn) : undefined;
    const aliases = applied?.aliases?.map(([alias]) => [alias, this.versions.aliases.get(`${arn}:${alias}`).version]);
    const refreshed = known ? this.#resources(arn, name, known, { ...applied, version: newest, aliases }) : [];
    const version = this.#changes(workspace, name, entry) ? undefined : newest;
    const target = declared?.target && (version ? `${arn}:${version}` : "");
    const wanted = {
      settings: toAttributes(declared),
      version,
      aliases: this.#aliasVersions(arn, name, version),
      target,
    };
    return this.#resources(arn, name, entry, wanted).map(([type, own, after]) => {
      const before = refreshed.find((one) => one[0] === type && one[1] === own)?.[2];
      const weights = after.function_version === newest ? this.versions.aliases.get(after.arn)?.weights : undefined;
      const isWeighted =
        Object.keys(weights ?? {}).length > 0 && declared.aliases[own.slice(name.length + 1)] !== "ignored";
      const isSame =
        type === "aws_lambda_function"
          ? !this.#changes(workspace, name, entry)
          : JSON.stringify(before) === JSON.stringify(after) && !isWeighted;
      const after_unknown = type === "aws_cloudwatch_event_target" ? { arn: after.arn === undefined } : undefined;
      const change = { actions: [!before ? "create" : isSame ? "no-op" : "update"], before, after, after_unknown };
      return { mode: "managed", type, name: own, address: `${type}.${own}`, change };
    });
  }

  async #terraform(cwd, workspace, ...args) {
    this.terraformCalls.push(args[0]);
    if (!this.hasState) return [500, "Error: the backend cannot be reached"];
    const reply = await this.onTerraform?.(args);
    if (reply) return reply;
    const flag = (name) => args.findLast((arg) => arg.startsWith(`-${name}=`))?.slice(name.length + 2);
    if (args[0] === "state") {
      const resources = [...(this.states.get(workspace) ?? [])]
        .flatMap(([name, entry]) => {
          const arn = functionArn(workspace, name);
          return this.#resources(arn, name, entry, this.applied.get(arn));
        })
        .map(([type, name, attributes]) => ({ mode: "managed", type, name, instances: [{ attributes }] }));
      return [200, { version: 4, resources: [...resources, ...this.otherResources] }];
    }
    if (args[0] === "plan") {
      const value = JSON.parse(
        readFileSync(resolve(cwd, flag("var-file") ?? "lambda-ship.auto.tfvars.json"), "utf8"),
      ).lambda_artifacts;
      const resource_changes = Object.entries(this.#managed(value)).flatMap(([name, entry]) =>
        this.#plan(workspace, name, entry),
      );
      const plan = { format_version: "1.2", planned_values: {}, variables: { lambda_artifacts: { value } } };
      writeFileSync(flag("out"), JSON.stringify({ ...plan, resource_changes, serial: this.serial }));
      return [200, "A plan."];
    }
    const saved = readFileSync(args.at(-1), "utf8");
    if (args[0] === "show") return [200, saved];
    const { variables, serial } = JSON.parse(saved);
    if (serial !== this.serial) return [500, "Error: Saved plan is stale"];
    const hangs = this.fault?.hangs;
    const succeeded = this.apply(workspace, variables.lambda_artifacts.value);
    if (hangs) await new Promise(() => {});
    return succeeded ? [200, ""] : [500, "Error: failed"];
  }
}
