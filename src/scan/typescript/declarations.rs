//! Lowers statements, functions and classes.

use oxc_ast::ast::{self, BindingPattern, Statement};
use oxc_ast_visit::{Visit, walk};
use oxc_span::{GetSpan, Span};

use super::parser::{Lowering, bytes};
use crate::scan::ir::{BASE, Branch, DEFAULT, Id, Interval, MODULE, Node, Slot, UNKNOWN};

impl Lowering {
    fn bind(&mut self, pattern: &BindingPattern<'_>, value: Id, scope: Interval) {
        match pattern {
            BindingPattern::BindingIdentifier(id) => _ = self.out.bind(&id.name, value, scope),
            BindingPattern::AssignmentPattern(with) => {
                let value = self.or_default(value, Some(&with.right));
                self.bind(&with.left, value, scope);
            }
            BindingPattern::ArrayPattern(array) => {
                for (index, item) in (0..=u16::MAX).zip(&array.elements) {
                    let part = self.out.add(Node::Item(value, Some(index)), bytes(array.span));
                    item.iter().for_each(|item| self.bind(item, part, scope));
                }
                array.rest.iter().for_each(|rest| self.bind(&rest.argument, UNKNOWN, scope));
            }
            BindingPattern::ObjectPattern(object) => {
                for property in &object.properties {
                    let name = property.key.static_name().unwrap_or_default();
                    let member = self.out.add_member(value, &name, bytes(property.span));
                    self.bind(&property.value, member, scope);
                }
                object.rest.iter().for_each(|rest| self.bind(&rest.argument, value, scope));
            }
        }
    }

    fn or_default(&mut self, value: Id, default: Option<&ast::Expression<'_>>) -> Id {
        let Some(default) = default.map(|default| self.expression(default)) else { return value };
        self.out.add(Node::Or(value, default), self.out.bytes(default))
    }

    /// Binds each variable. `item` is the value of those that a loop declares.
    fn variables(&mut self, it: &ast::VariableDeclaration<'_>, item: Id) {
        let scope = if it.kind.is_var() { self.context.function } else { self.context.block };
        for variable in &it.declarations {
            let value = variable.init.as_ref().map_or(item, |init| self.expression(init));
            let value = self.typed(value, variable.type_annotation.as_deref());
            self.bind(&variable.id, value, scope);
        }
    }

    pub fn function(&mut self, it: &ast::Function<'_>) -> Id {
        let function =
            self.function_with(it.span, &it.params, it.return_type.as_deref(), true, |this| {
                it.body.iter().for_each(|body| this.visit_function_body(body));
            });
        if let Some(name) = &it.id {
            let scope = if it.is_expression() { bytes(it.span) } else { self.context.block };
            self.out.bind(&name.name, function, scope);
        }
        function
    }

    pub fn arrow(&mut self, it: &ast::ArrowFunctionExpression<'_>) -> Id {
        self.function_with(it.span, &it.params, it.return_type.as_deref(), false, |this| {
            match it.body.as_expression() {
                Some(result) => {
                    let result = this.expression(result);
                    this.returns.push(result);
                }
                None => walk::walk_arrow_function_body(this, &it.body),
            }
        })
    }

    fn function_with(
        &mut self,
        span: Span,
        params: &ast::FormalParameters<'_>,
        result_type: Option<&ast::TSTypeAnnotation<'_>>,
        has_this: bool,
        read_body: impl FnOnce(&mut Self),
    ) -> Id {
        let scope = bytes(span);
        let function = self.out.add(Node::Unknown, scope);
        let outer = std::mem::take(&mut self.returns);
        self.nested(|this| {
            // Outside a class, a function with a `this` is a constructor.
            let class = Some(std::mem::take(&mut this.context.class)).filter(|&it| it != UNKNOWN);
            if has_this {
                let all = this.out.add(Node::Param(function, Slot::Rest(0)), scope);
                this.out.bind("arguments", all, scope);
                let receiver = this.out.add(Node::Param(function, Slot::Receiver), scope);
                this.context.this = this.out.add_typed(receiver, class.unwrap_or(function));
            }
            this.context.block = scope;
            this.context.function = scope;
            this.context.branch = Branch { body: scope, statement: scope };
            this.parameters(function, params, class.unwrap_or(function));
            read_body(this);
        });
        let returns = std::mem::replace(&mut self.returns, outer);
        let ty = result_type.map_or(UNKNOWN, |it| self.ty(&it.type_annotation));
        self.out.finish_function(function, &returns, ty);
        function
    }

