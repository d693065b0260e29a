//! Reads plain values out of nodes. Each reader reports what is wrong and returns `None`.

use std::time::Duration;

use keyplan_runtime::v3::codec::Wide;

use super::fields::{FieldSpec, MappingSpec};
use super::yaml::{Content, Node, Pair};
use super::yaml_hints;
use crate::diagnostic::{Finding, Report, Span};
use crate::text::{SIZE_UNITS, closest, join, list, nearest_first, quoted};

/// Redis refuses an expiry that overflows, so durations stay well below that.
const MAX_DURATION: Duration = Duration::from_secs(1000 * 31_557_600);

/// The fields of a mapping.
#[derive(Clone, Copy)]
pub(super) struct Fields<'a> {
    pub pairs: &'a [Pair],
}

impl<'a> Fields<'a> {
    pub const NONE: Self = Self { pairs: &[] };

    pub fn pair(self, name: &str) -> Option<&'a Pair> {
        self.pairs
            .iter()
            .find(|pair| &*pair.name == name && !matches!(pair.value.content, Content::Empty))
    }

    /// A field that has a value.
    pub fn get(self, name: &str) -> Option<&'a Node> {
        self.pair(name).map(|pair| &pair.value)
    }

    /// The items of a field that is a list. A missing field has none.
    pub fn items(self, name: &str) -> &'a [Node] {
        self.get(name).map_or(&[], Node::items)
    }

    pub fn text(self, name: &str, report: &mut Report) -> Option<String> {
        let text = self.get(name)?.text(report)?.trim();
        (!text.is_empty()).then(|| text.to_owned())
    }

    pub fn flag(self, name: &str, report: &mut Report) -> Option<bool> {
        self.get(name)?.word(&[("true", true), ("false", false)], report)
    }

    /// Reports each field that `spec` does not have.
    pub fn allow_only(self, spec: &MappingSpec, report: &mut Report) {
        for pair in self.pairs.iter().filter(|pair| spec.field(&pair.name).is_none()) {
            unknown_field(pair, spec.noun, spec.fields(), report);
        }
    }

    /// Reports that the field `name` is missing, unless a misspelling of it has been reported.
    pub fn require(
        self,
        name: &str,
        owner: (&Span, &str),
        example: &str,
        report: &mut Report,
    ) -> Option<&'a Node> {
        let misspelled = |pair: &Pair| &*pair.name != name && closest(&pair.name, [name]).is_some();
        if self.get(name).is_none() && !self.pairs.iter().any(misspelled) {
            report
                .error("missing-field", owner.0, format!("{} has no `{name}`", owner.1))
                .help(format!("add it, as in `{name}: {example}`"));
        }
        self.get(name)
    }
}

pub(super) fn unknown_field(
    pair: &Pair,
    owner: &str,
    known: impl Iterator<Item = &'static FieldSpec>,
    report: &mut Report,
) {
    let known: Vec<_> = known.map(|field| field.name).collect();
    let message = format!("{owner} has no field {}", quoted(&pair.name));
    let finding = report.error("unknown-field", &pair.span, message);
    let name = &*pair.name;
    let is_sliding = name.starts_with("sliding") || name.starts_with("rolling");
    match closest(name, known.iter().copied()) {
        _ if matches!(name, "optional" | "nullable" | "items") && known.contains(&"type") => {
 finding.help("write the type as `T?` or `list<T>`; a record, a union or an enum then needs a name under `types`")
}
_ if is_sliding && known.contains(&"ttl_from") => {
            finding.help("write `ttl_from: access`, so that each read of a `kv` restarts its TTL")
        }
        Some(guess) => finding.suggest(name, guess),
        None if pair.name.contains(':') => finding.help("put a space after the colon"),
        None if pair.name.contains(' ') && matches!(pair.value.content, Content::Empty) => {
            finding.help("inside `{ }`, text that holds a comma needs quotes")
        }
        None => {
            let names = nearest_first(name, known).into_iter().map(quoted).collect();
            finding.help(format!("its fields are {}", join(names, "and")))
        }
    };
}

impl Node {
    pub fn scalar(&self) -> Option<&str> {
        match &self.content {
            Content::Scalar { text, .. } => Some(text),
            _ => None,
        }
    }

    /// A stretch of this scalar, as a node of its own.
    pub fn part(&self, text: &str) -> Self {
        Self {
            span: self.span.find(text),
            content: Content::Scalar { text: text.into(), quoted: true },
        }
    }

    pub fn is_mapping(&self) -> bool {
        matches!(self.content, Content::Mapping(_))
    }

