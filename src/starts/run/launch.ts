// How each runtime is started, in a folder that is laid out as Lambda's root is.

import { existsSync, writeFileSync } from "node:fs";
import { hostname } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { familyOf } from "../../aws/lambda/runtimes.ts";
import { currentEnv, type Variables } from "../../system/context.ts";
import { ShipError } from "../../system/errors.ts";
import { distFile } from "../../system/files/paths.ts";
import { hasScriptHandler } from "../handlers.ts";
import { findJava, findNode, findPython, type Interpreter, versionOf } from "../interpreters.ts";
import { ADDED_BY_LAMBDA } from "../python/runtime-modules.ts";

export interface LocalFunction {
  runtime: string;
  /** A `provided` runtime needs none. */
  handler: string | undefined;
  name?: string | undefined;
  /** Set over Lambda's own variables. */
  env?: Variables | undefined;
  /** Let Node, Python and Java reach only this machine. */
  offline?: boolean | undefined;
  /** Where to look for the AWS SDK that the Node runtime has. */
  sdkFolder?: string | undefined;
}

export interface RunFolders {
  root: string;
  task: string;
  opt: string;
  /** A file in which our clients note what the code reached for. */
  notes: string;
}

export interface Launch {
  command: string;
  args: string[];
  env: Variables;
  interpreter?: Interpreter;
}

export function foldersIn(root: string): RunFolders {
  return { root, task: join(root, "var", "task"), opt: join(root, "opt"), notes: join(root, "notes") };
}

export function cannotRun(message: string, fix: string): ShipError {
  return new ShipError({ code: "cannot-run-locally", message, fix });
}

/** Throws for a function that no machine could run this way. */
export function requireRunnable({ runtime, handler }: LocalFunction): void {
  const family = familyOf(runtime);
  if (family === "provided") return;
  if (family !== "node" && family !== "python" && family !== "java")
    throw cannotRun(`${runtime} does not run locally`, "deploy it, and invoke the function");
  if (handler === undefined) throw cannotRun("the config gives no handler", "set the package's handler");
  if (hasScriptHandler({ handler, runtime }))
    throw cannotRun("its handler is a script, which a layer starts", "deploy it, and invoke the function");
}

export async function prepareLaunch(fn: LocalFunction, folders: RunFolders): Promise<Launch> {
  const start = { node: launchNode, python: launchPython, java: launchJava, provided: launchBootstrap };
  const launch = await start[familyOf(fn.runtime) as keyof typeof start](fn, folders);
  return { ...launch, env: { ...lambdaVariables(fn, folders, launch), ...launch.env, ...fn.env } };
}

async function launchNode({ runtime, env, offline, sdkFolder }: LocalFunction, folders: RunFolders): Promise<Launch> {
  const node = await findNode(runtime);
  const major = versionOf(runtime);
  // Lambda turns these off, unless NODE_OPTIONS asks for them.
  const turnedOff = ["experimental-require-module", "experimental-detect-module"]
    .filter((flag) => node.flags.includes(`--no-${flag}`) && !env?.NODE_OPTIONS?.includes(`--${flag}`))
    .map((flag) => `--no-${flag}`);
  const layerFolders = [`nodejs/node${major}/node_modules`, "nodejs/node_modules"].map((to) => join(folders.opt, to));
  const settings = { ...folders, major: Number(major), layerFolders, offline, sdkFolder };
  return {
    command: node.path,
    args: [
      "--expose-gc",
      "--max-http-header-size=81920",
      ...turnedOff,
      distFile("client.cjs"),
      JSON.stringify(settings),
    ],
    env: { NODE_PATH: [...layerFolders, folders.task].join(delimiter) },
    interpreter: node,
  };
}

