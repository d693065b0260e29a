//! Finds other languages' syntax that is valid here, and means something else.

use foldhash::{HashMap, HashSet};

use super::Context;
use crate::diagnostic::Span;
use crate::model::{Declaration, Definition, Entry, Pattern, Registry, Type};
use crate::text::quoted;

pub(super) fn check(registry: &Registry, context: &mut Context<'_>) {
    sigils(registry, context);
    question_marks(registry, context);
    capital_dates(registry, context);
}

/// `${id}`, `#{id}` and `%{id}`.
fn sigils(registry: &Registry, context: &mut Context<'_>) {
    for entry in &registry.entries {
        let inherited = if entry.prefixed { registry.prefix.params.len() } else { 0 };
        sigil(&entry.pattern, inherited, &entry.declared, &entry.pattern_span, context);
    }
    // The prefix has no `allow`, so any entry can waive for it.
    let waives =
        |entry: &&Entry| entry.declared.waivers.iter().any(|it| it.rule == context.lint.id);
    let owner = registry.entries.iter().find(waives).or(registry.entries.first());
    if let Some((owner, span)) = owner.zip(registry.prefix_span.as_ref()) {
        sigil(&registry.prefix, 0, &owner.declared, span, context);
    }
}

/// Reports the first sigil in `pattern`, after `skipped` parameters.
fn sigil(
    pattern: &Pattern,
    skipped: usize,
    owner: &Declaration,
    span: &Span,
    context: &mut Context<'_>,
) {
    let mut places = pattern.literals().zip(&pattern.params).enumerate().skip(skipped);
    let found = places.find_map(|(place, (literal, param))| {
        let mut before = literal.chars().rev();
        let sigil = before.next()?;
        // `user#{id}` and `{a}#{b}` use the sign as a separator.
        let is_separator = before.next().map_or(place > 0, char::is_alphanumeric);
        (sigil == '$' || matches!(sigil, '#' | '%') && !is_separator)
            .then_some((sigil, &param.name))
    });
    if let Some((sigil, name)) = found {
        let (typed, meant) = (format!("{sigil}{{{name}}}"), format!("{{{name}}}"));
        let message =
            format!("this `{sigil}` is plain text, so Redis gets it before each {}", quoted(name));
        let help = format!("write `{meant}` without the `{sigil}`");
        if let Some(finding) = context.fire(owner, &span.find(&typed), message, &help) {
            finding.fix(&span.find(&typed), &typed, &meant);
        }
    }
}

/// `email?: string`.
fn question_marks(registry: &Registry, context: &mut Context<'_>) {
    // A variant can borrow a record's fields, and then the record answers for them.
    let mut types: Vec<_> = registry.types.iter().collect();
    types.sort_by_key(|named| !matches!(named.definition, Definition::Record(_)));
    let fields = types.into_iter().flat_map(|named| {
        named.definition.fields().map(|field| (&named.declared, &field.declared, &field.ty))
    });
    let arguments = registry.scripts.iter().flat_map(|script| {
        script.args.iter().map(|argument| (&script.declared, &argument.declared, &argument.ty))
    });
    let mut seen = HashSet::default();
    for (owner, Declaration { name, span, .. }, ty) in fields.chain(arguments) {
        let Some(bare) = name.strip_suffix('?').filter(|_| seen.insert(span)) else { continue };
        let effect =
            if matches!(ty, Type::Optional(_)) { "" } else { ", and does not make it optional" };
        let optional = format!("{bare}: {}?", registry.types.type_name(ty.required()));
        context.fire(
            owner,
            span,
            format!("the `?` is part of the name {}{effect}", quoted(name)),
            &format!("put it after the type: {}", quoted(&optional)),
        );
    }
}

/// `Date`, which is an instant in JavaScript and Java.
fn capital_dates(registry: &Registry, context: &mut Context<'_>) {
    let dates = context.capital_dates;
    if dates.is_empty() {
        return;
    }
    let owners: HashMap<_, _> =
        registry.declarations().into_iter().map(|(it, _)| (&it.span, it)).collect();
    for (owner, span) in
        dates.iter().filter_map(|date| Some((owners.get(&date.owner)?, &date.span)))
    {
        context.fire(
            owner,
            span,
            "`Date` is read as `date`, a day with no time".into(),
            "write `timestamp` for an instant, such as JavaScript's `Date`, or `date` for `YYYY-MM-DD`",
        );
    }
}
