//! Bills usage into SQLite as the manual says, and kills the process at every step.
//!
//! The test starts its own program as the worker. That prints a line at each step and waits for an
//! answer, so the test decides exactly where it dies.

// keyplan: allow-file(raw-client, undeclared-key) the test ages the receipts behind the helpers' back

use std::error::Error;
use std::io::{BufRead, BufReader, Write, stdin};
use std::num::NonZeroU64;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use generated_example::{BalanceChange, BillingEvent, BillingEvents, TtsDebt, UserId};
use keyplan_runtime::testing::Server;
use keyplan_runtime::{Charge, Db, Timestamp, Uuid};
use rusqlite::Connection as Sqlite;

type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;

/// What each user has used before the request under test, and what that request uses.
const EARLIER: u64 = 900;
const USAGE: u64 = 2_350;
/// The price changes after the crash.
const UNITS: [u64; 2] = [1_000, 700];
/// Longer than a group's retries, and shorter than a receipt's life.
const LATE_MILLIS: i64 = 12 * 3_600_000;

#[derive(Debug, Clone, Copy, PartialEq)]
enum Retry {
    AtOnce,
    Late,
    Never,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    if let [first, source, url, ledger, user, unit] = &arguments[..]
        && first == "worker"
    {
        return work(source, &Db::open(url)?, ledger.as_ref(), user, unit.parse()?).await;
    }
    let (world, mut runs) = (World::start()?, 0);
    for source in ["request", "consumer"] {
        let steps = world.run(source, usize::MAX, Retry::Never).await?;
        assert!(steps >= 6, "the worker has only {steps} steps");
        for step in 0..steps {
            for retry in [Retry::AtOnce, Retry::Late, Retry::Never] {
                world.run(source, step, retry).await?;
                runs += 1;
            }
        }
    }
    println!("every total is exact after each of {runs} kills");
    Ok(())
}

/// Waits until the test lets the worker go on.
fn step() {
    println!();
    stdin().lines().next();
}

async fn work(source: &str, db: &Db, ledger: &Path, user: &str, unit: NonZeroU64) -> Result {
    let (ledger, debt) = (Sqlite::open(ledger)?, TtsDebt::new(&UserId::new(user)?));
    let count_and_bill = async |id: String| -> Result {
        step();
        debt.add(USAGE).with_id(id).run(db).await?;
        step();
        debt.bill(db, unit, |charge| async { debit(&ledger, charge, step) }).await?;
        step();
        Ok(())
    };
    if source == "request" {
        return count_and_bill("request-1".into()).await;
    }
    let mut consumer = BillingEvents::new().consumer(BillingEvents::LEDGER, db).await?;
    for delivery in consumer.next_batch().await? {
        count_and_bill(delivery.id.to_string()).await?;
        consumer.ack(delivery).await;
    }
    consumer.close().await?;
    Ok(())
}

fn debit(ledger: &Sqlite, charge: Charge<TtsDebt>, step: fn()) -> rusqlite::Result<()> {
    let (user, billed) = (charge.key.params(), (charge.units * charge.unit.get()) as i64);
    step();
    let transaction = ledger.unchecked_transaction()?;
    if transaction.execute("INSERT OR IGNORE INTO charges VALUES (?)", [&charge.id])? == 1 {
        let update = "UPDATE users SET billed = billed + ? WHERE id = ?";
        transaction.execute(update, (billed, user.as_str()))?;
    }
    step();
    transaction.commit()?;
    step();
    Ok(())
}

struct World {
    server: Server,
    path: PathBuf,
    ledger: Sqlite,
}

impl World {
    fn start() -> Result<Self> {
        let server = Server::start();
        let path = server.folder().join("ledger.sqlite");
        let ledger = Sqlite::open(&path)?;
        ledger.execute_batch(
            "CREATE TABLE charges (id TEXT PRIMARY KEY);
             CREATE TABLE users (id TEXT PRIMARY KEY, billed INTEGER)",
        )?;
        Ok(Self { server, path, ledger })
    }

