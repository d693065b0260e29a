//! Lowers expressions and types.

use oxc_ast::ast::{self, Expression, TSType};
use oxc_ast_visit::{Visit, walk};
use oxc_span::{GetSpan, Span};

use super::imports;
use super::parser::{Lowering, bytes};
use crate::scan::front_end::is_among;
use crate::scan::ir::{BASE, DEFAULT, Id, MODULE, Node, Slot, Store, UNKNOWN, UpdateKind};
use crate::scan::template::Style;

/// These types stand for their argument, as far as a client goes.
const WRAPPERS: &str =
    "ReturnType Awaited Promise InstanceType Readonly Partial Required NonNullable Pick Omit";

impl Lowering {
    pub fn optional(&mut self, expression: Option<&Expression<'_>>) -> Id {
        expression.map_or(UNKNOWN, |expression| self.expression(expression))
    }

    pub fn expression(&mut self, expression: &Expression<'_>) -> Id {
        let expression = expression.get_inner_expression();
        let at = bytes(expression.span());
        match expression {
            Expression::StringLiteral(it) => self.out.add_named(Node::Text, &it.value, at),
            Expression::NumericLiteral(it) => self.out.add(Node::Number(it.value as u32), at),
            Expression::Identifier(it) if it.name == "exports" => MODULE,
            Expression::Identifier(it) => self.out.add_named(Node::Name, &it.name, at),
            Expression::ThisExpression(_) => self.context.this,
            Expression::Super(_) => self.out.add_typed(UNKNOWN, self.context.base),
            Expression::AwaitExpression(it) => self.expression(&it.argument),
            Expression::FunctionExpression(it) => self.function(it),
            Expression::ArrowFunctionExpression(it) => self.arrow(it),
            Expression::ClassExpression(it) => self.class(it),
            Expression::ObjectExpression(it) => self.object(it),
            Expression::AssignmentExpression(it) => self.assignment(it),
            Expression::BinaryExpression(it) => self.binary(it),
            Expression::CallExpression(it) => self.call(it),
            Expression::NewExpression(it) => {
                let (class, arguments) =
                    (self.expression(&it.callee), self.arguments(&it.arguments));
                self.out.add_call(class, &arguments, at)
            }
            Expression::ChainExpression(it) => match &it.expression {
                ast::ChainElement::CallExpression(call) => self.call(call),
                ast::ChainElement::TSNonNullExpression(it) => self.expression(&it.expression),
                other => other.as_member_expression().map_or(UNKNOWN, |it| self.member(it)),
            },
            Expression::ImportExpression(it) => match &it.source {
                Expression::StringLiteral(source) => self.import(source),
                _ => UNKNOWN,
            },
            Expression::TemplateLiteral(it) => {
                let mut parts = Vec::new();
                for (index, quasi) in it.quasis.iter().enumerate() {
                    if let Some(text) = quasi.value.cooked.filter(|text| !text.is_empty()) {
                        parts.push(self.out.add_named(Node::Text, &text, at));
                    }
                    parts.extend(it.expressions.get(index).map(|part| self.expression(part)));
                }
                self.out.add_group(Node::Concat, &parts, at)
            }
            Expression::LogicalExpression(it) => {
                let (left, right) = (self.expression(&it.left), self.expression(&it.right));
                if it.operator.is_and() { right } else { self.out.add(Node::Or(left, right), at) }
            }
            Expression::ConditionalExpression(it) => {
                self.expression(&it.test);
                let either = [self.expression(&it.consequent), self.expression(&it.alternate)];
                self.out.add_group(Node::Choice, &either, at)
            }
            Expression::SequenceExpression(it) => {
                it.expressions.iter().fold(UNKNOWN, |_, each| self.expression(each))
            }
            Expression::ArrayExpression(it) => {
                let item = |item: &ast::ArrayExpressionElement<'_>| match item {
                    ast::ArrayExpressionElement::SpreadElement(rest) => self.spread(rest),
                    other => self.optional(other.as_expression()),
                };
                let items: Vec<_> = it.elements.iter().map(item).collect();
                self.out.add_group(Node::Array, &items, at)
            }
            Expression::UnaryExpression(it) if it.operator.is_typeof() => {
                self.type_test(&it.argument)
            }
            other => match other.as_member_expression() {
                Some(member) => self.member(member),
                None => {
                    walk::walk_expression(self, other);
                    UNKNOWN
                }
            },
        }
    }

    /// `typeof`, `in` and `instanceof` check a value, as a validator does.
    fn type_test(&mut self, tested: &Expression<'_>) -> Id {
        let value = self.expression(tested);
        self.out.add_check(value)
    }

    fn binary(&mut self, mut it: &ast::BinaryExpression<'_>) -> Id {
        let at = bytes(it.span);
        match it.operator {
            ast::BinaryOperator::Addition => {
                let mut operands = vec![&it.right];
                while let Expression::BinaryExpression(left) = &it.left
                    && left.operator == it.operator
                {
                    it = left;
                    operands.push(&it.right);
                }
                let operands = operands.into_iter().chain([&it.left]).rev();
                let operands: Vec<_> = operands.map(|operand| self.expression(operand)).collect();
                self.out.add_group(Node::Sum, &operands, at)
            }
            ast::BinaryOperator::In => self.type_test(&it.right),
            ast::BinaryOperator::Instanceof => self.type_test(&it.left),
            operator => {
                let product = Node::Product(self.expression(&it.left), self.expression(&it.right));
                let is_product = operator == ast::BinaryOperator::Multiplication;
                if is_product { self.out.add(product, at) } else { UNKNOWN }
            }
        }
    }

    pub fn import(&mut self, source: &ast::StringLiteral<'_>) -> Id {
        let specifier = imports::specifier(&self.out.source.name, &source.value);
        self.out.add_named(Node::Import, &specifier, bytes(source.span))
    }

    fn spread(&mut self, it: &ast::SpreadElement<'_>) -> Id {
        let items = self.expression(&it.argument);
        self.out.add(Node::Spread(items), bytes(it.span))
    }

    fn object(&mut self, it: &ast::ObjectExpression<'_>) -> Id {
        let object = self.out.add_named(Node::Object, "", bytes(it.span));
        for property in &it.properties {
            match property {
                ast::ObjectPropertyKind::SpreadProperty(rest) => {
                    let base = self.spread(rest);
                    self.out.store(object, BASE, base);
                }
                ast::ObjectPropertyKind::ObjectProperty(it) => {
                    self.visit_property_key(&it.key);
                    let value = self.member_value(object, &it.value);
                    self.define(object, &it.key, value, it.kind == ast::PropertyKind::Get);
                }
            }
        }
        object
    }

    /// Lowers a value that is stored in `object`, which is then the `this` of a function.
    fn member_value(&mut self, object: Id, value: &Expression<'_>) -> Id {
        self.nested(|this| {
            this.context.class = object;
            this.expression(value)
        })
    }

    pub fn define(
        &mut self,
        object: Id,
        key: &ast::PropertyKey<'_>,
        mut value: Id,
        is_getter: bool,
    ) {
        if is_getter {
            value = self.out.add_call(value, &[], bytes(key.span()));
        }
        self.out.store(object, &key.name().unwrap_or_default(), value);
    }

    fn member(&mut self, member: &ast::MemberExpression<'_>) -> Id {
        let (object, at) = (self.expression(member.object()), bytes(member.span()));
        let name = match member {
            ast::MemberExpression::PrivateFieldExpression(it) => &it.field.name,
            ast::MemberExpression::ComputedMemberExpression(it)
                if it.static_property_name().is_none() =>
            {
                let index = self.expression(&it.expression);
                let index = if let Node::Number(index) = self.out.node(index) {
                    Some(index as u16)
                } else {
                    None
                };
                return self.out.add(Node::Item(object, index), at);
            }
            other => other.static_property_name().unwrap_or_default(),
        };
        match name {
            "prototype" => object,
            "exports" if self.out.last_name(object) == "module" => MODULE,
            _ => self.out.add_member(object, name, at),
        }
    }

    fn assignment(&mut self, it: &ast::AssignmentExpression<'_>) -> Id {
        let is_append = it.operator == ast::AssignmentOperator::Addition;
        if let ast::AssignmentTarget::AssignmentTargetIdentifier(name) = &it.left {
            let variable = self.out.add_named(Node::Name, &name.name, bytes(name.span));
            let value = self.expression(&it.right);
            let kind = if is_append { UpdateKind::Append } else { UpdateKind::Assign };
            self.update(variable, kind, value, it.span);
            return value;
        }
        let target = it.left.as_member_expression().map_or(UNKNOWN, |member| self.member(member));
        let Node::Member(object, name) = self.out.node(target) else {
            let value = self.expression(&it.right);
            if target == MODULE {
                self.export_whole(value);
                return self.out.add_group(Node::Choice, &[MODULE, value], bytes(it.span));
            }
            return value;
        };
        // A field belongs to the class, whichever instance gets it.
        let object = match self.out.node(object) {
            Node::Typed(_, class) if object == self.context.this => class,
            _ => object,
        };
        let (value, name) = (self.member_value(object, &it.right), self.out.str(name).to_owned());
        let is_same = |it: &Store| it.object == object && self.out.str(it.name) == name;
        match is_append.then(|| self.out.stores.iter().rposition(is_same)) {
            None => self.out.store(object, &name, value),
            // Its first value is then only the start of the text.
            Some(Some(first)) => {
                let operands = [self.out.stores[first].value, value];
                self.out.stores[first].value =
                    self.out.add_group(Node::Sum, &operands, bytes(it.span));
            }
            Some(None) => {}
        }
        value
    }

    /// Makes the module stand for `value`, as `module.exports = value` does.
    pub fn export_whole(&mut self, value: Id) {
        self.out.store(MODULE, BASE, value);
        self.out.store(MODULE, DEFAULT, value);
    }

    fn update(&mut self, variable: Id, kind: UpdateKind, value: Id, span: Span) {
        self.out.update(variable, kind, value, span.end, self.context.branch);
    }

    fn arguments(&mut self, arguments: &[ast::Argument<'_>]) -> Vec<Id> {
        let argument = |argument: &ast::Argument<'_>| match argument {
            ast::Argument::SpreadElement(rest) => self.spread(rest),
            other => self.optional(other.as_expression()),
        };
        arguments.iter().map(argument).collect()
    }

    fn call(&mut self, it: &ast::CallExpression<'_>) -> Id {
        let at = bytes(it.span);
        let mut callee =
            if it.callee.is_super() { self.context.base } else { self.expression(&it.callee) };
        let mut arguments = self.arguments(&it.arguments);
        let object =
            if let Node::Member(object, _) = self.out.node(callee) { object } else { UNKNOWN };
        match (self.out.last_name(callee), it.arguments.first(), &arguments[..]) {
            ("require", Some(ast::Argument::StringLiteral(source)), _) => {
                return self.import(source);
            }
            // The helpers of compiled imports.
            ("__importDefault" | "__importStar" | "__toESM", _, &[module, ..]) => return module,
            ("push", _, items) => {
                items.iter().for_each(|&item| self.update(object, UpdateKind::Push, item, it.span));
            }
            ("unshift", _, items) => {
                let items = [items, &[self.out.add(Node::Spread(object), at)]].concat();
                let longer = self.out.add_group(Node::Array, &items, at);
                self.update(object, UpdateKind::Assign, longer, it.span);
            }
            // As in `[].slice.call(arguments)`.
            ("call", _, &[list, ref start @ ..])
                if self.out.last_name(object) == "slice"
                    && start.iter().all(|&it| matches!(self.out.node(it), Node::Number(0))) =>
            {
                return list;
            }
            // As in `multi([["get", key]])`, each list is a command.
            ("multi" | "pipeline" | "batch", _, &[commands]) if object != UNKNOWN => {
                let each = match self.out.node(commands) {
                    Node::Array(each) => self.out.list(each).to_vec(),
                    _ => vec![self.out.add(Node::Item(commands, None), at)],
                };
                let send = self.out.add_member(object, "sendCommand", self.out.bytes(callee));
                each.into_iter().for_each(|words| _ = self.out.add_call(send, &[words], at));
            }
            ("format", Some(ast::Argument::StringLiteral(template)), [_, values @ ..])
                if self.out.last_name(object) == "util" =>
            {
                return self.out.add_template(
                    &template.value,
                    Style::Percents,
                    values,
                    |_, _| None,
                    at,
                );
            }
            ("bind", _, [_, bound @ ..]) if !bound.is_empty() => {
                let function = self.out.add(Node::Unknown, at);
                let rest = self.out.add(Node::Param(function, Slot::Rest(0)), at);
                let all = [bound, &[self.out.add(Node::Spread(rest), at)]].concat();
                let result = self.out.add_call(object, &all, at);
                self.out.finish_function(function, &[result], UNKNOWN);
                return function;
            }
            ("apply", _, &[_, list]) => {
                callee = object;
                arguments = vec![self.out.add(Node::Spread(list), at)];
            }
            ("assign" | "__exportStar", _, &[target, ref sources @ ..]) => {
                let all = self.out.add_group(Node::Choice, sources, at);
                self.out.store(target, BASE, all);
                return target;
            }
            ("defineCommand", Some(ast::Argument::StringLiteral(name)), &[_, options]) => {
                let count = self.out.stored(options, "numberOfKeys").map(|it| self.out.node(it));
                let name = self.out.add_str(&name.value);
                self.out
                    .scripts
                    .push((name, if let Some(Node::Number(count)) = count { count } else { 1 }));
            }
            // A regular expression that is only text replaces as that text does.
            ("replace" | "replaceAll", Some(ast::Argument::RegExpLiteral(it)), _) => {
                let pattern = it.regex.pattern.text.replace("\\{", "{").replace("\\}", "}");
                if !pattern.contains(|c| "\\.*+?^$()[]|".contains(c)) {
                    arguments[0] = self.out.add_named(Node::Text, &pattern, at);
                }
                if it.regex.flags.contains(ast::RegExpFlags::G) {
                    callee = self.out.add_member(object, "replaceAll", at);
                }
            }
            _ => {}
        }
        let call = self.out.add_call(callee, &arguments, at);
        let cast = it.type_arguments.as_ref().and_then(|types| types.params.first());
        if matches!(
            cast,
            Some(TSType::TSTypeReference(_) | TSType::TSTypeLiteral(_) | TSType::TSArrayType(_))
        ) {
            self.out.casts.push(call);
        }
        call
    }

    pub fn typed(&mut self, value: Id, annotation: Option<&ast::TSTypeAnnotation<'_>>) -> Id {
        let ty = annotation.map_or(UNKNOWN, |it| self.ty(&it.type_annotation));
        self.out.add_typed(value, ty)
    }

    pub fn ty(&mut self, ty: &TSType<'_>) -> Id {
        let types = match ty {
            TSType::TSUnionType(union) => &union.types,
            TSType::TSIntersectionType(all) => &all.types,
            TSType::TSArrayType(array) => return self.ty(&array.element_type),
            TSType::TSTypeLiteral(it) => return self.interface("", &it.members, it.span),
            TSType::TSTypeQuery(query) => {
                return query
                    .expr_name
                    .as_ts_type_name()
                    .map_or(UNKNOWN, |name| self.type_name(name));
            }
            TSType::TSTypeReference(named) => {
                let name = self.type_name(&named.type_name);
                let argument = named.type_arguments.as_ref().and_then(|all| all.params.first());
                let argument = argument.filter(|_| is_among(self.out.last_name(name), WRAPPERS));
                return argument.map_or(name, |argument| self.ty(argument));
            }
            _ => return UNKNOWN,
        };
        let each: Vec<_> = types.iter().map(|ty| self.ty(ty)).collect();
        self.out.add_group(Node::Choice, &each, bytes(ty.span()))
    }

    pub fn interface(&mut self, name: &str, members: &[ast::TSSignature<'_>], span: Span) -> Id {
        let object = self.out.add_named(Node::Object, name, bytes(span));
        for member in members {
            if let ast::TSSignature::TSPropertySignature(it) = member {
                let value = self.typed(UNKNOWN, it.type_annotation.as_deref());
                self.define(object, &it.key, value, false);
            }
        }
        object
    }

    pub fn type_name(&mut self, name: &ast::TSTypeName<'_>) -> Id {
        match name {
            ast::TSTypeName::IdentifierReference(it) => {
                self.out.add_named(Node::Name, &it.name, bytes(it.span))
            }
            ast::TSTypeName::QualifiedName(it) => {
                let module = self.type_name(&it.left);
                self.out.add_member(module, &it.right.name, bytes(it.span))
            }
            ast::TSTypeName::ThisExpression(_) => UNKNOWN,
        }
    }
}
