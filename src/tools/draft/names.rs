//! Chooses names that no language confuses.

use foldhash::HashSet;
use heck::ToUpperCamelCase;

use crate::model::Item;
use crate::targets::LANGUAGES;

/// The names that are taken, as each language spells them.
#[derive(Default)]
pub(crate) struct Names(HashSet<(usize, String)>);

impl Names {
    /// The names that generated code has whatever the registry.
    pub fn reserved() -> Self {
        let mut names = Self::default();
        for name in ["Prefix", "AnyKey", "AnyChannel", "AnyChannelMessage", "All"] {
            names.take(name, Item::Entry);
        }
        names
    }

    /// Takes the name, unless some language would confuse it with an earlier one.
    pub fn take(&mut self, name: &str, item: Item) -> bool {
        let spellings = LANGUAGES.iter().map(|language| language.derive(name, item)).enumerate();
        let spellings: Vec<_> = spellings.collect();
        let is_free = spellings.iter().all(|spelling| !self.0.contains(spelling));
        self.0.extend(spellings.into_iter().filter(|_| is_free));
        is_free
    }

    /// The first of `wishes` that is free, or else the first of them with a number.
    pub fn first_free(&mut self, wishes: &[String], item: Item) -> String {
        let numbered = (2..).map(|number| format!("{}_{number}", wishes[0]));
        wishes
            .iter()
            .cloned()
            .chain(numbered)
            .find(|name| self.take(name, item))
            .unwrap_or_default()
    }

    /// A free name for a type, from the words of `name`.
    pub fn take_for_type(&mut self, name: &str) -> String {
        let wish = |suffix| match format!("{name}{suffix}").to_upper_camel_case() {
            wish if wish.starts_with(char::is_uppercase) => wish,
            wish => format!("Of{wish}"),
        };
        self.first_free(&["", "_record", "_value"].map(wish), Item::Type).replace('_', "")
    }
}
