// Tells a handler that would fail on Lambda from one that fails only because this is not Lambda.

import { familyOf } from "../../aws/lambda/runtimes.ts";
import type { Variables } from "../../system/context.ts";
import { listSome, quote } from "../../system/text.ts";
import type { Package } from "../../workspace/workspace.ts";
import { versionOf } from "../interpreters.ts";
import { hasLibrary } from "../native/operating-system.ts";
import { isRuntimeModule } from "../python/runtime-modules.ts";
import { describeFailure, type RunOutcome } from "./run-zip.ts";
import { needsVariables } from "./variables.ts";

const MISSING_MODULE = /(?:Cannot find (?:module|package)|No module named) '([^']+)'/;
const MISSING_FROM_ZIP =
  /Cannot find (module|package)|No module named|cannot open shared object file|InvalidEntrypoint|ClassNotFoundException|NoClassDefFoundError/;
const FAULT_IN_CODE =
  /^Runtime\.(UserCodeSyntaxError|HandlerNotFound|MalformedHandlerName|CallbackHandlerDeprecated|HandlerUnusable)/;
const FAULT_OF_ITS_OWN = /^(ReferenceError|ZeroDivisionError)/;
const NODE_SDK = /^@aws-sdk\/(client-|lib-|s3-|util-dynamodb|credential-provider|rds-signer|cloudfront-signer)/;
const JAVA_CORE = /NoClassDefFoundError: com\/amazonaws\/services\/lambda\/runtime\/\w+$/;
const NEEDS_CREDENTIALS =
  /CredentialsProviderError|NoCredentialsError|Unable to locate credentials|Missing credentials|NoCredentialProviders|failed to (refresh cached|retrieve) credentials|Unable to load (AWS )?credentials/;
const NEEDS_SERVER =
  /ECONNREFUSED|Connection refused|Could not connect to the endpoint|no such host|could not translate host name|failed to resolve host|\bENOTFOUND|EAI_AGAIN|dns error|UnknownHostException|UnresolvedAddressException/i;
const DEPENDS_ON_VERSION = {
  node: /NODE_MODULE_VERSION|undefined symbol|SyntaxError|is not a (function|constructor)|built-in module|\b([A-Z]\w+|navigator) is not defined/,
  python: /SyntaxError|ImportModuleError|^(TypeError|AttributeError)/,
  java: /UnsupportedClassVersionError|InaccessibleObjectException|(NoSuchMethod|NoClassDefFound)Error: .*\b(javax?|jdk|sun)[./]/,
};
/** With the minor version of Python that brought each. */
const LATER_BUILTINS: Record<string, number> = {
  aiter: 10,
  anext: 10,
  EncodingWarning: 10,
  BaseExceptionGroup: 11,
  ExceptionGroup: 11,
  PythonFinalizationError: 13,
  ImportCycleError: 15,
  frozendict: 15,
  sentinel: 15,
};

/** Why the failure says nothing of Lambda; undefined if it would fail there too. `retry` loads it with more variables. */
export async function findExcuse(
  pkg: Package,
  outcome: RunOutcome,
  retry: (env: Variables) => Promise<RunOutcome>,
): Promise<string | undefined> {
  const failure = describeFailure(outcome);
  const lacking = lacksWhatLambdaHas(pkg, failure) ?? needsRuntimeVersion(pkg, outcome);
  if (lacking || FAULT_IN_CODE.test(failure) || MISSING_FROM_ZIP.test(failure)) return lacking;

  // Without an error of its own, a program's last words are all there is.
  const text = /^(Runtime\.ExitError|Sandbox)/.test(failure)
    ? `${failure}\n${outcome.log.slice(-2000)}`
    : outcome.payload;
  const { hosts, paths } = outcome.missed;
  if (NEEDS_CREDENTIALS.test(text)) return "it calls AWS as it loads, and test passes no credentials";
  // A handler may get over a refused connection, and then fail for a reason of its own.
  if (hosts.length > 0 && !FAULT_OF_ITS_OWN.test(failure)) return `it connects to ${listSome(hosts)} as it loads`;
  if (NEEDS_SERVER.test(text)) return "it connects to a server as it loads";
  if (paths[0] && /ENOENT|No such file|not found/i.test(text))
    return `it reads ${quote(paths[0])}, a path that only Lambda has`;
  return needsVariables(pkg, outcome, text, retry);
}

