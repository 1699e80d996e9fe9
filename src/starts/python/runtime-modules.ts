/** What any of Python 3.8 to 3.14 has on Linux, from `sys.stdlib_module_names`, less the names that start with "_". */
const STANDARD_LIBRARY = new Set(
  `
abc aifc annotationlib antigravity argparse array ast asynchat asyncio asyncore atexit audioop base64 bdb binascii
binhex bisect builtins bz2 cProfile calendar cgi cgitb chunk cmath cmd code codecs codeop collections colorsys
compileall compression concurrent configparser contextlib contextvars copy copyreg crypt csv ctypes curses
dataclasses datetime dbm decimal difflib dis distutils doctest dummy_threading email encodings ensurepip enum errno
faulthandler fcntl filecmp fileinput fnmatch formatter fractions ftplib functools gc genericpath getopt getpass
gettext glob graphlib grp gzip hashlib heapq hmac html http idlelib imaplib imghdr imp importlib inspect io
ipaddress itertools json keyword lib2to3 linecache locale logging lzma mailbox mailcap marshal math mimetypes mmap
modulefinder multiprocessing netrc nis nntplib ntpath nturl2path numbers opcode operator optparse os ossaudiodev
parser pathlib pdb pickle pickletools pipes pkgutil platform plistlib poplib posix posixpath pprint profile pstats
pty pwd py_compile pyclbr pydoc pydoc_data pyexpat queue quopri random re readline reprlib resource rlcompleter
runpy sched secrets select selectors shelve shlex shutil signal site smtpd smtplib sndhdr socket socketserver spwd
sqlite3 sre_compile sre_constants sre_parse ssl stat statistics string stringprep struct subprocess sunau symbol
symtable sys sysconfig syslog tabnanny tarfile telnetlib tempfile termios textwrap this threading time timeit
tkinter token tokenize tomllib trace traceback tracemalloc tty turtle turtledemo types typing unicodedata unittest
urllib uu uuid venv warnings wave weakref webbrowser wsgiref xdrlib xml xmlrpc zipapp zipfile zipimport zlib
zoneinfo`.match(/\S+/g),
);

/** By the minor version that added or removed them. */
const ADDED = { 9: "graphlib zoneinfo", 11: "tomllib", 14: "annotationlib compression" };
const REMOVED = {
  9: "dummy_threading",
  10: "formatter parser symbol",
  11: "binhex",
  12: "asynchat asyncore distutils imp smtpd",
  13: "aifc audioop cgi cgitb chunk crypt imghdr lib2to3 mailcap nis nntplib ossaudiodev pipes sndhdr spwd sunau telnetlib uu xdrlib",
};

/** The AWS SDK with what it depends on, and the runtime's own client. */
export const ADDED_BY_LAMBDA: readonly string[] =
  "awslambdaric boto3 botocore dateutil jmespath s3transfer simplejson six snapshot_restore_py urllib3".split(" ");

/** Built into the interpreter, or loaded before the handler: no file can take their place. */
export const LOADED_FIRST: readonly string[] =
  "abc atexit builtins codecs collections encodings enum errno faulthandler functools gc importlib io itertools json logging marshal os posix pwd re site stat sys time traceback types warnings".split(
    " ",
  );

/** Whether `runtime`, or without one any Python, has the top-level module `name` in its standard library. */
function isStandardModule(name: string, runtime?: string): boolean {
  const minor = Number(runtime?.split(".")[1]);
  const isAbsent = minor < (versionIn(ADDED, name) ?? 0) || minor >= (versionIn(REMOVED, name) ?? Number.NaN);
  return STANDARD_LIBRARY.has(name) && !isAbsent;
}

export function isInEveryPython(name: string): boolean {
  return STANDARD_LIBRARY.has(name) && (versionIn(ADDED, name) ?? versionIn(REMOVED, name)) === undefined;
}

/** Whether a function can import the top-level module `name` without installing anything. */
export function isRuntimeModule(name: string, runtime?: string): boolean {
  return isStandardModule(name, runtime) || ADDED_BY_LAMBDA.includes(name);
}

function versionIn(table: Record<number, string>, name: string): number | undefined {
  const found = Object.entries(table).find(([, names]) => names.split(" ").includes(name));
  return found && Number(found[0]);
}
