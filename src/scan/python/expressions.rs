//! Lowers expressions and types.

use ruff_python_ast::visitor::walk_expr;
use ruff_python_ast::{self as ast, Expr, Operator};

use super::lowering::{Lowering, Scope, bytes};
use crate::scan::front_end::is_among;
use crate::scan::ir::{BASE, Id, Interval, Node, Slot, UNKNOWN};
use crate::scan::template::Style;

/// These types stand for their first argument, as far as a client goes.
const WRAPPERS: &str =
    "Optional Annotated ClassVar Final Awaitable Iterator AsyncIterator Generator
    AsyncGenerator list List Sequence";

impl<'a> Lowering<'a> {
    pub fn optional(&mut self, expression: Option<&'a Expr>) -> Id {
        expression.map_or(UNKNOWN, |expression| self.expression(expression))
    }

    pub fn expressions(&mut self, all: &'a [Expr]) -> Vec<Id> {
        all.iter().map(|each| self.expression(each)).collect()
    }

    pub fn expression(&mut self, expression: &'a Expr) -> Id {
        let at = bytes(expression);
        let node = match expression {
            Expr::StringLiteral(it) => Node::Text(self.out.add_str(it.value.to_str())),
            Expr::BytesLiteral(it) => {
                let text: Vec<_> = it.value.bytes().collect();
                Node::Text(self.out.add_str(&String::from_utf8_lossy(&text)))
            }
            Expr::NumberLiteral(ast::ExprNumberLiteral { value: ast::Number::Int(it), .. }) => {
                it.as_usize().and_then(|it| it.try_into().ok()).map_or(Node::Unknown, Node::Number)
            }
            Expr::Name(it) => match (self.spelling(it), self.scope.class()) {
                // Only the body of a class sees its names.
                (name, Some(class)) if self.scope.names.contains(name) => {
                    Node::Member(class, self.out.add_str(name))
                }
                (name, _) => Node::Name(self.out.add_str(name)),
            },
            Expr::Attribute(it) => {
                Node::Member(self.expression(&it.value), self.out.add_str(self.spelling(&it.attr)))
            }
            Expr::Subscript(it) if let Expr::Slice(slice) = &*it.slice => {
                let object = self.expression(&it.value);
                let bounds = [&slice.lower, &slice.upper].map(|it| self.optional(it.as_deref()));
                let count = if slice.upper.is_some() { 2 } else { 1 };
                return self.out.add_method_call(object, "slice", &bounds[..count], at);
            }
            Expr::Subscript(it) => {
                let (object, index) = (self.expression(&it.value), self.expression(&it.slice));
                match self.out.node(index) {
                    Node::Text(name) => Node::Member(object, name),
                    Node::Number(index) => Node::Item(object, Some(index as u16)),
                    _ => Node::Item(object, None),
                }
            }
            Expr::Starred(it) => Node::Spread(self.expression(&it.value)),
            Expr::List(ast::ExprList { elts, .. })
            | Expr::Tuple(ast::ExprTuple { elts, .. })
            | Expr::Set(ast::ExprSet { elts, .. }) => {
                let items = self.expressions(elts);
                Node::Array(self.out.add_list(&items))
            }
            Expr::If(it) => {
                let (first, _) = (self.expression(&it.body), self.expression(&it.test));
                let either = [first, self.expression(&it.orelse)];
                Node::Choice(self.out.add_list(&either))
            }
            other => return self.compound(other, at),
        };
        self.out.add(node, at)
    }

    /// Lowers an expression that is not one node.
    fn compound(&mut self, expression: &'a Expr, at: Interval) -> Id {
        match expression {
            Expr::Call(it) => self.call(it),
            Expr::Await(it) => self.expression(&it.value),
            Expr::Yield(it) => self.give_back(it.value.as_deref()),
            Expr::FString(it) => self.f_string(it),
            Expr::BinOp(it) => self.binary(it),
            Expr::BoolOp(it) => {
                let values = self.expressions(&it.values).into_iter();
                let next = |left, right| match it.op {
                    ast::BoolOp::Or => self.out.add(Node::Or(left, right), at),
                    ast::BoolOp::And => right,
                };
                values.reduce(next).unwrap_or(UNKNOWN)
            }
            Expr::Named(it) => {
                let value = self.expression(&it.value);
                self.assign(&it.target, value, at.end);
                value
            }
            Expr::Dict(it) => {
                let dictionary = self.out.add_named(Node::Object, "", at);
                for item in &it.items {
                    let value = self.expression(&item.value);
                    match &item.key {
                        Some(key) => self.entry(dictionary, key, value),
                        None => self.out.store(dictionary, BASE, value),
                    }
                }
                dictionary
            }
            Expr::Lambda(it) => {
                let function = self.out.add(Node::Unknown, at);
                let parameters =
                    it.parameters.as_ref().map(|it| self.parameters(function, it, false));
                let returns = self.in_scope(Scope::new(bytes(&*it.body), None), |this| {
                    parameters.into_iter().flatten().for_each(|(name, it)| this.define(name, it));
                    this.give_back(Some(&it.body));
                });
                self.out.finish_function(function, &returns, UNKNOWN);
                function
            }
            Expr::ListComp(ast::ExprListComp { elt, generators, .. })
            | Expr::SetComp(ast::ExprSetComp { elt, generators, .. })
            | Expr::Generator(ast::ExprGenerator { elt, generators, .. }) => {
                self.comprehension(generators, at, &|this| this.expression(elt))
            }
            Expr::DictComp(it) => self.comprehension(&it.generators, at, &|this| {
                let dictionary = this.out.add_named(Node::Object, "", at);
                let value = this.expression(&it.value);
                it.key.iter().for_each(|key| this.entry(dictionary, key, value));
                dictionary
            }),
            other => {
                walk_expr(self, other);
                UNKNOWN
            }
        }
    }

