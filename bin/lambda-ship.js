#!/usr/bin/env node
// For a Node other than the one that made the bytecode: from version 22, it keeps compiled code itself.
require("node:module").enableCompileCache?.();
require("./precompiled.js").load("cli.js");
