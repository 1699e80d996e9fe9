// `init --function`: writes the config of a repository that has only the code, from what Lambda says of its functions.

import { posix } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { regionOf } from "../../aws/clients.ts";
import { functionNameOf } from "../../aws/lambda/arn.ts";
import { ShipError } from "../../system/errors.ts";
import { relativePath } from "../../system/files/paths.ts";
import type { Host } from "../../system/progress.ts";
import { listSome, quote } from "../../system/text.ts";
import { chooseStack } from "../../workspace/load.ts";
import { readPackages } from "../../workspace/packages.ts";
import { StackSettings } from "../../workspace/stack-settings.ts";
import { addPackages, createBucket, type InitOptions, type InitOutcome } from "../init.ts";
import type { Note } from "../notes.ts";
import type { Entry } from "../packages/entry.ts";
import { projectFiles } from "../packages/makers.ts";
import { freeName, tidy } from "../packages/naming.ts";
import { SOME_PATH } from "../packages/recipe.ts";
import { ConfigDraft } from "../write/config-draft.ts";
import { writeChanges } from "../write/file-changes.ts";
import { type Candidate, findSources, wordsOf } from "./find-source.ts";
import { type FoundFunction, readFunction } from "./read-function.ts";

const STARTER = "# lambda-ship deploy gives each package's functions its code.\npackages: {}\n";

interface Adopted extends FoundFunction {
  /** The package. */
  name: string;
  isNew: boolean;
  /** Empty for a function that the config listed already. */
  problems: Pick<Note, "reason" | "fix">[];
}

export async function adopt(
  options: InitOptions & { function?: readonly string[] | undefined },
  host: Host,
): Promise<InitOutcome> {
  if (typeof options.config === "object" || options.terraform?.length) {
    const message = "--function writes a config file for functions that no Terraform here gives their code";
    throw new ShipError({ code: "usage", message, fix: "leave out --terraform, and give config as a path" });
  }
  const draft = new ConfigDraft(options.config, STARTER);
  const stack = options.stack ?? null;
  if (stack !== null && !Object.hasOwn(draft.parse().config.stacks ?? {}, stack)) draft.add(["stacks", stack], {});
  const store = new StackSettings(draft.parse(), stack).store(draft.root);
  const access = store.kind === "s3" ? { region: store.region, profile: store.profile, roleArn: store.roleArn } : {};
  const found = await Promise.all([...new Set(options.function)].map((typed) => readFunction(typed, access)));

  const home = access.region ?? regionOf(found[0]?.arn ?? "");
  const adopted = await addFunctions(draft, found, { stack, home });
  // The stacks of one project share a bucket, unless the config says otherwise.
  if (options.bucket !== undefined) draft.setBucket(options.bucket, home, store.kind === "local" ? null : stack);
  draft.addRegionalBuckets(stack);
  const config = draft.parse();
  const workspace = chooseStack(config, readPackages(config), stack, host);
  const bucket = options.createBucket ? await createBucket(config, stack, host) : undefined;
  const written = [draft.change()].filter(({ before, after }) => before !== after);
  writeChanges(written);

  const place = ({ listed }: Adopted): Pick<Note, "path" | "line" | "address"> => {
    const lines = draft.change().after?.split("\n") ?? [];
    const line = lines.findIndex((text) => text.includes(forStack(listed, stack))) + 1;
    return { path: draft.path, line: line || 1, address: listed };
  };
  const reason = "the store is local, so neither CI nor the infrastructure's Terraform can read what was deployed";
  const isLocal = workspace.storeSettings().kind === "local";
  return {
    ...{ configFile: draft.path, stack, workspace, written, bucket, proposed: [], uncommitted: [], missing: [] },
    packages: [...new Set(adopted.map(({ name }) => name))].map((name) => {
      const own = adopted.filter((one) => one.name === name);
      return { name, isNew: own.some(({ isNew }) => isNew), from: own.map(({ arn }) => arn) };
    }),
    functions: adopted.map((one) => {
      const [problem] = one.problems;
      return {
        ...place(one),
        status: problem ? "remaining" : "migrated",
        package: problem ? undefined : one.name,
        reason: problem?.reason,
      };
    }),
    remaining: adopted.flatMap((one) => one.problems.map((problem) => ({ ...place(one), ...problem }))),
    notes: isLocal
      ? [{ path: draft.path, line: 1, address: "store", reason, fix: "run this again with --bucket NAME" }]
      : [],
  };
}

