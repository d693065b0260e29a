// What the manual's samples take for your own code. Each function says that it was called.

import assert from "node:assert/strict";
import type { Payment, Product } from "./keys.js";

const done = new AbortController();
export const shutdown = done.signal;

export async function loadProduct(id: number): Promise<Product> {
  console.log(`load product ${id}`);
  return { id, title: "Tea" };
}

export async function loadPlan(user: string): Promise<string> {
  console.log(`load the plan of ${user}`);
  return "free";
}

export async function savePlan(user: string, plan: string): Promise<void> {
  console.log(`save ${plan} for ${user}`);
}

export async function loadTeams(user: string): Promise<number[]> {
  console.log(`load the teams of ${user}`);
  return [1, 2];
}

export async function debitOnce(_charge: string, user: string, units: bigint): Promise<void> {
  console.log(`debit ${units} from ${user}`);
}

export async function spent(user: string): Promise<bigint> {
  console.log(`load what ${user} has spent`);
  return 90n;
}

export async function sendInvoices(fence: number | bigint): Promise<number> {
  assert(fence > 0);
  return 3;
}

export async function sendReceipt(payment: Payment): Promise<void> {
  console.log(`send ${payment.customer} a receipt for ${payment.cents}`);
  done.abort();
}
