//! Which sorts of call release what which others acquire, by the parts of their names.

use serde::{Deserialize, Serialize};

use super::holding::Form;
use super::names::{is_standard_release, standard};
use crate::c::{has_piece, pieces};

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pair {
    pub form: Form,
    pub acquire: String,
    pub release: String,
    /// How many real fixes added the release.
    pub fixes: usize,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Pairs(pub Vec<Pair>);

impl Pairs {
    fn any(&self, name: &str, verb: impl Fn(&Pair) -> Option<&String>) -> bool {
        pieces(name).any(|piece| self.0.iter().filter_map(&verb).any(|verb| piece.eq_ignore_ascii_case(verb)))
    }

    pub fn is_release(&self, name: &str) -> bool {
        is_standard_release(name)
            || self.any(name, |pair| Some(&pair.release)) && !has_piece(name, &["is", "can", "set", "get"])
    }

    /// That, or a name with the C library's verb run into it, such as `closesocket`.
    pub fn may_release(&self, name: &str) -> bool {
        self.is_release(name) || ["free", "close"].iter().any(|verb| name.to_ascii_lowercase().contains(verb))
    }

    /// Whether its result may need releasing.
    pub fn is_acquire(&self, name: &str) -> bool {
        standard(name).is_some() || self.any(name, |pair| (pair.form == Form::Assigned).then_some(&pair.acquire))
    }

    pub fn matches(&self, form: Form, acquire: &str, release: &str) -> bool {
        let fits = |pair: &Pair| {
            has_piece(acquire, &[&pair.acquire])
                && has_piece(release, &[&pair.release])
                && !has_piece(acquire, &[&pair.release])
        };
        form == Form::Assigned && standard(acquire) == Some(release)
            || self.0.iter().any(|pair| pair.form == form && fits(pair))
    }

    /// What a function's release would be called, if the project named them alike: `list_free` for `list_new`.
    pub fn counterparts<'a>(&'a self, acquire: &'a str) -> impl Iterator<Item = String> + 'a {
        self.0.iter().filter(|pair| pair.form == Form::Assigned).filter_map(move |pair| {
            let verb = pieces(acquire).find(|piece| piece.eq_ignore_ascii_case(&pair.acquire) && *piece != acquire)?;
            let release = match verb.starts_with(char::is_uppercase) {
                true => pair.release.get(..1)?.to_ascii_uppercase() + pair.release.get(1..)?,
                false => pair.release.clone(),
            };
            Some(acquire.replacen(verb, &release, 1))
        })
    }
}