    fn parameters(&mut self, function: Id, it: &ast::FormalParameters<'_>, class: Id) {
        let scope = self.context.block;
        for (index, param) in (0..=u16::MAX).zip(&it.items) {
            let value = self.out.add(Node::Param(function, Slot::At(index)), bytes(param.span));
            let value = self.or_default(value, param.initializer.as_deref());
            let value = self.typed(value, param.type_annotation.as_deref());
            self.bind(&param.pattern, value, scope);
            let is_field = param.accessibility.is_some() || param.readonly;
            if let Some(name) = param.pattern.get_identifier_name().filter(|_| is_field) {
                self.out.store(class, &name, value);
            }
        }
        if let Some(rest) = &it.rest {
            let slot = Slot::Rest(it.items.len() as u16);
            let value = self.out.add(Node::Param(function, slot), bytes(rest.span));
            self.bind(&rest.rest.argument, value, scope);
        }
    }

    pub fn class(&mut self, it: &ast::Class<'_>) -> Id {
        let name = it.id.as_ref().map_or("", |id| &id.name);
        let class = self.out.add_named(Node::Object, name, bytes(it.span));
        self.out.bind(name, class, self.context.block);
        let base = self.optional(it.heritage.as_ref().map(|base| &base.expression));
        self.out.store(class, BASE, base);
        for interface in &it.implements {
            let interface = self.type_name(&interface.expression);
            self.out.store(class, BASE, interface);
        }
        self.begin_body(it.body.span);
        for element in &it.body.body {
            self.nested(|this| {
                this.context.class = class;
                this.context.base = base;
                this.context.this = this.out.add_typed(UNKNOWN, class);
                match element {
                    ast::ClassElement::MethodDefinition(it) if it.value.body.is_some() => {
                        let method = this.function(&it.value);
                        this.define(
                            class,
                            &it.key,
                            method,
                            it.kind == ast::MethodDefinitionKind::Get,
                        );
                    }
                    ast::ClassElement::PropertyDefinition(it) => {
                        let value = this.optional(it.value.as_ref());
                        let value = this.typed(value, it.type_annotation.as_deref());
                        this.define(class, &it.key, value, false);
                    }
                    other => this.visit_class_element(other),
                }
            });
        }
        class
    }

    /// Reads code that may not run, as a part of the statement at `statement`.
    fn branch(&mut self, statement: Span, body: Span, read: impl FnOnce(&mut Self)) {
        self.nested(|this| {
            this.context.block = bytes(body);
            this.context.branch = Branch { body: bytes(body), statement: bytes(statement) };
            read(this);
        });
    }
}

