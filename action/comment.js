// Keeps one comment on a pull request up to date, through GitHub's API.

const PAGE_SIZE = 100;

export class GitHubError extends Error {
  constructor(request, status, reason) {
    super(`GitHub answered ${request} with ${status}: ${reason}`);
    this.isDenied = [403, 404].includes(status) && !/rate limit/i.test(reason);
  }
}

/** Writes `text` to the comment that has `marker` and that the token's owner wrote, or to a new one. */
export async function keepComment({ apiUrl, graphqlUrl, token, repository, number }, marker, text) {
  const issues = `${apiUrl}/repos/${repository}/issues`;
  const send = (method, url, body) => request(token, method, url, body);

  // REST cannot name the owner of an app's token, which a workflow's token is.
  const { data, errors } = await send("POST", graphqlUrl, { query: "{ viewer { login } }" });
  if (!data?.viewer) throw new Error(`GitHub did not name the token's owner: ${errors?.[0]?.message}`);
  const logins = [data.viewer.login, `${data.viewer.login}[bot]`];

  const own = [];
  for (let page = 1, isLast = false; !isLast; page++) {
    const comments = await send("GET", `${issues}/${number}/comments?per_page=${PAGE_SIZE}&page=${page}`);
    // Anyone can copy the marker, and all the workflows of a repository comment under one name.
    own.push(...comments.filter(({ user, body }) => logins.includes(user?.login) && body?.startsWith(marker)));
    isLast = comments.length < PAGE_SIZE;
  }

  const body = `${marker}\n${text}`;
  const [first, ...copies] = own;
  if (first === undefined) await send("POST", `${issues}/${number}/comments`, { body });
  else if (first.body !== body) await send("PATCH", `${issues}/comments/${first.id}`, { body });
  // Two runs that start together each add a comment.
  for (const { id } of copies) await send("DELETE", `${issues}/comments/${id}`);
}

async function request(token, method, url, body) {
  const response = await fetch(url, {
    method,
    headers: {
      accept: "application/vnd.github+json",
      authorization: `Bearer ${token}`,
      "content-type": "application/json",
      "user-agent": "lambda-ship",
    },
    body: body && JSON.stringify(body),
    signal: AbortSignal.timeout(30_000),
  });
  const text = await response.text();
  if (!response.ok) throw new GitHubError(`${method} ${new URL(url).pathname}`, response.status, text.slice(0, 300));
  return text && JSON.parse(text);
}
