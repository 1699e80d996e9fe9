import { type Command, Option } from "commander";
import type { PreviewOptions, PreviewResult } from "../../index.ts";
import { formatPreview, hasChanges } from "../format/preview.ts";
import { formatPreviewMarkdown, formatStacksMarkdown } from "../format/preview-markdown.ts";
import { onlyOption } from "../options.ts";
import { runCommand, stackOf } from "../run-command.ts";
import { presentStacks } from "../stacks.ts";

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
      new Option("--var-file <path>", "write a tfvars file for planning only; {stack} stands for the stack").conflicts(
        "only",
      ),
    )
    .option("--strict", "treat warnings as errors")
    .action((flags: Flags, command: Command) =>
      runCommand(command, (ship) =>
        presentStacks<PreviewResult>(
          ship.preview({ ...flags, stack: stackOf(command) }),
          (result) => ({
            text: flags.markdown ? formatPreviewMarkdown(result) : formatPreview(result),
            differs: flags.detailedExitcode && hasChanges(result),
          }),
          flags.markdown ? formatStacksMarkdown : undefined,
        ),
      ),
    );
}
