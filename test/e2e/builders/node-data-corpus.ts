/** Popular libraries that open the project's files for themselves, and tracers. */
export const DATA_VERSIONS = {
  "@apidevtools/swagger-parser": "13.0.0",
  "@electric-sql/pglite": "0.2.17",
  "@graphql-tools/graphql-file-loader": "8.1.24",
  "@graphql-tools/load": "8.1.21",
  "@graphql-tools/load-files": "7.0.1",
  "@grpc/proto-loader": "0.7.15",
  "@opentelemetry/api": "1.10.0",
  "@opentelemetry/instrumentation": "0.223.3",
  "@opentelemetry/instrumentation-pg": "0.76.0",
  casbin: "5.51.1",
  config: "4.4.1",
  convict: "6.2.5",
  "drizzle-orm": "0.45.4",
  ejs: "3.1.10",
  eta: "4.6.2",
  express: "4.22.3",
  "express-handlebars": "8.0.1",
  graphql: "16.16.0",
  i18n: "0.15.4",
  i18next: "26.7.2",
  "i18next-fs-backend": "2.7.3",
  knex: "3.3.0",
  liquidjs: "10.31.1",
  nconf: "0.13.0",
  nunjucks: "3.2.4",
  pg: "8.23.1",
  postgrator: "8.0.0",
  protobufjs: "7.6.6",
  pug: "3.0.4",
  umzug: "3.8.3",
  y18n: "5.0.8",
};

const render = (setUp, name) =>
  `const app = express(); ${setUp}; return new Promise((done, fail) => app.render("${name}", { a: 1 }, (error, html) => (error ? fail(error) : done(html))));`;
const SCHEMA = { "schema/query.graphql": "type Query { user: User }", "schema/user.graphql": "type User { id: ID }" };
const PROTOS = {
  "protos/shop.proto": 'syntax = "proto3"; import "money.proto"; message Order { Money total = 1; }',
  "protos/money.proto": 'syntax = "proto3"; message Money { int32 cents = 1; }',
};
const PG_IS_PATCHED =
  'const { default: pg } = await import("pg"); return pg.Client.prototype.query.__wrapped === true;';

