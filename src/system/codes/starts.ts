// Whether a package would start, and Node's dependencies.

export const ERRORS = {
  "addon-abi": "A Node addon is built for another version of Node than the runtime's.",
  "bootstrap-crlf": "`bootstrap` is a script with CRLF line ends.",
  "cannot-run-locally": "This machine cannot run the package.",
  "dependency-cycle": "Versions of an npm package depend on each other in a way that plain folders cannot hold.",
  "dependency-missing": "An imported npm package is not in the lockfile.",
  "entry-missing": "There is no file to bundle.",
  "esm-required": "A CommonJS bundle would have to require an ES module.",
  "foreign-binary": "The package has native code for another CPU or operating system.",
  "glibc-too-new": "A binary needs a newer glibc than the runtime has.",
  "handler-missing": "Neither the package nor its layers have the handler.",
  "handler-not-exported": "The handler's file does not export the handler.",
  "handler-unusable": "The handler is of a form that the runtime cannot call.",
  "install-script":
    "The function may need what an install script of the project makes, and `build.scripts` is not set.",
  "install-script-needed": "A dependency needs a file that its install script makes, and the script was not run.",
  "lockfile-lacks-platform": "The lockfile lacks a dependency's native code for Lambda's platform.",
  "package-empty": "A package has no files, or a layer has only a list of dependencies.",
  "python-abi": "A Python extension is built for another version of Python.",
  "runtime-mismatch": "The package's classes or libraries are for another version of the runtime.",
  "secret-bundled": "A bundle imports a file that may hold secrets.",
  "sibling-stale": "A workspace package that the bundle imports was built from older sources.",
  "sibling-unbuilt": "A workspace package that the bundle imports has not been built.",
  "syntax-error": "A Python file that the handler loads is not valid for the runtime's version.",
} as const;

export const WARNINGS = {
  "bundler-warning": "esbuild warned about the code.",
  "handler-not-exported": "The handler's file computes its exports, so it may lack the handler.",
  "install-script-skipped": "A dependency's install script was not run.",
  "library-missing": "A binary needs a library that is not in the package, its layers or the runtime.",
  "other-interpreter": "The handler ran on another version of Node, Python or Java than the runtime's.",
  "python-abi": "A Python extension is built for another version of Python, and the code may do without it.",
  "python-unchecked": "This machine has no Python that can read the handler's code.",
  "unlocked-dependencies": "No lockfile accounts for a dependency, so the package is bundled in every build.",
} as const;
