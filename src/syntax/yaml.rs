//! YAML to a tree that keeps each scalar's spelling and place.

use std::borrow::Cow;
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use granit_parser::{Event, Parser, ScalarStyle};

use super::{recovery, yaml_hints};
use crate::diagnostic::{Finding, Level, Report, Source, Span};
use crate::text::quoted;

const MAX_NESTING: usize = 64;
/// How much aliases may add to a registry. A node counts as its text and `NODE_WEIGHT` more.
const MAX_ALIASED: usize = 64 << 20;
const NODE_WEIGHT: usize = 32;
/// Each syntax error costs another pass over its file, so a large file gets few.
const MAX_SYNTAX_ERRORS: usize = 20;
const MAX_REREAD: usize = 8 << 20;

/// A node of a document. Aliases share their anchor's content, and merge keys are applied.
#[derive(Clone)]
pub(super) struct Node {
    pub span: Span,
    pub content: Content,
}

#[derive(Clone)]
pub(super) enum Content {
    /// Nothing was written.
    Empty,
    Scalar {
        text: Rc<str>,
        quoted: bool,
    },
    Sequence(Rc<[Node]>),
    Mapping(Rc<[Pair]>),
}

#[derive(Clone)]
pub(super) struct Pair {
    pub name: Rc<str>,
    pub span: Span,
    pub value: Node,
}

/// A finished node, with what it would cost to copy.
#[derive(Clone)]
struct Built {
    node: Node,
    weight: usize,
    depth: usize,
}

/// A sequence or a mapping that has not ended yet.
struct Open {
    start: usize,
    anchor: usize,
    children: Vec<Built>,
}

/// What could be read of a file.
pub(super) struct Document {
    pub root: Node,
    /// The declarations that are empty in `root`, because their YAML does not parse.
    pub gaps: Vec<Span>,
    /// Whether so much could be read that the rest is worth judging.
    pub is_usable: bool,
}

/// What one pass over a file gives.
enum Pass {
    Done {
        root: Node,
        has_odd_space: bool,
    },
    /// With the bytes from the last event up to the error.
    Stopped {
        error: Box<Finding>,
        suspect: Range<usize>,
    },
}

/// Reads the one document of a file. `aliased` counts what aliases have added in all files.
pub(super) fn parse(
    source: &Arc<Source>,
    aliased: &mut usize,
    report: &mut Report,
) -> Option<Document> {
    let mut text = Cow::from(&source.text);
    let (mut gaps, mut is_usable) = (Vec::<Span>::new(), true);
    loop {
        let (first, aliased_before) = (report.findings.len(), *aliased);
        let (error, suspect) = match pass(source, &text, aliased, report)? {
            Pass::Done { root, has_odd_space } => {
                return Some(Document { root, gaps, is_usable: is_usable && !has_odd_space });
            }
            Pass::Stopped { error, suspect } => (*error, suspect),
        };
        // The next pass finds these again.
        *aliased = aliased_before;
        let found = report.findings.split_off(first);
        let lacks_anchor = error.span().is_some_and(|span| span.text() == "*")
            && gaps.iter().any(|gap| gap.text().contains('&'));
        if !lacks_anchor && !gaps.iter().any(|gap| gap.range().contains(&suspect.end)) {
            report.push(error);
        }
        let may_go_on = gaps.len() < MAX_SYNTAX_ERRORS.min(MAX_REREAD / text.len().max(1));
        let Some(gap) = may_go_on.then(|| recovery::set_aside(text.to_mut(), suspect)).flatten()
        else {
            report.findings.extend(found);
            return None;
        };
        is_usable &= gap.is_contained;
        gaps.push(source.span(gap.range));
    }
}

