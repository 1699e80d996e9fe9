// Asks the TypeScript compiler what each method of the engine resolves to.
import { dirname, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import ts from "typescript";

export interface Result {
  method: string;
  /** The option that chooses this overload, such as `log` of `history`. */
  flag: string | undefined;
  type: ts.Type;
}

export interface ResultTypes {
  checker: ts.TypeChecker;
  results: Result[];
}

const ENGINE = fileURLToPath(new URL("../../src/engine/engine.ts", import.meta.url));

export function readResultTypes(): ResultTypes {
  const program = createProgram();
  const checker = program.getTypeChecker();
  const engine = program.getSourceFile(ENGINE)?.statements.find(ts.isClassDeclaration) as ts.ClassDeclaration;
  const results = checker.getPropertiesOfType(checker.getTypeAtLocation(engine)).flatMap((method) =>
    checker
      .getTypeOfSymbol(method)
      .getCallSignatures()
      .map((signature) => {
        const [resolved] = checker.getTypeArguments(signature.getReturnType() as ts.TypeReference) as [ts.Type];
        // `ResultFor<Stack, Result>` is `Result` for one stack.
        const forOne = resolved.aliasSymbol?.name === "ResultFor" ? resolved.aliasTypeArguments?.[1] : undefined;
        return { method: method.name, flag: flagOf(signature, checker), type: forOne ?? resolved };
      }),
  );
  return { checker, results };
}

function flagOf({ parameters: [options] }: ts.Signature, checker: ts.TypeChecker): string | undefined {
  const properties = options ? checker.getTypeOfSymbol(options).getProperties() : [];
  return properties.find((property) => checker.typeToString(checker.getTypeOfSymbol(property)) === "true")?.name;
}

/** Of our own files only: no result holds a dependency's type, and reading the AWS SDK's would take seconds. */
function createProgram(): ts.Program {
  const options = {
    strict: true,
    target: ts.ScriptTarget.ES2023,
    module: ts.ModuleKind.Preserve,
    lib: ["lib.es2023.d.ts"],
    types: [],
  };
  const host = ts.createCompilerHost(options);
  host.resolveModuleNameLiterals = (names, from) =>
    names.map(({ text }) => ({
      resolvedModule: /^\..*\.ts$/.test(text)
        ? { resolvedFileName: resolve(dirname(from), text), extension: ts.Extension.Ts }
        : undefined,
    }));
  return ts.createProgram([ENGINE], options, host);
}
