import { expect, test } from "vitest";
import { Shop } from "../../rig/releases.ts";
import { onTerminal } from "../../rig/terminal.ts";

test("after plain applies, rollback on a terminal offers the releases, and takes the one that is chosen", async () => {
  const shop = await Shop.open();
  const one = await shop.buildAndApply({ api: 1 });
  const { api } = shop.tfvars();
  const two = await shop.buildAndApply({ api: 2 });
  await shop.buildAndApply({ api: 3 });

  const declined = onTerminal(shop, "rollback");
  await declined.shows("Go back to which?");
  declined.type("\r");
  expect([await declined.code, declined.screen]).toEqual([1, expect.stringContaining("[no-earlier-deployment]")]);

  const terminal = onTerminal(shop, "rollback");
  await terminal.shows("Go back to which?");
  expect(terminal.screen).toMatch(new RegExp(`1  ${two} .*\\s+2  ${one} `));
  terminal.type("2\r");
  expect([await terminal.code, shop.tfvars().api]).toEqual([0, api]);
});
