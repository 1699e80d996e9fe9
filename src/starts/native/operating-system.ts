// What a runtime's Linux has.

const GLIBC_MINORS: readonly [runtimes: RegExp, minor: number][] = [
  [/^(provided|java8|go1\.x)$/, 17],
  [/^(python3\.(\d|10|11)|nodejs1\d\.x|java(11|17)|dotnet6|ruby3\.2|\w+\.al2)$/, 26],
];
const AMAZON_LINUX_2023_GLIBC = 34;

/** glibc, the compiler's libraries, and those that the system's own few programs bring. */
const SYSTEM_LIBRARY =
  /^(ld-linux.*|lib(c|m|dl|rt|pthread|util|resolv|anl|nsl|mvec|crypt|gcc_s|stdc\+\+|z|bz2|lzma|curl|xml2|uuid|sqlite3))\.so\.\d+$/;

/** The minor version of glibc 2. For an unknown runtime, the newest that Lambda has. */
export function glibcOf(runtime: string | undefined): number {
  return GLIBC_MINORS.find(([runtimes]) => runtimes.test(runtime ?? ""))?.[1] ?? AMAZON_LINUX_2023_GLIBC;
}

export function hasLibrary(runtime: string | undefined, name: string): boolean {
  const openssl = glibcOf(runtime) === AMAZON_LINUX_2023_GLIBC ? "3" : "10";
  const own = [`libssl.so.${openssl}`, `libcrypto.so.${openssl}`, `lib${runtime}.so.1.0`];
  return (
    SYSTEM_LIBRARY.test(name) ||
    own.includes(name) ||
    (/^java/.test(runtime ?? "") && /^lib(jvm|java|jawt)\.so$/.test(name))
  );
}