/** Functions with the same source and settings share a package. */
async function addFunctions(
  draft: ConfigDraft,
  found: readonly FoundFunction[],
  { stack, home }: { stack: string | null; home: string },
): Promise<Adopted[]> {
  const { packages } = draft.parse().config;
  const repository = {
    root: draft.root,
    files: projectFiles(draft.root).map((path) => relativePath(draft.root, path)),
  };
  const entries = new Map<string, { settings: Entry; functions: string[] }>();
  const adopted = found.map((one): Adopted => {
    const listed = forStack(one.listed, stack);
    const known = Object.entries(packages).find(
      ([, { functions = [] }]) => functions.includes(listed) || functions.includes(one.listed),
    );
    if (known) return { ...one, name: known[0], isNew: false, problems: [] };

    const candidates = findSources(functionNameOf(one.arn), one.code, repository);
    const source = candidates.length === 1 ? candidates[0] : undefined;
    const settings = settingsOf(one, source, home);
    const twin = source && [...entries].find(([, other]) => isDeepStrictEqual(other.settings, settings))?.[0];
    const name =
      twin ?? freeName(nameOf(one, source, stack), (taken) => entries.has(taken) || Object.hasOwn(packages, taken));
    entries.set(name, { settings, functions: [...(entries.get(name)?.functions ?? []), listed] });
    return { ...one, name, isNew: true, problems: findProblems(one, name, candidates) };
  });
  await addPackages(
    draft,
    [...entries].map(([name, { settings, functions }]) => ({ name, entry: { ...settings, functions } })),
  );
  return adopted;
}

function settingsOf(
  { arn, code, aliases: [alias] }: FoundFunction,
  source: Candidate | undefined,
  home: string,
): Entry {
  const { runtime, handler, architecture } = code.settings;
  const isImage = code.imageUri !== undefined;
  const unknown = isImage ? { image: { repository: "<repository>", context: SOME_PATH } } : { source: SOME_PATH };
  return {
    ...(source?.entry ?? unknown),
    ...(!isImage && { runtime, ...(!runtime?.startsWith("provided") && { handler }) }),
    ...(architecture !== "x86_64" && { architecture }),
    ...(code.layers.length > 0 && { layers: ["external"] }),
    ...(!isImage && regionOf(arn) !== home && { region: regionOf(arn) }),
    ...(alias !== undefined && { traffic: { alias } }),
  };
}

/** The folder's name if the function's has it too, as `api` for shop-api-prod; else the function's, without the stack. */
function nameOf({ arn }: FoundFunction, source: Candidate | undefined, stack: string | null): string {
  const words = wordsOf(functionNameOf(arn));
  const folders = posix.normalize(source?.folder ?? ".").split("/");
  const shared = folders.findLast(
    (folder) => wordsOf(folder).length > 0 && wordsOf(folder).every((word) => words.includes(word)),
  );
  return tidy(shared ?? forStack(functionNameOf(arn), stack).replace(/[_-]?\{stack\}/g, "")) || "function";
}

/** With `{stack}` where the stack's name is a word of the function's. An ARN has an account, and is one stack's alone. */
function forStack(listed: string, stack: string | null): string {
  if (stack === null || listed.startsWith("arn:")) return listed;
  return listed.replace(new RegExp(`(?<=^|[_-])${stack}(?=$|[_-])`), "{stack}");
}

function findProblems({ code }: FoundFunction, name: string, candidates: readonly Candidate[]): Adopted["problems"] {
  const signed = { reason: "it takes signed code, and deploy does not sign", fix: "deploy it with Terraform" };
  if (candidates.length === 1) return code.isSigned ? [signed] : [];
  const { handler } = code.settings;
  const sought = code.imageUri === undefined ? `the code of its handler ${quote(handler ?? "")}` : "a Dockerfile";
  const reason =
    candidates.length === 0
      ? `nothing here could be told to be ${sought}`
      : `${listSome(
          candidates.map(({ folder }) => quote(folder)),
          5,
        )} each have ${sought}`;
  return [
    { reason, fix: `replace ${SOME_PATH} in the package ${quote(name)}, and give it a build if it has dependencies` },
  ];
}
