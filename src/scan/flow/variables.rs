//! The values of variables and parameters.

use super::clients;
use super::value::{Arguments, passed_as};
use super::{Context, Input, Query, Value, Values};
use crate::scan::front_end::Builtin;
use crate::scan::ir::{Interval, KEYWORDS, MODULE, Node, Slot, Update, UpdateKind};
use crate::scan::program::Place;

impl<'a> Query<'_, '_, 'a> {
    pub(super) fn variable(&self, name: Place, context: &Context<'a>) -> Values<'a> {
        let bindings = self.program.bindings(name);
        let Some(&binding) = bindings.first() else { return self.global(name) };
        let is_global = binding.scope == Interval::ALL;
        let context = if is_global { &None } else { context };
        let offset = self.program.bytes(name).start;
        let updates = self.program.updates(name, binding);
        self.steps.update(|steps| steps.saturating_add(updates.len() as u32));
        let (earlier, later) = updates.split_at(updates.partition_point(|it| it.after <= offset));
        // What came before an assignment that has certainly run does not matter.
        let has_run =
            |it: &&Update| it.kind == UpdateKind::Assign && it.branch.body.contains(offset);
        let (first, earlier) = match earlier.iter().rposition(has_run) {
            Some(last) => (vec![earlier[last].value], &earlier[last + 1..]),
            None => (bindings.iter().map(|it| it.value).collect(), earlier),
        };
        let mut values: Values<'a> =
            first.into_iter().flat_map(|id| self.values(name.at(id), context)).collect();
        if values.is_empty() && binding.is_import {
            // As in `use anyhow::anyhow`, the import hides the name that it starts from.
            return self.global(name);
        }
        for statement in earlier.chunk_by(|a, b| a.branch.statement == b.branch.statement) {
            values = self.after_statement(values, statement, name, context);
        }
        // Another function may have run first, wherever it stands in the file.
        if is_global
            || later.len() == updates.len() && values.iter().all(|it| *it == Value::Unknown)
        {
            let assigned = later.iter().filter(|it| it.kind == UpdateKind::Assign);
            let elsewhere = assigned.filter(|it| !it.branch.body.contains(offset));
            values.extend(elsewhere.flat_map(|it| self.values(name.at(it.value), context)));
        }
        values
    }

    /// Applies the updates that one conditional, or unconditional code, makes before `name`.
    fn after_statement(
        &self,
        before: Values<'a>,
        updates: &[&Update],
        name: Place,
        context: &Context<'a>,
    ) -> Values<'a> {
        let apply = |updates: &[&Update]| {
            updates
                .iter()
                .fold(before.clone(), |values, it| self.updated(values, it, name, context))
        };
        let offset = self.program.bytes(name).start;
        let branches: Vec<_> = updates.chunk_by(|a, b| a.branch == b.branch).collect();
        if let Some(own) = branches.iter().find(|it| it[0].branch.body.contains(offset)) {
            return apply(own);
        } else if updates[0].branch.statement.contains(offset) {
            // They are in other arms.
            return before;
        }
        let mut values: Values<'a> = branches.iter().flat_map(|branch| apply(branch)).collect();
        // Of several arms, one is taken to run. A list with an item more covers the one without.
        let is_list = |it: &Value<'a>| matches!(it, Value::Array(_));
        if branches.len() == 1
            && !(updates[0].kind == UpdateKind::Push && before.iter().all(is_list))
        {
            values.extend(before);
        }
        self.deduplicate(&mut values);
        values
    }

