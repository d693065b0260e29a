//! Batches, transactions and reads of many keys.

use keyplan_conformance::roles::*;
use keyplan_runtime::{ErrorKind, batch, get_many, transaction};

use crate::structures::profile;
use crate::support::*;

everywhere!(
    each_operation_has_its_own_result,
    reads_of_caches_keep_their_own_types,
    missing_scripts_are_no_fault,
    transactions_keep_to_one_slot,
    many_keys_are_one_call
);

async fn each_operation_has_its_own_result(redis: &Anywhere) {
    let (balance, token, queue, usage) =
        (fresh!(Balance), fresh!(Token), fresh!(Queue), fresh!(Usage));
    redis.send(format!("SET {queue} x")).await;
    let operations = (
        token.set(&"x".repeat(200)),
        balance.set(&7),
        queue.push_back(&1),
        queue.len(),
        usage.add(2),
        balance.get(),
    );
    let (refused, set, pushed, len, added, read) = batch(operations).run(redis).await;
    assert_eq!(refused.unwrap_err().kind(), ErrorKind::InvalidInput);
    assert_eq!(
        [pushed.unwrap_err().kind(), len.unwrap_err().kind()],
        [ErrorKind::WrongStructure; 2]
    );
    assert_eq!((set.unwrap(), added.unwrap().total, read.unwrap()), ((), 2, Some(7)));
    assert!(batch(Vec::<keyplan_runtime::Op<()>>::new()).run(redis).await.is_empty());
}

async fn reads_of_caches_keep_their_own_types(redis: &Anywhere) {
    let (balance, note, brief) = (fresh!(Balance), fresh!(CachedNote), fresh!(Windowed));
    redis.send(format!("SET {balance} 300")).await;
    redis.send(format!("SET {brief} 300")).await;
    redis.send(format!("LPUSH {note} x")).await;
    let (a, b, c, d) =
        batch((balance.get(), note.get(), brief.get(), balance.get())).run(redis).await;
    assert_eq!(
        (a.unwrap(), b.unwrap(), c.unwrap(), d.unwrap()),
        (Some(300), None, None, Some(300))
    );
}

async fn missing_scripts_are_no_fault(redis: &Anywhere) {
    let queue = fresh!(Queue);
    let pushes = || (0..50).map(|n| queue.push_back(&n)).collect::<Vec<_>>();
    redis.send("SCRIPT FLUSH").await;
    assert!(batch(pushes()).run(redis).await.iter().all(Result::is_ok));
    redis.send("SCRIPT FLUSH").await;
    assert!(
        transaction(pushes())
            .run(redis)
            .await
            .unwrap()
            .into_iter()
            .map(Result::unwrap)
            .eq(51..=100)
    );
    redis.send("SCRIPT FLUSH").await;
    assert_eq!(queue.push_back(&0).run(redis).await.unwrap(), 101);
}

async fn transactions_keep_to_one_slot(redis: &Anywhere) {
    let id = unique();
    let [a, b] = ["a", "b"].map(|part| Cart::new(&id, part).unwrap());
    let elsewhere = Cart::new("other", &id).unwrap();
    assert_eq!(
        transaction((a.set(&1), elsewhere.set(&1))).run(redis).await.unwrap_err().kind(),
        ErrorKind::CrossSlot
    );
    let invalid = Token::new(&id).unwrap().set(&"x".repeat(200));
    assert_eq!(
        transaction((a.set(&1), invalid)).run(redis).await.unwrap_err().kind(),
        ErrorKind::InvalidInput
    );
    assert!(!a.exists().run(redis).await.unwrap());
    let (_, _, read) = transaction((a.set(&1), b.set(&2), b.get())).run(redis).await.unwrap();
    assert_eq!(read.unwrap(), Some(2));
}

async fn many_keys_are_one_call(redis: &Anywhere) {
    let balances: Vec<_> = (0..4).map(|_| fresh!(Balance)).collect();
    balances[0].set(&1).run(redis).await.unwrap();
    redis.send(format!("SET {} x", balances[1])).await;
    balances[3].set(&4).run(redis).await.unwrap();
    assert_eq!(get_many(&balances).run(redis).await.unwrap(), [Some(1), None, None, Some(4)]);
    assert_eq!(get_many(&balances[..0]).run(redis).await.unwrap(), []);

    let settings = [fresh!(Setting), fresh!(Setting)];
    settings[0].set(&1).run(redis).await.unwrap();
    assert_eq!(get_many(&settings).run(redis).await.unwrap(), [1, 5]);
    redis.send(format!("RPUSH {} x", settings[1])).await;
    assert_eq!(get_many(&settings).run(redis).await.unwrap_err().kind(), ErrorKind::WrongStructure);

    let profiles = [fresh!(StoredProfile), fresh!(StoredProfile)];
    profiles[1].set(&profile("n", None)).run(redis).await.unwrap();
    assert_eq!(get_many(&profiles).run(redis).await.unwrap(), [None, Some(profile("n", None))]);
}
