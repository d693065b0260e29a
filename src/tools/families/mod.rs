//! Groups keys into likely patterns, in bounded memory.
//!
//! The steps of all keys go into a trie. Ids are told by their looks. A word is told by its company:
//! one that many keys share is literal text, and many rare ones side by side are a variable. So are
//! common words, such as tenants, that have the same keys with the same traits below them.

mod addresses;
pub(super) mod family;
mod peers;
pub(super) mod steps;
pub(super) mod traits;

use std::collections::BTreeMap;

use self::family::{Family, Tally};
use self::peers::Sibling;
use self::steps::{Variable, variable_of};
use self::traits::Traits;

/// When a node has more children, the rare ones become a variable.
const MAX_CHILDREN: usize = 8192;
const MAX_NODES: usize = 50_000;
const MAX_STEPS: usize = 24;
const MAX_KEY_BYTES: usize = 1000;

#[derive(Default)]
pub(crate) struct Families {
    root: Node,
    nodes: usize,
}

#[derive(Default)]
struct Node {
    children: BTreeMap<String, Box<Node>>,
    /// The keys that end here.
    ends: Tally,
    /// The keys that pass through or end here.
    count: u64,
}

impl Families {
    pub fn add(&mut self, key: &[u8], traits: Traits) {
        if self.nodes > MAX_NODES {
            self.shrink();
        }
        // What is not text, or is too long to look at, is a token.
        let start = &key[..key.len().min(MAX_KEY_BYTES)];
        let mut text = String::from_utf8_lossy(start)
            .replace(char::REPLACEMENT_CHARACTER, Variable::Token.mark().encode_utf8(&mut [0; 4]));
        text.extend((start.len() < key.len()).then(|| Variable::Text.mark()));
        let (mut node, mut depth) = (Some(&mut self.root), 0);
        let nodes = &mut self.nodes;
        steps::each(&text, |step| {
            depth += 1;
            node = node.take().map(|node| match depth {
                ..MAX_STEPS => node.enter(step, nodes),
                MAX_STEPS => node.enter(Variable::Text.mark().encode_utf8(&mut [0; 4]), nodes),
                _ => node,
            });
        });
        if let Some(Node { ends, .. }) = node {
            let example = if ends.count() == 0 { start.to_vec() } else { Vec::new() };
            ends.absorb(Tally { traits, example });
        }
    }

    /// Makes room, by generalising ever more boldly.
    fn shrink(&mut self) {
        for boldness in 0.. {
            self.root.generalize(Place { is_root: true, after_variable: false, boldness });
            self.nodes = self.root.size();
            if self.nodes < MAX_NODES / 2 {
                break;
            }
        }
    }

    /// The families, the largest first.
    pub fn finish(mut self) -> Vec<Family> {
        self.root.generalize(Place { is_root: true, after_variable: false, boldness: 0 });
        let mut families = Vec::new();
        self.root.collect(&mut Vec::new(), &mut families);
        families.sort_by_key(|family| std::cmp::Reverse(family.keys.count()));
        families
    }
}

#[derive(Clone, Copy)]
struct Place {
    is_root: bool,
    after_variable: bool,
    /// Above 0, memory is short: at 1 unlike words are merged too, and at 2 everything is.
    boldness: u32,
}

impl Node {
    fn enter(&mut self, step: &str, nodes: &mut usize) -> &mut Self {
        if !self.children.contains_key(step) {
            if self.children.len() >= MAX_CHILDREN {
                let before = self.size();
                self.merge_words(|child| child.is_rare());
                if self.children.len() >= MAX_CHILDREN / 2 {
                    self.merge_words(|_| true);
                }
                *nodes = nodes.saturating_sub(before - self.size());
            }
            *nodes += 1;
            self.children.insert(step.to_owned(), Box::default());
        }
        let child = self.children.get_mut(step).expect("it has just been added");
        child.count += 1;
        child
    }

    fn size(&self) -> usize {
        1 + self.children.values().map(|child| child.size()).sum::<usize>()
    }

    fn patterns(&self) -> u64 {
        u64::from(self.ends.count() > 0)
            + self.children.values().map(|child| child.patterns()).sum::<u64>()
    }

    fn structures(&self) -> u8 {
        self.children
            .values()
            .fold(self.ends.traits.structures(), |all, child| all | child.structures())
    }

    /// Whether nothing shows that this step is shared by the keys of a family.
    fn is_rare(&self) -> bool {
        self.count <= 2 * self.patterns()
    }

    /// What follows, to tell whether two siblings play the same part.
    fn outline(&self) -> (u8, Vec<String>) {
        (
            self.structures(),
            if self.ends.count() > 0 {
                Vec::new()
            } else {
                self.children.keys().take(1).cloned().collect()
            },
        )
    }

    fn absorb(&mut self, other: Self) {
        self.count += other.count;
        self.ends.absorb(other.ends);
        for (step, child) in other.children {
            self.children.entry(step).or_default().absorb(*child);
        }
    }

    fn merge_words(&mut self, chosen: impl Fn(&Self) -> bool) {
        let steps: Vec<_> = self
            .children
            .iter()
            .filter(|(step, child)| variable_of(step).is_none() && chosen(child))
            .map(|(step, _)| step.clone())
            .collect();
        self.merge(&steps, Variable::Name);
    }

    /// Turns the children at `steps` into one variable for each separator.
    fn merge(&mut self, steps: &[String], kind: Variable) {
        for step in steps {
            let (separator, rest) = steps::split_step(step);
            // Keys made of separators alone have nothing else that could vary.
            let merged = if rest.is_empty() || separator.len() > 2 {
                Variable::Text.mark().into()
            } else {
                format!("{separator}{}", kind.holding(rest).mark())
            };
            if let Some(child) = self.children.remove(step) {
                self.children.entry(merged).or_default().absorb(*child);
            }
        }
    }

