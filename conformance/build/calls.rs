//! Writes the typed calls of the scenarios' driver: a match arm for each row of each entry.

use keyplan::Registry;
use keyplan_runtime::v3::catalogue::{self, Facts, Kind, Operation, Param};
use keyplan_runtime::{Rate, Spec, Ttl};

/// The fields of `Profile`, which is the one record of the registry.
const FIELDS: [&str; 3] = ["name", "age", "visits"];
/// The entries that are read through the near cache.
const NEAR: [&str; 5] = ["balance", "setting", "rates", "account", "page"];

pub fn source(registry: &Registry) -> String {
    let (mut arms, mut functions) = (String::new(), String::new());
    for spec in registry.specs().entries {
        arms += &format!("\"{0}\" => on_{0}(call, caller),\n", spec.name);
        functions += &function(spec);
    }
    format!(
        "pub fn prepare(call: Rc<Call>, caller: Rc<Caller>) -> Prepared {{
            match call.spec.name {{ {arms} _ => unreachable!() }}
        }}
        {functions}"
    )
}

fn function(spec: &Spec) -> String {
    let capitalised = |word: &str| word[..1].to_uppercase() + &word[1..];
    let entry = String::from_iter(spec.name.split('_').map(capitalised));
    let mut arms = String::new();
    let mut keys = vec![("None", "")];
    if let Ttl::Caller { optional, .. } = spec.ttl {
        keys.push(("Some(Some(ttl))", "let key = key.with_ttl(ttl);"));
        keys.extend(optional.then_some(("Some(None)", "let key = key.without_ttl();")));
    }
    for row in catalogue::operations(Facts::of(spec)) {
        let lacks_ttl = matches!(spec.ttl, Ttl::Caller { default: None, .. })
            && row.needs_ttl()
            && row.name != "get_or_load_with_ttl";
        let has_one_key = !row.name.ends_with("get_many") && row.name != "get_or_load_many";
        for (ttl, with_ttl) in
            &keys[usize::from(lacks_ttl)..if has_one_key { keys.len() } else { 1 }]
        {
            for (guard, body) in bodies(spec, row) {
                let key = if body.contains("key.") {
                    format!("let key: E = call.key().parse().unwrap(); {with_ttl}")
                } else {
                    String::new()
                };
                arms += &format!("(\"{}\", {ttl}) {guard} => {{ {key} {body} }}\n", row.name);
            }
        }
    }
    format!(
        "#[allow(unused, clippy::all)]
        fn on_{}(call: Rc<Call>, caller: Rc<Caller>) -> Prepared {{
            type E = keyplan_conformance::roles::{entry};
            let (given, client) = (call.arguments.clone(), caller.client.clone());
            match (call.row.name, call.ttl()) {{ {arms} _ => panic!(\"this call would not compile\") }}
        }}\n",
        spec.name
    )
}

/// The code of each way to call a row, after the guard that chooses it.
fn bodies(spec: &Spec, row: &Operation) -> Vec<(String, String)> {
    let long = |code: &str| format!("long(async move {{ {code} }})");
    let name = row.name;
    let contents = contents(spec.kind);
    let parts = spec.template.arguments().count();
    let selections = |noun: &str, code: &str| {
        let selection = |count: usize| {
            let with = String::from_iter((0..count).map(|n| format!(".with(parts[{n}].as_str())")));
            let start =
                format!("let parts = call.parts.clone().unwrap(); let all = E::{noun}(){with};");
            (
                format!("if call.parts.as_ref().is_some_and(|parts| parts.len() == {count})"),
                long(&(start + code)),
            )
        };
        Vec::from_iter((0..=parts).map(selection))
    };
    let only = |body: String| vec![(String::new(), body)];
    let load = |method: &str, loaded: &str| {
        long(&format!(
            "let load = async || caller.callback(none(), given.first()).await.map(|answer| {loaded});
            key.{method}(&client.redis, load).await.map(Plain::present).plain()"
        ))
    };
    let subscriber = "let subscriber = Subscriber::<E>::connect(&client.db).await.unwrap();";
    match name {
        "get_many" => only(long("get_many(&keys::<E>(&call)).run(&client.redis).await.plain()")),
        "keys" => selections(if spec.kind == Kind::Channel { "channels" } else { "keys" }, "all.run(&client.redis).await.map(|keys| names(&keys)).plain()"),
        "get_or_load" => vec![
            ("if call.setting(\"shared\").is_some()".into(), load("get_or_load_shared", &format!("{contents}(&answer)"))),
            (String::new(), load(name, &format!("{contents}(&answer)"))),
        ],
        "get_or_load_with_ttl" => only(load(name, &format!("({contents}(&answer[0]), millis(&answer[1]))"))),
        "get_or_load_many" => only(long(&format!(
            "let pair = |pair: &Value| (text(&pair[0]).parse::<E>().unwrap(), {contents}(&pair[1]));
            let load = async |missing: Vec<E>| {{
                caller.callback(names(&missing), given.first()).await.map(|all| items(&all).iter().map(pair).collect())
            }};
            get_or_load_many(&keys::<E>(&call), &client.redis, load).await.plain()"
        ))),
        "bill" => {
            let bill = |meters: &str| format!(
                "let debit = |charge: Charge<E>| async {{ caller.callback(charge.plain(), given.get(1)).await.map(drop) }};
                {meters}.bill(&client.redis, parse(&given[0]), debit).await.plain()"
            );
            [selections("keys", &bill("all")), only(long(&bill("key")))].concat()
        }
        "hold" => only(long(
            "let work = |fence: u64| caller.callback(fence.into(), given.get(1));
            key.hold_within(&client.redis, millis(&given[0]), work).await.plain()",
        )),
        "update" => only(long(&format!(
            "let (caller, answer) = (&caller, given.first());
            let change = |old| async move {{
                let new = caller.callback(Plain::plain(old), answer).await;
                new.map(|new| {contents}(&new)).map_err(|_| Failed(load_error()))
            }};
            key.try_update(&client.redis, change).await.plain()"
        ))),
        "subscribe" => only(long(&format!("{subscriber} subscriber.subscribe(&key.clone()).await.unwrap(); listen(subscriber, caller).await"))),
        "subscribe_all" => selections("channels", &format!("{subscriber} subscriber.subscribe_all(all).await.unwrap(); listen(subscriber, caller).await")),
        "consumer" => named(spec.groups, |group| long(&format!("consume(key.consumer({group}, &client.db).await.unwrap(), caller).await"))),
        _ if row.params.contains(&Param::Group) => named(spec.groups, |group| simple(spec, row, group, false)),
        _ if row.params.contains(&Param::Field) => named(&FIELDS, |field| simple(spec, row, field, false)),
        _ => {
            let mut bodies = only(simple(spec, row, "", false));
            if row.params.iter().any(|param| matches!(param, Param::Member | Param::Members)) {
                bodies.insert(0, ("if given[0].to_string().contains(\"last_read\")".into(), simple(spec, row, "", true)));
            }
            if name == "get" && NEAR.contains(&spec.name) {
                bodies.insert(0, ("if call.setting(\"near\").is_some()".into(), long("near(&caller).await.get(&key.clone()).await.plain()")));
            }
            bodies
        }
    }
}

/// One way for each constant of the entry that the first argument can name.
fn named(names: &[&str], body: impl Fn(&str) -> String) -> Vec<(String, String)> {
    let each = |name: &&str| {
        (format!("if given[0] == \"{name}\""), body(&format!("E::{}", name.to_uppercase())))
    };
    names.iter().map(each).collect()
}

/// The function that reads all that a key holds from a scenario.
fn contents(kind: Kind) -> &'static str {
    match kind {
        Kind::String => "value::<E>",
        Kind::Record => "record::<E>",
        Kind::Map => "map::<E>",
        Kind::SortedSet => "scored::<E>",
        _ => "values::<E>",
    }
}

/// A call whose arguments follow from the row's parameters.
fn simple(spec: &Spec, row: &Operation, constant: &str, takes_last_read: bool) -> String {
    let argument = |(place, param): (usize, &Param)| {
        let template = match param {
            Param::Member if takes_last_read => "&last_read::<E>()",
            Param::Members if takes_last_read => "&[last_read::<E>()]",
            Param::Value => "value::<E>(@).borrow()",
            Param::Member => "&value::<E>(@)",
            Param::Values | Param::Members => "&values::<E>(@)",
            Param::ScoredMembers => "scored::<E>(@).iter().map(|(member, score)| (member, *score))",
            Param::Name => "&text(@)",
            Param::Names => "items(@).iter().map(text)",
            Param::Items => "&map::<E>(@)",
            Param::Record | Param::Event => "&record::<E>(@)",
            Param::Field | Param::Group => constant,
            Param::FieldValue => &format!("field_value({constant}, @).borrow()"),
            Param::Contents => &format!("&{}(@)", contents(spec.kind)),
            Param::Scores => "range::<f64>(@)",
            Param::Ranks => "range::<u64>(@)",
            Param::Ids | Param::IdsBackwards => "range::<StreamId>(@)",
            Param::Timeout => "millis(@)",
            Param::OperationId | Param::Start => return None,
            _ => "parse(@)",
        };
        Some(template.replace('@', &format!("&given[{place}]")))
    };
    let arguments = Vec::from_iter(row.params.iter().enumerate().filter_map(argument)).join(", ");
    let mut code = String::new();
    if spec.rate == Some(Rate::Caller) && row.params == [Param::Cost] {
        code += "let Some(keyplan_runtime::Rate::Fixed { count, per, burst }) = call.rate() else { panic!() };
            let key = burst.into_iter().fold(key.with_rate(count, per), WithRate::with_burst);";
    }
    code += &format!("let mut operation = key.{}({arguments});", row.name);
    if row.params.contains(&Param::OperationId) && spec.dedupe.is_some() {
        code += "if let Some(id) = call.setting(\"with_id\") { operation = operation.with_id(text(&id[0])); }";
    }
    code + match row {
        _ if row.is_paged => "pages(operation, &call, caller)",
        _ if row.waiting.is_some() => "waiting(operation, caller)",
        _ if row.params.contains(&Param::Start) => "add(operation, call, caller)",
        _ if row.params == [Param::Field] => "field(operation)",
        _ => "one_shot(operation)",
    }
}
