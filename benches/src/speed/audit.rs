//! `audit`, beside `redis-cli --memkeys`, which only adds up sizes.

use std::process::Command;

use keyplan_testkit::Redis;

use crate::commands::{WORKSPACE, growth, keyplan, measure};
use crate::timing::compare_runs;

const SIZES: [usize; 2] = [100_000, 1_000_000];

/// Three in four keys hold a number, and the rest a record.
const DECLARED: &str = r#"for n = 1, ARGV[1] do
    if n % 4 > 0 then redis.call('SET', 'user:u' .. n .. ':flux', n, 'EX', 60) else
    redis.call('SET', 'product:' .. n, '{"id":' .. n .. ',"title":"A product with a name","priceCents":1999,"state":"on_sale"}', 'EX', 3600)
    end end"#;
const UNDECLARED: &str = "for n = 1, ARGV[1] do
    redis.call('SET', 'old' .. string.char(97 + n % 26) .. ':' .. redis.sha1hex(n) .. ':' .. n, n) end";

pub fn run() {
    let server = Redis::start();
    let audit = || keyplan(WORKSPACE.as_ref(), &format!("audit --url {}", server.url()));
    // The keys that live for a minute are written anew before each run.
    let fill = |script: &str, size: usize| {
        server.run("FLUSHALL");
        redis::cmd("EVAL").arg(script).arg(0).arg(size).exec(&mut server.connection()).unwrap();
    };
    for (kind, script) in [("declared", DECLARED), ("undeclared", UNDECLARED)] {
        growth("`audit`", &format!("{kind} keys"), &SIZES, |size| {
            fill(script, size);
            measure(&mut audit())
        });
        let mut peer = Command::new("redis-cli");
        peer.args(["--memkeys", "-p", &server.port().to_string()]);
        let ours = || {
            fill(script, SIZES[1]);
            measure(&mut audit()).0
        };
        let case = format!("`audit`, {} {kind} keys", SIZES[1]);
        compare_runs(&case, "`redis-cli --memkeys`", 2.0, 3, ours, || measure(&mut peer).0);
    }
}
