// What a runtime's Linux has.

const GLIBC_MINORS: readonly [runtimes: RegExp, minor: number][] = [
  [/^(provided|java8|go1\.x)$/, 17],
  [/^(python3\.(\d|10|11)|nodejs1\d\.x|java(11|17)|dotnet6|ruby3\.2|\w+\.al2)$/, 26],
];
const AMAZON_LINUX_2023_GLIBC = 34;

/** glibc, the compiler's libraries, and those that the system's own few programs bring. */
const IN_EVERY_SYSTEM = `
ld-linux-x86-64.so.2 ld-linux-aarch64.so.1 libanl.so.1 libbz2.so.1 libc.so.6 libcurl.so.4 libdl.so.2 libgcc_s.so.1
liblzma.so.5 libm.so.6 libmvec.so.1 libpthread.so.0 libresolv.so.2 librt.so.1 libsqlite3.so.0 libstdc++.so.6
libutil.so.1 libuuid.so.1 libxml2.so.2 libz.so.1`.split(/\s/);
const IN_2023 = ["libcrypt.so.2", "libcrypto.so.3", "libssl.so.3"];
const BEFORE_2023 = ["libcrypt.so.1", "libcrypto.so.10", "libnsl.so.1", "libssl.so.10"];

/** The minor version of glibc 2. For an unknown runtime, the newest that Lambda has. */
export function glibcOf(runtime: string | undefined): number {
  return GLIBC_MINORS.find(([runtimes]) => runtimes.test(runtime ?? ""))?.[1] ?? AMAZON_LINUX_2023_GLIBC;
}

export function hasLibrary(runtime: string | undefined, name: string): boolean {
  const own = glibcOf(runtime) === AMAZON_LINUX_2023_GLIBC ? IN_2023 : BEFORE_2023;
  return (
    [...IN_EVERY_SYSTEM, ...own, `lib${runtime}.so.1.0`].includes(name) ||
    (/^java/.test(runtime ?? "") && /^lib(jvm|java|jawt)\.so$/.test(name))
  );
}