impl<'a> Visit<'a> for Lowering {
    fn visit_ts_type(&mut self, _: &ast::TSType<'a>) {}

    fn visit_expression(&mut self, it: &ast::Expression<'a>) {
        self.expression(it);
    }

    fn visit_statement(&mut self, it: &Statement<'a>) {
        self.statements.push(bytes(it.span()));
        let span = it.span();
        match it {
            Statement::ReturnStatement(it) => {
                let result = self.optional(it.argument.as_ref());
                self.returns.push(result);
            }
            Statement::IfStatement(first) => {
                let mut rest = Some(it);
                while let Some(Statement::IfStatement(it)) = rest {
                    self.expression(&it.test);
                    self.branch(first.span, it.consequent.span(), |this| {
                        this.visit_statement(&it.consequent)
                    });
                    rest = it.alternate.as_ref();
                }
                rest.iter().for_each(|last| {
                    self.branch(span, last.span(), |this| this.visit_statement(last))
                });
            }
            Statement::SwitchStatement(it) => {
                self.expression(&it.discriminant);
                for case in &it.cases {
                    self.branch(span, case.span, |this| this.visit_switch_case(case));
                }
            }
            Statement::TryStatement(it) => {
                self.branch(span, it.block.span, |this| this.visit_block_statement(&it.block));
                if let Some(handler) = &it.handler {
                    self.branch(span, handler.span, |this| this.visit_catch_clause(handler));
                }
                it.finalizer.iter().for_each(|block| self.visit_block_statement(block));
            }
            Statement::ForOfStatement(it) => self.branch(span, span, |this| {
                let items = this.expression(&it.right);
                let item = this.out.add(Node::Item(items, None), bytes(it.right.span()));
                if let ast::ForStatementLeft::VariableDeclaration(variables) = &it.left {
                    this.variables(variables, item);
                }
                this.visit_statement(&it.body);
            }),
            _ if it.is_iteration_statement() => {
                self.branch(span, span, |this| walk::walk_statement(this, it))
            }
            _ => walk::walk_statement(self, it),
        }
    }

    fn visit_block_statement(&mut self, it: &ast::BlockStatement<'a>) {
        self.begin_body(it.span);
        self.nested(|this| {
            this.context.block = bytes(it.span);
            this.visit_statements(&it.body);
        });
    }

    fn visit_function_body(&mut self, it: &ast::FunctionBody<'a>) {
        self.begin_body(it.span);
        self.visit_statements(&it.statements);
    }

    fn visit_variable_declaration(&mut self, it: &ast::VariableDeclaration<'a>) {
        self.variables(it, UNKNOWN);
    }

    fn visit_declaration(&mut self, it: &ast::Declaration<'a>) {
        let (name, value) = match it {
            // An overload has no body.
            ast::Declaration::FunctionDeclaration(it) if it.body.is_some() => {
                self.function(it);
                return;
            }
            ast::Declaration::ClassDeclaration(it) => {
                self.class(it);
                return;
            }
            ast::Declaration::TSTypeAliasDeclaration(it) => (&it.id, self.ty(&it.type_annotation)),
            ast::Declaration::TSInterfaceDeclaration(it) => {
                let interface = self.interface(&it.id.name, &it.body.body, it.span);
                for base in &it.extends {
                    let base = self.type_name(&base.type_name);
                    self.out.store(interface, BASE, base);
                }
                (&it.id, interface)
            }
            ast::Declaration::TSEnumDeclaration(it) => {
                let object = self.out.add_named(Node::Object, &it.id.name, bytes(it.span));
                for member in &it.body.members {
                    let value = self.optional(member.initializer.as_ref());
                    self.out.store(object, &member.id.static_name(), value);
                }
                (&it.id, object)
            }
            // Its exports count as the module's.
            ast::Declaration::TSNamespaceDeclaration(namespace) => {
                walk::walk_declaration(self, it);
                (&namespace.id, MODULE)
            }
            ast::Declaration::TSImportEqualsDeclaration(it) => match &it.module_reference {
                ast::TSModuleReference::ExternalModuleReference(to) => {
                    (&it.id, self.import(&to.expression))
                }
                _ => return,
            },
            other => return walk::walk_declaration(self, other),
        };
        self.out.bind(&name.name, value, self.context.block);
    }

    fn visit_module_declaration(&mut self, it: &ast::ModuleDeclaration<'a>) {
        use ast::{
            ExportDefaultDeclarationKind as Default, ImportDeclarationSpecifier as Specifier,
        };
        match it {
            ast::ModuleDeclaration::ImportDeclaration(it) => {
                let (module, at) = (self.import(&it.source), bytes(it.span));
                for specifier in it.specifiers.iter().flatten() {
                    let value = match specifier {
                        Specifier::ImportSpecifier(it) => {
                            self.out.add_member(module, &it.imported.name(), at)
                        }
                        Specifier::ImportDefaultSpecifier(_) => {
                            self.out.add_member(module, DEFAULT, at)
                        }
                        Specifier::ImportNamespaceSpecifier(_) => module,
                    };
                    self.out.bind(&specifier.local().name, value, Interval::ALL);
                }
            }
            ast::ModuleDeclaration::ExportAllDeclaration(it) => {
                let module = self.import(&it.source);
                self.out.store(
                    MODULE,
                    it.exported.as_ref().map_or(BASE, |it| it.name().as_str()),
                    module,
                );
            }
            ast::ModuleDeclaration::ExportFromDeclaration(it) => {
                let module = self.import(&it.source);
                for each in &it.specifiers {
                    let value = self.out.add_member(module, &each.local.name(), bytes(each.span));
                    self.out.store(MODULE, &each.exported.name(), value);
                }
            }
            ast::ModuleDeclaration::ExportNamedDeclaration(it) => {
                for each in &it.specifiers {
                    let value =
                        self.out.add_named(Node::Name, &each.local.name(), bytes(each.span));
                    self.out.store(MODULE, &each.exported.name(), value);
                }
            }
            ast::ModuleDeclaration::ExportDeclaration(it) => {
                let first = self.out.bindings.len();
                self.visit_declaration(&it.declaration);
                for index in first..self.out.bindings.len() {
                    let binding = &self.out.bindings[index];
                    if binding.scope == self.context.block {
                        let name = self.out.str(binding.name).to_owned();
                        let value = self.out.add(Node::Name(binding.name), bytes(it.span));
                        self.out.store(MODULE, &name, value);
                    }
                }
            }
            ast::ModuleDeclaration::ExportDefaultDeclaration(it) => {
                let value = match &it.declaration {
                    Default::FunctionDeclaration(it) => self.function(it),
                    Default::ClassDeclaration(it) => self.class(it),
                    other => self.optional(other.as_expression()),
                };
                self.out.store(MODULE, DEFAULT, value);
            }
            ast::ModuleDeclaration::TSExportAssignment(it) => {
                let value = self.expression(&it.expression);
                self.export_whole(value);
            }
            ast::ModuleDeclaration::TSNamespaceExportDeclaration(_) => {}
        }
    }
}