/** On one line. Of a long message, such as NumPy's advice, the ends say the most. */
export function summarizeFailure(outcome: RunOutcome): string {
  const [first, ...rest] = describeFailure(outcome)
    .split("\nRequire stack:", 1)
    .join("")
    .trim()
    .split(/\s*\n\s*/);
  return [first, ...(rest.length > 1 ? ["…"] : []), ...rest.slice(-1)].join(" ");
}

function lacksWhatLambdaHas({ target: { runtime = "" }, layers }: Package, failure: string): string | undefined {
  const name = MISSING_MODULE.exec(failure)?.[1];
  const isInRuntime =
    familyOf(runtime) === "python"
      ? isRuntimeModule(name ?? "", runtime)
      : (runtime === "nodejs16.x" ? /^aws-sdk(\/|$)/ : NODE_SDK).test(name ?? "");
  if (name && isInRuntime) return `it imports ${quote(name)}, which the runtime has and this machine lacks`;
  if (JAVA_CORE.test(failure)) return "it uses aws-lambda-java-core, which the runtime has and its zip lacks";
  if (/version `GLIBC_[\d.]+' not found/.test(failure)) return "this machine's glibc is too old for its native code";
  const library = /(\S+): cannot open shared object file/.exec(failure)?.[1];
  if (library && hasLibrary(runtime, library))
    return `it needs ${library}, which the runtime has and this machine lacks`;
  const isOwnFile = /^(\.|\/var\/task\/)/.test(name ?? "");
  if (layers?.hasExternal && (MISSING_FROM_ZIP.test(failure) || failure.includes("'/opt/")) && !isOwnFile)
    return `it needs ${name ? quote(name) : "a file"}, which may be in an external layer`;
  return undefined;
}

function needsRuntimeVersion({ target: { runtime = "" } }: Package, outcome: RunOutcome): string | undefined {
  const other = otherInterpreter(runtime, outcome);
  if (other === undefined) return undefined;
  const failure = describeFailure(outcome);
  const family = familyOf(runtime) as keyof typeof DEPENDS_ON_VERSION;
  // A later Node runs all the JavaScript of an earlier one.
  const isLaterNode = family === "node" && Number(outcome.interpreterVersion) > Number(versionOf(runtime));
  const isAbsent = failure.includes("No module named") && !outcome.hasNativeCode;
  const pattern = isLaterNode ? /NODE_MODULE_VERSION|undefined symbol/ : DEPENDS_ON_VERSION[family];
  const isVersion = (pattern.test(failure) && !isAbsent) || (family === "python" && needsLaterName(runtime, outcome));
  return isVersion ? `it ${other}: ${summarizeFailure(outcome)}` : undefined;
}

/** Whether the name of a NameError is a later builtin, or is in an annotation, which Python 3.14 no longer evaluates. */
function needsLaterName(runtime: string, outcome: RunOutcome): boolean {
  const name = /^NameError: name '(\w+)'/.exec(describeFailure(outcome))?.[1] ?? "";
  const since = outcome.missed.annotations.includes(name) ? 14 : (LATER_BUILTINS[name] ?? 0);
  const minorOf = (version = ""): number => Number(version.split(".")[1]);
  return minorOf(outcome.interpreterVersion) < since && since <= minorOf(runtime);
}

/** "ran on Node 20, and the runtime is nodejs22.x"; undefined if it ran on the runtime's version. */
export function otherInterpreter(runtime: string, { interpreterVersion }: RunOutcome): string | undefined {
  if (interpreterVersion === undefined || interpreterVersion === versionOf(runtime)) return undefined;
  const language = familyOf(runtime)?.replace(/^./, (first) => first.toUpperCase());
  return `ran on ${language} ${interpreterVersion}, and the runtime is ${runtime}`;
}
