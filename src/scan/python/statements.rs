//! Lowers statements, functions and classes.

use std::path::Path;

use ruff_python_ast::visitor::{Visitor, walk_except_handler, walk_stmt};
use ruff_python_ast::{self as ast, Expr, Stmt};

use super::lowering::{Class, Lowering, Scope, bytes};
use crate::scan::front_end::absolute;
use crate::scan::ir::{
    BASE, CONSTRUCTOR, DICT_KEYS, Id, Interval, MODULE, Node, Slot, UNKNOWN, UpdateKind,
};

fn extent(body: &[Stmt]) -> Interval {
    let ends = body.first().zip(body.last());
    ends.map(|(first, last)| Interval { end: bytes(last).end, ..bytes(first) }).unwrap_or_default()
}

impl<'a> Visitor<'a> for Lowering<'a> {
    fn visit_expr(&mut self, it: &'a Expr) {
        self.expression(it);
    }

    fn visit_body(&mut self, body: &'a [Stmt]) {
        let start = extent(body).start;
        if let Some(header) = self.statements.last_mut().filter(|it| it.contains(start)) {
            header.end = start;
        }
        body.iter().for_each(|statement| self.visit_stmt(statement));
    }

    fn visit_stmt(&mut self, statement: &'a Stmt) {
        let at = bytes(statement);
        self.statements.push(at);
        match statement {
            // A docstring is a comment.
            Stmt::Expr(it) if it.value.is_string_literal_expr() => {}
            Stmt::FunctionDef(it) => self.function(it),
            Stmt::ClassDef(it) => self.class(it),
            Stmt::Import(it) => it.names.iter().for_each(|alias| self.import(alias)),
            Stmt::ImportFrom(it) => self.import_from(it),
            Stmt::Global(ast::StmtGlobal { names, .. })
            | Stmt::Nonlocal(ast::StmtNonlocal { names, .. }) => {
                self.scope.names.extend(names.iter().map(ast::Identifier::as_str));
            }
            Stmt::Return(it) => _ = self.give_back(it.value.as_deref()),
            Stmt::Assign(it) => {
                let value = self.expression(&it.value);
                it.targets.iter().for_each(|target| self.assign(target, value, at.end));
            }
            Stmt::AnnAssign(it) => {
                let value = self.optional(it.value.as_deref());
                let value = self.typed(value, Some(&it.annotation));
                self.assign(&it.target, value, at.end);
            }
            Stmt::AugAssign(it) if it.op == ast::Operator::Add && it.target.is_name_expr() => {
                let (variable, mut value) =
                    (self.expression(&it.target), self.expression(&it.value));
                if let Node::Array(_) = self.out.node(value) {
                    value = self.out.add(Node::Spread(value), at);
                }
                self.out.update(variable, UpdateKind::Append, value, at.end, self.branch);
            }
            Stmt::With(it) => {
                for item in &it.items {
                    let value = self.expression(&item.context_expr);
                    item.optional_vars
                        .iter()
                        .for_each(|it| self.assign(it, value, bytes(item).end));
                }
                self.visit_body(&it.body);
            }
            Stmt::If(it) => {
                let others = it.elif_else_clauses.iter().map(|arm| (arm.test.as_ref(), &arm.body));
                for (test, body) in [(Some(&*it.test), &it.body)].into_iter().chain(others) {
                    self.optional(test);
                    self.in_branch(at, extent(body), |this| this.visit_body(body));
                }
            }
            Stmt::Match(it) => {
                self.expression(&it.subject);
                for case in &it.cases {
                    self.in_branch(at, bytes(case), |this| this.visit_match_case(case));
                }
            }
            // What the body assigns is there for the handlers, and for the code that follows.
            Stmt::Try(it) => {
                self.visit_body(&it.body);
                for handler in &it.handlers {
                    let at = bytes(handler);
                    self.in_branch(at, at, |this| walk_except_handler(this, handler));
                }
                self.visit_body(&it.orelse);
                self.visit_body(&it.finalbody);
            }
            Stmt::For(it) => self.in_branch(at, at, |this| {
                let items = this.expression(&it.iter);
                let item = this.out.add(Node::Item(items, None), bytes(&*it.iter));
                this.assign(&it.target, item, bytes(&*it.iter).end);
                this.visit_body(&it.body);
                this.visit_body(&it.orelse);
            }),
            Stmt::While(_) => self.in_branch(at, at, |this| walk_stmt(this, statement)),
            _ => walk_stmt(self, statement),
        }
    }
}

