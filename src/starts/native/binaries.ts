import { CRLF_SCRIPT } from "../../archive/file-format.ts";
import type { Architecture } from "../../aws/lambda/runtimes.ts";

export interface SniffedFile {
  path: string;
  format: string;
}

const PLATFORM_WORDS =
  /(?<![a-z0-9])(x86[_-]64|x64|amd64|aarch_?64|arm64|armv?\d*l?|armhf|ia32|i[36]86|x86|ppc64(le)?|s390x?|riscv64|loong(arch)?64|mips\w*|universal2?|linux(musl)?|darwin|mac(os)?x?|osx|win(32|64|dows)?|android|freebsd|openbsd|sunos|musl|glibc|gnu(eabihf)?|msvc)(?![a-z0-9])/gi;
const SYSTEM_WORDS =
  /(?<![a-z])((linux)?musl(?!linux)|alpine|debian|ubuntu|rhel|centos|android|(free|open|net)bsd|sunos)(?![a-z])/i;
const LOADED_BY_RUNTIME = /\.(node|pyd|dylib|so(\.\d+)*)$|^bootstrap$/;
// An optional dependency that npm installs on macOS only, and that nothing loads elsewhere.
const HARMLESS = /(^|\/)fsevents\.node$/;

/** The binaries that the function would fail on: those for another platform, with no build for its own beside them. */
export function findForeignBinaries<File extends SniffedFile>(files: readonly File[], cpu: Architecture): File[] {
  const binaries = files.filter(({ format }) => format !== "" && format !== CRLF_SCRIPT);
  const own = binaries.filter(({ format }) => format === `linux-${cpu}`);
  const ownStems = new Set(own.map(({ path }) => stemOf(path)));
  const ownOwners = new Set(own.map(({ path }) => ownerOf(path)));

  return binaries.filter(({ path, format }) => {
    if (format === `linux-${cpu}` || HARMLESS.test(path) || isFixture(path) || ownStems.has(stemOf(path))) return false;
    const isLoaded = LOADED_BY_RUNTIME.test(path);
    // .NET assemblies and pip's launchers are Windows files that belong in working packages.
    if (format === "windows" && !isLoaded) return false;
    // A path that names its platform is one of a set that the code chooses from.
    const namesPlatform = path.search(PLATFORM_WORDS) !== -1;
    return !(namesPlatform && (!isLoaded || ownOwners.has(ownerOf(path))));
  });
}

/** Those of `binaries` that are faulty, less the ones that the code passes over for a sound build of the same thing. */
export function withoutAlternatives<File extends { path: string }>(
  binaries: readonly File[],
  isFaulty: (file: File) => boolean,
): File[] {
  const sound = binaries.filter((file) => !isFaulty(file));
  const stems = new Set(sound.map(({ path }) => stemOf(path)));
  const owners = new Set(sound.map(({ path }) => ownerOf(path)));
  return binaries.filter(isFaulty).filter(({ path }) => {
    const namesSystem = SYSTEM_WORDS.test(path);
    return !stems.has(stemOf(path)) && !(namesSystem && (owners.has(ownerOf(path)) || !LOADED_BY_RUNTIME.test(path)));
  });
}

/** Whether `path` is there for somebody's tests or examples. */
export function isFixture(path: string): boolean {
  return /(^|\/)(tests?|__tests__|(__)?fixtures?(__)?|test_?data|examples?)\//.test(path);
}

function withoutPlatform(path: string): string {
  return path.replace(PLATFORM_WORDS, "").replace(/[-_.+]+/g, "");
}

function stemOf(path: string): string {
  return withoutPlatform(path.replace(/\.(node|pyd|dll|exe|dylib|so(\.\d+)*)$/, ""));
}

/** The dependency that ships a file: its npm package, or else its top folder. */
function ownerOf(path: string): string {
  const owner = /.*node_modules\/((?:@[^/]+\/)?[^/]+)/.exec(path) ?? /^(?:python\/)?([^/]+)/.exec(path);
  return withoutPlatform(owner?.[1] ?? path);
}
