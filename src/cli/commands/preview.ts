import { resolve } from "node:path";
import { type Command, Option } from "commander";
import type { PreviewOptions } from "../../build/preview.ts";
import { loadWorkspace } from "../../workspace/load.ts";
import { examples, onlyOption } from "../options.ts";
import { EXIT, runCommand } from "../run-command.ts";

interface Flags extends PreviewOptions {
  markdown?: boolean;
  detailedExitcode?: boolean;
}

export function addPreview(program: Command): void {
  program
    .command("preview")
    .description("show what a build would change, writing neither to the store nor to tfvars")
    .addOption(onlyOption("look at these packages only"))
    .option("--against <id>", "compare with this release (default: tfvars, else the last deployment or release)")
    .option("--markdown", "print a pull request comment")
    .option("--detailed-exitcode", "exit 2 if anything would change")
    .addOption(
      new Option("--var-file <path>", "write a tfvars file for planning only")
        .argParser((path) => resolve(path))
        .conflicts("only"),
    )
    .option("--strict", "treat warnings as errors")
    .addHelpText(
      "after",
      examples("lambda-ship preview", "lambda-ship preview --markdown --var-file plan.tfvars.json > comment.md"),
    )
    .action((flags: Flags, command: Command) =>
      runCommand(command, async ({ host, choice }) => {
        const [{ preview }, format] = await Promise.all([
          import("../../build/preview.ts"),
          import("../format/preview.ts"),
        ]);
        const workspace = loadWorkspace(choice, host);
        const result = await preview(workspace, flags, host);
        return {
          json: format.previewJson(result, workspace),
          text: flags.markdown ? format.formatPreviewMarkdown(result, workspace) : format.formatPreview(result),
          exitCode: flags.detailedExitcode && format.hasChanges(result) ? EXIT.differs : EXIT.done,
        };
      }),
    );
}
