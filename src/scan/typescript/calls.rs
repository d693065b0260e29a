//! Finds the Redis calls of one file, and the replies that go to `JSON.parse`.

use super::flow::{Meaning, Place, Program, Text, command_of};
use super::outline::{Id, Node};
use crate::scan::source::{Call, Command, Extent, HOLE, Key, Observed, Positions, Spelling};

/// Maps, emitters and files have these methods too, so they count only on what is plainly a client.
const EVERYDAY: &str = "GET SET DEL APPEND TYPE WATCH EXISTS PUBLISH SUBSCRIBE UNSUBSCRIBE EVAL PERSIST \
    RENAME UNLINK TTL EXPIRE INCR DECR MGET MSET";

/// A call that sends a command, or seems to.
struct Sending {
    /// `None` if the command is not one that `scan` knows.
    command: Option<Command>,
    arguments: Vec<Place>,
    is_certain: bool,
}

pub(super) fn observe(program: &Program<'_>, index: usize, observed: &mut Observed) {
    let file = program.files[index];
    for &(id, is_unvalidated) in &file.calls {
        let (place, Node::Call(callee, arguments)) = (Place { file: index, id }, file.node(id))
        else {
            continue;
        };
        if let Some(sending) = sending(program, place) {
            let name = file.last_name(id).unwrap_or_default();
            let end = file.nodes[*callee].1.end;
            let span = file
                .source
                .span(file.source.text.floor_char_boundary(end.saturating_sub(name.len()))..end);
            observed
                .raw_clients
                .extend(sending.is_certain.then(|| (span.clone(), name.to_owned())));
            let (keys, is_certain) = (keys(program, &sending), sending.is_certain);
            observed.calls.extend(sending.command.map(|command| Call {
                span,
                command,
                keys,
                is_certain,
            }));
        }
        let is_parser = |&id: &Id| matches!(file.node(id), Node::Member(json, name) if name == "parse" && file.last_name(*json) == Some("JSON"));
        let input = match (file.node(*callee), arguments.first()) {
            (_, Some(&text)) if is_parser(callee) && is_unvalidated => text,
            // As in `replies.map(JSON.parse)`.
            (Node::Member(texts, _), Some(callback)) if is_parser(callback) => *texts,
            _ => continue,
        };
        let reply = |meaning| if let Meaning::Reply(call) = meaning { Some(call) } else { None };
        let replies: Vec<_> =
            program.meanings(Place { id: input, ..place }).into_iter().filter_map(reply).collect();
        if !replies.is_empty() {
            let sent = replies.into_iter().flatten().filter_map(|call| sending(program, call));
            observed
                .unchecked
                .push((file.span(id), sent.flat_map(|it| keys(program, &it)).collect()));
        }
    }
}

fn sending(program: &Program<'_>, call: Place) -> Option<Sending> {
    let at = |&id: &Id| Place { id, ..call };
    let Node::Call(callee, arguments) = program.node(call) else { return None };
    let Node::Member(object, method) = program.node(at(callee)) else { return None };
    let (command, arguments) = match &**method {
        "call" | "callBuffer" | "sendCommand" | "addCommand" | "defineCommand" => {
            let words = match arguments.first().map(|first| program.node(at(first))) {
                Some(Node::Any(words)) => words,
                _ => arguments,
            };
            match words.split_first().map(|(name, rest)| (program.node(at(name)), rest))? {
                (Node::Text(name), _) if Command::takes_no_key(name) => return None,
                (Node::Text(name), rest) => (Command::find(name), rest),
                (_, rest) => (None, rest),
            }
        }
        _ => (Some(command_of(method)?), &arguments[..]),
    };
    let objects = program.meanings(at(object));
    let is_certain = objects.iter().any(|it| matches!(it, Meaning::Client | Meaning::Pipeline));
    let is_telling = command.is_some_and(|it| !EVERYDAY.split(' ').any(|name| name == it.name));
    let arguments = arguments.iter().map(at).collect();
    (is_certain || is_telling && objects.is_empty()).then_some(Sending {
        command,
        arguments,
        is_certain,
    })
}

fn keys(program: &Program<'_>, Sending { command, arguments, .. }: &Sending) -> Vec<Key> {
    let Some(command) = command else { return Vec::new() };
    let node = |index: usize| arguments.get(index).map(|&place| program.node(place));
    let is_marker = |&index: &usize| matches!(node(index), Some(Node::Text(word)) if word.eq_ignore_ascii_case("STREAMS"));
    let range = match (command.positions(), node(0), node(1)) {
        (Positions::All, ..) => 0..arguments.len(),
        (Positions::FirstTwo, ..) => 0..2,
        (Positions::Second, Some(Node::Text(word)), _)
            if word.chars().all(|c| c.is_ascii_uppercase()) || word == "create" =>
        {
            1..2
        }
        (Positions::First | Positions::Second, ..) => 0..1,
        (Positions::Counted, _, Some(&Node::Number(count))) => 2..count.saturating_add(2),
        (Positions::Counted, ..) => 0..0,
        (Positions::AfterStreams, ..) => (0..arguments.len())
            .find(is_marker)
            .map_or(0..0, |marker| marker + 1..marker + 1 + (arguments.len() - marker) / 2),
    };
    let mut found: Vec<_> = arguments
        .iter()
        .take(range.end)
        .skip(range.start)
        .flat_map(|&place| program.meanings(place))
        .collect();
    // node-redis takes these as `{ key }` and `{ keys }`.
    if matches!(command.positions(), Positions::AfterStreams | Positions::Counted) {
        for meaning in arguments.iter().flat_map(|&place| program.meanings(place)) {
            let Meaning::Own(object) = meaning else { continue };
            let Node::Object(members) = program.node(object) else { continue };
            let named = members.iter().filter(|(name, _)| name == "key" || name == "keys");
            found.extend(named.flat_map(|&(_, id)| program.meanings(Place { id, ..object })));
        }
    }
    let key = |meaning| match meaning {
        Meaning::Key(id) => Some(Key::Generated(id)),
        Meaning::Text(mut text) => {
            if command.name == "PSUBSCRIBE" {
                text.text = text.text.replace('*', HOLE.encode_utf8(&mut [0; 4]));
            }
            Some(Key::Spelled(spelling(program, text, false)))
        }
        _ => None,
    };
    found.into_iter().filter_map(key).collect()
}

pub(super) fn spelling(
    program: &Program<'_>,
    Text { text, place, literals }: Text,
    is_called_key: bool,
) -> Spelling {
    let span = |place: Place| program.files[place.file].span(place.id);
    let literals = literals.into_iter().map(span).collect();
    Spelling { span: span(place), text, extent: Extent::Whole, literals, is_called_key }
}
