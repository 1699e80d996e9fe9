// What a repository's pipelines and scripts show about how it is deployed.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { matchFiles } from "./globs.ts";

export interface Pipeline {
  path: string;
  /** Without its comments. */
  text: string;
}

const PIPELINES =
  "{.github/workflows/*.y*ml,.gitlab-ci.yml,.circleci/config.yml,bitbucket-pipelines.yml,azure-pipelines.yml,buildspec*.y*ml,Jenkinsfile}";
const SCRIPTS = "{,scripts/}{Makefile,*.sh}";

export function pipelinesIn(top: string): Pipeline[] {
  return read(top, PIPELINES);
}

export function scriptsIn(folder: string): Pipeline[] {
  return read(folder, SCRIPTS);
}

function read(folder: string, pattern: string): Pipeline[] {
  return matchFiles(folder, pattern).map((name) => {
    const path = join(folder, name);
    return { path, text: readFileSync(path, "utf8").replace(/^\s*#.*/gm, "") };
  });
}

/** Each place that sets a Terraform variable with `-var` or `TF_VAR_`. `value` is undefined if it is computed. */
export function settingsOf(
  name: string,
  pipelines: readonly Pipeline[],
): { path: string; value: string | undefined }[] {
  const setting = new RegExp(`(?:-var[= ]+["']?${name}=|\\bTF_VAR_${name}\\s*[=:][ \\t]*)["']?([^\\s"']*)`, "g");
  return pipelines.flatMap(({ path, text }) =>
    [...text.matchAll(setting)].map(([, value = ""]) => ({
      path,
      value: /^[\w.][\w./-]*$/.test(value) ? value : undefined,
    })),
  );
}
