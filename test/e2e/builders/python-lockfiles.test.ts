import { expect, test } from "vitest";
import { walkPoetryLock } from "../../../src/builders/python/lockfiles/poetry-graph.ts";
import { markerValues, platformOf } from "../../../src/builders/python/platform.ts";
import { holds } from "../../../src/builders/python/requirements/markers.ts";
import { succeed } from "../../rig/process.ts";

const platform = platformOf({ runtime: "python3.11", architecture: "arm64", handler: undefined, layer: false });

test("markers hold where pip says that they do", async () => {
  const simple = [
    ...["<", "<=", "==", "!=", ">=", ">", "~="].flatMap((operator) =>
      ["python_version", "python_full_version"].flatMap((name) =>
        ["3.9", "3.11", "3.11.3"].map((version) => `${name} ${operator} '${version}'`),
      ),
    ),
    ...['python_full_version == "3.11.*"', '"3.12" > python_version', 'python_version in "3.10 3.11"'],
    ...['"arm" not in platform_machine', 'sys_platform != "win32"', 'os.name == "nt"', 'extra == "My_Extra"'],
  ];
  const [a, b, c] = simple.slice(-3);
  const markers = [...simple, `${a} or ${b} and ${b}`, `(${a} or ${c}) and ${b}`];
  const script = `import json, sys
from pip._vendor.packaging.markers import Marker
print(json.dumps({m: Marker(m).evaluate(json.loads(sys.argv[1])) for m in sys.argv[2:]}))`;
  const values = JSON.stringify({ ...markerValues(platform), extra: "my-extra" });
  expect(
    Object.fromEntries(markers.map((marker) => [marker, holds(marker, platform, { extras: ["my-extra"] })])),
  ).toEqual(JSON.parse(await succeed("python3", ["-c", script, values, ...markers])));
});

test("a lockfile of Poetry 1 is followed through its markers, extras and split versions", () => {
  const dependencies = {
    socks: { version: "*", optional: true, markers: 'extra == "socks"' },
    unused: { version: "*", optional: true },
    color: { version: "*", markers: 'sys_platform == "win32"' },
    pool: [
      { version: ">=1,<2", markers: 'python_version < "3.12"' },
      { version: "^2", markers: 'python_version >= "3.12"' },
    ],
  };
  const locked = [
    { name: "http", version: "1.0", dependencies, extras: { socks: ["Socks (>=1)"] } },
    ...["socks", "unused", "color", "pool", "devtool"].map((name) => ({ name, version: "1.0" })),
    { name: "pool", version: "2.0" },
  ];
  const poetry = {
    dependencies: { python: "^3.9", pool: "*", http: { version: "^1", extras: ["socks"] } },
    group: { dev: { dependencies: { devtool: "*" } } },
  };
  const chosen = walkPoetryLock(locked, poetry, { extras: [], groups: ["main"] }, platform);
  expect(chosen.map(({ name, version }) => `${name} ${version}`)).toEqual(["http 1.0", "socks 1.0", "pool 1.0"]);
});
