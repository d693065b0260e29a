//! Turns oxc's expressions and types into the nodes of an outline.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use oxc_ast::ast::{self, Expression};
use oxc_span::{GetSpan, Span};

use super::outline::{File, Id, Node, Scope};
use crate::diagnostic::Source;

const UNKNOWN: Id = 0;
/// These types stand for their argument, as far as a client goes.
const TRANSPARENT: [&str; 5] = ["ReturnType", "Awaited", "Promise", "InstanceType", "Readonly"];

pub(super) struct Builder {
    pub file: File,
    pub scope: usize,
    /// Those that are being read, the innermost last.
    pub functions: Vec<Id>,
    pub classes: Vec<Id>,
    /// What a callback is called with.
    pub inputs: HashMap<Id, Id>,
    /// What the `for … of` that is being entered goes through.
    pub loop_items: Option<Id>,
    /// The scope, the name and the value. Text that is appended to has none.
    pub assignments: Vec<(usize, String, Option<Id>)>,
    /// The values that go straight to a validator.
    pub validated: HashSet<Id>,
    called_keys: HashSet<Id>,
    /// An expression is met both as a part of another and by itself.
    by_span: HashMap<Span, Id>,
}

impl Builder {
    pub fn new(source: &Arc<Source>) -> Self {
        let file = File {
            source: source.clone(),
            nodes: vec![(Node::Unknown, 0..0)],
            scopes: vec![Scope::default()],
            calls: Vec::new(),
            strings: Vec::new(),
            line_comments: Vec::new(),
            statements: Vec::new(),
        };
        Self {
            file,
            scope: 0,
            functions: Vec::new(),
            classes: Vec::new(),
            inputs: HashMap::default(),
            loop_items: None,
            assignments: Vec::new(),
            validated: HashSet::default(),
            called_keys: HashSet::default(),
            by_span: HashMap::default(),
        }
    }

    pub fn finish(mut self) -> File {
        // Appending goes last, since it makes all other values of a name mere beginnings.
        self.assignments.sort_by_key(|(.., value)| value.is_none());
        for (scope, name, value) in self.assignments {
            let scope = self.file.declaring(scope, &name).unwrap_or(0);
            let values = self.file.scopes[scope].names.entry(name).or_default();
            match value {
                Some(value) => values.push(value),
                None => values.clear(),
            }
        }
        let mut parts = HashSet::<Id>::default();
        for (id, (node, _)) in self.file.nodes.iter().enumerate() {
            match node {
                Node::Concat(own) => parts.extend(own),
                Node::Function(results) if self.called_keys.contains(&id) => {
                    self.called_keys.extend(results)
                }
                _ => {}
            }
        }
        let is_string = |id: &Id| {
            matches!(self.file.node(*id), Node::Text(_) | Node::Concat(_)) && !parts.contains(id)
        };
        let strings = (0..self.file.nodes.len()).filter(is_string);
        self.file.strings = strings.map(|id| (id, self.called_keys.contains(&id))).collect();
        self.file
    }

    pub fn add(&mut self, node: Node, span: Span) -> Id {
        self.file.nodes.push((node, span.start as usize..span.end as usize));
        self.file.nodes.len() - 1
    }

    fn once(&mut self, span: Span, make: impl FnOnce(&mut Self) -> Node) -> Id {
        if let Some(&id) = self.by_span.get(&span) {
            return id;
        }
        let node = make(self);
        let id = self.add(node, span);
        self.by_span.insert(span, id);
        id
    }

    pub fn declare(&mut self, name: &str, value: Id) {
        self.file.scopes[self.scope].names.entry(name.to_owned()).or_default().push(value);
    }

    /// Notes that the code gives `value` this name.
    pub fn name_value(&mut self, name: &str, value: Id) {
        let name = name.to_lowercase();
        self.called_keys
            .extend((name.contains("key") || name.contains("channel")).then_some(value));
    }

    /// Ends the statement that is being read where its body begins.
    pub fn begin_body(&mut self, body: Span) {
        let start = body.start as usize;
        if let Some(statement) = self.file.statements.last_mut().filter(|it| it.contains(&start)) {
            statement.end = start;
        }
    }

    pub fn function(&mut self, span: Span) -> Id {
        self.once(span, |_| Node::Function(Vec::new()))
    }

    pub fn class(&mut self, span: Span) -> Id {
        self.once(span, |_| Node::Object(Vec::new()))
    }

    pub fn optional(&mut self, expression: Option<&Expression<'_>>) -> Id {
        expression.map_or(UNKNOWN, |expression| self.expression(expression))
    }

    pub fn expression(&mut self, expression: &Expression<'_>) -> Id {
        match expression.get_inner_expression() {
            Expression::AwaitExpression(it) => self.expression(&it.argument),
            Expression::ThisExpression(_) => self.classes.last().copied().unwrap_or(UNKNOWN),
            Expression::FunctionExpression(it) => self.function(it.span),
            Expression::ArrowFunctionExpression(it) => self.function(it.span),
            Expression::ClassExpression(it) => self.class(it.span),
            Expression::CallExpression(it) => self.call(it),
            Expression::ChainExpression(it) => match &it.expression {
                ast::ChainElement::CallExpression(call) => self.call(call),
                other => other.as_member_expression().map_or(UNKNOWN, |it| self.member(it)),
            },
            other => match other.as_member_expression() {
                Some(member) => self.member(member),
                None => self.once(other.span(), |this| this.simple(other)),
            },
        }
    }

