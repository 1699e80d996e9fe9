import { readdirSync, readFileSync } from "node:fs";
import { createServer, request } from "node:http";
import { join } from "node:path";
import { rigDir } from "../../rig/environment.ts";
import { listen } from "../../rig/servers.ts";
import { readZip } from "../../rig/zip.ts";
import { machine, startIndex, wheel } from "./support.ts";

const tools = join(rigDir, "tools/python");
export const POETRY = join(tools, "managers/bin/poetry");
export const PDM = join(tools, "managers/bin/pdm");
export const PIPENV = join(tools, "pipenv/bin/pipenv");

export const POETRY_BACKEND = '[build-system]\nrequires = ["poetry-core"]\nbuild-backend = "poetry.core.masonry.api"\n';

export function poetryCore() {
  const [name] = readdirSync(join(tools, "wheels"));
  return { [name]: readFileSync(join(tools, "wheels", name)) };
}

/** A machine whose tools find a closed port wherever they would fall back to PyPI. */
export function offlineMachine(more = {}) {
  return machine({
    HTTPS_PROXY: "http://127.0.0.1:1",
    UV_HTTP_RETRIES: "0",
    PIP_RETRIES: "0",
    PDM_CHECK_UPDATE: "false",
    POETRY_KEYRING_ENABLED: "false",
    POETRY_VIRTUALENVS_CREATE: "false",
    VIRTUALENV_NO_PERIODIC_UPDATE: "1",
    ...more,
  });
}

/** An index whose `asked()` gives the packages that were looked up since it was last called. */
export async function startWatchedIndex(files) {
  const index = await startIndex(files);
  const paths = [];
  const front = createServer((incoming, response) => {
    paths.push(incoming.url);
    const forward = request(index.url + incoming.url, { method: incoming.method, headers: incoming.headers }, (reply) =>
      reply.pipe(response.writeHead(reply.statusCode, reply.headers)),
    );
    incoming.pipe(forward);
  });
  const url = `http://127.0.0.1:${await listen(front)}`;
  const asked = () => [...new Set(paths.splice(0).flatMap((path) => /simple\/([^/]+)/.exec(path)?.[1] ?? []))].sort();
  const stop = () => {
    front.close().closeAllConnections();
    index.stop();
  };
  return { url, asked, stop };
}

/** A wheel with the one module `name`, which holds `text`. */
export function moduleWheel(name, version, text = version, options = {}) {
  return wheel(name, version, { [`${name}.py`]: text }, options);
}

/** Path → text of the code in a package's zip. */
export async function codeIn(project, name) {
  const entries = Object.entries(await readZip(project.zip(name))).filter(([path]) => !path.includes(".dist-info/"));
  return Object.fromEntries(entries.map(([path, { text }]) => [path, text]));
}