impl<'a> Lowering<'a> {
    /// Lowers what a function returns or yields.
    pub fn give_back(&mut self, result: Option<&'a Expr>) -> Id {
        let result = self.optional(result);
        self.scope.returns.push(result);
        UNKNOWN
    }

    pub fn assign(&mut self, target: &'a Expr, value: Id, after: u32) {
        match target {
            Expr::Name(name) => self.assign_name(self.spelling(name), value, after),
            Expr::Starred(rest) => self.assign(&rest.value, UNKNOWN, after),
            Expr::Tuple(ast::ExprTuple { elts, .. }) | Expr::List(ast::ExprList { elts, .. }) => {
                for (index, target) in (0..=u16::MAX).zip(elts) {
                    let item = self.out.add(Node::Item(value, Some(index)), bytes(target));
                    self.assign(target, item, after);
                }
            }
            // A field belongs to the class, whichever instance gets it.
            Expr::Attribute(it) => {
                let is_own = self.spelling(&*it.value) == self.class.receiver;
                let object = if is_own { self.class.object } else { self.expression(&it.value) };
                self.out.store(object, self.spelling(&it.attr), value);
            }
            Expr::Subscript(it) => {
                let dictionary = self.expression(&it.value);
                self.entry(dictionary, &it.slice, value);
            }
            _ => {}
        }
    }

    /// A text as the key of a dictionary is also the name of a member.
    pub fn entry(&mut self, dictionary: Id, key: &'a Expr, value: Id) {
        let name = key.as_string_literal_expr().map_or("", |key| key.value.to_str());
        let key = self.expression(key);
        self.out.store(dictionary, DICT_KEYS, key);
        self.out.store(dictionary, name, value);
    }

    fn function(&mut self, it: &'a ast::StmtFunctionDef) {
        let decorators = it.decorator_list.iter().map(|it| self.expression(&it.expression));
        let decorators: Vec<_> = decorators.collect();
        let has = |end| decorators.iter().any(|&it| self.out.last_name(it).ends_with(end));
        let is_method = self.scope.class().is_some() && !has("staticmethod");
        let is_stub =
            it.body.iter().all(|it| it.as_expr_stmt().is_some_and(|it| it.value.is_literal_expr()));
        // A protocol only declares its methods, so the object may well be a client.
        let is_declaration =
            is_stub && (decorators.is_empty() || has("abstractmethod") || has("overload"));
        let (is_property, is_ignored) = (has("property"), has("setter") || is_declaration);
        let function = self.out.add(Node::Unknown, bytes(it));
        let parameters = self.parameters(function, &it.parameters, is_method);
        if is_stub && !is_ignored {
            self.script_stub(it, &parameters);
        }
        let ty = it.returns.as_deref().map_or(UNKNOWN, |ty| self.ty(ty));
        let returns = self.in_scope(Scope::new(extent(&it.body), None), |this| {
            if is_method {
                this.class.receiver = parameters.first().map_or("", |first| first.0);
            }
            parameters.into_iter().for_each(|(name, value)| this.define(name, value));
            this.visit_body(&it.body);
        });
        self.out.finish_function(function, &returns, ty);
        let value =
            if is_property { self.out.add_call(function, &[], bytes(&it.name)) } else { function };
        match self.spelling(&it.name) {
            _ if is_ignored => {}
            "__init__" => self.define(CONSTRUCTOR, value),
            name => self.define(name, value),
        }
    }

    /// A decorator can make a script of a function without a body, as coredis's does. The types of
    /// its parameters then say which are keys.
    fn script_stub(&mut self, it: &'a ast::StmtFunctionDef, parameters: &[(&str, Id)]) {
        let key = |&(_, value): &(&str, Id)| match self.out.node(value) {
            Node::Typed(_, ty) if matches!(self.out.last_name(ty), "Key" | "KeyT") => {
                Some((value, ty))
            }
            _ => None,
        };
        let (keys, mut clients): (Vec<_>, Vec<_>) = parameters.iter().filter_map(key).unzip();
        if !keys.is_empty() {
            let at = bytes(&it.name);
            clients.push(parameters[0].1);
            let client = self.out.add_group(Node::Choice, &clients, at);
            let keys = self.out.add_group(Node::Array, &keys, at);
            self.out.add_method_call(client, "eval", &[UNKNOWN, keys], at);
        }
    }

