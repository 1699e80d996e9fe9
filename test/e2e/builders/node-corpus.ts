/** Popular packages that are known to be hard to bundle. */
export const VERSIONS = {
  "@electric-sql/pglite": "0.2.17",
  "@grpc/grpc-js": "1.14.7",
  "@grpc/proto-loader": "0.7.15",
  "@libsql/client": "0.14.0",
  "@napi-rs/canvas": "0.1.100",
  "@nestjs/common": "10.4.22",
  "@nestjs/core": "10.4.22",
  "@node-rs/argon2": "2.2.2",
  "@resvg/resvg-js": "2.6.2",
  ajv: "8.21.0",
  argon2: "0.44.0",
  bcrypt: "6.0.0",
  bunyan: "1.8.15",
  ejs: "3.1.10",
  express: "4.22.3",
  fastify: "4.29.1",
  "geoip-country": "4.2.262",
  handlebars: "4.7.10",
  esbuild: "0.28.2",
  jimp: "0.22.12",
  jsdom: "24.1.3",
  knex: "3.3.0",
  "libsodium-wrappers": "0.7.15",
  lightningcss: "1.33.0",
  mongodb: "6.22.0",
  mysql2: "3.27.0",
  nunjucks: "3.2.4",
  "pdf-lib": "1.17.1",
  "pdf-parse": "1.1.1",
  pdfkit: "0.15.2",
  pg: "8.23.1",
  pino: "9.14.0",
  "pino-pretty": "11.3.0",
  piscina: "4.9.4",
  protobufjs: "7.6.6",
  pug: "3.0.4",
  "re2-wasm": "1.0.2",
  "reflect-metadata": "0.2.2",
  rxjs: "7.8.2",
  sequelize: "6.37.8",
  sharp: "0.33.5",
  "sql.js": "1.17.0",
  ssh2: "2.0.0",
  svgo: "3.3.5",
  tiktoken: "1.0.22",
  typeorm: "0.3.31",
  winston: "3.19.0",
};