/** By name: `[imports, the handler's body, what it returns, its files]`, each as the library's README has it. */
export const DATA_CORPUS = {
  config: [
    { config: "config" },
    'return [config.get("a"), config.get("b")];',
    [1, 2],
    { "config/default.json": '{ "a": 1 }', "config/local.cjs": "module.exports = { b: 2 };" },
  ],
  convict: [
    { convict: "convict" },
    'return convict({ a: { default: 0 } }).loadFile("./settings/" + (process.env.STAGE ?? "dev") + ".json").get("a");',
    1,
    { "settings/dev.json": '{ "a": 1 }' },
  ],
  nconf: [
    { nconf: "nconf" },
    'return nconf.file({ file: "config.json" }).get("a");',
    1,
    { "config.json": '{ "a": 1 }' },
  ],
  "nunjucks-views": [
    { nunjucks: "nunjucks" },
    'nunjucks.configure("views"); return nunjucks.render("index.html", { a: 1 });',
    "<p>1</p>",
    { "views/index.html": '{% include "p.html" %}', "views/p.html": "<p>{{ a }}</p>" },
  ],
  "express-views": [
    { express: "express" },
    render('app.set("view engine", "ejs")', "index"),
    "1",
    { "views/index.ejs": "<%= a %>" },
  ],
  "express-handlebars": [
    { express: "express", "{ engine }": "express-handlebars" },
    render('app.engine("handlebars", engine()).set("view engine", "handlebars").set("views", "./pages")', "home"),
    "[1]",
    { "pages/home.handlebars": "{{a}}", "pages/layouts/main.handlebars": "[{{{body}}}]" },
  ],
  "express-static": [
    { express: "express" },
    'const server = express().use(express.static("public")).listen(0, "127.0.0.1"); await new Promise((done) => server.once("listening", done)); return (await fetch(`http://127.0.0.1:${server.address().port}/js/app.js`)).text();',
    "alert(1)",
    { "public/js/app.js": "alert(1)" },
  ],
  "pug-file": [
    { pug: "pug" },
    'return pug.renderFile("template.pug", { a: 1 });',
    "<p>1</p>",
    { "template.pug": "include parts/p.pug", "parts/p.pug": "p= a" },
  ],
  eta: [
    { "{ Eta }": "eta" },
    'return new Eta({ views: "templates" }).render("./simple", { a: 1 });',
    "1",
    { "templates/simple.eta": "<%= it.a %>" },
  ],
  liquid: [
    { "{ Liquid }": "liquidjs" },
    'return new Liquid({ root: ["views/"], extname: ".liquid" }).renderFile("hello", { a: 1 });',
    "1",
    { "views/hello.liquid": "{{ a }}" },
  ],
  i18n: [
    { i18n: "i18n" },
    'i18n.configure({ locales: ["de"], defaultLocale: "de", directory: "./locales" }); return i18n.__("Hello");',
    "Hallo",
    { "locales/de.json": '{ "Hello": "Hallo" }' },
  ],
  i18next: [
    { i18next: "i18next", Backend: "i18next-fs-backend", path: "node:path" },
    'const t = await i18next.use(Backend).init({ lng: "de", backend: { loadPath: path.join(__dirname, "locales/{{lng}}/{{ns}}.json") } }); return t("hello");',
    "Hallo",
    { "locales/de/translation.json": '{ "hello": "Hallo" }' },
  ],
  y18n: [
    { y18n: "y18n" },
    'return y18n({ locale: "de" }).__("Hello");',
    "Hallo",
    { "locales/de.json": '{ "Hello": "Hallo" }' },
  ],
  "knex-migrations": [
    { knex: "knex" },
    'const { migrationSource } = knex({ client: "pg" }).migrate.config; const [first] = await migrationSource.getMigrations(); return (await migrationSource.getMigration(first)).up();',
    "up",
    { "migrations/1_users.cjs": 'exports.up = () => "up"; exports.down = () => {};' },
  ],
  umzug: [
    { "{ Umzug, memoryStorage }": "umzug" },
    'return (await new Umzug({ migrations: { glob: "migrations/*.cjs" }, storage: memoryStorage(), logger: undefined }).up()).map(({ name }) => name);',
    ["1.cjs"],
    { "migrations/1.cjs": "exports.up = async () => {};" },
  ],
  postgrator: [
    { Postgrator: "postgrator" },
    'const [first] = await new Postgrator({ migrationPattern: __dirname + "/sql/*", driver: "pg" }).getMigrations(); return first.getSql();',
    "select 1",
    { "sql/001.do.sql": "select 1" },
  ],
  drizzle: [
    { "{ drizzle }": "drizzle-orm/pglite", "{ migrate }": "drizzle-orm/pglite/migrator" },
    'const db = drizzle(); await migrate(db, { migrationsFolder: "./drizzle" }); return (await db.execute("select * from a")).rows;',
    [{ b: 1 }],
    {
      "drizzle/0.sql": "create table a as select 1 b",
      "drizzle/meta/_journal.json": '{ "entries": [{ "tag": "0", "when": 1 }] }',
    },
  ],
  "graphql-load-files": [
    { "{ loadFilesSync }": "@graphql-tools/load-files" },
    'return loadFilesSync("./**/*.graphql").length;',
    2,
    SCHEMA,
  ],
  "graphql-load": [
    { "{ loadSchema }": "@graphql-tools/load", "{ GraphQLFileLoader }": "@graphql-tools/graphql-file-loader" },
    'return String((await loadSchema("schema/*.graphql", { loaders: [new GraphQLFileLoader()] })).getType("User"));',
    "User",
    SCHEMA,
  ],
  "proto-imports": [
    { "{ loadSync }": "@grpc/proto-loader" },
    'return Object.keys(loadSync(__dirname + "/protos/shop.proto")).sort();',
    ["Money", "Order"],
    PROTOS,
  ],
  "protobuf-load": [
    { protobuf: "protobufjs" },
    'return (await protobuf.load("protos/shop.proto")).lookupType("Money").name;',
    "Money",
    PROTOS,
  ],
  openapi: [
    { SwaggerParser: "@apidevtools/swagger-parser" },
    'return (await SwaggerParser.dereference("openapi.yaml")).components.schemas.User.type;',
    "object",
    {
      "openapi.yaml":
        'openapi: 3.0.0\ninfo: { title: a, version: "1" }\npaths: {}\ncomponents: { schemas: { User: { $ref: ./schemas/user.yaml } } }',
      "schemas/user.yaml": "type: object",
    },
  ],
  casbin: [
    { "{ newEnforcer }": "casbin" },
    'return (await newEnforcer("model.conf", "policy.csv")).enforce("alice");',
    true,
    {
      "model.conf":
        "[request_definition]\nr = sub\n[policy_definition]\np = sub\n[policy_effect]\ne = some(where (p.eft == allow))\n[matchers]\nm = r.sub == p.sub",
      "policy.csv": "p, alice",
    },
  ],
  opentelemetry: [
    {
      "{ registerInstrumentations }": "@opentelemetry/instrumentation",
      "{ PgInstrumentation }": "@opentelemetry/instrumentation-pg",
    },
    `registerInstrumentations({ instrumentations: [new PgInstrumentation()] }); ${PG_IS_PATCHED}`,
    true,
    {},
  ],
};
