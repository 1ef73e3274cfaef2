//! Declarators, declarations and the head of a function.

use std::sync::Arc;

use super::specifiers::{Specifiers, is_asm, is_qualifier};
use super::{Local, Parser};
use crate::c::ast::{Definition, Expr, ExprKind, Variable};
use crate::c::lexer::Kind;
use crate::c::scope::{Declared, Meaning};
use crate::c::token::Span;
use crate::c::types::{Attribute, Length, Member, Signature, Type, TypeKind};

impl Parser<'_> {
    /// The type in a cast.
    pub(super) fn type_name(&mut self) -> Option<Type> {
        let base = self.nested(Self::specifiers)?.ty;
        Some(self.declarator(base)?.0.ty)
    }

    /// With the position of its name, which may be missing.
    pub(super) fn declarator(&mut self, base: Type) -> Option<(Member, usize)> {
        self.nested(|this| this.declarator_of(base))
    }

    fn declarator_of(&mut self, mut ty: Type) -> Option<(Member, usize)> {
        let mut attributes = Vec::new();
        for _ in 0..super::DEPTH {
            let word = self.peek(0);
            let is_before_name = self.peek(1) == "*"
                || self.is_name(self.at + 1)
                    && (word.starts_with("__")
                        || crate::c::is_upper(word)
                        || self.peek(2) == "(" && !self.peek(1).starts_with("__") && !crate::c::is_upper(self.peek(1)));
            if self.eat("*") {
                ty = ty.pointer_to();
            } else if is_qualifier(word) {
                self.advance();
                ty.is_const |= word.contains("const");
                ty.is_volatile |= word.contains("volatile");
            } else if self.is_name(self.at) && is_before_name {
                self.unknown_attribute(&mut attributes);
            } else if !self.attributes(&mut attributes) {
                break;
            }
        }
        let start = self.at;
        let is_nested = self.peek(0) == "("
            && (matches!(self.peek(1), "*" | "(" | "__attribute__")
                || self.is_name(start + 1) && !self.is_known_type(start + 1));
        let name = if self.is_name(start) { self.peek(0) } else { "" };
        if is_nested || !name.is_empty() {
            self.skip();
        }
        let ty = self.suffixes(ty, &mut attributes)?;
        let (mut member, mut at) = (Member { name, ty, attributes: Vec::new() }, start);
        if is_nested {
            let end = std::mem::replace(&mut self.at, start + 1);
            (member, at) = self.declarator(member.ty)?;
            self.expect(")")?;
            self.at = end;
        }
        loop {
            let is_trailing = |this: &Self| {
                let next = if this.peek(1) == "(" { this.after(this.at + 1) } else { this.at + 1 };
                this.is_undeclared_macro(this.at)
                    && (matches!(this.token(next).text, ";" | "," | "=" | ")" | "{" | "__attribute__")
                        || this.is_undeclared_macro(next))
            };
            if is_asm(self.peek(0)) {
                self.advance();
                self.skip();
            } else if !member.name.is_empty() && is_trailing(self) {
                self.unknown_attribute(&mut attributes);
            } else if !self.attributes(&mut attributes) {
                break;
            }
        }
        member.attributes.extend(attributes);
        Some((member, at))
    }

    fn is_undeclared_macro(&self, at: usize) -> bool {
        let word = self.token(at).text;
        self.is_name(at) && (word.starts_with('_') || crate::c::is_upper(word) || word.contains("unused"))
    }

    fn suffixes(&mut self, base: Type, attributes: &mut Vec<Attribute>) -> Option<Type> {
        self.attributes(attributes);
        let end = self.after(self.at);
        if self.eat("[") {
            let length = self.length();
            self.at = end;
            let element = self.nested(|this| this.suffixes(base, attributes))?;
            return Some(TypeKind::Array(Arc::new(element), length).into());
        }
        if !self.eat("(") {
            return Some(base);
        }
        let mut signature = Signature { result: base, parameters: Vec::new(), is_variadic: false, is_prototype: true };
        if self.parameters(&mut signature).is_none() {
            signature.is_prototype = false;
        }
        self.at = end;
        Some(TypeKind::Function(Arc::new(signature)).into())
    }

    fn length(&mut self) -> Length {
        if self.peek(0) == "]" {
            return Length::Open;
        }
        let Some(size) = self.conditional() else { return Length::Unknown };
        let (base, extra) = match size.binary() {
            Some(("+", left, right)) if right.constant.is_some() => (left, right.constant.unwrap_or(0)),
            _ => (&size, 0),
        };
        match (size.constant, &base.kind) {
            (Some(length), _) => Length::Fixed(length),
            (_, ExprKind::Global(name, _)) if base.is_constant() => Length::Named(name, extra),
            _ => Length::Unknown,
        }
    }

    /// None if they are no prototype.
    fn parameters(&mut self, signature: &mut Signature) -> Option<()> {
        let mut is_prototype = self.peek(0) != ")";
        while self.peek(0) != ")" {
            if self.eat("...") {
                signature.is_variadic = true;
                break;
            }
            let parameter =
                if self.is_name(self.at) && matches!(self.peek(1), "," | ")") && !self.is_known_type(self.at) {
                    is_prototype = false;
                    Member { name: self.advance().text, ty: Type::default(), attributes: Vec::new() }
                } else {
                    let specifiers = self.nested(Self::specifiers)?;
                    let (mut member, _) = self.declarator(specifiers.ty)?;
                    member.attributes.extend(specifiers.attributes);
                    Member { ty: member.ty.decayed(), ..member }
                };
            signature.parameters.push(parameter);
            if !self.eat(",") {
                break;
            }
        }
        if let [only] = &signature.parameters[..]
            && only.name.is_empty()
        {
            // A type that we cannot see may be `void` too.
            is_prototype &= !only.ty.is_unknown();
            signature.parameters.retain(|only| !only.ty.is_void());
        }
        (is_prototype && self.peek(0) == ")").then_some(())
    }

    /// Declares what one declarator names outside a function.
    fn declare_outer(&mut self, specifiers: &Specifiers, member: Member) {
        let meaning = if specifiers.is_typedef { Meaning::Typedef } else { Meaning::Object };
        let attributes = [specifiers.attributes.clone(), member.attributes].concat();
        let is_resized = ["mode", "vector_size"].iter().any(|name| Attribute::find(&attributes, name).is_some());
        self.declare(Declared {
            name: member.name,
            meaning,
            ty: if is_resized { Type::default() } else { member.ty },
            attributes,
        });
    }

    /// Reads on after whatever it cannot read, since a macro with no `;` may come before a declaration.
    pub(super) fn outer_declarations(&mut self) {
        while !self.is_at_end() && self.peek(0) != "{" {
            let start = self.at;
            if self.outer_declaration().is_none() {
                self.at = self.at.max(self.after(start));
            }
        }
    }

    fn outer_declaration(&mut self) -> Option<()> {
        let specifiers = self.specifiers()?;
        while !self.eat(";") {
            let (mut member, _) =
                self.declarator(specifiers.ty.clone()).filter(|(member, _)| !member.name.is_empty())?;
            if self.eat("=") {
                member.ty = self.sized_by_initializer(member.ty);
                let is_number = self.token(self.at).kind == Kind::Number && matches!(self.peek(1), "," | ";");
                let arguments = if is_number { vec![self.peek(0)] } else { Vec::new() };
                member.attributes.push(Attribute { name: Attribute::INITIALIZER, arguments });
                while !matches!(self.peek(0), "," | ";" | "") {
                    self.skip();
                }
            }
            self.declare_outer(&specifiers, member);
            if self.peek(0) != ";" {
                self.expect(",")?;
            }
        }
        Some(())
    }

    /// An array with no length gets it from the initializer that comes next.
    fn sized_by_initializer(&self, ty: Type) -> Type {
        let TypeKind::Array(element, Length::Open) = &ty.kind else { return ty };
        let end = self.after(self.at);
        let mut length = None;
        if self.token(self.at).kind == Kind::String && matches!(self.peek(1), ";" | ",") && self.peek(0).is_ascii() {
            length = crate::c::literals::unquoted(self.peek(0)).map(|text| text.len() + 1);
        } else if self.peek(0) == "{" && end <= self.tokens.len() && !self.has_conditionals {
            let (mut at, mut starts) = (self.at + 1, Vec::new());
            while at < end - 1 {
                starts.extend(matches!(self.token(at - 1).text, "{" | ",").then_some(at));
                at = self.after(at);
            }
            let is_flat = element.is_number() || element.is_pointer();
            let is_one = |&at: &usize| match self.token(at).text {
                "{" => true,
                "[" => false,
                // An unknown macro may stand for several.
                _ => is_flat && !self.is_name(at) && (element.is_pointer() || self.token(at).kind != Kind::String),
            };
            length = starts.iter().all(is_one).then_some(starts.len());
        }
        match length {
            Some(length) => Type { kind: TypeKind::Array(element.clone(), Length::Fixed(length as i128)), ..ty },
            None => ty,
        }
    }

    fn add_variable(&mut self, member: &Member, at: usize, specifiers: &Specifiers) -> usize {
        let has =
            |name| [&member.attributes, &specifiers.attributes].iter().any(|all| Attribute::find(all, name).is_some());
        let (token, index) = (self.token(at), self.variables.len());
        self.variables.push(Variable {
            name: member.name,
            ty: member.ty.clone(),
            span: token.span,
            origin: token.origin,
            specifiers: None,
            scope: Span::default(),
            is_parameter: false,
            is_static: specifiers.is_static,
            has_cleanup: has("cleanup") || has(Attribute::UNKNOWN),
            is_cleanup_stated: has("cleanup"),
        });
        self.bind(member.name, Local::Variable(index));
        index
    }

    /// A declaration inside a function.
    pub(super) fn declaration(&mut self) -> Option<Vec<Expr>> {
        let (start, mut all) = (self.at, Vec::new());
        let specifiers = self.specifiers()?;
        let written = self.span_from(start);
        while !self.eat(";") {
            let (mut member, at) =
                self.declarator(specifiers.ty.clone()).filter(|(member, _)| !member.name.is_empty())?;
            if specifiers.is_typedef || specifiers.is_extern || matches!(member.ty.kind, TypeKind::Function(_)) {
                self.declare_outer(&specifiers, member);
            } else {
                let operator = self.at;
                let is_initialized = self.eat("=");
                if is_initialized {
                    member.ty = self.sized_by_initializer(member.ty);
                }
                let index = self.add_variable(&member, at, &specifiers);
                let mut expr = self.leaf(ExprKind::Variable(index), at);
                if is_initialized {
                    let value = self.initializer()?;
                    expr = self.node(ExprKind::Assign("=", expr.into(), value.into()), at, operator)?;
                }
                self.variables[index].specifiers = (all.is_empty() && self.peek(0) == ";").then_some(written);
                all.push(expr);
            }
            if self.peek(0) != ";" {
                self.expect(",")?;
            }
        }
        Some(all)
    }

    /// The function whose body ends the tokens.
    pub(super) fn function(mut self) -> Option<Definition> {
        let (mut body, mut at) = (None, 0);
        while at < self.tokens.len() {
            body = if self.token(at).text == "{" { Some(at) } else { body };
            at = self.after(at);
        }
        let body = body?;
        let (mut head, mut is_static) = (None, false);
        let mut old_style: Vec<Member> = Vec::new();
        while self.at < body {
            let start = self.at;
            let Some(specifiers) = self.specifiers() else {
                self.at = self.after(start);
                continue;
            };
            while let Some((member, at)) =
                self.declarator(specifiers.ty.clone()).filter(|(member, _)| !member.name.is_empty())
            {
                if let TypeKind::Function(signature) = &member.ty.kind {
                    is_static = specifiers.is_static;
                    head = Some((signature.clone(), at, start));
                } else {
                    old_style.push(member);
                }
                if !self.eat(",") {
                    break;
                }
            }
            self.at = self.at.max(self.after(start));
        }
        let (mut signature, name, start) = head?;
        for parameter in
            Arc::make_mut(&mut signature).parameters.iter_mut().filter(|parameter| parameter.ty.is_unknown())
        {
            if let Some(declared) = old_style.iter().rfind(|declared| declared.name == parameter.name) {
                parameter.ty = declared.ty.decayed();
            }
        }
        self.at = body;
        let body = self.scoped(|this| {
            for parameter in &signature.parameters {
                let at = (start..body).rfind(|&at| this.token(at).text == parameter.name).unwrap_or(name);
                let index = this.add_variable(parameter, at, &Specifiers::default());
                this.variables[index].is_parameter = true;
            }
            this.statement()
        });
        let Self { variables, expressions, unknowns, has_conditionals, tokens, .. } = self;
        let (name, name_span) = (tokens[name].text, tokens[name].span);
        Some(Definition {
            name,
            name_span,
            signature,
            is_static,
            variables,
            body,
            expressions,
            unknowns,
            has_conditionals,
        })
    }
}
