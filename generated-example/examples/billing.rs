//! A cached balance, a setting, and metered billing whose debit is idempotent.

mod support;

use std::cell::{Cell, RefCell};
use std::collections::HashSet;
use std::num::NonZeroU64;

use generated_example::{CharsPerFlux, TtsDebt, UserFlux, UserId};
use keyplan_runtime::{BillError, Charge, Db, Uuid};
use support::Result;

/// Stands in for Postgres, which holds the truth.
struct Database {
    balance: Cell<i64>,
    /// A unique index on the ledger's charge id.
    debited: RefCell<HashSet<String>>,
}

impl Database {
    /// One transaction: insert the ledger row unless its id is there, and only then lower the balance.
    fn debit_once(&self, charge_id: &str, flux: u64) {
        if self.debited.borrow_mut().insert(charge_id.to_owned()) {
            self.balance.update(|balance| balance.saturating_sub_unsigned(flux));
        }
    }
}

/// If this fails, or the process dies in it, the next `bill` offers the same charge again.
async fn debit(db: &Db, database: &Database, charge: Charge<TtsDebt>) -> Result {
    database.debit_once(&charge.id, charge.units);
    UserFlux::new(&charge.key.params()).delete().run(db).await?;
    println!("debited {} Flux", charge.units);
    Ok(())
}

async fn price(db: &Db) -> Result<NonZeroU64> {
    let price = CharsPerFlux::new().get().run(db).await?;
    Ok(NonZeroU64::new(price.into()).ok_or("the registry says at least 1")?)
}

/// Bills a request for speech. Calling it again with the same `request_id` charges nothing more.
async fn speak(
    db: &Db,
    database: &Database,
    user: &UserId,
    request_id: &str,
    characters: u64,
) -> Result {
    let debt = TtsDebt::new(user);
    let added = debt.add(characters).with_id(request_id).run(db).await?;
    let replayed = if added.replayed { " (replayed)" } else { "" };
    println!("{request_id}: {characters} characters{replayed}");
    let billed = debt.bill(db, price(db).await?, |charge| debit(db, database, charge)).await;
    billed.map(drop).map_err(BillError::flatten)
}

async fn show_balance(db: &Db, database: &Database, user: &UserId) -> Result {
    let mut source = "the cache";
    let load = async || {
        source = "the database";
        Ok::<_, std::io::Error>(database.balance.get())
    };
    let balance = UserFlux::new(user).get_or_load(db, load).await?;
    println!("balance: {balance} Flux, from {source}");
    Ok(())
}

#[tokio::main]
async fn main() -> Result {
    let admin = Db::open(support::url("admin")?)?;
    CharsPerFlux::new().set(&1000).run(&admin).await?;

    let db = Db::open(support::url("api")?)?;
    let database = Database { balance: 100.into(), debited: RefCell::default() };
    let user = UserId::new(Uuid::new_v4().to_string())?;
    show_balance(&db, &database, &user).await?;
    show_balance(&db, &database, &user).await?;
    // The client never got the answer to its second request, and sends it again.
    for (request_id, characters) in [("request-1", 900), ("request-2", 2600), ("request-2", 2600)] {
        speak(&db, &database, &user, request_id, characters).await?;
    }
    // A periodic job bills what a crash has left behind.
    let unit = price(&db).await?;
    let billed = TtsDebt::keys().bill(&db, unit, |charge| debit(&db, &database, charge)).await;
    println!("the job found {} charges", billed.map_err(BillError::flatten)?);
    show_balance(&db, &database, &user).await
}