async function launchPython({ runtime, offline }: LocalFunction, folders: RunFolders): Promise<Launch> {
  const python = await findPython(runtime);
  if (python === undefined) throw cannotRun("there is no Python on PATH", `install ${runtime}`);
  const layerFolders = [`python/lib/${runtime}/site-packages`, "python"].map((to) => join(folders.opt, to));
  const settings = { ...folders, layerFolders, offline, sdk: ADDED_BY_LAMBDA, sdkFolders: python.sitePackages };
  return {
    command: python.path,
    // No site-packages, no buffering, and no bytecode: Lambda's folders are read-only.
    args: ["-S", "-u", "-B", distFile("client.py"), JSON.stringify(settings)],
    env: { PYTHONUTF8: "1" },
    interpreter: python,
  };
}

async function launchJava({ runtime, env, offline = false }: LocalFunction, folders: RunFolders): Promise<Launch> {
  const java = await findJava(runtime);
  if (java === undefined)
    throw cannotRun("there is no JDK of version 11 or later", "install one, and put it on PATH or set JAVA_HOME");
  const { root, task, opt, notes } = folders;
  const hosts = join(root, "hosts");
  writeFileSync(hosts, `127.0.0.1 localhost ${hostname()}\n`);
  return {
    command: java.path,
    args: [
      ...["-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-Dfile.encoding=UTF-8"],
      // Java does not take these from its variables.
      ...[
        `-Djava.io.tmpdir=${join(root, "tmp")}`,
        `-Duser.home=${env?.HOME ?? env?.USERPROFILE ?? join(root, "home")}`,
      ],
      // By default it is the working folder, whose classes would then not see the jars.
      ...["--class-path", join(root, "home")],
      ...(offline ? [`-Djdk.net.hosts.file=${hosts}`] : []),
      ...[distFile("Client.java"), task, opt, notes, String(offline)],
    ],
    env: {},
    interpreter: java,
  };
}

function launchBootstrap(_fn: LocalFunction, { task, opt }: RunFolders): Launch {
  if (process.platform === "win32") throw cannotRun("a bootstrap does not run on Windows", "use WSL");
  const command = [task, opt].map((folder) => join(folder, "bootstrap")).find(existsSync);
  return { command: command ?? join(task, "bootstrap"), args: [], env: {} };
}

function lambdaVariables(fn: LocalFunction, { root, task, opt }: RunFolders, { interpreter }: Launch): Variables {
  const name = fn.name ?? "function";
  const region = fn.env?.AWS_REGION ?? "us-east-1";
  const programs = [
    interpreter ? dirname(interpreter.path) : [],
    "/usr/local/bin",
    "/usr/bin",
    "/bin",
    join(opt, "bin"),
  ];
  const [home, temporary] = [join(root, "home"), join(root, "tmp")];
  return {
    _HANDLER: fn.handler ?? "bootstrap",
    AWS_DEFAULT_REGION: region,
    AWS_EC2_METADATA_DISABLED: "true",
    AWS_EXECUTION_ENV: interpreter && `AWS_Lambda_${fn.runtime}`,
    AWS_LAMBDA_FUNCTION_MEMORY_SIZE: "1024",
    AWS_LAMBDA_FUNCTION_NAME: name,
    AWS_LAMBDA_FUNCTION_VERSION: "$LATEST",
    AWS_LAMBDA_INITIALIZATION_TYPE: "on-demand",
    AWS_LAMBDA_LOG_GROUP_NAME: `/aws/lambda/${name}`,
    AWS_LAMBDA_LOG_STREAM_NAME: "local",
    AWS_REGION: region,
    AWS_XRAY_CONTEXT_MISSING: "LOG_ERROR",
    HOME: home,
    LAMBDA_RUNTIME_DIR: join(root, "var", "runtime"),
    LAMBDA_TASK_ROOT: task,
    LANG: "en_US.UTF-8",
    LD_LIBRARY_PATH: [task, join(task, "lib"), join(opt, "lib")].join(delimiter),
    PATH: programs.flat().join(delimiter),
    TMPDIR: temporary,
    TZ: "UTC",
    ...(process.platform === "win32" && { SYSTEMROOT: currentEnv().SYSTEMROOT, TEMP: temporary, USERPROFILE: home }),
  };
}
