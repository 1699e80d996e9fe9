import { spawn } from "node:child_process";
import { baseEnv, cliPath } from "./environment.ts";
import { waitFor } from "./process.ts";

const ON_TERMINAL = `
import fcntl, os, pty, struct, sys, termios
def read(fd):
    fcntl.ioctl(fd, termios.TIOCSWINSZ, struct.pack("HHHH", 40, 160, 0, 0))
    return os.read(fd, 4096)
status = pty.spawn(["sh", "-c", 'echo; sleep 0.2; exec "$@"', "sh", *sys.argv[1:]], read)
sys.exit(os.waitstatus_to_exitcode(status) & 255)
`;

/** Runs the CLI on a pseudo-terminal. */
export function onTerminal(project, ...args) {
  const env = { ...baseEnv, NO_COLOR: "1", TERM: "xterm", ...project.env };
  const child = spawn("python3", ["-c", ON_TERMINAL, process.execPath, cliPath, ...args], { cwd: project.dir, env });
  const terminal = {
    screen: "",
    type: (keys) => child.stdin.write(keys),
    shows: (text) => waitFor(() => terminal.screen.includes(text), text),
    code: new Promise((resolve) => child.on("close", resolve)),
  };
  child.stdout.setEncoding("utf8").on("data", (text) => {
    terminal.screen += text;
  });
  return terminal;
}