    /// Kills a worker at a step, and checks the totals after the retry and the periodic job.
    /// Returns how many steps the worker passed.
    async fn run(&self, source: &str, fatal_step: usize, retry: Retry) -> Result<usize> {
        let (db, user) = (self.server.db(), UserId::new(Uuid::new_v4().to_string())?);
        self.call::<()>("FLUSHALL")?;
        self.ledger.execute("INSERT INTO users VALUES (?, 0)", [user.as_str()])?;
        let debt = TtsDebt::new(&user);
        debt.add(EARLIER).run(&db).await?;
        let event = BillingEvent::FluxDebited {
            event_id: Uuid::new_v4(),
            user_id: user.clone(),
            request_id: None,
            occurred_at: Timestamp::now(),
            payload: BalanceChange { amount: USAGE, balance_after: None, metadata: None },
        };
        let event = BillingEvents::new().append(&event).run(&db).await?;

        let steps = self.worker(source, &user, UNITS[0], fatal_step)?;
        if retry == Retry::Late {
            self.age_receipts(&debt)?;
        }
        if retry != Retry::Never {
            if source == "consumer" {
                // The dead worker's claim has run out.
                let stream = BillingEvents::new();
                self.call::<()>(&format!("XCLAIM {stream} ledger dead 0 {event} TIME 0 JUSTID"))?;
            }
            self.worker(source, &user, UNITS[1], usize::MAX)?;
        }
        let job = |charge| async { debit(&self.ledger, charge, || ()) };
        TtsDebt::keys().bill(&db, UNITS[1].try_into()?, job).await?;

        // Only a request that dies before it is counted, and never comes again, uses nothing.
        let used = if fatal_step == 0 && retry == Retry::Never { EARLIER } else { EARLIER + USAGE };
        let query = "SELECT billed FROM users WHERE id = ?";
        let billed: i64 = self.ledger.query_row(query, [user.as_str()], |row| row.get(0))?;
        let left = debt.get().run(&db).await?;
        let case = format!("{source}, killed at step {fatal_step}, retried {retry:?}");
        assert_eq!(billed as u64 + left, used, "{case}");
        assert!(left < UNITS[1], "{case}");
        assert!(!self.call::<bool>(&format!("EXISTS keyplan:{{{debt}}}:charges"))?, "{case}");
        Ok(steps)
    }

    /// Returns how many steps the worker passed before it ended or was killed.
    fn worker(&self, source: &str, user: &UserId, unit: u64, fatal_step: usize) -> Result<usize> {
        let mut worker = Command::new(std::env::current_exe()?)
            .args(["worker", source, &self.server.url()])
            .arg(&self.path)
            .args([user.as_str(), &unit.to_string()])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        let mut answers = worker.stdin.take().ok_or("no input")?;
        let mut passed = 0;
        for _ in BufReader::new(worker.stdout.take().ok_or("no output")?).lines() {
            if passed == fatal_step {
                worker.kill()?;
                break;
            }
            writeln!(answers)?;
            passed += 1;
        }
        assert_eq!(worker.wait()?.success(), passed != fatal_step);
        Ok(passed)
    }

    /// Makes the meter's receipts as they will be when a late retry comes.
    fn age_receipts(&self, debt: &TtsDebt) -> Result {
        let receipts = format!("keyplan:{{{debt}}}:receipts");
        let mut redis = self.server.client().get_connection()?;
        for (name, receipt) in self.call::<Vec<(String, String)>>(&format!("HGETALL {receipts}"))? {
            let (deadline, rest) = receipt.split_once(' ').ok_or("no deadline")?;
            let aged = format!("{} {rest}", deadline.parse::<i64>()? - LATE_MILLIS);
            redis::cmd("HSET").arg(&[&receipts, &name, &aged]).exec(&mut redis)?;
        }
        let left = self.call::<i64>(&format!("PTTL {receipts}"))? - LATE_MILLIS;
        self.call(&format!("PEXPIRE {receipts} {left}"))
    }

    fn call<T: redis::FromRedisValue>(&self, line: &str) -> Result<T> {
        let words: Vec<_> = line.split(' ').collect();
        Ok(redis::Cmd::new().arg(words).query(&mut self.server.client().get_connection()?)?)
    }
}
