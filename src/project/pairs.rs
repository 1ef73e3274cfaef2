//! Which sorts of call release what others acquire, by the parts of their names. This is the weakest evidence, and is
//! asked only about functions whose bodies do not say.

use serde::{Deserialize, Serialize};

use crate::c::{has_piece, pieces};

/// How a call hands over what it acquires.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Form {
    /// `x = acquire(…)`
    Assigned,
    /// `acquire(…, &x)`
    Filled,
    /// `acquire(x)`
    Called,
}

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

    /// Whether a name says that it ends something, and does not only count its users down.
    pub fn is_final(name: &str) -> bool {
        ["free", "close"].iter().any(|verb| name.to_ascii_lowercase().contains(verb))
    }

    pub fn may_release(&self, name: &str) -> bool {
        Self::is_final(name) || self.any(name, |pair| Some(&pair.release))
    }

    pub fn may_acquire(&self, form: Form, name: &str) -> bool {
        self.any(name, |pair| (pair.form == form).then_some(&pair.acquire))
    }

    pub fn matches(&self, form: Form, acquire: &str, release: &str) -> bool {
        let fits = |pair: &Pair| {
            has_piece(acquire, &[&pair.acquire])
                && has_piece(release, &[&pair.release])
                && !has_piece(acquire, &[&pair.release])
        };
        self.0.iter().any(|pair| pair.form == form && fits(pair))
    }
}
