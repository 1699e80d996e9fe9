import { beforeAll, expect, test } from "vitest";
import { Project } from "../../rig/project.ts";
import { invoke } from "../builders/runtimes-support.ts";
import { shipOf } from "./support.ts";

const CORE = "com.amazonaws.services.lambda.runtime";
const handler = (name, body) => `import java.io.*; import java.util.*; import ${CORE}.*; public class ${name} ${body}`;
const loads = (name, statements) =>
  handler(name, `{ public ${name}() throws Exception { ${statements} } public void handleRequest() {} }`);

const SOURCES = {
  Context: `package ${CORE}; public interface Context { String getFunctionName(); LambdaLogger getLogger(); }`,
  LambdaLogger: `package ${CORE}; public interface LambdaLogger { void log(String line); }`,
  RequestHandler: `package ${CORE}; public interface RequestHandler<I, O> { O handleRequest(I input, Context context); }`,
  Beans: handler(
    "Beans",
    `implements RequestHandler<Beans.Event, Beans.Reply> {
      public record Item(String name, long count, java.time.Instant at) {}
      public static class Event { List<Item> records; public void setRecords(List<Item> all) { records = all; } }
      public record Reply(String function, Item first, String nothing) {}
      public Reply handleRequest(Event event, Context context) {
        context.getLogger().log("called");
        return new Reply(context.getFunctionName(), event.records.get(0), null);
      } }`,
  ),
  Streams: handler(
    "Streams",
    "{ public static void handleRequest(InputStream in, OutputStream out) throws IOException { in.transferTo(out); } }",
  ),
  Gone: "public class Gone {}",
  Throws: loads("Throws", 'System.getenv("LOG_LEVEL"); throw new IllegalStateException("broken");'),
  Lacks: loads("Lacks", "new Gone();"),
  Variable: loads("Variable", 'Integer.parseInt(System.getenv("POOL_SIZE"));'),
  Named: loads("Named", 'new java.net.Socket("db.invalid", 5432);'),
};

let classes;
beforeAll(async () => {
  const files = Object.entries(SOURCES).map(([name, text]) => [`${name}.java`, text]);
  const project = new Project(Object.fromEntries(files));
  await project.exec("javac", ["--release", "17", "-d", "out", "-cp", "out", ...files.map(([name]) => name)]);
  classes = project.remove("out/Gone.class").path("out");
});

const java = (handler, more = {}) => ({ source: classes, runtime: "java17", handler, ...more });

test("a handler is called with beans or streams, and a context", async () => {
  const { project } = await shipOf({ beans: java("Beans"), streams: java("Streams::handleRequest") });
  const call = (name, event, code = 0) => invoke(project, name, event, code);
  const first = { name: 'é "$1" \\ \n', count: 2 ** 40, at: "2026-01-01T00:00:00Z" };
  expect(await call("beans", { Records: [first], unknown: [{}] })).toEqual({ function: "beans", first });
  expect(await call("beans", { Records: [] }, 2)).toMatchObject({ errorType: "java.lang.IndexOutOfBoundsException" });
  expect(await call("streams", [1, { a: null }])).toEqual([1, { a: null }]);
});

test("test fails a handler for its own faults, and skips one for what this machine lacks", async () => {
  const { project } = await shipOf({
    ...Object.fromEntries(
      ["Beans", "Throws", "Lacks", "Variable", "Named"].map((name) => [name.toLowerCase(), java(name)]),
    ),
    core: java("Beans", { exclude: ["/com/"] }),
  });
  const { packages } = await project.json(["test"], { code: 2 });
  const because = (status, reason) => ({ status, reason: expect.stringContaining(reason) });
  expect(packages).toMatchObject({
    beans: { status: "ok" },
    throws: because("failed", "IllegalStateException: broken"),
    lacks: because("failed", "NoClassDefFoundError: Gone"),
    variable: because("skipped", "POOL_SIZE"),
    named: because("skipped", "db.invalid"),
    core: because("skipped", "aws-lambda-java-core"),
  });
});