/** By name: `[imports, the handler's body, what it returns]`. An import is `name: specifier` or `"{ names }": specifier`. */
export const CORPUS = {
  sharp: [
    { sharp: "sharp" },
    `const image = sharp({ create: { width: 2, height: 2, channels: 3, background: "red" } });
    return (await image.png().toBuffer({ resolveWithObject: true })).info.format;`,
    "png",
  ],
  pdfkit: [
    { Pdf: "pdfkit" },
    `const doc = new Pdf(); doc.text("x"); doc.end(); return doc.read(4).toString();`,
    "%PDF",
  ],
  pino: [
    { pino: "pino", fs: "node:fs" },
    `const options = { destination: "log.txt", colorize: false, sync: true };
    const transport = pino.transport({ target: "pino-pretty", options });
    pino(transport).info("hello");
    await new Promise((done) => transport.once("ready", done));
    transport.flushSync();
    return /INFO.*(hello)/.exec(fs.readFileSync("log.txt", "utf8"))[1];`,
    "hello",
  ],
  nest: [
    { _: "reflect-metadata", "{ NestFactory }": "@nestjs/core", "{ Injectable, Module }": "@nestjs/common" },
    `@Injectable() class Clock { now() { return "noon"; } }
    @Injectable() class Api { constructor(public clock: Clock) {} }
    @Module({ providers: [Clock, Api] }) class App {}
    return (await NestFactory.createApplicationContext(App, { logger: false })).get(Api).clock.now();`,
    "noon",
  ],
  bcrypt: [{ bcrypt: "bcrypt" }, `return bcrypt.compare("a", await bcrypt.hash("a", 4));`, true],
  argon2: [{ argon2: "argon2" }, `return argon2.verify(await argon2.hash("a"), "a");`, true],
  "node-rs": [{ "{ hash, verify }": "@node-rs/argon2" }, `return verify(await hash("a"), "a");`, true],
  canvas: [
    { "{ createCanvas }": "@napi-rs/canvas" },
    `return createCanvas(2, 2).toBuffer("image/png").toString("latin1", 1, 4);`,
    "PNG",
  ],
  resvg: [
    { "{ Resvg }": "@resvg/resvg-js" },
    `return new Resvg('<svg xmlns="http://www.w3.org/2000/svg" width="3" height="2"/>').render().width;`,
    3,
  ],
  jimp: [{ Jimp: "jimp" }, `return Jimp.measureText(await Jimp.loadFont(Jimp.FONT_SANS_8_BLACK), "x") > 0;`, true],
  "pdf-lib": [
    { "{ PDFDocument }": "pdf-lib" },
    `const doc = await PDFDocument.create(); doc.addPage().drawText("x");
    return Buffer.from(await doc.save()).toString("latin1", 0, 4);`,
    "%PDF",
  ],
  pg: [
    { pg: "pg" },
    `return new pg.Client({ host: "127.0.0.1", port: 1 }).connect().catch((error) => error.code);`,
    "ECONNREFUSED",
  ],
  mysql2: [
    { mysql: "mysql2/promise" },
    `return mysql.createConnection({ host: "127.0.0.1", port: 1 }).catch((error) => error.code);`,
    "ECONNREFUSED",
  ],
  mongodb: [
    { "{ MongoClient }": "mongodb" },
    `const client = new MongoClient("mongodb://127.0.0.1:1", { serverSelectionTimeoutMS: 50 });
    return client.connect().catch((error) => error.name);`,
    "MongoServerSelectionError",
  ],
  knex: [
    { knex: "knex" },
    `const db = knex({ client: "pg", connection: { host: "127.0.0.1", port: 1 } });
    return db("orders").select().catch((error) => error.code);`,
    "ECONNREFUSED",
  ],
  sequelize: [
    { "{ Sequelize }": "sequelize" },
    `return new Sequelize("postgres://127.0.0.1:1/a").authenticate().catch((error) => error.name);`,
    "SequelizeConnectionRefusedError",
  ],
  typeorm: [
    { "{ Column, DataSource, Entity, PrimaryGeneratedColumn }": "typeorm" },
    `@Entity() class User { @PrimaryGeneratedColumn() id: number; @Column() name: string; }
    const source = await new DataSource({ type: "sqljs", entities: [User], synchronize: true }).initialize();
    await source.getRepository(User).save({ name: "ada" });
    return (await source.query("select name from user"))[0].name;`,
    "ada",
  ],
  sqljs: [{ init: "sql.js" }, `return new (await init()).Database().exec("select 42")[0].values[0][0];`, 42],
  pglite: [
    { "{ PGlite }": "@electric-sql/pglite" },
    `return (await new PGlite().query("select 42 as n")).rows[0].n;`,
    42,
  ],
  libsql: [
    { "{ createClient }": "@libsql/client" },
    `return (await createClient({ url: ":memory:" }).execute("select 42 as n")).rows[0].n;`,
    42,
  ],
  grpc: [
    { "* as grpc": "@grpc/grpc-js", "{ loadSync }": "@grpc/proto-loader" },
    `const { Echo } = grpc.loadPackageDefinition(loadSync(__dirname + "/echo.proto"));
    const server = new grpc.Server();
    server.addService(Echo.service, { say: (call, reply) => reply(null, call.request) });
    const port = await new Promise((done) => server.bindAsync("127.0.0.1:0", grpc.ServerCredentials.createInsecure(), (_, port) => done(port)));
    const client = new Echo("127.0.0.1:" + port, grpc.credentials.createInsecure());
    return new Promise((done) => client.say({ text: "hi" }, (_, reply) => done(reply.text)));`,
    "hi",
  ],
  protobufjs: [
    { protobuf: "protobufjs" },
    `const Text = (await protobuf.load(__dirname + "/echo.proto")).lookupType("Text");
    return String(Text.decode(Text.encode({ id: "9007199254740993" }).finish()).id);`,
    "9007199254740993",
  ],
  winston: [
    { winston: "winston", "{ PassThrough }": "node:stream" },
    `const stream = new PassThrough();
    winston.createLogger({ format: winston.format.simple(), transports: [new winston.transports.Stream({ stream })] }).info("hi");
    return new Promise((done) => stream.once("data", (line) => done(String(line).trim())));`,
    "info: hi",
  ],
  bunyan: [
    { bunyan: "bunyan" },
    `const stream = new bunyan.RingBuffer();
    bunyan.createLogger({ name: "a", streams: [{ type: "raw", stream }] }).info("hi"); return stream.records[0].msg;`,
    "hi",
  ],
  tiktoken: [{ "{ get_encoding }": "tiktoken" }, `return get_encoding("gpt2").encode("hello world").length;`, 2],
  sodium: [
    { sodium: "libsodium-wrappers" },
    `await sodium.ready; return sodium.crypto_generichash(16, "a").length;`,
    16,
  ],
  handlebars: [{ handlebars: "handlebars" }, `return handlebars.compile("{{a}}!")({ a: 1 });`, "1!"],
  ejs: [{ ejs: "ejs" }, `return ejs.renderFile(__dirname + "/views/page.ejs", { a: 1 });`, "<p>1</p>"],
  pug: [{ pug: "pug" }, `return pug.renderFile(__dirname + "/views/page.pug", { a: 1 });`, "<p>1</p>"],
  nunjucks: [
    { nunjucks: "nunjucks" },
    `return nunjucks.configure(__dirname + "/views").render("page.njk", { a: 1 });`,
    "<p>1</p>",
  ],
  express: [
    { express: "express" },
    `const app = express().set("views", __dirname + "/views").set("view engine", "ejs");
    return new Promise((done) => app.render("page", { a: 1 }, (error, html) => done(html ?? error.message)));`,
    "<p>1</p>",
  ],
  fastify: [
    { fastify: "fastify" },
    `const schema = { querystring: { type: "object", properties: { n: { type: "number" } } } };
    return (await fastify().get("/", { schema }, async ({ query }) => query.n + 1).inject("/?n=1")).body;`,
    "2",
  ],
  jsdom: [
    { "{ JSDOM }": "jsdom" },
    `const { window } = new JSDOM("<p>a</p>");
    return window.getComputedStyle(window.document.querySelector("p")).display;`,
    "block",
  ],
  piscina: [
    { "{ Piscina }": "piscina" },
    `return new Piscina({ filename: __dirname + "/double.cjs", maxThreads: 1 }).run(21);`,
    42,
  ],
  geoip: [{ geoip: "geoip-country" }, `return geoip.lookup("8.8.8.8").country;`, "US"],
  re2: [{ "{ RE2 }": "re2-wasm" }, `return new RE2("a+", "u").test("aa");`, true],
  "pdf-parse": [
    { parse: "pdf-parse", Pdf: "pdfkit", "{ buffer }": "node:stream/consumers" },
    `const doc = new Pdf(); doc.text("hello"); doc.end();
    return (await parse(new Uint8Array(await buffer(doc)))).text.trim();`,
    "hello",
  ],
  svgo: [
    { "{ optimize }": "svgo" },
    `return optimize('<svg><style>path{fill:#ff0000}</style><path d="M0 0h1v1z"/></svg>').data.includes("red");`,
    true,
  ],
  lightningcss: [
    { "{ transform }": "lightningcss" },
    `return String(transform({ filename: "a.css", code: Buffer.from("a { color: #ff0000 }"), minify: true }).code);`,
    "a{color:red}",
  ],
  ssh2: [
    { ssh: "ssh2" },
    `return ssh.utils.parseKey(ssh.utils.generateKeyPairSync("ecdsa", { bits: 256 }).private).type;`,
    "ecdsa-sha2-nistp256",
  ],
  esbuild: [
    { "{ transform }": "esbuild" },
    `return (await transform("let a: number = 1", { loader: "ts" })).code.trim();`,
    "let a = 1;",
  ],
  ajv: [{ Ajv: "ajv" }, `return new Ajv().compile({ enum: [{ a: 1 }] })({ a: 1 });`, true],
};

/** Beside every handler. */
export const OWN_FILES = {
  "echo.proto":
    'syntax = "proto3"; message Text { string text = 1; int64 id = 2; } service Echo { rpc Say (Text) returns (Text); }',
  "views/page.ejs": "<p><%= a %></p>",
  "views/page.pug": "p= a",
  "views/page.njk": "<p>{{ a }}</p>",
  "double.cjs": "module.exports = (n) => n * 2;",
};
