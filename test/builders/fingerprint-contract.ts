import { expect, test } from "vitest";
import { fingerprint, inputsAmong, projectOf } from "./support.ts";

/** For a builder: the files whose change must run it, some whose change must not, and options that count. */
export function testFingerprint({ pkg, inputs, others }, options) {
  test("moves with each input, and with nothing else", async () => {
    const files = { ...inputs, ...others };
    expect(await inputsAmong(projectOf(pkg, files), Object.keys(files))).toEqual(Object.keys(inputs));
  });

  test("is the same at another path, and differs by architecture", async () => {
    const here = await fingerprint(projectOf(pkg, { ...inputs, ...others }));
    expect(here).toBeDefined();
    expect(await fingerprint(projectOf(pkg, inputs))).toBe(here);
    expect(await fingerprint(projectOf({ ...pkg, architecture: "arm64" }, inputs))).not.toBe(here);
  });

  test.each(options)("%j is an input, and the timeout is not", async (option) => {
    const base = typeof pkg.build === "string" ? { use: pkg.build } : pkg.build;
    const withOption = (more) => fingerprint(projectOf({ ...pkg, build: { ...base, ...more } }, inputs));
    expect(await withOption(option)).not.toBe(await withOption({}));
    expect(await withOption({ timeout: 5 })).toBe(await withOption({}));
  });
}

/** Rows of `[package, files, error code]`. */
export function testRefusals(rows) {
  test.each(rows)("%j with %j is refused as %s before anything runs", async (pkg, files, code) => {
    await expect(fingerprint(projectOf(pkg, files))).rejects.toMatchObject({ code });
  });
}
