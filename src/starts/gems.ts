import { posix } from "node:path";
import type { InspectedFile } from "../archive/manifest/inspector.ts";
import { bytesOf } from "../archive/read-file.ts";
import { decodeText } from "../system/files/read.ts";
import { quote } from "../system/text.ts";
import type { Examination } from "./examination.ts";
import { INSTALL_GEMS } from "./layer-content.ts";

// Only a line without indentation or a condition always runs. In a Gemfile that leaves out the groups for development.
const REQUIRE = /^require(_relative)?[ (]+["']([^"'#]+)["']\)?[ \t]*(?:#.*)?$/gm;
const GEM = /^gem[ (]+["']([\w.-]+)["'](?!.*\b(?:groups?|platforms?|path|if|unless)\b)/gm;
/** The SDK, and the gems that come with Ruby itself. */
const IN_RUNTIME =
  /^(aws[-_].*|jmespath|abbrev|base64|benchmark|bigdecimal|bundler|cgi|csv|date|delegate|did_you_mean|digest|drb|english|erb|etc|fcntl|fiddle|fileutils|find|forwardable|getoptlong|io-.*|ipaddr|irb|json|logger|matrix|minitest|mutex_m|net-(ftp|http|imap|pop|protocol|smtp)|nkf|observer|open3|open-uri|openssl|optparse|ostruct|pathname|pp|prime|prism|pstore|psych|racc|rake|rdoc|readline|reline|resolv|rexml|rinda|rss|securerandom|set|shellwords|singleton|stringio|strscan|syslog|tempfile|test-unit|time|timeout|tmpdir|tsort|uri|weakref|yaml|zlib)$/;

/** For a function without layers: refuses code that loads a gem which its Gemfile lists and nothing has installed. */
export function checkGems(exam: Examination, handlerFile: InspectedFile): void {
  const files = new Map(exam.entries.filter(({ kind }) => kind === "file").map((file) => [file.path, file]));
  const gemfile = files.get("Gemfile");
  if (gemfile === undefined) return;
  const paths = [...files.keys()];
  const absent = [...textOf(gemfile).matchAll(GEM)]
    .map(([, gem]) => gem as string)
    .filter((gem) => !IN_RUNTIME.test(gem) && !paths.some((path) => path.includes(`/gems/${gem}-`)));
  const reached = new Set(absent.length > 0 ? [handlerFile] : []);
  for (const file of reached) {
    const text = textOf(file);
    let gem = /^Bundler\.require\b/m.test(text) ? absent[0] : undefined;
    for (const [, isRelative, name = ""] of text.matchAll(REQUIRE)) {
      const wanted = `${name.replace(/\.rb$/, "")}.rb`;
      const own = files.get(posix.join(isRelative ? posix.dirname(file.path) : "", wanted));
      if (own) reached.add(own);
      else if (!isRelative && !paths.some((path) => path.endsWith(`/${wanted}`)))
        gem ??= absent.find((each) => [name, name.split("/")[0] as string].map(plain).includes(plain(each)));
    }
    if (gem === undefined) continue;
    exam.refuse({
      code: "import-missing",
      message: `${quote(file.path)} loads the gem ${quote(gem)}, which the Gemfile lists and nothing installs`,
      fix: `${INSTALL_GEMS}; if a layer has it, list that under layers, or write layers: [external]`,
    });
  }
}

function textOf(file: InspectedFile): string {
  return decodeText(bytesOf(file))
    .replaceAll("\r\n", "\n")
    .replace(/^=begin[\s\S]*?^=end|^__END__$[\s\S]*/gm, "");
}

/** The gem "activesupport" is required as "active_support", and "ruby-kafka" as "kafka". */
function plain(name: string): string {
  return name.toLowerCase().replace(/^ruby-|-ruby$|[-_/]/g, "");
}
