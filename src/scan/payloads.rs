//! Finds the replies that become a typed value without a check.

use super::flow::{Flow, Value, words};
use super::front_end::is_among;
use super::ir::Node;
use super::program::{Place, Program};

/// How many nodes after a variable's value are searched for its check.
const REACH: usize = 200;

/// The calls whose reply the JSON parser at `parse` gets as its `input`, unless its result is checked.
pub(super) fn unchecked(flow: &Flow<'_, '_>, parse: Place, input: Place) -> Vec<Place> {
    fn replies(value: &Value<'_>) -> Vec<Place> {
        match value {
            Value::Reply(call) => vec![*call],
            Value::Array(items) => {
                items.iter().flat_map(|item| &item.1).flat_map(replies).collect()
            }
            _ => Vec::new(),
        }
    }
    let calls: Vec<_> = flow.origins(input).iter().flat_map(replies).collect();
    if calls.is_empty() || is_checked(flow.program, parse) { Vec::new() } else { calls }
}

/// Whether a value goes to a validator or into a generated type, at once or through its variable.
pub(super) fn is_checked(program: &Program<'_>, value: Place) -> bool {
    let variable =
        around(program, value).map(|it| program.given_name(it)).find(|it| !it.is_empty());
    let later =
        (value.id..program.module(value).nodes.len() as u32).take(REACH).map(|id| value.at(id));
    let is_use = |&it: &Place| {
        matches!(program.node(it), Node::Name(_)) && Some(program.last_name(it)) == variable
    };
    let is_check = |place: Place| match program.node(program.parent(place)) {
        Node::Typed(_, ty) if program.language.has_static_types => {
            let name = program.last_name(place.at(ty));
            program
                .registry
                .types
                .iter()
                .any(|it| program.language.target.identifier(&it.declared) == name)
        }
        Node::Call(callee, _) => {
            let callee = place.at(callee);
            let is_json = program.object(callee).is_some_and(|it| program.last_name(it) == "JSON");
            let verbs = "parse safe assert validate check verify decode is model";
            let is_validator = |word: &String| is_among(word, verbs);
            let words = words(program.last_name(callee));
            !is_json
                && words.first().is_some_and(is_validator)
                && !is_among(
                    &words.concat(),
                    "parseint parsefloat isnan isempty issome isnone isok iserr",
                )
        }
        _ => false,
    };
    std::iter::once(value).chain(later.filter(is_use)).any(|it| around(program, it).any(is_check))
}

/// The expression, and those around it that are still its value or a part of that.
fn around<'p>(program: &'p Program<'_>, place: Place) -> impl Iterator<Item = Place> + 'p {
    let outer = |&inner: &Place| {
        let parent = program.parent(inner);
        let is_same = match program.node(parent) {
            Node::Call(callee, _) => callee == inner.id,
            node => matches!(
                node,
                Node::Typed(..)
                    | Node::Choice(_)
                    | Node::Or(..)
                    | Node::Member(..)
                    | Node::Function(_)
            ),
        };
        is_same.then_some(parent)
    };
    std::iter::successors(Some(place), outer).take(12)
}
