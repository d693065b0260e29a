//! What the manual's samples take for your own code. Each function says that it was called.

use std::io::Result;

use keys::{Payment, Product};
use tokio::sync::Notify;

pub mod keys;

static IS_DONE: Notify = Notify::const_new();

pub async fn load_product(id: u32) -> Result<Product> {
    println!("load product {id}");
    Ok(Product { id, title: "Tea".into() })
}

pub async fn load_plan(user: &str) -> Result<String> {
    println!("load the plan of {user}");
    Ok("free".into())
}

pub async fn save_plan(user: &str, plan: &str) -> Result<()> {
    println!("save {plan} for {user}");
    Ok(())
}

pub async fn load_teams(user: &str) -> Result<Vec<u32>> {
    println!("load the teams of {user}");
    Ok(vec![1, 2])
}

pub async fn debit_once(_charge: &str, user: &str, units: u64) -> Result<()> {
    println!("debit {units} from {user}");
    Ok(())
}

pub async fn spent(user: &str) -> Result<u64> {
    println!("load what {user} has spent");
    Ok(90)
}

pub async fn send_invoices(fence: u64) -> u32 {
    assert!(fence > 0);
    3
}

pub async fn send_receipt(payment: &Payment) -> Result<()> {
    println!("send {} a receipt for {}", payment.customer, payment.cents);
    IS_DONE.notify_one();
    Ok(())
}

pub async fn shutdown() {
    IS_DONE.notified().await;
}
