#!/usr/bin/env node
// From version 22, Node can keep compiled code between runs.
require("node:module").enableCompileCache?.();
require("../dist/cli.js");
