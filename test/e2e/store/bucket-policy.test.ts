import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { startRelay } from "../../rig/relay.ts";
import { startMoto } from "../../rig/servers.ts";
import { code, createShop } from "../../rig/shop.ts";

// MinIO encrypts only with a key service, so a relay in front of moto plays the bucket's policy.

let moto;
beforeAll(async () => {
  moto = await startMoto();
});
afterAll(() => moto.stop());

/** `reasonFor` gives the reason for which a request is denied, if it is. */
async function shopBehind(reasonFor, store = {}) {
  const relay = await startRelay(moto, (call, forward) => {
    const reason = reasonFor(call);
    const body = `<Error><Code>AccessDenied</Code><Message>${reason}</Message></Error>`;
    return reason ? { status: 403, headers: {}, body } : forward(call);
  });
  onTestFinished(relay.stop);
  return { relay, ...(await createShop(moto, { store, env: relay.env })) };
}

const denial = (action, why) =>
  `User: arn:aws:iam::123456789012:user/ci is not authorized to perform: ${action} ${why}`;
const BY_BUCKET = denial("s3:PutObject", "with an explicit deny in a resource-based policy");

test.each([
  [{ encryption: "AES256" }, "AES256"],
  [{ kmsKeyId: "alias/code" }, "aws:kms"],
  [{ kmsKeyId: "alias/code", encryption: "aws:kms:dsse" }, "aws:kms:dsse"],
])("with %j, zips and every kind of record have the headers that a policy demands", async (store, encryption) => {
  const acl = "bucket-owner-full-control";
  const complies = ({ headers }) =>
    headers["x-amz-server-side-encryption"] === encryption &&
    headers["x-amz-server-side-encryption-aws-kms-key-id"] === store.kmsKeyId &&
    headers["x-amz-acl"] === acl;
  const { project, relay } = await shopBehind((call) => call.method === "PUT" && !complies(call) && BY_BUCKET, {
    ...store,
    acl,
  });
  await project.build();
  await project.write({ "api/app.py": code("api 2") }).build();
  await project.json(["gc", "--yes", "--keep", "1", "--older-than", "0", "--no-live-check"]);
  const writes = relay.calls.filter(({ method }) => method === "PUT");
  for (const kind of [".zip", "/releases/", "/marks/"]) expect(writes.map(({ url }) => url).join()).toContain(kind);
  expect(writes.filter((call) => !complies(call))).toEqual([]);
});

test.each([
  [BY_BUCKET, "set store.encryption or store.acl"],
  [
    denial("kms:GenerateDataKey", "because no identity-based policy allows it"),
    "allow kms:GenerateDataKey on the KMS key",
  ],
  [denial("s3:PutObjectAcl", "because no identity-based policy allows it"), "allow s3:PutObjectAcl"],
  [denial("s3:PutObject", "with an explicit deny in a service control policy"), "ask the owner of the policy"],
])("a 403 shows its reason: %s", async (reason, fix) => {
  const { project } = await shopBehind(({ method }) => method === "PUT" && reason);
  expect(await project.failure()).toMatchObject({
    code: "access-denied",
    detail: expect.stringContaining(reason),
    fix: expect.stringContaining(fix),
  });
});

test("the reason is also found for a HEAD, whose reply has none", async () => {
  let reason;
  const { project } = await shopBehind(({ url }) => /\.zip\?/.test(url) && reason);
  await project.build();
  reason = denial("kms:Decrypt", "because no resource-based policy allows it");
  expect((await project.checkout().failure()).detail).toContain(reason);
});
