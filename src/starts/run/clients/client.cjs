// Stands in for Lambda's Node runtime: loads the handler, and passes it events from the Runtime API.

const { ChildProcess } = require("node:child_process");
const { appendFileSync, existsSync, readFileSync } = require("node:fs");
const { request } = require("node:http");
const Module = require("node:module");
const { Socket } = require("node:net");
const { basename, dirname, join, resolve } = require("node:path");
const { PassThrough } = require("node:stream");
const { buffer } = require("node:stream/consumers");
const { pathToFileURL } = require("node:url");
const { confineModules } = require("./client-modules.cjs");

const settings = JSON.parse(process.argv.pop());
const api = `http://${process.env.AWS_LAMBDA_RUNTIME_API}/2018-06-01/runtime`;
const STREAMS = Symbol.for("aws.lambda.runtime.handler.streaming");
/** How many characters of the code before a failure are searched for the names of variables. */
const SEARCHED = 2000;
let errorPath = "init/error";
let hasCopiedEnv = false;

function note(line) {
  appendFileSync(settings.notes, `${line}\n`);
}

function call(path, body) {
  return new Promise((done, failed) => {
    const options = { method: body === undefined ? "GET" : "POST", agent: false };
    request(`${api}/${path}`, options, (response) =>
      buffer(response).then((bytes) => done({ headers: response.headers, text: bytes.toString() }), failed),
    )
      .on("error", failed)
      .end(body);
  });
}

function fail(error) {
  const isError = error instanceof Error;
  const [errorType, errorMessage] = isError ? [error.name, error.message] : [typeof error, String(error)];
  const trace = isError ? String(error.stack).split("\n") : [];
  // fetch says only in the cause that the network failed.
  if (error?.cause) trace.push(`Caused by ${error.cause.code ?? ""} ${error.cause}`);
  if (hasCopiedEnv) for (const name of namesNear(trace)) note(`mentioned ${name}`);
  console.error(error);
  return call(errorPath, JSON.stringify({ errorType, errorMessage, trace })).finally(() => process.exit(1));
}

/** Nothing sees what is read from a copy of the environment. These are the unset names in the code that failed, nearest first. */
function namesNear(trace) {
  const frames = trace.flatMap((line) => [/(\/[^():]+):(\d+):(\d+)\)?$/.exec(line.replace("file://", "")) ?? []]);
  return frames
    .filter(([, file]) => file?.startsWith(`${settings.task}/`) && existsSync(file))
    .flatMap(([, file, line, column]) => {
      const lines = readFileSync(file, "utf8").split("\n").slice(0, Number(line));
      const last = lines.pop().slice(0, Number(column) + 200);
      const code = [...lines, last].join("\n").slice(-SEARCHED);
      return (code.match(/\b[A-Z][A-Z\d_]{2,}\b/g) ?? []).reverse();
    })
    .filter((name) => !(name in process.env) && !(name in globalThis));
}

function runtimeError(type, message, stack = `Runtime.${type}: ${message}`) {
  return Object.assign(new Error(message), { name: `Runtime.${type}`, stack });
}

