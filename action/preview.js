// Runs `lambda-ship preview` for action.yml, and shows it in the job's summary and on the pull request.
import { spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { appendFileSync, readFileSync, realpathSync } from "node:fs";
import { join, relative, resolve } from "node:path";
import { keepComment } from "./comment.js";

// Builders run the pull request's code, which gets no token from us.
const { INPUT_GITHUB_TOKEN: token, ...env } = process.env;
const pullRequest = JSON.parse(readFileSync(env.GITHUB_EVENT_PATH, "utf8")).pull_request;
const stacks = env.INPUT_STACK.split(/[\s,]+/).filter(Boolean);
const location = relative(realpathSync(env.GITHUB_WORKSPACE), resolve(env.INPUT_CONFIG));
const runUrl = `${env.GITHUB_SERVER_URL}/${env.GITHUB_REPOSITORY}/actions/runs/${env.GITHUB_RUN_ID}`;

function runPreview() {
  const args = [
    ...["preview", "--markdown", ...stacks.map((name) => `--stack=${name}`)],
    ...(env.INPUT_CONFIG ? [`--config=${env.INPUT_CONFIG}`] : []),
    ...(env.INPUT_VAR_FILE ? [`--var-file=${env.INPUT_VAR_FILE}`] : []),
  ];
  const child = spawn(join(env.INSTALL_HOME, "lambda-ship"), args, { env, stdio: ["ignore", "pipe", "pipe"] });
  const output = { stdout: "", stderr: "" };
  for (const stream of ["stdout", "stderr"]) {
    child[stream].setEncoding("utf8").on("data", (text) => {
      output[stream] += text;
      process[stream].write(text);
    });
  }
  return new Promise((done, fail) => {
    child.on("error", fail).on("close", (code) => done({ failed: code !== 0, ...output }));
  });
}

/** The same in each run of one preview, and different for any other preview of the pull request. */
function marker() {
  const job = env.INPUT_COMMENT_KEY || [env.GITHUB_WORKFLOW, env.GITHUB_JOB, env.INPUT_MATRIX];
  const subject = [job, location, stacks.toSorted(), env.LAMBDA_SHIP_STACK, env.TF_WORKSPACE];
  return `<!-- lambda-ship comment ${createHash("sha256").update(JSON.stringify(subject)).digest("hex").slice(0, 16)} -->`;
}

/** Says which preview this is, and of which commit. */
function footer() {
  const names = [location, env.TF_WORKSPACE, env.INPUT_COMMENT_KEY].filter(Boolean);
  const spans = names.map((name) => `\` ${name.slice(0, 200).replace(/[`\p{Cc}]/gu, " ")} \``);
  return `<sub>${[...spans, pullRequest?.head.sha ?? env.GITHUB_SHA, `[log](${runUrl})`].join(" · ")}</sub>`;
}

function annotate(level, message) {
  console.log(`::${level} title=lambda-ship::${message.replace(/[%\r\n]/g, encodeURIComponent)}`);
}

async function comment(text) {
  const { GITHUB_API_URL: apiUrl, GITHUB_GRAPHQL_URL: graphqlUrl, GITHUB_REPOSITORY: repository } = env;
  try {
    await keepComment({ apiUrl, graphqlUrl, token, repository, number: pullRequest.number }, marker(), text);
  } catch (error) {
    const summary = "The preview is in the job's summary.";
    if (!error.isDenied) {
      // An earlier comment may now describe other code, so the job must not pass.
      annotate("error", `The comment was not written. ${error.cause?.message ?? error.message}. Run the job again.`);
      process.exitCode = 1;
    } else if (isFromFork()) annotate("notice", `A fork's token cannot comment. ${summary}`);
    else annotate("warning", `The token cannot comment: give the job "pull-requests: write". ${summary}`);
  }
}

function isFromFork() {
  return pullRequest !== undefined && pullRequest.head.repo?.full_name !== env.GITHUB_REPOSITORY;
}

const { failed, stdout, stderr } = await runPreview();
if (failed && isFromFork() && stderr.includes("[no-credentials]")) {
  annotate("notice", "A fork's pull request gets no AWS credentials, so it has no preview.");
} else {
  if (failed) process.exitCode = 1;
  // A failure replaces the last preview too. Its details stay in the log, where GitHub masks secrets.
  const text = `${stdout.trim() || "### Lambda code\n\n**The preview failed.** The log says why."}\n\n${footer()}`;
  appendFileSync(env.GITHUB_STEP_SUMMARY, `${text}\n`);
  if (pullRequest) await comment(text);
}
