//! Keys that probably have one pattern, and how much of that pattern may be shown.

use foldhash::HashSet;

use super::steps::{self, Variable, is_hard, is_part, variable_of};
use super::traits::{MANY, Traits};

pub(crate) struct Family {
    /// Each step, with how many keys share it.
    pub steps: Vec<(String, u64)>,
    pub keys: Tally,
}

#[derive(Default, Clone)]
pub(crate) struct Tally {
    pub traits: Traits,
    pub example: Vec<u8>,
}

impl Tally {
    pub(super) fn absorb(&mut self, other: Self) {
        self.traits.absorb(&other.traits);
        if self.example.is_empty() {
            self.example = other.example;
        }
    }

    pub fn count(&self) -> u64 {
        self.traits.keys()
    }
}

impl Family {
    /// The pattern for people. A word that few keys share may be someone's name, so it is shown only
    /// if it comes first or is `known` from the registry.
    pub fn masked(&self, known: &HashSet<&str>) -> String {
        let mask = |(index, (step, count)): (usize, &(String, u64))| match steps::split_step(step) {
            (separator, rest)
                if index > 0
                    && *count < MANY
                    && !rest.is_empty()
                    && variable_of(step).is_none()
                    && !known.contains(rest) =>
            {
                format!("{separator}*")
            }
            _ => step.replace(|c| Variable::of(c).is_some(), "*"),
        };
        self.steps.iter().enumerate().map(mask).collect()
    }

    /// Its literal text, with a mark for each variable.
    pub fn marked(&self) -> String {
        self.steps.iter().map(|(step, _)| step.as_str()).collect()
    }

    /// The same, with a variable in place of all text after the first word that few keys share.
    pub fn marked_privately(&self) -> String {
        let (mut marked, mut is_hiding) = (String::new(), false);
        for (step, count) in &self.steps {
            let separator = steps::split_step(step).0.len();
            let is_first = !marked.contains(is_part);
            let first_word = step[separator..].split(|c: char| !c.is_alphanumeric()).next();
            let (shown, rest) =
                step.split_at(separator + first_word.filter(|_| is_first).map_or(0, str::len));
            let start = rest.find(is_part).filter(|_| is_first).unwrap_or(0);
            if is_hiding && !step.starts_with(is_hard) {
                // The words of one name, such as `three-plain-words`, become one variable.
                let kind = marked.pop().and_then(Variable::of).unwrap_or(Variable::Text);
                marked.push(kind.holding(step).mark());
                continue;
            }
            is_hiding = *count < MANY && rest.contains(char::is_alphanumeric);
            if is_hiding {
                marked.extend([shown, &rest[..start]]);
                marked.push(Variable::Name.holding(&rest[start..]).mark());
            } else {
                marked += step;
            }
        }
        marked
    }
}
