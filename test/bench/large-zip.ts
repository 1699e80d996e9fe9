import { randomBytes } from "node:crypto";
import { connect, createServer } from "node:net";
import { cliPath } from "../rig/environment.ts";
import { listen, startMinio } from "../rig/servers.ts";
import { createShop } from "../rig/shop.ts";
import { base64Sha256 } from "../rig/zip.ts";
import { measure, megabytes, seconds } from "./measure.ts";

const SIZE = 200e6;
const RESET_EVERY = 50e6;

/** A cold build of incompressible files, over a link that drops every connection after each 50 MB. */
export async function benchLargeZip(workload) {
  const minio = await startMinio();
  const sockets = new Set();
  let sent = 0;
  const link = createServer((client) => {
    const server = connect(Number(new URL(minio.url).port), "127.0.0.1");
    sockets.add(client.on("error", () => {}).on("close", () => server.destroy()));
    client.pipe(server.on("error", () => client.destroy())).pipe(client);
    client.on("data", ({ length }) => {
      const isDue = Math.floor(sent / RESET_EVERY) < Math.floor((sent + length) / RESET_EVERY);
      sent += length;
      if (isDue)
        for (const socket of sockets) if (sockets.delete(socket) && !socket.destroyed) socket.resetAndDestroy();
    });
  });
  try {
    const { project } = await createShop(minio, {
      env: { AWS_ENDPOINT_URL: `http://127.0.0.1:${await listen(link)}` },
    });
    const count = Number.parseInt(workload, 10);
    for (let index = 0; index < count; index++) project.write({ [`api/${index}.bin`]: randomBytes(SIZE / count) });
    const result = await measure(project, "node", [cliPath, "build"]);
    const { api } = project.tfvars();
    if (base64Sha256(await minio.download(api)) !== api.source_code_hash) throw new Error("the stored zip is damaged");
    const resets = Math.floor(sent / RESET_EVERY);
    return { workload, time: seconds(result), resets, sent: megabytes(sent), "peak memory": megabytes(result.bytes) };
  } finally {
    link.close();
    await minio.stop();
  }
}
