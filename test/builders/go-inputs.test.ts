import { testFingerprint, testRefusals } from "./fingerprint-contract.ts";

const go = {
  pkg: { build: "go" },
  inputs: {
    "go.work": "use (\n\t. // here\n\t./tools\n)\n",
    "go.mod": 'module "example.com/shop"\nreplace (\n\texample.com/lib v1.0.0 => ./fork\n\ta => b v1.0.0\n)\n',
    "go.sum": "",
    "api/main.go":
      'package main\nimport (\n\t// (why)\n\tdb "example.com/shop/db"\n\t"example.com/lib/x"\n)\n//go:embed all:static t/*.html\n',
    "api/static/a/b.css": "",
    "api/t/a.html": "",
    "db/db.go": 'package db\nimport "example.com/tools"\nimport "example.com/third"\n',
    "tools/go.mod": "module example.com/tools\n",
    "tools/t.go": "",
    "fork/go.mod": "",
    "fork/x/x.go": "",
    "vendor/modules.txt": "",
    "vendor/example.com/third/t.go": "",
  },
  others: { "api/main_test.go": "", "api/t/a.md": "", "worker/main.go": "", "db/sub/s.go": "", "main.tf": "" },
};

testFingerprint(go, [{ tags: ["prod"] }, { ldflags: "-X main.a=1" }]);

testRefusals([
  [
    { build: "go" },
    { "api/go.mod": "", "api/a.go": "//go:embed all:static\n", "api/static/.env": "" },
    "embed-excluded",
  ],
  [{ source: { from: "api", to: "lib" }, build: "go" }, { "api/go.mod": "" }, "build-options"],
  [{ build: "go" }, { "api/main.go": "" }, "go-module-missing"],
  [{ build: { use: "go", output: "../x" } }, { "api/go.mod": "" }, "build-options"],
]);
