// Stands in for node:child_process in the CLI's own bundle: commander loads it at every start, and we never make it spawn.
// biome-ignore lint/style/useNodejsImportProtocol: the other name leads back here
exports.spawn = (...args) => require("child_process").spawn(...args);
