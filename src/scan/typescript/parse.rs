//! Parses a file with oxc, and outlines its declarations.

use std::cell::Cell;
use std::path::Path;
use std::sync::Arc;
use std::thread;

use oxc_allocator::Allocator;
use oxc_ast::ast;
use oxc_ast_visit::{Visit, walk};
use oxc_parser::{ParseOptions, Parser};
use oxc_span::{GetSpan, SourceType};
use oxc_syntax::scope::{ScopeFlags, ScopeId};

use super::lower::Builder;
use super::outline::{File, Id, Node, Scope};
use crate::diagnostic::Source;
use crate::scan::source::SyntaxError;

/// oxc recurses without a limit, so each file gets a stack that fits how deep it can be.
const STACK_PER_TOKEN: usize = 16 << 10;
const MAX_OPEN_TOKENS: usize = 50_000;

/// These give their callback an item of an array, or the result of a promise.
const PASS_ON: [&str; 6] = ["then", "map", "flatMap", "forEach", "filter", "find"];
const VALIDATORS: [&str; 5] = ["parse", "safeParse", "parseAsync", "assert", "validate"];

pub(super) fn file(source: &Arc<Source>) -> Result<File, SyntaxError> {
    let (all, open) = count_tokens(&source.text);
    if open > MAX_OPEN_TOKENS {
        return Err((0, "an expression has more than 50,000 tokens".into()));
    }
    // A bracket or a comma in a string makes `open` too low, so the stack goes by all tokens.
    let stack = (4 << 20) + STACK_PER_TOKEN * all.min(MAX_OPEN_TOKENS);
    thread::scope(|scope| {
        let parser = thread::Builder::new().stack_size(stack).spawn_scoped(scope, || parse(source));
        parser
            .map_err(|error| (0, format!("its parser cannot start: {error}")))?
            .join()
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

/// Roughly how many tokens there are, and the most that belong to unfinished expressions at once.
fn count_tokens(text: &str) -> (usize, usize) {
    // For each open bracket, the count just after it, or after its last `else`.
    let (mut floors, mut all, mut count, mut most) = (vec![0], 0, 0, 0_usize);
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    for token in text.split_inclusive(|c| !is_word(c)).filter(|token| !token.trim().is_empty()) {
        let floor = floors.len() - 1;
        match token.trim_end_matches(|c| !is_word(c)) {
            "else" => floors[floor] += 1,
            // A statement begins, although no semicolon has ended the last.
            "const" | "let" | "export" => count = floors[floor],
            _ => {}
        }
        (all, count) = (all + 1, count + 1);
        most = most.max(count);
        match token.as_bytes()[token.len() - 1] {
            b'(' | b'[' | b'{' => floors.push(count),
            b')' | b']' | b'}' if floors.len() > 1 => count = floors.pop().unwrap_or(0),
            b',' | b';' => count = floors[floor],
            _ => {}
        }
    }
    (all, most)
}

fn parse(source: &Arc<Source>) -> Result<File, SyntaxError> {
    let kind = SourceType::from_path(Path::new(&source.name)).unwrap_or_default();
    let kind = if kind.is_javascript() { kind.with_jsx(true) } else { kind };
    let options = ParseOptions { allow_return_outside_function: true, ..ParseOptions::default() };
    let allocator = Allocator::default();
    let parsed = Parser::new(&allocator, &source.text, kind).with_options(options).parse();
    if let Some(error) = parsed.diagnostics.errors().next() {
        let at = error.labels.first().map_or(0, |label| label.offset() as usize);
        return Err((at, error.message.to_string()));
    }
    let mut builder = Builder::new(source);
    walk::walk_statements(&mut builder, &parsed.program.body);
    let comments = parsed.program.comments.iter().filter(|comment| comment.is_line());
    builder.file.line_comments = comments.map(|comment| range(comment.span)).collect();
    Ok(builder.finish())
}

pub(super) fn range(span: oxc_span::Span) -> std::ops::Range<usize> {
    span.start as usize..span.end as usize
}

impl Builder {
    fn bind(&mut self, pattern: &ast::BindingPattern<'_>, value: Id) {
        match pattern {
            ast::BindingPattern::BindingIdentifier(id) => self.declare(&id.name, value),
            ast::BindingPattern::AssignmentPattern(with) => {
                let default = self.expression(&with.right);
                let either = self.add(Node::Any(vec![value, default]), with.span);
                self.bind(&with.left, either);
            }
            ast::BindingPattern::ArrayPattern(array) => {
                array.elements.iter().flatten().for_each(|item| self.bind(item, value));
            }
            ast::BindingPattern::ObjectPattern(object) => {
                for property in &object.properties {
                    let name = property.key.static_name().unwrap_or_default().into_owned();
                    let member = self.add(Node::Member(value, name), property.span);
                    self.bind(&property.value, member);
                }
            }
        }
    }

    /// Notes a property of the class that is being read.
    fn add_member(&mut self, name: &str, value: Id) {
        if let Some((Node::Object(members), _)) =
            self.classes.last().map(|&id| &mut self.file.nodes[id])
        {
            members.push((name.to_owned(), value));
        }
    }

    fn add_result(&mut self, value: Id) {
        if let Some((Node::Function(results), _)) =
            self.functions.last().map(|&id| &mut self.file.nodes[id])
        {
            results.push(value);
        }
    }

    fn in_function(
        &mut self,
        id: Id,
        result: Option<&ast::TSTypeAnnotation<'_>>,
        walk: impl FnOnce(&mut Self),
    ) {
        self.functions.push(id);
        let typed = self.typed(result, None);
        self.add_result(typed);
        walk(self);
        self.functions.pop();
    }

    /// Ties the callbacks of `object.method(…)` to what they are called with.
    fn feed_callbacks(&mut self, object: Id, method: &str, arguments: &[Id]) {
        let is_message_event = |id: &Id| matches!(self.file.node(*id), Node::Text(event) if event.to_lowercase().contains("message"));
        let is_listener = method.to_lowercase().ends_with("subscribe")
            || method == "on" && arguments.first().is_some_and(is_message_event);
        let input = match is_listener {
            true => self.add(Node::Message(object), oxc_span::SPAN),
            false if PASS_ON.contains(&method) => object,
            false => return,
        };
        self.inputs.extend(arguments.iter().map(|&callback| (callback, input)));
    }
}

impl<'a> Visit<'a> for Builder {
    fn enter_scope(&mut self, _: ScopeFlags, _: &Cell<Option<ScopeId>>) {
        self.file.scopes.push(Scope { parent: Some(self.scope), ..Scope::default() });
        self.scope = self.file.scopes.len() - 1;
    }

    fn leave_scope(&mut self) {
        self.scope = self.file.scopes[self.scope].parent.unwrap_or(0);
    }

    fn visit_ts_type(&mut self, _: &ast::TSType<'a>) {}

    fn visit_statement(&mut self, it: &ast::Statement<'a>) {
        self.file.statements.push(range(it.span()));
        walk::walk_statement(self, it);
    }

    fn visit_block_statement(&mut self, it: &ast::BlockStatement<'a>) {
        self.begin_body(it.span);
        walk::walk_block_statement(self, it);
    }

    fn visit_function_body(&mut self, it: &ast::FunctionBody<'a>) {
        self.begin_body(it.span);
        walk::walk_function_body(self, it);
    }

    fn visit_import_declaration(&mut self, it: &ast::ImportDeclaration<'a>) {
        use ast::ImportDeclarationSpecifier as Specifier;
        let module = self.add(Node::Module(it.source.value.to_string()), it.span);
        for specifier in it.specifiers.iter().flatten() {
            let name = match specifier {
                Specifier::ImportSpecifier(named) => Some(named.imported.name().to_string()),
                Specifier::ImportDefaultSpecifier(_) => Some("default".into()),
                Specifier::ImportNamespaceSpecifier(_) => None,
            };
            let value = name.map_or(module, |name| self.add(Node::Member(module, name), it.span));
            self.declare(&specifier.local().name, value);
        }
    }

    fn visit_export_default_declaration(&mut self, it: &ast::ExportDefaultDeclaration<'a>) {
        let value = match &it.declaration {
            ast::ExportDefaultDeclarationKind::FunctionDeclaration(own) => self.function(own.span),
            ast::ExportDefaultDeclarationKind::ClassDeclaration(own) => self.class(own.span),
            other => self.optional(other.as_expression()),
        };
        self.declare("default", value);
        walk::walk_export_default_declaration(self, it);
    }

    fn visit_variable_declarator(&mut self, it: &ast::VariableDeclarator<'a>) {
        let given = it.init.as_ref().map(|init| self.expression(init)).or(self.loop_items.take());
        if let (Some(name), Some(value)) = (it.id.get_identifier_name(), given) {
            self.name_value(&name, value);
        }
        let value = self.typed(it.type_annotation.as_deref(), given);
        self.bind(&it.id, value);
        walk::walk_variable_declarator(self, it);
    }

    fn visit_for_of_statement(&mut self, it: &ast::ForOfStatement<'a>) {
        let declares = matches!(it.left, ast::ForStatementLeft::VariableDeclaration(_));
        self.loop_items = declares.then(|| self.expression(&it.right));
        walk::walk_for_of_statement(self, it);
    }

    fn visit_assignment_expression(&mut self, it: &ast::AssignmentExpression<'a>) {
        let value = self.expression(&it.right);
        match (&it.left, it.left.as_member_expression()) {
            (ast::AssignmentTarget::AssignmentTargetIdentifier(id), _) => {
                let is_whole = it.operator != ast::AssignmentOperator::Addition;
                self.assignments.push((self.scope, id.name.to_string(), is_whole.then_some(value)));
            }
            (_, Some(member)) if matches!(member.object(), ast::Expression::ThisExpression(_)) => {
                self.add_member(&Self::property_name(member).unwrap_or_default(), value);
            }
            _ => {}
        }
        walk::walk_assignment_expression(self, it);
    }

    fn visit_function(&mut self, it: &ast::Function<'a>, flags: ScopeFlags) {
        let id = self.function(it.span);
        if let Some(name) = &it.id {
            self.declare(&name.name, id);
            self.name_value(&name.name, id);
        }
        self.in_function(id, it.return_type.as_deref(), |this| {
            walk::walk_function(this, it, flags)
        });
    }

    fn visit_arrow_function_expression(&mut self, it: &ast::ArrowFunctionExpression<'a>) {
        let id = self.function(it.span);
        self.in_function(id, it.return_type.as_deref(), |this| {
            walk::walk_arrow_function_expression(this, it)
        });
    }

    fn visit_arrow_function_body(&mut self, it: &ast::ArrowFunctionBody<'a>) {
        let result = self.optional(it.as_expression());
        self.add_result(result);
        walk::walk_arrow_function_body(self, it);
    }

    fn visit_return_statement(&mut self, it: &ast::ReturnStatement<'a>) {
        let result = self.optional(it.argument.as_ref());
        self.add_result(result);
        walk::walk_return_statement(self, it);
    }

    fn visit_formal_parameters(&mut self, it: &ast::FormalParameters<'a>) {
        let Some(&function) = self.functions.last() else { return };
        for (index, param) in it.items.iter().enumerate() {
            let input = self.inputs.get(&function).copied();
            let input = input
                .filter(|&input| index == 0 || matches!(self.file.node(input), Node::Message(_)));
            let given = input.unwrap_or_else(|| self.add(Node::Param(function, index), param.span));
            let value = self.typed(param.type_annotation.as_deref(), Some(given));
            self.bind(&param.pattern, value);
            if param.accessibility.is_some() || param.readonly {
                self.add_member(
                    &param
                        .pattern
                        .get_identifier_name()
                        .map(|name| name.to_string())
                        .unwrap_or_default(),
                    value,
                );
            }
        }
        walk::walk_formal_parameters(self, it);
    }

    fn visit_class(&mut self, it: &ast::Class<'a>) {
        let id = self.class(it.span);
        it.id.iter().for_each(|name| self.declare(&name.name, id));
        self.begin_body(it.body.span);
        self.classes.push(id);
        walk::walk_class(self, it);
        self.classes.pop();
    }

    fn visit_method_definition(&mut self, it: &ast::MethodDefinition<'a>) {
        let (name, mut value) = (it.key.name().unwrap_or_default(), self.function(it.value.span));
        self.name_value(&name, value);
        if it.kind == ast::MethodDefinitionKind::Get {
            value = self.add(Node::Call(value, Vec::new()), it.span);
        }
        self.add_member(&name, value);
        walk::walk_method_definition(self, it);
    }

    fn visit_property_definition(&mut self, it: &ast::PropertyDefinition<'a>) {
        let given = it.value.as_ref().map(|value| self.expression(value));
        let value = self.typed(it.type_annotation.as_deref(), given);
        self.add_member(&it.key.name().unwrap_or_default(), value);
        walk::walk_property_definition(self, it);
    }

    fn visit_ts_enum_declaration(&mut self, it: &ast::TSEnumDeclaration<'a>) {
        let member = |own: &ast::TSEnumMember<'a>| {
            (own.id.static_name().to_string(), self.optional(own.initializer.as_ref()))
        };
        let members = it.body.members.iter().map(member).collect();
        let object = self.add(Node::Object(members), it.span);
        self.declare(&it.id.name, object);
    }

    fn visit_ts_type_alias_declaration(&mut self, it: &ast::TSTypeAliasDeclaration<'a>) {
        let value = self.ty(&it.type_annotation);
        self.declare(&it.id.name, value);
    }

    fn visit_call_expression(&mut self, it: &ast::CallExpression<'a>) {
        let id = self.call(it);
        if let Node::Call(callee, arguments) = self.file.node(id) {
            let arguments = arguments.clone();
            if let Node::Member(object, method) = self.file.node(*callee) {
                let (object, method) = (*object, method.clone());
                if VALIDATORS.contains(&&*method) && self.file.last_name(object) != Some("JSON") {
                    self.validated.extend(arguments.first());
                }
                self.feed_callbacks(object, &method, &arguments);
            }
            self.file.calls.push((id, !self.validated.contains(&id)));
        }
        walk::walk_call_expression(self, it);
    }

    fn visit_expression(&mut self, it: &ast::Expression<'a>) {
        if matches!(
            it,
            ast::Expression::StringLiteral(_)
                | ast::Expression::TemplateLiteral(_)
                | ast::Expression::BinaryExpression(_)
        ) {
            self.expression(it);
        }
        walk::walk_expression(self, it);
    }
}
