//! Works out which keys a send can be given, and which other strings may spell one.

use std::time::Duration;

use super::commands::Command;
use super::flow::{Flow, HOLE, Query, Text, Value, Values, is_key_name, words};
use super::front_end::is_among;
use super::ir::{DICT_KEYS, Id, KEYWORDS, MODULE, Node};
use super::matcher::{Context, Matcher};
use super::program::Place;
use super::sends::{Form, Send};
use crate::commands::{Place as KeyPlace, has_subcommands};
use crate::model::EntryId;

/// One argument of a command, with the expression that it comes from.
type Word<'a> = (Place, Values<'a>);

/// What one send can do.
#[derive(Default)]
pub(super) struct Traced<'a> {
    /// What it sends. One whose name is not known is `None`.
    pub commands: Vec<Option<Command>>,
    pub keys: Vec<Key<'a>>,
    pub generated: Option<EntryId>,
}

/// A key that is written by hand.
pub(super) struct Key<'a> {
    pub text: Text<'a>,
    pub command: Command,
    pub entry: Option<EntryId>,
    /// Whether it may go on in ways that the source does not show.
    pub is_open: bool,
    pub ttl: Option<Ttl>,
    /// The calls through which it reaches the send.
    pub via: Vec<Place>,
}

/// The TTL that a command gives its key.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Ttl {
    Fixed(Duration),
    Computed,
}

pub(super) fn trace<'a>(flow: &Flow<'_, 'a>, matcher: &Matcher<'_>, send: &Send) -> Traced<'a> {
    let mut traced = trace_with(flow, matcher, send, false);
    // What is passed for an id can be a part of a declared key, as the `eu` of `rates:eu` is.
    let may_be_declared = |key: &Key<'a>| {
        let start = key.text.text.split(HOLE).next().unwrap_or_default();
        key.entry.is_none() && !key.text.holes.is_empty() && matcher.starts_any(start)
    };
    if traced.keys.iter().any(may_be_declared) {
        let was_cut_short = flow.is_cut_short.get();
        let exact = trace_with(flow, matcher, send, true);
        let declared = |keys: &[Key<'a>]| keys.iter().filter(|key| key.entry.is_some()).count();
        if declared(&exact.keys) > declared(&traced.keys) {
            traced = exact;
        } else {
            flow.is_cut_short.set(was_cut_short);
        }
    }
    traced
}

fn trace_with<'a>(
    flow: &Flow<'_, 'a>,
    matcher: &Matcher<'_>,
    send: &Send,
    keeps_ids: bool,
) -> Traced<'a> {
    let mut traced = Traced::default();
    flow.trace(send.call, keeps_ids, |query| {
        let (command, arguments) = match arguments(flow, query, send) {
            Ok(found) => found,
            Err(name) => {
                if !name.iter().any(|text| text.input().is_some()) {
                    traced.commands.push(None);
                }
                return name;
            }
        };
        if !traced.commands.iter().flatten().any(|known| known.name == command.name) {
            traced.commands.push(Some(command));
        }
        let mut open = Vec::new();
        let mut words = keys(flow, query, send, command, arguments.clone());
        // A script that is given no keys has them among its other arguments, with texts of any kind.
        let is_mixed = words.is_empty() && command.word().starts_with("EVAL");
        if is_mixed {
            words = options(query, &arguments, &["args", "arguments"]);
        }
        for (place, values) in words {
            let generated = |it: &Value<'a>| if let Value::Key(id) = it { Some(*id) } else { None };
            if let Some(id) = values.iter().find_map(generated) {
                traced.generated = Some(id);
                continue;
            }
            for text in query.texts(place, &values) {
                let mut key = key(matcher, flow, send, command, text);
                if key.text.input().is_some()
                    && !key.entry.is_some_and(|id| matcher.has_words(id) && !key.is_open)
                {
                    open.push(key.text);
                } else if key.text.has_word() && (!is_mixed || key.text.text.contains([':', '/'])) {
                    key.via = query.assumed_calls().collect();
                    key.ttl = ttl(flow, query, send, command);
                    traced.keys.push(key);
                }
            }
        }
        open
    });
    traced
}

