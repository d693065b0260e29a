//! Compares what types and their parts are called.

use foldhash::HashMap;

use super::{Link, Walk};
use crate::model::{Declaration, Definition, TypeId};
use crate::text::quoted;
use crate::tools::diff::callers::{self, Scope};
use crate::tools::diff::{Both, Change, Verdict};

impl<'a> Walk<'a, '_> {
    /// Compares what two declared types in one place are called.
    pub(super) fn declared_types(&mut self, link: Link<'a>, ids: Both<TypeId>) {
        let named = self.registries.zip(ids).map(|(registry, id)| &registry[id]);
        let declared = named.map(|named| &named.declared);
        let names = declared.map(|declared| declared.name.as_str());
        let are_newtypes = named.map(|named| matches!(named.definition, Definition::Newtype(_)));
        if are_newtypes.old && are_newtypes.new && self.kept_types.are_distinct(names) {
            let (subject, names) = (self.subject(link), names.map(quoted));
            let what = format!("{subject} changes from {} to {}", names.old, names.new);
            let advice = "both types stay declared, so new code would take what is stored for something else; use a new field, or accept this if they mean the same";
            self.report_known(link, what, Verdict::Breaking, advice).id += ".type";
            return;
        }
        // The compiler tells types apart, so it does not matter what has the old name now.
        let renames = Scope::new(self.registries.new, std::iter::empty()).renames(declared);
        let changes = renames.into_iter().chain(callers::retypings(declared));
        self.report_for_callers(link, "the type", changes);
    }

    /// Compares what generated code calls the fields, the variants or the values of one type.
    pub(super) fn identifiers(
        &mut self,
        link: Link<'a>,
        noun: &str,
        parts: Both<Vec<&Declaration>>,
    ) {
        let by_name: HashMap<_, _> = parts.new.iter().map(|&part| (&part.name, part)).collect();
        let kept =
            parts.old.iter().filter_map(|&old| Some(Both { old, new: *by_name.get(&old.name)? }));
        // A part keeps its name in Redis, so only a hint can rename it.
        let hinted: Vec<_> = kept
            .filter(|parts| !parts.old.hints.is_empty() || !parts.new.hints.is_empty())
            .collect();
        if !hinted.is_empty() {
            let scope = Scope::new(self.registries.new, parts.new.iter().copied());
            for parts in hinted {
                let named = |change: Change| Change {
                    id: format!("{}.{}", parts.new.name, change.id),
                    ..change
                };
                self.report_for_callers(link, noun, scope.renames(parts).into_iter().map(named));
            }
        }
    }

    fn report_for_callers(
        &mut self,
        link: Link<'a>,
        noun: &str,
        changes: impl Iterator<Item = Change>,
    ) {
        for Change { id, verdict, language, what, advice, .. } in changes {
            let difference = self.report_known(link, format!("{noun} {what}"), verdict, &advice);
            difference.language = language;
            difference.id += &format!(".{id}");
        }
    }
}
