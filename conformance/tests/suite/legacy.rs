//! What a registry needs for an application that was not written for keyplan.

use keyplan_conformance::legacy::*;
use keyplan_runtime::{Error, Invalid, transaction};
use keyplan_testkit::Redis;

#[test]
fn types_written_in_place_are_named_after_it() -> Result<(), Invalid> {
    let json = r#"{"cents":9007199254740991,"shipping":{"city":"Oslo","by":{"kind":"courier","speed":"fast"}}}"#;
    let by = OrderShippingBy::Courier { speed: OrderShippingByCourierSpeed::Fast };
    let shipping = OrderShipping { city: "Oslo".into(), by };
    let order = Order { cents: (1_i64 << 53) - 1, state: OrderState::Open, shipping };
    assert_eq!(Order::from_json(json)?, order);
    assert!(Order::from_json(json.replace("991", "992")).is_err());
    Ok(())
}

#[test]
fn an_entry_may_have_the_name_of_a_type_or_be_ambiguous() -> Result<(), Invalid> {
    assert_eq!(PlanKey::new(Plan::Team.as_str())?.as_str(), "plan:team");
    assert_eq!(OrderChannel::new(-7)?.params(), -7);
    assert!(OrderChannel::new(1 << 53).is_err());
    assert_eq!(Lead::new("a:b", "c")?, Lead::new("a", "b:c")?);
    assert_eq!(AnyKey::parse("lead:a:b:c")?.spec().name, "lead");
    Ok(())
}

#[test]
fn debug_hides_what_is_sensitive() -> Result<(), Invalid> {
    let refresh = RefreshToken::new("secret")?;
    assert_eq!(format!("{refresh:?}"), "RefreshToken(<hidden>)");
    let login = Login { user: 7, refresh: Some(refresh) };
    assert_eq!(format!("{login:?}"), "Login { user: 7, refresh: <hidden> }");
    let key = LoginKey::new("acme", &Token::new("secret")?)?;
    assert_eq!(
        format!("{key:?} {:?}", *key),
        r#"LoginKey("login:acme:<hidden>") "login:acme:<hidden>""#
    );
    assert_eq!(
        format!("{:?}", AnyKey::parse("reset:acme:7")?),
        r#"Reset(Reset("reset:acme:<hidden>"))"#
    );
    assert_eq!(format!("{:?}", Card::new("4111")?), r#"Card("card:<hidden>")"#);
    let card = CardValue { holder: "secret".into() };
    assert_eq!(format!("{card:?}"), "CardValue { holder: <hidden> }");
    Ok(())
}

#[test]
fn scripts_and_transactions_may_span_slots() -> Result<(), Error> {
    let server = Redis::start();
    let (redis, plans) = (&mut server.connection(), [PlanKey::new("a")?, PlanKey::new("b")?]);
    assert_ne!(plans[0].slot(), plans[1].slot());
    let writes = (plans[0].set(&Plan::Free), plans[1].set(&Plan::Team));
    transaction(writes).try_run_blocking(redis)?;
    assert_eq!(CountPlans::call(&plans).run_blocking(redis)?, 2);
    Ok(())
}
