import { expect, test } from "vitest";
import { build, projectOf } from "./support.ts";

test.each([
  ["python3.13", "util.py", "python/util.py"],
  ["python3.13", "lib/util.py", "python/lib/util.py"],
  ["python3.13", "python/util.py", "python/util.py"],
  ["python3.13", "bin/ffmpeg", "bin/ffmpeg"],
  ["python3.13", "lib/libpq.so.5", "lib/libpq.so.5"],
  ["nodejs22.x", "util/index.js", "nodejs/node_modules/util/index.js"],
  ["nodejs22.x", "node_modules/a/index.js", "nodejs/node_modules/a/index.js"],
  ["nodejs22.x", "nodejs/util.js", "nodejs/util.js"],
  ["java21", "a.jar", "java/lib/a.jar"],
  ["java21", "lib/a.jar", "java/lib/a.jar"],
  ["ruby3.4", "a.rb", "ruby/lib/a.rb"],
  ["ruby3.4", "vendor/bundle/ruby/3.4.0/gems/a-1/lib/a.rb", "ruby/gems/3.4.0/gems/a-1/lib/a.rb"],
  ["provided.al2023", "extensions/agent", "extensions/agent"],
  [undefined, "util.py", "util.py"],
])("a %s layer holds %s as %s", async (runtime, path, placed) => {
  expect(Object.keys(await build(projectOf({ layer: true, runtime }, { [`api/${path}`]: "" })))).toEqual([placed]);
});

test("executable goes by the path in the layer", async () => {
  const project = projectOf({ layer: true, runtime: "python3.13", executable: ["/python/run"] }, { "api/run": "" });
  expect(await build(project)).toEqual({ "python/run*": "" });
});