    /// Each loop becomes a `map` with a function.
    fn comprehension(
        &mut self,
        loops: &'a [ast::Comprehension],
        at: Interval,
        element: &dyn Fn(&mut Self) -> Id,
    ) -> Id {
        let [first, inner @ ..] = loops else { return element(self) };
        let items = self.expression(&first.iter);
        let function = self.out.add(Node::Unknown, at);
        let returns = self.in_scope(Scope::new(at, None), |this| {
            let item = this.out.add(Node::Param(function, Slot::At(0)), bytes(&first.target));
            this.assign(&first.target, item, at.start + 1);
            this.expressions(&first.ifs);
            let result = this.comprehension(inner, at, element);
            this.scope.returns.push(result);
        });
        self.out.finish_function(function, &returns, UNKNOWN);
        self.out.add_method_call(items, "map", &[function], at)
    }

    fn f_string(&mut self, it: &'a ast::ExprFString) -> Id {
        let (mut parts, at) = (Vec::new(), bytes(it));
        for part in it.value.iter() {
            let elements = match part {
                ast::FStringPart::FString(part) => &part.elements,
                ast::FStringPart::Literal(text) => {
                    parts.push(self.out.add_named(Node::Text, &text.value, at));
                    continue;
                }
            };
            parts.extend(elements.iter().map(|element| match element {
                ast::InterpolatedStringElement::Literal(text) => {
                    self.out.add_named(Node::Text, &text.value, at)
                }
                ast::InterpolatedStringElement::Interpolation(it) => {
                    let value = self.expression(&it.expression);
                    let is_plain = it.format_spec.is_none() && !it.conversion.is_repr();
                    if is_plain { value } else { UNKNOWN }
                }
            }));
        }
        self.out.add_group(Node::Concat, &parts, at)
    }

    fn binary(&mut self, mut it: &'a ast::ExprBinOp) -> Id {
        let (at, mut operands) = (bytes(it), vec![&*it.right]);
        while let Expr::BinOp(left) = &*it.left
            && [it.op, left.op] == [Operator::Add; 2]
        {
            it = left;
            operands.push(&it.right);
        }
        let operands = operands.into_iter().chain([&*it.left]).rev();
        let operands: Vec<_> = operands.map(|operand| self.expression(operand)).collect();
        let is_list = |&id: &Id| matches!(self.out.node(id), Node::Array(_));
        match (it.op, &operands[..]) {
            (Operator::Add, lists) if lists.iter().any(is_list) => {
                let each: Vec<_> =
                    lists.iter().map(|&it| self.out.add(Node::Spread(it), at)).collect();
                self.out.add_group(Node::Array, &each, at)
            }
            (Operator::Add, _) => self.out.add_group(Node::Sum, &operands, at),
            (Operator::Mult, &[left, right]) => self.out.add(Node::Product(left, right), at),
            (Operator::Mod, &[template, values]) => {
                let values = match self.out.node(values) {
                    Node::Array(items) => self.out.list(items).to_vec(),
                    _ => vec![values],
                };
                self.format(template, Style::Percents, &values, at)
            }
            _ => UNKNOWN,
        }
    }

    pub fn typed(&mut self, value: Id, annotation: Option<&'a Expr>) -> Id {
        let ty = annotation.map_or(UNKNOWN, |ty| self.ty(ty));
        self.out.add_typed(value, ty)
    }

    pub fn ty(&mut self, ty: &'a Expr) -> Id {
        let at = bytes(ty);
        let either = match ty {
            Expr::BinOp(union) => vec![&*union.left, &*union.right],
            Expr::Subscript(it) => {
                let generic = self.ty(&it.value);
                let arguments = it.slice.as_tuple_expr().map(|all| &all.elts[..]);
                let arguments = arguments.unwrap_or(std::slice::from_ref(&it.slice));
                match self.out.last_name(generic) {
                    "Union" => arguments.iter().collect(),
                    name if is_among(name, WRAPPERS) => arguments.iter().take(1).collect(),
                    _ => return generic,
                }
            }
            // A type in quotes begins with its path.
            Expr::StringLiteral(it) => {
                let path = it.value.to_str().split(['[', '|', ' ']).next().unwrap_or_default();
                let mut names = path.split('.');
                let first = self.out.add_named(Node::Name, names.next().unwrap_or_default(), at);
                return names.fold(first, |object, name| self.out.add_member(object, name, at));
            }
            other => return self.expression(other),
        };
        let each: Vec<_> = either.into_iter().map(|ty| self.ty(ty)).collect();
        self.out.add_group(Node::Choice, &each, at)
    }
}