fn key<'a>(
    matcher: &Matcher<'_>,
    flow: &Flow<'_, 'a>,
    send: &Send,
    command: Command,
    mut text: Text<'a>,
) -> Key<'a> {
    // A script can be given the start of its keys.
    if command.word().starts_with("EVAL") && text.text.ends_with(':') {
        text.text.push('*');
    }
    let is_glob = command.takes_glob() || command.word().starts_with("EVAL");
    if is_glob && text.text.contains('*') {
        let mut holes = std::mem::take(&mut text.holes).into_iter();
        let star = Text::hole("", None, text.site).holes[0];
        let hole = |c| if c == '*' { Some(star) } else { (c == HOLE).then(|| holes.next())? };
        text.text = text.text.replace(&format!("{HOLE}*"), HOLE.encode_utf8(&mut [0; 4]));
        text.holes = text.text.chars().filter_map(hole).collect();
        text.text = text.text.replace('*', HOLE.encode_utf8(&mut [0; 4]));
    }
    // A wrapper from another crate takes a key's start and an id, as in `redis.get(USERS, id)`.
    let is_start = flow.program.language.has_static_types
        && matches!(send.form, Form::Method(_))
        && matches!(command.name, "GET" | "DEL")
        && send.arguments.len() > 1;
    let ends_in_key =
        text.text.ends_with(HOLE) && text.holes.last().is_some_and(|it| is_key_name(it.name));
    let channel = command.is_on_channels();
    let whole = matcher.entry(&text.text, Context::Redis { channel });
    let entry = whole.or_else(|| is_start.then(|| matcher.entry_starting(&text.text, channel))?);
    let is_open = is_start || ends_in_key || command.takes_glob();
    Key { text, command, entry, is_open, ttl: None, via: Vec::new() }
}

/// Puts the items of each list in its place, as a client does.
fn flatten<'a>(words: Vec<Word<'a>>) -> Vec<Word<'a>> {
    let mut flat = Vec::new();
    for (place, values) in words {
        let list = |it: &Value<'a>| {
            if let Value::Array(items) = it { Some(flatten(items.to_vec())) } else { None }
        };
        let lists: Vec<_> = values.iter().filter_map(list).collect();
        let others: Values<'a> =
            values.into_iter().filter(|it| !matches!(it, Value::Array(_))).collect();
        let first = flat.len();
        if !others.is_empty() || lists.is_empty() {
            flat.push((place, others));
        }
        // Alternatives line up by their position.
        for (index, item) in lists.into_iter().flat_map(|list| list.into_iter().enumerate()) {
            match flat.get_mut(first + index) {
                Some((_, values)) => values.extend(item.1),
                None => flat.push(item),
            }
        }
    }
    flat
}

fn literal(word: &Word<'_>) -> Option<String> {
    match &word.1[..] {
        [Value::Text(text)] if text.holes.is_empty() => Some(text.text.clone()),
        [Value::Number(number)] => Some(number.to_string()),
        _ => None,
    }
}

/// Returns the command and its first arguments, or else the texts that its name can be.
fn arguments<'a>(
    flow: &Flow<'_, 'a>,
    query: &Query<'_, '_, 'a>,
    send: &Send,
) -> Result<(Command, Vec<Word<'a>>), Vec<Text<'a>>> {
    let first = |count: usize| {
        query.items(send.call, &send.arguments[..count.min(send.arguments.len())], &None)
    };
    let (mut command, skipped) = match send.form {
        Form::Method(command) => (command, 0),
        Form::Script(0) => return Err(Vec::new()),
        Form::Script(count) => {
            return Ok((Command::find("EVAL").ok_or(Vec::new())?, first(count as usize)));
        }
        Form::Raw => {
            let name = flatten(first(1)).into_iter().next().ok_or(Vec::new())?;
            let texts = query.texts(name.0, &name.1);
            let known = texts
                .iter()
                .filter(|it| it.holes.is_empty())
                .filter_map(|it| Command::find(&it.text));
            // Of several commands, one with a single key takes no other argument for a key.
            (known.min_by_key(|it| !it.has_one_key()).ok_or(texts)?, 1)
        }
    };
    // The values can be long to work out, and are of no use.
    let mut words = first(if command.has_one_key() && !has_subcommands(command.word()) {
        skipped + 1
    } else {
        usize::MAX
    });
    if skipped > 0 {
        words = flatten(words).split_off(1);
    }
    let is_named_whole = matches!(send.form, Form::Method(_))
        && flow
            .program
            .call(send.call)
            .is_some_and(|(it, _)| flow.program.last_name(it).len() > command.word().len());
    if has_subcommands(command.word()) && !is_named_whole && !words.is_empty() {
        let name = format!("{}{}", command.word(), literal(&words.remove(0)).unwrap_or_default());
        command = Command::find(&name).or_else(|| Command::find("PING")).unwrap_or(command);
    }
    Ok((command, words))
}

/// The members of these names in the options among `words`.
fn options<'a>(query: &Query<'_, '_, 'a>, words: &[Word<'a>], names: &[&'a str]) -> Vec<Word<'a>> {
    let mut found = Vec::new();
    for (place, values) in flatten(words.to_vec()) {
        for object in values.iter().filter(|it| matches!(it, Value::Object(..))) {
            found
                .extend(names.iter().filter_map(|name| Some((place, query.lookup(object, name)?))));
        }
    }
    flatten(found)
}

