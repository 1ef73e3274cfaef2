//! The project's own name for a failure, among the codes that a function returns.

use super::failure;
use super::site::Site;
use crate::c::{Kind, Name, has_piece, is_upper, tokenize};

const MEMORY: [&str; 3] = ["NOMEM", "MEMORY", "ALLOC_FAIL"];
const GENERAL: [&str; 5] = ["fail", "failed", "failure", "error", "fatal"];
const SUCCESS: [&str; 3] = ["ok", "success", "none"];

/// The codes that stand beside one: in the file, and then where it is defined.
fn family(site: &Site, code: Name) -> Option<Vec<Name>> {
    let (cx, stem) = (site.cx, &code[..=code.find('_')?]);
    let home = cx.scope.home(code)?;
    let words = [cx.text, cx.program.project.text(home)].into_iter().flat_map(|text| tokenize(text, 0..text.len()));
    Some(
        words
            .map(|word| word.text)
            .filter(|name| name.starts_with(stem) && cx.scope.home(name) == Some(home))
            .collect(),
    )
}

/// What the file's other functions of the same type return for a lack of memory.
fn of_neighbours(site: &Site) -> Option<String> {
    let source = site.source;
    let declaration = |at: usize| source.declares(source.function_at(at)?.name);
    let own = declaration(source.tokens_in(site.cx.function.body.span.range()).start)?;
    source.places("return").iter().map(|&at| at as usize).find_map(|at| {
        let value = source.without_parentheses(at + 1..source.statement(at).end);
        let name = source.word(value.end - 1);
        let is_code = value.len() <= 2 && is_upper(name) && MEMORY.iter().any(|word| name.contains(word));
        (is_code && source.same_type(own, declaration(at)?)).then(|| source.text(value))
    })
}

/// A better code than the `usual` one, which the function's other failures suggest: that for a lack of memory, or one
/// from the family of its code for success.
pub fn apt(site: &Site, usual: Option<&str>, is_memory: bool) -> Option<String> {
    let cx = site.cx;
    let written = |text: &str| {
        let words = tokenize(text.as_bytes(), 0..text.len());
        words.iter().find(|word| word.kind == Kind::Name && is_upper(word.text)).map(|word| word.text)
    };
    let own = usual.and_then(written);
    let success = || {
        let mut names =
            failure::returned(cx).filter(|own| own.is_constant()).filter_map(|own| written(&site.code(own)));
        names.find(|name| has_piece(name, &SUCCESS))
    };
    if is_memory
        && usual == Some("-1")
        && !failure::returned(cx).any(|own| own.constant == Some(-1))
        && success().is_none()
    {
        return of_neighbours(site);
    }
    let (known, sign) =
        (own.or_else(success)?, if own.and(usual).is_some_and(|own| own.contains('-')) { "-" } else { "" });
    let is_errno = known.starts_with('E') && !known.contains('_') && known != "EOF" && cx.scope.home(known).is_none();
    if is_errno {
        return is_memory.then(|| format!("{sign}ENOMEM"));
    }
    let all = family(site, known)?;
    let for_memory = all.iter().find(|name| is_memory && MEMORY.iter().any(|word| name.contains(word)));
    let is_general =
        |name: &&Name| name.split_once('_').is_some_and(|(_, rest)| GENERAL.contains(&&*rest.to_lowercase()));
    let general = all.iter().find(is_general).filter(|_| own.is_none() || is_memory);
    for_memory.or(general).map(|name| format!("{sign}{name}"))
}
