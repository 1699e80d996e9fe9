// Stands in for node:child_process in the CLI's own bundle: commander loads it at every start, and we never make it spawn.
exports.spawn = (...args) => require("child_process").spawn(...args);