    fn generalize(&mut self, place: Place) {
        if place.boldness > 1 && !(place.is_root && place.boldness == 2) {
            let mut all = Tally::default();
            std::mem::take(&mut self.children)
                .into_values()
                .for_each(|child| child.drain_into(&mut all));
            self.children.extend((all.count() > 0).then(|| {
                (
                    Variable::Text.mark().into(),
                    Box::new(Self { count: all.count(), ends: all, children: BTreeMap::new() }),
                )
            }));
            return;
        }
        if place.boldness == 1 {
            self.merge_words(Self::is_rare);
        }
        self.merge_peers(place);
        self.merge_alike(place);
        let names: Vec<_> = self
            .children
            .keys()
            .filter(|step| variable_of(step).is_some_and(|kind| kind >= Variable::Token))
            .cloned()
            .collect();
        names.iter().for_each(|step| self.swallow_tails(step));
        for (step, child) in &mut self.children {
            child.generalize(Place {
                is_root: false,
                after_variable: place.after_variable
                    || step.contains(|c| Variable::of(c).is_some()),
                ..place
            });
        }
    }

    /// The traits of the commonest keys at or below this step.
    fn main_traits(&self) -> Traits {
        let largest = self.children.values().max_by_key(|child| child.count);
        largest
            .filter(|child| child.count > self.ends.count())
            .map_or(self.ends.traits, |it| it.main_traits())
    }

    /// Merges words that are values of one variable, although many keys share each.
    fn merge_peers(&mut self, place: Place) {
        let sibling = |step: &String, child: &Self| {
            let own = (child.ends.count() > 0).then(|| (String::new(), child.ends.traits));
            let below = child.children.iter().map(|(step, it)| (step.clone(), it.main_traits()));
            Sibling {
                step: step.clone(),
                is_rare: child.is_rare(),
                next: own.into_iter().chain(below).take(16).collect(),
            }
        };
        if self.children.len() >= 3 {
            let siblings: Vec<_> =
                self.children.iter().map(|(step, child)| sibling(step, child)).collect();
            for steps in peers::groups(&siblings, place.is_root, place.after_variable) {
                let kind = steps
                    .iter()
                    .fold(Variable::Name, |kind, it| kind.holding(steps::split_step(it).1));
                self.merge(&steps, kind);
            }
        }
    }

    /// Merges siblings that play the same part, if they are variables or enough rare words.
    fn merge_alike(&mut self, place: Place) {
        let mut groups = BTreeMap::<_, Vec<String>>::new();
        for (step, child) in
            self.children.iter().filter(|(step, _)| !steps::split_step(step).1.is_empty())
        {
            groups
                .entry((steps::split_step(step).0.to_owned(), child.outline()))
                .or_default()
                .push(step.clone());
        }
        let enough = if place.is_root {
            20
        } else if place.after_variable {
            4
        } else {
            2
        };
        for steps in groups.into_values() {
            let (variables, words): (Vec<_>, Vec<_>) =
                steps.into_iter().partition(|step| variable_of(step).is_some());
            let widest = variables.iter().filter_map(|step| variable_of(step)).max();
            let mut words: Vec<_> =
                words.into_iter().filter(|step| self.children[step].is_rare()).collect();
            if words.len() < enough && (widest < Some(Variable::Token) || place.is_root) {
                words.clear();
            }
            if words.len() + variables.len() > 1 {
                let holds_text = words
                    .iter()
                    .map(|step| Variable::Name.holding(steps::split_step(step).1))
                    .max();
                let kind = match widest {
                    Some(Variable::Token) if holds_text < Some(Variable::Text) => Variable::Token,
                    _ => widest.max(holds_text).unwrap_or(Variable::Token).max(Variable::Token),
                };
                let all = [words, variables].concat();
                let kind =
                    all.iter().fold(kind, |kind, step| kind.holding(steps::split_step(step).1));
                self.merge(&all, kind);
            }
        }
    }

    /// A name can hold separators itself, as `celery.pidbox` does. So rare keys that go on past a
    /// variable at which others end are taken for the same family.
    fn swallow_tails(&mut self, step: &str) {
        let Some(mut node) = self.children.remove(step) else { return };
        let mut kind = variable_of(step).unwrap_or(Variable::Text);
        let is_tail = |tail: &String, child: &Self| {
            node.ends.count() > 0
                && child.is_rare()
                && child.structures() == node.ends.traits.structures()
                && !child.spelling(tail).contains(['{', '}', ':', '|'])
        };
        let tails = node.children.iter().filter(|(tail, child)| is_tail(tail, child));
        for tail in tails.map(|(tail, _)| tail.clone()).collect::<Vec<_>>() {
            if let Some(child) = node.children.remove(&tail) {
                kind = kind.holding(&child.spelling(&tail));
                child.drain_into(&mut node.ends);
            }
        }
        self.children
            .entry(format!("{}{}", steps::split_step(step).0, kind.mark()))
            .or_default()
            .absorb(*node);
    }

    /// The text of this step and of all below it.
    fn spelling(&self, step: &str) -> String {
        self.children
            .iter()
            .fold(step.to_owned(), |text, (step, child)| text + &child.spelling(step))
    }

    fn drain_into(self, all: &mut Tally) {
        all.absorb(self.ends);
        self.children.into_values().for_each(|child| child.drain_into(all));
    }

    fn collect(self, path: &mut Vec<(String, u64)>, families: &mut Vec<Family>) {
        families.extend(
            (self.ends.count() > 0).then(|| Family { steps: path.clone(), keys: self.ends }),
        );
        for (step, child) in self.children {
            path.push((step, child.count));
            child.collect(path, families);
            path.pop();
        }
    }
}
