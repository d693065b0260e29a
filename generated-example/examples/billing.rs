//! A cached balance, a setting, and metered billing whose debit is idempotent.

mod support;

use std::collections::HashSet;
use std::num::NonZeroU64;

use generated_example::{CharsPerFlux, TtsDebt, UserFlux, UserId};
use keyplan_runtime::Db;
use keyplan_runtime::Uuid;
use support::Result;

/// Stands in for Postgres, which holds the truth.
struct Database {
    balance: i64,
    /// A unique index on the ledger's operation id.
    debited: HashSet<String>,
}

impl Database {
    /// One transaction: insert the ledger row unless its id is there, and only then lower the balance.
    fn debit(&mut self, operation_id: &str, flux: u64) {
        if self.debited.insert(operation_id.to_owned()) {
            self.balance = self.balance.saturating_sub_unsigned(flux);
        }
    }
}

/// Bills a request for speech. Calling it again with the same `request_id` charges nothing more.
async fn bill(
    db: &Db,
    database: &mut Database,
    user: &UserId,
    request_id: &str,
    characters: u64,
) -> Result {
    let price = CharsPerFlux::new().get().run(db).await?;
    let unit = NonZeroU64::new(price.into()).ok_or("the registry says at least 1")?;
    let settle = TtsDebt::new(user).settle(characters, unit).with_id(request_id);
    let due = settle.run(db).await?;
    // A replay is debited too: the first run may have died between these two steps.
    if due.units > 0 {
        database.debit(settle.id(), due.units);
        UserFlux::new(user).delete().run(db).await?;
    }
    let replayed = if due.replayed { " (replayed)" } else { "" };
    println!(
        "{request_id}: {characters} characters cost {} Flux, and {} carry over{replayed}",
        due.units, due.remainder
    );
    Ok(())
}

async fn show_balance(db: &Db, database: &Database, user: &UserId) -> Result {
    let mut source = "the cache";
    let load = async || {
        source = "the database";
        Ok::<_, std::io::Error>(database.balance)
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
    let mut database = Database { balance: 100, debited: HashSet::new() };
    let user = UserId::new(Uuid::new_v4().to_string())?;
    show_balance(&db, &database, &user).await?;
    show_balance(&db, &database, &user).await?;
    // The client never got the answer to its second request, and sends it again.
    for (request_id, characters) in [("request-1", 900), ("request-2", 2600), ("request-2", 2600)] {
        bill(&db, &mut database, &user, request_id, characters).await?;
    }
    show_balance(&db, &database, &user).await
}