/** Notes what the code reaches for and cannot have here. */
function watch() {
  const missing = new Set();
  const real = process.env;
  process.env = new Proxy(real, {
    ownKeys(env) {
      hasCopiedEnv = true;
      return Reflect.ownKeys(env);
    },
    get(env, name) {
      if (typeof name === "string" && !(name in env) && !missing.has(name)) {
        missing.add(name);
        if (!/\(?node:/.test(new Error().stack?.split?.("\n")[2] ?? "")) note(`variable ${name}`);
      }
      return env[name];
    },
    set: (env, name, value) => Reflect.set(env, name, value),
  });

  // A proxy cannot be cloned, and Lambda's process.env can.
  const watched = process.env;
  const clone = globalThis.structuredClone;
  if (clone)
    globalThis.structuredClone = (value, options) => clone(value === watched ? { ...watched } : value, options);

  // A detached child would outlive the run.
  const { spawn } = ChildProcess.prototype;
  ChildProcess.prototype.spawn = function (options) {
    return spawn.call(this, { ...options, detached: false });
  };

  if (!settings.offline) return;
  const { connect } = Socket.prototype;
  Socket.prototype.connect = function (...args) {
    const [first, second] = args.flat();
    const host = typeof first === "object" ? first.host : second;
    if (typeof host !== "string" || /^(localhost|127(\.\d+){3}|::1|)$/.test(host)) return connect.apply(this, args);
    note(`host ${host}`);
    this.connecting = true;
    const refusal = new Error(`lambda-ship test has no network, so ${host} cannot be reached`);
    setImmediate(() => this.destroy(Object.assign(refusal, { code: "ENETDOWN" })));
    return this;
  };
}

async function loadModule(name) {
  const path = resolve(settings.task, name);
  const file = [".js", ".mjs", ".cjs"].map((ending) => path + ending).find(existsSync);
  if (file === undefined) return require(require.resolve(existsSync(path) ? path : name, { paths: [settings.task] }));
  const loaded = file.endsWith(".mjs") || (file.endsWith(".js") && isModulePackage(dirname(file)));
  return loaded ? import(pathToFileURL(file)) : Module.createRequire(file)(file);
}

function isModulePackage(folder) {
  const manifest = join(folder, "package.json");
  return existsSync(manifest) ? require(manifest).type === "module" : isModulePackage(dirname(folder));
}

async function loadHandler(name) {
  const [file, ...members] = basename(name).split(".");
  if (members.length === 0 || name.includes("..")) throw runtimeError("MalformedHandlerName", `Bad handler ${name}`);
  const exported = await loadModule(join(dirname(name), file).replace(/^\/opt\//, `${settings.opt}/`)).catch(
    (error) => {
      if (error instanceof SyntaxError) throw runtimeError("UserCodeSyntaxError", String(error), error.stack);
      throw error?.code === "MODULE_NOT_FOUND" ? runtimeError("ImportModuleError", String(error), error.stack) : error;
    },
  );
  const handler = members.reduce((value, member) => value?.[member], exported);
  if (!handler) throw runtimeError("HandlerNotFound", `${name} is undefined or not exported`);
  if (typeof handler !== "function") throw runtimeError("HandlerNotFound", `${name} is not a function`);
  if (settings.major >= 24 && handler.length > 2 && !handler[STREAMS])
    throw runtimeError("CallbackHandlerDeprecated", `${name} takes a callback, which Lambda refuses from Node 24 on`);
  return handler;
}

function contextOf(headers) {
  const { env } = process;
  return {
    callbackWaitsForEmptyEventLoop: true,
    functionName: env.AWS_LAMBDA_FUNCTION_NAME,
    functionVersion: env.AWS_LAMBDA_FUNCTION_VERSION,
    memoryLimitInMB: env.AWS_LAMBDA_FUNCTION_MEMORY_SIZE,
    logGroupName: env.AWS_LAMBDA_LOG_GROUP_NAME,
    logStreamName: env.AWS_LAMBDA_LOG_STREAM_NAME,
    invokedFunctionArn: headers["lambda-runtime-invoked-function-arn"],
    awsRequestId: headers["lambda-runtime-aws-request-id"],
    getRemainingTimeInMillis: () => Number(headers["lambda-runtime-deadline-ms"]) - Date.now(),
  };
}

function resultOf(handler, event, context) {
  return new Promise((succeed, failed) => {
    if (settings.major >= 24) return succeed(handler(event, context));
    const done = (error, value) => (error === undefined || error === null ? succeed(value) : failed(error));
    let whenIdle = null;
    // A handler that is not async has answered when nothing is left to run, whatever it returned.
    process.once("beforeExit", () => succeed(whenIdle));
    const returned = handler(event, Object.assign(context, { done, succeed, fail: failed }), (error, value) => {
      if (error || !context.callbackWaitsForEmptyEventLoop) done(error, value);
      else whenIdle = value;
    });
    if (typeof returned?.then === "function") returned.then(succeed, failed);
  });
}

async function streamOf(handler, event, context) {
  const stream = Object.assign(new PassThrough(), { setContentType() {} });
  const [bytes] = await Promise.all([buffer(stream), handler(event, stream, context)]);
  return bytes;
}

async function main() {
  globalThis.awslambda = {
    streamifyResponse: (handler) => Object.assign(handler, { [STREAMS]: "response" }),
    HttpResponseStream: {
      from(stream, prelude) {
        stream.write(`${JSON.stringify(prelude)}${"\0".repeat(8)}`);
        return stream;
      },
    },
  };
  process.on("uncaughtException", fail);
  process.on("unhandledRejection", (reason) =>
    fail(runtimeError("UnhandledPromiseRejection", String(reason), reason?.stack)),
  );
  // Two failures are compared by how far the handler's file got, which a short stack would not show.
  Error.stackTraceLimit = 200;
  confineModules(settings);
  watch();
  const handler = await loadHandler(process.env._HANDLER);
  const { headers, text } = await call("invocation/next");
  const context = contextOf(headers);
  errorPath = `invocation/${context.awsRequestId}/error`;
  process.env._X_AMZN_TRACE_ID = headers["lambda-runtime-trace-id"];
  const event = JSON.parse(text);
  const body = handler[STREAMS]
    ? await streamOf(handler, event, context)
    : JSON.stringify(await resultOf(handler, event, context));
  await call(`invocation/${context.awsRequestId}/response`, body ?? "null");
}

main().catch(fail);
