// Deploys to staging, and then gives production the same bytes.
import { open, ShipError, type UpResult } from "lambda-ship";

const ship = await open({
  onEvent: (event) => {
    if (event.type === "warning") console.warn(`${event.message} [${event.code}]`);
  },
});

function requireLive(stack: string, { release, findings, status }: UpResult): void {
  if (status !== "live") throw new Error(`${stack} is ${status}: ${findings.map(({ message }) => message).join("; ")}`);
  console.log(`${stack} runs ${release}`);
}

try {
  const { packages } = await ship.preview({ stack: "staging" });
  for (const [name, { status }] of Object.entries(packages)) console.log(`${name}: ${status}`);

  const { release } = await ship.build({ stack: "staging" });
  if (release === null) throw new Error("Only a build of all of a stack's packages is a release.");
  requireLive("staging", await ship.up({ stack: "staging", release, yes: true }));

  await ship.promote({ from: "staging", to: "prod", release });
  requireLive("prod", await ship.up({ stack: "prod", release, yes: true }));
} catch (error) {
  if (!(error instanceof ShipError)) throw error;
  console.error(`${error.message} [${error.code}]\n${error.fix}`);
  process.exitCode = 1;
} finally {
  await ship.close();
}