    fn updated(
        &self,
        before: Values<'a>,
        update: &Update,
        name: Place,
        context: &Context<'a>,
    ) -> Values<'a> {
        let place = name.at(update.value);
        if update.kind == UpdateKind::Assign {
            return self.values(place, context);
        }
        let mut added = self.items(place, &[update.value], context);
        if !update.branch.body.contains(self.program.bytes(name).start)
            && update.kind == UpdateKind::Push
        {
            added.iter_mut().for_each(|(_, values)| values.push(Value::Unknown));
        }
        let (lists, others): (Vec<_>, Vec<_>) =
            before.into_iter().partition(|it| matches!(it, Value::Array(_)));
        let longer = lists.into_iter().filter_map(|list| {
            let Value::Array(items) = list else { return None };
            Some(Value::Array(items.iter().chain(&added).cloned().collect()))
        });
        let mut values: Values<'a> = longer.collect();
        let is_text = update.kind == UpdateKind::Append
            || others.iter().any(|it| matches!(it, Value::Text(_)));
        if others.is_empty() || added.iter().any(|(_, values)| values.is_empty()) {
            return values;
        } else if is_text && self.wants_text {
            added.insert(0, (name.at(update.variable), others));
            values.extend(self.sum(name.at(update.variable), added));
        } else {
            values
                .extend(others.into_iter().chain(added.into_iter().flat_map(|(_, values)| values)));
        }
        values
    }

    /// A name that no scope binds: one that a glob import brings in, or that of a package.
    fn global(&self, name: Place) -> Values<'a> {
        let spelling = self.program.last_name(name);
        let is_path = matches!(self.program.node(name), Node::PathHead(_));
        let package = if is_path { self.import(name, spelling) } else { Value::External };
        if self.program.language.imports_globs && !matches!(spelling, "redis" | "fred") {
            let own = Value::Module(&self.program.module(name.at(MODULE)).path);
            let found = self.inherited(&own, spelling, &mut Vec::new());
            if let Some(found) = found.filter(|found| !found.is_empty()) {
                return found;
            }
        }
        vec![if package == Value::External {
            clients::external(self.program, spelling)
        } else {
            package
        }]
    }

    pub(super) fn parameter(
        &self,
        place: Place,
        function: Place,
        slot: Slot,
        context: &Context<'a>,
    ) -> Values<'a> {
        let argument = |call, context| self.argument(call, place, slot, context);
        let mut frames = std::iter::successors(context.as_ref(), |frame| frame.enclosing.as_ref());
        if let Some(frame) = frames.find(|frame| frame.function == function) {
            return match (slot, &frame.arguments) {
                (Slot::Receiver, _) => vec![frame.receiver.clone().unwrap_or(Value::Unknown)],
                (_, Arguments::Of(call)) => argument(*call, &frame.caller),
                (Slot::At(0), Arguments::Item(item)) => item.clone(),
                _ => vec![Value::Unknown],
            };
        }
        if slot == Slot::Receiver {
            return vec![Value::Unknown];
        } else if let Some(given) = self.callback_input(function, slot, context) {
            return given;
        } else if !self.wants_text {
            let calls = self.flow.callers(function).into_iter();
            let passed = calls.flat_map(|call| argument(call, &None));
            // Code that is not scanned may call it too.
            return std::iter::once(Value::Unknown).chain(passed).collect();
        }
        match self.assumptions.iter().find(|assumption| assumption.0 == function) {
            Some(&(_, Some(call))) => argument(call, &None),
            Some(_) => vec![Value::Unknown],
            None => vec![Value::Input(Input { function, path: place.id.into() })],
        }
    }

    /// What the method that `function` is passed to calls it with, if that is known.
    fn callback_input(
        &self,
        function: Place,
        slot: Slot,
        context: &Context<'a>,
    ) -> Option<Values<'a>> {
        let call = self.program.parent(function);
        let (method, _) = self.program.call(call)?;
        let receiver = self.program.object(method)?;
        if let Some(Builtin::Map | Builtin::Filter) =
            (self.program.language.builtin)(self.program.last_name(method))
        {
            let all = (slot == Slot::At(0)).then(|| self.values(receiver, context))?;
            return Some(all.into_iter().flat_map(|it| self.item(it, None, call)).collect());
        }
        let is_client =
            || self.flow.objects(receiver).iter().any(|it| matches!(it, Value::Client(_)));
        (clients::is_listener(self.program, call) && is_client()).then(|| vec![Value::Reply(call)])
    }

    fn argument(
        &self,
        call: Place,
        parameter: Place,
        slot: Slot,
        context: &Context<'a>,
    ) -> Values<'a> {
        let all = self.program.call(call).map_or(&[][..], |(_, ids)| ids);
        let last = all.last().map(|&id| call.at(id));
        let keywords = last.filter(|&last| self.program.last_name(last) == KEYWORDS);
        let ids = &all[..all.len() - usize::from(keywords.is_some())];
        let is_spread = |&id: &_| matches!(self.program.node(call.at(id)), Node::Spread(_));
        let evaluated = |place| (place, self.values(place, context));
        let found = match slot {
            Slot::At(index) if ids.iter().take(usize::from(index) + 1).any(is_spread) => {
                self.items(call, ids, context).into_iter().nth(index.into())
            }
            Slot::At(index) => ids.get(usize::from(index)).map(|&id| evaluated(call.at(id))),
            Slot::Rest(index) => {
                let rest = ids.get(index.into()..).unwrap_or_default();
                return vec![Value::Array(self.items(call, rest, context).into())];
            }
            Slot::Keywords => keywords.map(evaluated),
            Slot::Receiver => None,
        };
        let by_name = || self.field(keywords?, self.program.given_name(parameter), context);
        found
            .or_else(by_name)
            .map_or_else(|| vec![Value::Unknown], |(place, it)| passed_as(place, it))
    }
}