/// Reads `text`, which is that of `source` with some parts blanked.
fn pass(
    source: &Arc<Source>,
    text: &str,
    aliased: &mut usize,
    report: &mut Report,
) -> Option<Pass> {
    let mut open: Vec<Open> = Vec::new();
    let mut anchors = HashMap::<usize, Built>::default();
    let mut root = None;
    let mut has_odd_space = false;
    let mut last_event = 0;
    for next in Parser::new_from_str(text) {
        let (event, place) = match next {
            Ok(next) => next,
            Err(_) if has_odd_space => return None,
            Err(error) => {
                let at = error.marker().byte_offset().unwrap_or(0);
                let span = source.span(at..at + 1);
                let mut error = Finding::new(Level::Error, "yaml", error.info());
                yaml_hints::explain_syntax(error.at(&span, ""), &span);
                return Some(Pass::Stopped {
                    error: error.into(),
                    suspect: last_event.min(at)..at,
                });
            }
        };
        let span = source.span(place.byte_range().unwrap_or(0..0));
        last_event = span.range().start;
        let (built, anchor) = match event {
            Event::Scalar { value, style, anchor_id, tag, .. } => {
                let quoted = !matches!(style, ScalarStyle::Plain { .. }) || tag.is_some();
                if let Some(tag) = tag.filter(|tag| !tag.is_yaml_core_schema_tag("str")) {
                    report
                        .error(
                            "yaml",
                            &span,
                            format!("the tag {} means nothing here", self::quoted(&tag.original())),
                        )
                        .help("if the text begins with `!`, put it in quotes");
                }
                has_odd_space |= !quoted && yaml_hints::refuse_odd_space(&span, report);
                let content = match style {
                    ScalarStyle::Plain { implicit: true, .. } => Content::Empty,
                    _ => Content::Scalar { text: value.as_ref().into(), quoted },
                };
                let weight = NODE_WEIGHT + value.len();
                (Built { node: Node { span, content }, weight, depth: 0 }, anchor_id)
            }
            Event::Alias { anchor_id, .. } => {
                let Some(built) = anchors.get(&anchor_id) else {
                    report.error("yaml", &span, "this alias is inside its own anchor");
                    return None;
                };
                *aliased += built.weight;
                if *aliased > MAX_ALIASED {
                    report
                        .error("limit", &span, "aliases expand the registry past 64 MiB")
                        .help("name the repeated part under `types`, and refer to it by name");
                    return None;
                }
                check_nesting(open.len() + built.depth, &span, report)?;
                (built.clone(), 0)
            }
            Event::SequenceStart { anchor_id, .. } | Event::MappingStart { anchor_id, .. } => {
                open.push(Open {
                    start: span.range().start,
                    anchor: anchor_id,
                    children: Vec::new(),
                });
                check_nesting(open.len(), &span, report)?;
                continue;
            }
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
                let Open { start, anchor, children } = open.pop()?;
                let weight = NODE_WEIGHT + children.iter().map(|child| child.weight).sum::<usize>();
                let depth = 1 + children.iter().map(|child| child.depth).max().unwrap_or(0);
                let nodes = children.into_iter().map(|child| child.node);
                let content = match event {
                    Event::SequenceEnd { .. } => Content::Sequence(nodes.collect()),
                    _ => Content::Mapping(pairs(nodes, report)),
                };
                let span = source.span(start..span.range().end);
                (Built { node: Node { span, content }, weight, depth }, anchor)
            }
            _ => continue,
        };
        if anchor != 0 {
            anchors.insert(anchor, built.clone());
        }
        match open.last_mut() {
            Some(parent) => parent.children.push(built),
            None if matches!(built.node.content, Content::Empty) => {}
            None if root.is_none() => root = Some(built.node),
            None => {
                report
                    .error("yaml", &built.node.span, "a second YAML document begins here")
                    .help("remove the `---` above, or move this part to a file under `include`");
                return None;
            }
        }
    }
    let root = root.unwrap_or(Node { span: source.span(0..0), content: Content::Empty });
    Some(Pass::Done { root, has_odd_space })
}

fn check_nesting(depth: usize, span: &Span, report: &mut Report) -> Option<()> {
    if depth > MAX_NESTING {
        report.error("limit", span, format!("the YAML nests more than {MAX_NESTING} deep"));
        return None;
    }
    Some(())
}

/// Pairs up a mapping's nodes. Merged pairs stand where their `<<` does, unless overridden.
fn pairs(mut nodes: impl Iterator<Item = Node>, report: &mut Report) -> Rc<[Pair]> {
    let mut written = HashMap::<Rc<str>, Span>::default();
    let mut pairs = Vec::new();
    while let (Some(key), Some(value)) = (nodes.next(), nodes.next()) {
        match key.content {
            Content::Scalar { text, quoted: false } if &*text == "<<" => {
                pairs.extend(merged(&value, report).into_iter().map(|pair| (pair, true)));
            }
            Content::Scalar { text: name, .. } => match written.get(&name) {
                Some(first) => {
                    report
                        .error(
                            "duplicate",
                            &key.span,
                            format!("{} is written twice", quoted(&name)),
                        )
                        .label("again here")
                        .at(first, "first here")
                        .help("remove or rename one of them");
                }
                None => {
                    written.insert(name.clone(), key.span.clone());
                    pairs.push((Pair { name, span: key.span, value }, false));
                }
            },
            _ => {
                report
                    .error("yaml", &key.span, "the name of a field must be text")
                    .help("if this is a pattern, put it in quotes");
            }
        }
    }
    let mut taken = HashSet::default();
    let keep = |(pair, is_merged): (Pair, bool)| {
        let overridden =
            is_merged && (written.contains_key(&pair.name) || !taken.insert(pair.name.clone()));
        (!overridden).then_some(pair)
    };
    pairs.into_iter().filter_map(keep).collect()
}

fn merged(value: &Node, report: &mut Report) -> Vec<Pair> {
    match &value.content {
        Content::Mapping(pairs) => pairs.to_vec(),
        Content::Sequence(items) => items.iter().flat_map(|item| merged(item, report)).collect(),
        _ => {
            report.error("yaml", &value.span, "`<<` merges a mapping, or a list of mappings");
            Vec::new()
        }
    }
}