/// The arguments that are keys.
fn keys<'a>(
    flow: &Flow<'_, 'a>,
    query: &Query<'_, '_, 'a>,
    send: &Send,
    command: Command,
    mut words: Vec<Word<'a>>,
) -> Vec<Word<'a>> {
    let keywords = Vec::from_iter(words.pop_if(|last| flow.program.last_name(last.0) == KEYWORDS));
    let mut found = positional_keys(flow, query, send, command, &words);
    for name in ["name", "streams", "match", "pattern", "channel", "keys", "key", DICT_KEYS] {
        if found.is_empty() {
            found = options(query, &keywords, &[name]);
        }
    }
    let or_its_keys =
        |word: Word<'a>| match options(query, std::slice::from_ref(&word), &[DICT_KEYS]) {
            keys if keys.is_empty() => vec![word],
            keys => keys,
        };
    found.into_iter().flat_map(or_its_keys).collect()
}

fn positional_keys<'a>(
    flow: &Flow<'_, 'a>,
    query: &Query<'_, '_, 'a>,
    send: &Send,
    command: Command,
    words: &[Word<'a>],
) -> Vec<Word<'a>> {
    let flat = flatten(words.to_vec());
    let literals: Vec<_> = flat.iter().map(literal).collect();
    let after = |word: &str| {
        literals.iter().position(|it| it.as_ref().is_some_and(|it| it.eq_ignore_ascii_case(word)))
    };
    let argument = |index: usize| flatten(words.get(index).cloned().into_iter().collect());
    let is_method = matches!(send.form, Form::Method(_));
    // node-redis takes some keys in an object.
    let named = || options(query, words, &["key", "keys", "match", "MATCH", DICT_KEYS]);
    match command.keys.last().map(|spec| spec.place) {
        _ if matches!(send.form, Form::Script(_)) => flat,
        None if command.name == "SCAN" => after("MATCH")
            .and_then(|at| flat.get(at + 1))
            .cloned()
            .into_iter()
            .chain(named())
            .collect(),
        None if command.takes_glob() => flat,
        Some(KeyPlace::Streams) if is_method && after("STREAMS").is_none() => match named() {
            named if named.is_empty() && flow.program.language.has_static_types => {
                argument(if words.len() > 3 { words.len() - 2 } else { 0 })
            }
            named => named,
        },
        Some(KeyPlace::Counted { at, .. })
            if literals
                .get(at)
                .is_none_or(|it| it.as_ref().is_none_or(|it| it.parse::<u32>().is_err())) =>
        {
            let is_list = words.get(at).is_some_and(|it| {
                it.1.iter().any(|it| matches!(it, Value::Array(_) | Value::Text(_)))
            });
            let written = if command.keys.len() > 1 { argument(0) } else { Vec::new() };
            [written, named(), argument(if is_list && is_method { at } else { at + 1 })].concat()
        }
        // A list may come without the timeout that follows it.
        Some(KeyPlace::From { first: 0, step: 1, .. }) => flat,
        // In Rust, a list here has more keys. Elsewhere it has the other arguments.
        Some(KeyPlace::At(0)) if is_method && flow.program.language.has_static_types => argument(0),
        Some(KeyPlace::At(0)) if is_method => argument(0).into_iter().take(1).collect(),
        _ => {
            let literals: Vec<_> = literals.iter().map(Option::as_deref).collect();
            command
                .key_indexes(&literals)
                .into_iter()
                .map(|(index, _)| flat[index].clone())
                .collect()
        }
    }
}

