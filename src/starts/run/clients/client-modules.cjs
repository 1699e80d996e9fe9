// Lets `require` and `import` find what they would on Lambda: the zip, the layers at /opt, the AWS SDK, and nothing else.
// Before Node 22.15 this file is also loaded as the hooks of `import`, on another thread.

const Module = require("node:module");
const { isAbsolute, join, sep } = require("node:path");
const { pathToFileURL } = require("node:url");

const IN_RUNTIME = /^@aws-sdk\/|^aws-sdk(\/|$)/;
let settings;

const isOurs = (path) => path.startsWith(settings.root + sep);
const asLocal = (path) => (/^\/(opt|var\/task)(\/|$)/.test(path) && !isOurs(path) ? settings.root + path : path);

/** The folders from which to look for `name` once the zip lacks it. */
function fallbacksFor(name) {
  const hasSdk = settings.sdkFolder && IN_RUNTIME.test(name) && name.startsWith("@") === settings.major >= 18;
  return { layers: settings.layerFolders, sdk: hasSdk ? [settings.sdkFolder] : [] };
}

function notFound(name, from, code) {
  return Object.assign(new Error(`Cannot find module '${name}' imported from ${from}`), { code });
}

function confineRequire() {
  const resolveFilename = Module._resolveFilename;
  Module._resolveFilename = function (name, parent, isMain, options) {
    const from = options?.paths?.[0] ?? parent?.filename ?? "";
    if (!isOurs(from) || Module.isBuiltin(name)) return resolveFilename.call(this, name, parent, isMain, options);
    const { sdk } = fallbacksFor(name);
    try {
      const found = resolveFilename.call(this, asLocal(name), parent, isMain, options);
      if (isOurs(found) || isAbsolute(name)) return found;
      throw notFound(name, from, "MODULE_NOT_FOUND");
    } catch (error) {
      if (sdk.length === 0) throw error;
      return resolveFilename.call(this, name, parent, isMain, { paths: sdk });
    }
  };
}

/** The ways to resolve an import, best first, each with whether its answer may be outside our folder. */
function attemptsFor(specifier, context) {
  const path = specifier.replace(/^file:\/\//, "");
  if (asLocal(path) !== path) return [[pathToFileURL(asLocal(path)).href, context, true]];
  const isPackage = !/^([./#]|\w+:)/.test(specifier) && !Module.isBuiltin(specifier);
  if (!isPackage || !isInRoot(context.parentURL)) return [[specifier, context, true]];
  const { layers, sdk } = fallbacksFor(specifier);
  const from = (folder) => ({ ...context, parentURL: pathToFileURL(join(folder, "index.js")).href });
  return [
    [specifier, { ...context }, false],
    ...layers.map((folder) => [specifier, from(join(folder, "..")), false]),
    ...sdk.map((folder) => [specifier, from(folder), true]),
  ];
}

function isInRoot(url) {
  return url?.startsWith(`${pathToFileURL(settings.root).href}/`);
}

function missingImport(specifier, parentURL, errors) {
  return errors[0] ?? notFound(specifier, parentURL, "ERR_MODULE_NOT_FOUND");
}

function resolveSync(specifier, context, next) {
  if (![...context.conditions].includes("import")) return next(specifier, context);
  const errors = [];
  for (const [name, from, mayLeave] of attemptsFor(specifier, context)) {
    try {
      const found = next(name, from);
      if (mayLeave || isInRoot(found.url)) return found;
    } catch (error) {
      errors.push(error);
    }
  }
  throw missingImport(specifier, context.parentURL, errors);
}

exports.resolve = async (specifier, context, next) => {
  const errors = [];
  for (const [name, from, mayLeave] of attemptsFor(specifier, context)) {
    const found = await next(name, from).catch((error) => void errors.push(error));
    if (found && (mayLeave || isInRoot(found.url))) return found;
  }
  throw missingImport(specifier, context.parentURL, errors);
};

exports.initialize = (data) => {
  settings = data;
};

exports.confineModules = (data) => {
  settings = data;
  confineRequire();
  if (Module.registerHooks) Module.registerHooks({ resolve: resolveSync });
  else Module.register?.(pathToFileURL(__filename), { data });
};