    /// The name and the value of each parameter.
    pub fn parameters(
        &mut self,
        function: Id,
        all: &'a ast::Parameters,
        is_method: bool,
    ) -> Vec<(&'a str, Id)> {
        let (mut slots, mut count) = (Vec::new(), 0_u16);
        for it in all.posonlyargs.iter().chain(&all.args) {
            let is_receiver = is_method && slots.is_empty();
            let slot = if is_receiver { Slot::Receiver } else { Slot::At(count) };
            slots.push((&it.parameter, it.default.as_deref(), slot));
            count = count.saturating_add((!is_receiver).into());
        }
        let named = all.kwonlyargs.iter();
        slots.extend(named.map(|it| (&it.parameter, it.default.as_deref(), Slot::At(u16::MAX))));
        slots.extend(all.vararg.iter().map(|it| (&**it, None, Slot::Rest(count))));
        slots.extend(all.kwarg.iter().map(|it| (&**it, None, Slot::Keywords)));
        let lower = |(it, default, slot): (&'a ast::Parameter, _, _)| {
            let value = self.parameter(function, slot, bytes(it), default);
            let value = match slot {
                Slot::Receiver => self.out.add_typed(value, self.class.object),
                _ => self.typed(value, it.annotation.as_deref()),
            };
            (self.spelling(&it.name), value)
        };
        slots.into_iter().map(lower).collect()
    }

    fn parameter(
        &mut self,
        function: Id,
        slot: Slot,
        at: Interval,
        default: Option<&'a Expr>,
    ) -> Id {
        let value = self.out.add(Node::Param(function, slot), at);
        let Some(default) = default.map(|default| self.expression(default)) else { return value };
        self.out.add(Node::Or(value, default), at)
    }

    fn class(&mut self, it: &'a ast::StmtClassDef) {
        let (name, at) = (self.spelling(&it.name), bytes(it));
        let object = self.out.add_named(Node::Object, name, at);
        let bases: Vec<_> = it.bases().iter().map(|base| self.ty(base)).collect();
        bases.iter().for_each(|&base| self.out.store(object, BASE, base));
        let is_init =
            |it: &Stmt| it.as_function_def_stmt().is_some_and(|it| &it.name == "__init__");
        // A dataclass or a model takes its fields as arguments.
        let takes_fields = !(bases.is_empty() && it.decorator_list.is_empty())
            && it.body.iter().any(Stmt::is_ann_assign_stmt)
            && !it.body.iter().any(is_init);
        self.in_scope(Scope::new(extent(&it.body), Some(object)), |this| {
            let base = bases.first().copied().unwrap_or(UNKNOWN);
            this.class = Class { object, base, receiver: "" };
            if takes_fields { this.fields(&it.body, at) } else { this.visit_body(&it.body) }
        });
        self.define(name, object);
    }

    fn fields(&mut self, body: &'a [Stmt], at: Interval) {
        let (constructor, mut slots) = (self.out.add(Node::Function(UNKNOWN), at), 0..u16::MAX);
        self.define(CONSTRUCTOR, constructor);
        for statement in body {
            let Stmt::AnnAssign(field) = statement else {
                self.visit_stmt(statement);
                continue;
            };
            let (slot, at) = (Slot::At(slots.next().unwrap_or(u16::MAX)), bytes(field));
            let value = self.parameter(constructor, slot, at, field.value.as_deref());
            let value = self.typed(value, Some(&field.annotation));
            self.assign(&field.target, value, at.end);
        }
    }

    /// `import a.b` binds `a`, and `import a.b as c` the whole path.
    fn import(&mut self, alias: &'a ast::Alias) {
        let path = alias.name.as_str();
        let first = path.split('.').next().unwrap_or(path);
        let (name, path) =
            alias.asname.as_ref().map_or((first, first), |name| (name.as_str(), path));
        let module = self.out.add_named(Node::Import, &path.replace('.', "/"), bytes(alias));
        self.define(name, module);
    }

    fn import_from(&mut self, it: &'a ast::StmtImportFrom) {
        let mut path = it.module.as_ref().map(|it| it.replace('.', "/")).unwrap_or_default();
        if it.level > 0 {
            let up = "/..".repeat(it.level as usize - 1);
            path =
                absolute(&Path::new(&self.out.source.name).with_file_name(format!(".{up}/{path}")));
        }
        let is_own_package = self.out.source.name.ends_with("__init__.py")
            && (self.out.path == path || self.out.path.ends_with(&format!("/{path}")));
        let module = self.out.add_named(Node::Import, &path, bytes(it));
        for alias in &it.names {
            let value = self.out.add_member(module, self.spelling(&alias.name), bytes(alias));
            match self.spelling(alias.asname.as_ref().unwrap_or(&alias.name)) {
                "*" => self.out.store(MODULE, BASE, module),
                // As an export, the name would hide the submodule that it stands for.
                name if is_own_package && alias.asname.is_none() => {
                    self.out.bind(name, value, self.scope.bytes);
                }
                name => self.define(name, value),
            }
        }
    }
}
