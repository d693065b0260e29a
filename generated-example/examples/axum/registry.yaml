# yaml-language-server: $schema=../../../schema/registry.schema.json
version: 1
name: shops
description: The Redis keyspace of an API that hosts many shops. Each shop is a tenant.

output:
  rust: keys.rs

params:
  tenant: TenantId
  user: u64

types:
  TenantId: { type: segment, max_len: 32 }
  Plan:
    fields: { requests_per_hour: { type: u32, min: 1 } }
  Product:
    fields: { id: u64, title: string, price_cents: u32 }
  Cart:
    fields: { product_ids: { type: list<u64>, max_len: 100 } }

entries:
  tenant_plan:
    role: cache
    key: "shop:{tenant}:plan"
    value: Plan
    ttl: 5m
    stale: { while_loading: 1m, if_error: 1d }
    source: The database

  product_by_id:
    role: cache
    key: "shop:{tenant}:product:{id}"
    params: { id: u64 }
    value: Product
    ttl: 5m
    stale: { while_loading: 1m, if_error: 1h }
    single_flight: fleet
    source: The database

  user_cart:
    role: kv
    key: "shop:{tenant}:cart:{user}"
    value: Cart
    ttl: 7d
    source: none

  tenant_requests:
    role: limit
    description: All requests to one shop. Its plan has the rate.
    key: "shop:{tenant}:requests"
    rate: caller
    if_down: allow

  cart_changes:
    role: limit
    key: "shop:{tenant}:cart-changes:{user}"
    rate: 1/1s
    burst: 20

  repricing:
    role: lock
    key: "shop:{tenant}:repricing"
    ttl: 30s

scopes:
  tenant_data: { params: [tenant], entries: [tenant_plan, product_by_id] }

services:
  shops:
    writes: [tenant_plan, product_by_id, user_cart, tenant_requests, cart_changes, repricing, tenant_data]
