import { createRequire } from "node:module";
import type TypeScript from "typescript";
import { distFile } from "../../../system/files/paths.ts";
import { TYPES_IMPORT } from "./helpers.ts";

/**
 * esbuild cannot emit decorator metadata, so TypeScript compiles the files that have decorators. It sees one file at a
 * time, and so cannot tell an imported class from an interface: the metadata asks the module's namespace at run time.
 */
export function compileDecorators(text: string, fileName: string, compilerOptions: object): string {
  const ts = createRequire(import.meta.url)(distFile("typescript.cjs")) as typeof TypeScript;
  const { options } = ts.convertCompilerOptionsFromJson(compilerOptions, ".");
  const target = options.target ?? ts.ScriptTarget.ES2021;
  const { outputText } = ts.transpileModule(text, {
    // With .cts, imports would become calls of require.
    fileName: fileName.replace(/\.[cm]ts$/, ".ts"),
    compilerOptions: {
      experimentalDecorators: true,
      emitDecoratorMetadata: true,
      strictNullChecks: options.strictNullChecks ?? options.strict ?? false,
      verbatimModuleSyntax: options.verbatimModuleSyntax ?? false,
      useDefineForClassFields: options.useDefineForClassFields ?? target >= ts.ScriptTarget.ES2022,
      target: ts.ScriptTarget.ES2022,
      module: ts.ModuleKind.Preserve,
      jsx: ts.JsxEmit.Preserve,
      inlineSourceMap: true,
    },
  });

  let code = outputText;
  const imports = ts.createSourceFile(fileName, text, ts.ScriptTarget.Latest).statements.filter(ts.isImportDeclaration);
  for (const [index, { importClause, moduleSpecifier }] of imports.entries()) {
    const bindings = importClause?.namedBindings;
    const named = bindings && ts.isNamedImports(bindings) ? bindings.elements.filter((each) => !each.isTypeOnly) : [];
    const names = named.map(({ name, propertyName = name }) => [name.text, propertyName.text]);
    if (importClause?.name) names.push([importClause.name.text, "default"]);
    const namespace = `${TYPES_IMPORT}${index}`;
    for (const [local, exported] of importClause?.isTypeOnly ? [] : names) {
      code = code.replaceAll(`typeof ${local} !== "undefined" && ${local})`, () => `${namespace}.${exported})`);
    }
    const specifier = JSON.stringify((moduleSpecifier as TypeScript.StringLiteral).text);
    if (code.includes(`${namespace}.`)) code += `\nimport * as ${namespace} from ${specifier};`;
  }
  return code;
}