fn ttl<'a>(
    flow: &Flow<'_, 'a>,
    query: &Query<'_, '_, 'a>,
    send: &Send,
    command: Command,
) -> Option<Ttl> {
    if !matches!(
        command.name,
        "SET" | "SETEX" | "PSETEX" | "EXPIRE" | "PEXPIRE" | "EXPIREAT" | "PEXPIREAT"
    ) {
        return None;
    }
    let was_cut_short = flow.is_cut_short.get();
    let mut words = query.items(send.call, &send.arguments, &None);
    flow.is_cut_short.set(was_cut_short);
    if matches!(send.form, Form::Raw) {
        words = flatten(words).split_off(1);
    }
    let amount = |units: [&'a str; 2]| {
        let is_unit =
            |word: &Word<'a>| literal(word).is_some_and(|it| it.eq_ignore_ascii_case(units[0]));
        let after_word = words.iter().skip(2).skip_while(|word| !is_unit(word)).nth(1).cloned();
        // As in `Expiration::EX(60)`.
        let is_variant = |word: &&Word<'a>| {
            flow.program.call(word.0).is_some_and(|(it, _)| flow.program.last_name(it) == units[0])
        };
        let variant = words
            .iter()
            .find(is_variant)
            .and_then(|word| query.items(word.0, flow.program.call(word.0)?.1, &None).pop());
        after_word.or(variant).or_else(|| options(query, &words, &units).pop())
    };
    let value_is_first =
        flow.program.language.has_static_types && matches!(send.form, Form::Method(_));
    let (word, millis) = match command.name {
        "SET" => amount(["EX", "ex"])
            .map(|it| (it, 1000))
            .or_else(|| Some((amount(["PX", "px"])?, 1)))?,
        name if name.ends_with("AT") => return Some(Ttl::Computed),
        name => {
            let word = words.get(if name.ends_with("SETEX") && value_is_first { 2 } else { 1 })?;
            (word.clone(), if name.starts_with('P') { 1 } else { 1000 })
        }
    };
    Some(match word.1[..] {
        [Value::Number(amount @ 1..=0xffff_ffff)] => {
            Ttl::Fixed(Duration::from_millis(amount * millis))
        }
        _ => Ttl::Computed,
    })
}

/// The strings of a module that spell a declared key distinctively, wherever they go.
pub(super) fn stray_strings<'a>(
    flow: &Flow<'_, 'a>,
    matcher: &Matcher<'_>,
    start: Place,
) -> Vec<(Text<'a>, EntryId)> {
    let (program, module) = (flow.program, flow.program.module(start));
    let (mut literals, mut templates) = (Vec::new(), Vec::new());
    let (nodes, mut id) = (module.nodes.as_slice(), MODULE);
    while id as usize + 1 < nodes.len() {
        id += 1;
        match nodes[id as usize].0 {
            Node::Text(text) if matcher.shares_word(module.str(text)) => literals.push(id),
            Node::Concat(parts) | Node::Sum(parts) => templates.push((id, module.list(parts))),
            Node::Call(method, _)
                if matches!(
                    module.last_name(method).as_bytes(),
                    b"join" | b"concat" | b"format"
                ) =>
            {
                templates.push((id, &[]))
            }
            _ => {}
        }
    }
    // A constant can bring a key's words from another module.
    let is_constant = |&id: &Id| matches!(module.last_name(id).as_bytes(), [b'A'..=b'Z', ..]);
    templates.retain(|(_, parts)| !literals.is_empty() || parts.iter().any(is_constant));
    let mut found = Vec::new();
    for place in
        literals.iter().copied().chain(templates.iter().map(|it| it.0)).map(|id| start.at(id))
    {
        let parent = program.parent(place);
        let callee = program.call(parent).map_or("", |(callee, _)| program.last_name(callee));
        let is_message = matches!(program.node(place), Node::Text(_))
            && is_among(callee, program.language.message_calls);
        if is_message || matches!(program.node(parent), Node::Concat(_) | Node::Sum(_)) {
            continue;
        }
        let mut holders =
            std::iter::successors(Some(place), |&it| Some(program.parent(it))).take(4);
        let name = holders.find_map(|it| words(program.given_name(it)).pop());
        let is_called_key = name.is_some_and(|word| is_among(&word, "key channel"));
        for value in flow.nearby(place) {
            if let Value::Text(text) = value
                && let Some(id) = matcher.entry(&text.text, Context::Anywhere { is_called_key })
            {
                found.push((text, id));
            }
        }
    }
    found
}