    fn simple(&mut self, expression: &Expression<'_>) -> Node {
        match expression {
            Expression::StringLiteral(it) => Node::Text(it.value.to_string()),
            Expression::NumericLiteral(it) => Node::Number(it.value as usize),
            Expression::Identifier(it) => Node::Name(self.scope, it.name.to_string()),
            Expression::NewExpression(it) => Node::Instance(self.expression(&it.callee)),
            Expression::TemplateLiteral(it) => {
                let mut parts = Vec::new();
                for (index, text) in it.quasis.iter().enumerate() {
                    let cooked = text.value.cooked.map(|text| text.to_string()).unwrap_or_default();
                    parts.extend(
                        (!cooked.is_empty()).then(|| self.add(Node::Text(cooked), text.span)),
                    );
                    parts.extend(it.expressions.get(index).map(|part| self.expression(part)));
                }
                Node::Concat(parts)
            }
            Expression::BinaryExpression(it) if it.operator == ast::BinaryOperator::Addition => {
                Node::Concat(vec![self.expression(&it.left), self.expression(&it.right)])
            }
            Expression::LogicalExpression(it) => {
                Node::Any(vec![self.expression(&it.left), self.expression(&it.right)])
            }
            Expression::ConditionalExpression(it) => {
                Node::Any(vec![self.expression(&it.consequent), self.expression(&it.alternate)])
            }
            Expression::ArrayExpression(it) => {
                let item = |item: &ast::ArrayExpressionElement<'_>| match item {
                    ast::ArrayExpressionElement::SpreadElement(rest) => {
                        self.expression(&rest.argument)
                    }
                    other => self.optional(other.as_expression()),
                };
                Node::Any(it.elements.iter().map(item).collect())
            }
            Expression::ObjectExpression(it) => {
                let member = |property: &ast::ObjectPropertyKind<'_>| {
                    let property = property.as_property()?;
                    let (name, value) =
                        (property.key.static_name()?, self.expression(&property.value));
                    Some((name.into_owned(), value))
                };
                Node::Object(it.properties.iter().filter_map(member).collect())
            }
            _ => Node::Unknown,
        }
    }

    pub fn property_name(member: &ast::MemberExpression<'_>) -> Option<String> {
        match member {
            ast::MemberExpression::PrivateFieldExpression(it) => Some(it.field.name.to_string()),
            other => other.static_property_name().map(str::to_owned),
        }
    }

    fn member(&mut self, member: &ast::MemberExpression<'_>) -> Id {
        self.once(member.span(), |this| {
            let object = this.expression(member.object());
            // An item of an array is any of them.
            Self::property_name(member)
                .map_or(Node::Any(vec![object]), |name| Node::Member(object, name))
        })
    }

    pub fn call(&mut self, call: &ast::CallExpression<'_>) -> Id {
        self.once(call.span, |this| {
            let callee = this.expression(&call.callee);
            let argument = |argument: &ast::Argument<'_>| match argument {
                ast::Argument::SpreadElement(rest) => this.expression(&rest.argument),
                other => this.optional(other.as_expression()),
            };
            let arguments: Vec<_> = call.arguments.iter().map(argument).collect();
            let first = arguments.first().map(|&id| (id, this.file.node(id)));
            match (this.file.node(callee), first) {
                (Node::Name(_, name), Some((_, Node::Text(module)))) if name == "require" => {
                    Node::Module(module.clone())
                }
                (Node::Name(_, name), Some((value, _))) if name == "String" => {
                    Node::Any(vec![value])
                }
                (Node::Member(object, name), Some((separator, _))) if name == "join" => {
                    match this.file.node(*object) {
                        Node::Any(items) => Node::Concat(
                            items.iter().flat_map(|&item| [separator, item]).skip(1).collect(),
                        ),
                        _ => Node::Unknown,
                    }
                }
                (Node::Member(object, name), _)
                    if name == "concat"
                        && matches!(this.file.node(*object), Node::Text(_) | Node::Concat(_)) =>
                {
                    Node::Concat([*object].into_iter().chain(arguments).collect())
                }
                _ => Node::Call(callee, arguments),
            }
        })
    }

    /// What is both `given` and of the type.
    pub fn typed(
        &mut self,
        annotation: Option<&ast::TSTypeAnnotation<'_>>,
        given: Option<Id>,
    ) -> Id {
        let Some(annotation) = annotation else { return given.unwrap_or(UNKNOWN) };
        let ty = self.ty(&annotation.type_annotation);
        given.filter(|_| ty != UNKNOWN).map_or(given.unwrap_or(ty), |given| {
            self.add(Node::Any(vec![given, ty]), annotation.span)
        })
    }

    pub fn ty(&mut self, ty: &ast::TSType<'_>) -> Id {
        let name = match ty {
            ast::TSType::TSUnionType(union) => {
                let each = union.types.iter().map(|ty| self.ty(ty)).collect();
                return self.add(Node::Any(each), union.span);
            }
            ast::TSType::TSTypeQuery(query) => query.expr_name.as_ts_type_name(),
            ast::TSType::TSTypeReference(named) => {
                let argument = named.type_arguments.as_ref().and_then(|all| all.params.first());
                match argument.filter(|_| TRANSPARENT.contains(&&*named.type_name.to_string())) {
                    Some(argument) => return self.ty(argument),
                    None => Some(&named.type_name),
                }
            }
            _ => None,
        };
        let Some(name) = name.map(|name| self.type_name(name)) else { return UNKNOWN };
        self.add(Node::Instance(name), ty.span())
    }

    fn type_name(&mut self, name: &ast::TSTypeName<'_>) -> Id {
        let node = match name {
            ast::TSTypeName::IdentifierReference(it) => Node::Name(self.scope, it.name.to_string()),
            ast::TSTypeName::QualifiedName(it) => {
                Node::Member(self.type_name(&it.left), it.right.name.to_string())
            }
            ast::TSTypeName::ThisExpression(_) => Node::Unknown,
        };
        self.add(node, name.span())
    }
}
