//! Reads patterns and the types of their parameters.

use foldhash::HashMap;
use keyplan_runtime::v3::codec;
use keyplan_runtime::v3::key::Rule;

use super::fields::table::PARAMETER;
use super::type_expr::{Known, Scope};
use super::yaml::{Node, Pair};
use crate::diagnostic::{Report, Span};
use crate::model::{Param, Pattern, Type};
use crate::proof;
use crate::text::quoted;

const MAX_PARAMS: usize = 16;
const MAX_BYTES: usize = 4096;
const STRING_MAX_LEN: usize = 4096;

/// The declared parameters. `None` stands for one whose fault has been reported.
pub(super) type Params<'a> = HashMap<&'a str, Option<Param>>;

pub(super) fn read_params<'a>(
    pairs: impl IntoIterator<Item = &'a Pair>,
    scope: &mut Scope,
    report: &mut Report,
) -> Params<'a> {
    // A key cannot hold a `timestamp`, so `Date` has only one meaning here.
    scope.owner = None;
    pairs.into_iter().map(|pair| (&*pair.name, param_type(&pair.value, scope, report))).collect()
}

fn param_type(node: &Node, scope: &mut Scope, report: &mut Report) -> Option<Param> {
    let (fields, ty) = scope.read_as(&PARAMETER, node, &node.span, report);
    let ty = ty?;
    // An empty id is usually a mistake, so it must be asked for.
    let least = usize::from(!scope.states_empty(fields, &ty));
    let mut base = &ty;
    let rule = loop {
        base = match base {
            Type::Text(text) => {
                let most = if text.len.max == usize::MAX { STRING_MAX_LEN } else { text.len.max };
                break Some(text.min_len(text.len.min.max(least)).max_len(most).rule());
            }
            Type::Int(_, range) => break Some(Rule::Int(*range)),
            Type::Uuid => break Some(Rule::Uuid),
            Type::Date => break Some(Rule::Date),
            Type::Narrowed(_, inner) => inner,
            Type::Named(id) => match &scope.known[id.0] {
                Known::Newtype(inner) => inner,
                Known::Enum(values) => break Some(Rule::OneOf(values)),
                Known::Composite => break None,
                Known::Broken => return None,
            },
            _ => break None,
        };
    };
    let is_empty = |rule: &Rule| matches!(rule, Rule::Text(text) if text.len.min > text.len.max || proof::is_empty(text));
    let Some(rule) = rule.filter(|rule| !is_empty(rule)) else {
        report.error("invalid-type", &node.span, "this type cannot be part of a key").help(
            "a parameter is a `segment`, a `string`, an integer, a `uuid`, a `date` or an enum",
        );
        return None;
    };
    Some(Param {
        description: fields.text("description", report),
        example: fields.get("example").and_then(|node| example(node, &rule, report)),
        sensitive: fields.flag("sensitive", report) == Some(true),
        ..undescribed(ty, rule)
    })
}

/// A parameter whose name and place are still to be set.
fn undescribed(ty: Type, rule: Rule) -> Param {
    Param {
        name: String::new(),
        ty,
        rule,
        description: None,
        example: None,
        sensitive: false,
        then: String::new(),
    }
}

fn example(node: &Node, rule: &Rule, report: &mut Report) -> Option<String> {
    let text = node.exact_text(report)?;
    if !rule.accepts(text) {
        report
            .error("invalid-example", &node.span, "this example does not fit its type")
            .label(format!("expected {rule}"))
            .help("write it as it stands in a key, or change the type");
    }
    Some(text.to_owned())
}

/// Reads a pattern. `type_of` returns the declared type of a parameter, if it has one.
pub(super) fn read<'a>(
    node: &Node,
    type_of: impl Fn(&str) -> Option<&'a Option<Param>>,
    report: &mut Report,
) -> Option<Pattern> {
    let (head, tail) = split(node.exact_text(report)?, &node.span, report)?;
    let segment = Some(undescribed(Type::Text(codec::SEGMENT), codec::SEGMENT.rule()));
    let mut params = Vec::new();
    for (name, then) in tail {
        params.push(Param {
            name: name.to_owned(),
            then,
            ..type_of(name).unwrap_or(&segment).clone()?
        });
    }
    Some(Pattern { head, params })
}

/// The text before the first placeholder, then each placeholder's name with the text after it.
type Split<'a> = (String, Vec<(&'a str, String)>);

fn split<'a>(text: &'a str, span: &Span, report: &mut Report) -> Option<Split<'a>> {
    let mut fail = |rule, part: &str, message: String, help: &str| {
        report.error(rule, &span.find(part), message).help(help);
        None
    };
    if text.len() > MAX_BYTES {
        return fail("limit", "", "this pattern is longer than 4096 bytes".into(), "shorten it");
    }
    let (mut head, mut tail) = Split::default();
    let mut rest = text;
    while let Some(first) = rest.chars().next() {
        let literal = tail.last_mut().map_or(&mut head, |(_, then)| then);
        if !matches!(first, '{' | '}') || rest[1..].starts_with(first) {
            literal.push(first);
            rest = &rest[if matches!(first, '{' | '}') { 2 } else { first.len_utf8() }..];
            continue;
        }
        let Some((name, after)) = rest.strip_prefix('{').and_then(|rest| rest.split_once('}'))
        else {
            let help = format!("write `{first}{first}` for a literal brace");
            return fail("invalid-pattern", rest, format!("this `{first}` has no partner"), &help);
        };
        let placeholder = &rest[..name.len() + 2];
        if name.is_empty() || !name.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '-')) {
            let help = "a placeholder is a name in braces, such as `{user_id}`; `{{` and `}}` are literal braces";
            return fail(
                "invalid-pattern",
                placeholder,
                format!("{} is not a placeholder", quoted(placeholder)),
                help,
            );
        }
        if tail.len() == MAX_PARAMS {
            let message = format!("this pattern has more than {MAX_PARAMS} parameters");
            return fail("limit", placeholder, message, "join some of them into one");
        }
        tail.push((name, String::new()));
        rest = after;
    }
    Some((head, tail))
}
