// A stand-in on loopback for as much of GitHub as the action uses: the comments of pull request 7, and downloads.
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";

const LOGINS = { "Bearer workflow-token": "github-actions[bot]", "Bearer app-token": "shipper[bot]" };
const ISSUES = "/repos/acme/shop/issues";

export async function startGitHub() {
  const github = { comments: [], downloads: {}, refusal: undefined };
  let lastId = 0;
  github.add = (login, body) => github.comments.push({ id: ++lastId, user: login && { login }, body });

  function answer(method, { pathname, searchParams }, login, { body }) {
    if (pathname in github.downloads) return [200, github.downloads[pathname]];
    if (!login) return [401, { message: "Bad credentials" }];
    if (pathname === "/graphql") return [200, { data: { viewer: { login } } }];
    if (method === "GET" && pathname === `${ISSUES}/7/comments`) {
      const size = Math.min(searchParams.get("per_page") ?? 30, 100);
      return [200, github.comments.slice((searchParams.get("page") - 1) * size).slice(0, size)];
    }
    if (github.refusal) return github.refusal;
    if (method === "POST" && pathname === `${ISSUES}/7/comments`) return [201, { id: github.add(login, body) }];
    // As on GitHub, a token that can write can change anyone's comment.
    const index = github.comments.findIndex(({ id }) => pathname === `${ISSUES}/comments/${id}`);
    if (index === -1) return [404, { message: "Not Found" }];
    if (method === "PATCH") return [200, Object.assign(github.comments[index], { body })];
    github.comments.splice(index, 1);
    return [204];
  }

  const server = createServer(async (request, response) => {
    const sent = JSON.parse((await text(request)) || "{}");
    const [status, reply] = answer(
      request.method,
      new URL(request.url, github.url),
      LOGINS[request.headers.authorization],
      sent,
    );
    response.writeHead(status).end(Buffer.isBuffer(reply) ? reply : JSON.stringify(reply));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  github.url = `http://127.0.0.1:${server.address().port}`;
  github.env = {
    GITHUB_SERVER_URL: github.url,
    GITHUB_API_URL: github.url,
    GITHUB_GRAPHQL_URL: `${github.url}/graphql`,
  };
  github.stop = () => server.close();
  return github;
}