    /// The fields of a mapping. Any other node has none.
    pub fn pairs(&self) -> Fields<'_> {
        if let Content::Mapping(pairs) = &self.content { Fields { pairs } } else { Fields::NONE }
    }

    pub fn is_null(&self) -> bool {
        match &self.content {
            Content::Empty => true,
            Content::Scalar { quoted: false, .. } => self.is("null") || self.is("~"),
            _ => false,
        }
    }

    /// Whether this is the fixed word `word`, in any letter case.
    pub fn is(&self, word: &str) -> bool {
        self.scalar().is_some_and(|text| text.trim().eq_ignore_ascii_case(word))
    }

    pub fn expected<'r>(&self, what: &str, report: &'r mut Report) -> &'r mut Finding {
        let found = match &self.content {
            Content::Empty => "nothing".into(),
            Content::Scalar { text, .. } => quoted(text),
            Content::Sequence(items) if items.is_empty() => "an empty list".into(),
            Content::Sequence(_) => "a list".into(),
            Content::Mapping(_) => "a mapping".into(),
        };
        report.error("invalid-value", &self.span, format!("expected {what}, found {found}"))
    }

    pub fn text(&self, report: &mut Report) -> Option<&str> {
        if self.scalar().is_none() {
            let finding = self.expected("text", report);
            if self.span.text().starts_with(['{', '[']) {
                let line = self.span.text().lines().next()?;
                finding.help(format!("quote it: '{line}'"));
                if line == self.span.text() && self.is_mapping() {
                    finding.fix(&self.span, line, &yaml_hints::in_quotes(line));
                }
            }
        }
        self.scalar()
    }

    /// Text in which every character counts, such as a pattern.
    pub fn exact_text(&self, report: &mut Report) -> Option<&str> {
        yaml_hints::refuse_curly_quotes(&self.span, report)?;
        self.text(report)
    }

    pub fn mapping(&self, report: &mut Report) -> Option<Fields<'_>> {
        match &self.content {
            Content::Mapping(pairs) => Some(Fields { pairs }),
            Content::Empty => Some(Fields::NONE),
            _ => {
                let finding = self.expected("a mapping", report);
                match self.scalar() {
                    Some(text) if text.contains('：') => {
                        finding.help("use `:` and a space, not a full-width colon")
                    }
                    _ => finding
                        .help("write it as `name: value` lines, with a space after each colon"),
                };
                None
            }
        }
    }

    /// A mapping that may hold only the fields of `spec`.
    pub fn fields(&self, spec: &MappingSpec, report: &mut Report) -> Option<Fields<'_>> {
        self.mapping(report).inspect(|fields| fields.allow_only(spec, report))
    }

    /// The items of a list. A lone value stands for a list of one.
    pub fn items(&self) -> &[Node] {
        match &self.content {
            Content::Sequence(items) => items,
            Content::Empty => &[],
            _ => std::slice::from_ref(self),
        }
    }

    /// One of some fixed words.
    pub fn word<T: Copy>(&self, words: &[(&str, T)], report: &mut Report) -> Option<T> {
        let found = words.iter().find(|(word, _)| self.is(word)).map(|&(_, value)| value);
        if found.is_none() {
            let names = words.iter().map(|&(word, _)| word);
            let finding = self.expected(&list(names.clone(), "or"), report);
            let typed = self.scalar().unwrap_or_default();
            if let Some(guess) = closest(typed, names) {
                finding.suggest(typed, guess);
            }
        }
        found
    }

    /// The digits of a number, without the `+` and `_` that people type.
    pub fn numeral(&self) -> Option<String> {
        let text = self.scalar()?.trim();
        Some(text.strip_prefix('+').unwrap_or(text).replace('_', ""))
    }

    pub fn integer(&self) -> Option<Wide> {
        let text = self.numeral()?;
        text.parse().map(Wide::Natural).or_else(|_| text.parse().map(Wide::signed)).ok()
    }

    pub fn float(&self) -> Option<f64> {
        self.numeral()?.parse().ok().filter(|number: &f64| number.is_finite())
    }

    pub fn count(&self, least: u64, report: &mut Report) -> Option<u64> {
        let number = self.numeral().and_then(|text| text.parse::<i64>().ok());
        let count = number.and_then(|number| u64::try_from(number).ok()).filter(|&n| n >= least);
        if count.is_none() {
            self.expected(&format!("a whole number of at least {least}"), report)
                .help("write only digits, such as `10000`");
        }
        count
    }

    pub fn duration(&self, report: &mut Report) -> Option<Duration> {
        let text = self.scalar().unwrap_or_default().trim();
        let is_months = text.split(|c: char| !c.is_alphabetic()).any(|unit| unit == "M");
        let help = match humantime::parse_duration(&text.to_lowercase()) {
            Ok(duration) if duration.is_zero() => "a duration cannot be zero".into(),
            _ if text.parse::<f64>().is_ok_and(|number| number > 0.0) => {
                format!("add the unit, as in `{text}s` or `{text}ms`")
            }
            _ if is_months => "`M` could mean minutes or months; write `m`, or use days".into(),
            Ok(duration) if duration > MAX_DURATION => "the longest is 1000 years".into(),
            Ok(duration) if !duration.subsec_nanos().is_multiple_of(1_000_000) => {
                "Redis counts time in whole milliseconds".into()
            }
            Ok(duration) => return Some(duration),
            Err(_) => "write it like `700ms`, `90s`, `1h30m`, `7d` or `10 minutes`".into(),
        };
        self.expected("a duration", report).help(help);
        None
    }

    /// A duration, or the word `none`.
    pub fn duration_or_none(&self, report: &mut Report) -> Option<Option<Duration>> {
        if self.is("none") {
            return Some(None);
        }
        let duration = self.duration(report);
        if let Some(help) =
            report.findings.last_mut().and_then(|f| f.help.as_mut()).filter(|_| duration.is_none())
        {
            help.push_str("; or write `none`");
        }
        duration.map(Some)
    }

    pub fn size(&self, report: &mut Report) -> Option<u64> {
        let text = self.numeral().unwrap_or_default();
        let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
        let unit = SIZE_UNITS.iter().find(|(name, _)| name.eq_ignore_ascii_case(unit));
        let bytes = number.trim().parse::<f64>().ok().zip(unit).map(|(n, unit)| n * unit.1 as f64);
        let size =
            bytes.filter(|bytes| (1.0..1e15).contains(bytes)).map(|bytes| bytes.round() as u64);
        if size.is_none() {
            self.expected("a size", report).help("write it like `64MiB`, `500kB` or `100B`");
        }
        size
    }
}
