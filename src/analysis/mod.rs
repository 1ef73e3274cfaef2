//! One path-sensitive solver for null, initialised, ranges, ownership and locks, and the summaries that it writes and
//! reads. It records what may happen. The rules decide what is worth saying.

mod bounds;
mod calls;
mod declared;
mod doubt;
mod effects;
mod expressions;
mod flow;
mod guessed;
mod inferred;
mod loops;
mod memory;
mod merge;
mod needs;
mod ownership;
mod range;
mod solver;
mod state;
mod statements;
mod summary;
mod terms;
mod uses;

use std::sync::Arc;

pub use flow::{Exit, Flow, Harm, Hazard, Loss, Parting};
pub use range::Range;
pub use state::{CONTENTS, LOCK, Resource, Status};
pub use summary::{Answer, Convention, Dialect, Effect, Format, Null, Outcome, Parameter, Returns, Source, Summary};

use crate::c::ast::Definition;
use crate::c::{Name, Scope};
use crate::project::{Contracts, File, FileScope, Item, Memo, Pairs, Project};

/// The longest body, in bytes, that is read at each depth of calls. Deep down only wrappers matter.
const BODY_LIMITS: [usize; 5] = [16_000, 4_000, 1_600, 900, 600];
/// A function with more definitions than this is unknown.
const DEFINITIONS: usize = 3;

/// A project, with what has been worked out about its functions.
pub struct Program<'a> {
    pub project: &'a Project<'a>,
    pub contracts: &'a Contracts,
    pub pairs: &'a Pairs,
    bodies: Memo<(Item, Name, usize), Option<Arc<Summary>>>,
    library: Memo<Name, Arc<Summary>>,
    unknown: Arc<Summary>,
}

impl<'a> Program<'a> {
    pub fn new(project: &'a Project<'a>, contracts: &'a Contracts, pairs: &'a Pairs) -> Self {
        Self {
            project,
            contracts,
            pairs,
            bodies: Memo::default(),
            library: Memo::default(),
            unknown: Summary::unknown().into(),
        }
    }

    /// Follows the paths of a function.
    pub fn solve(&'a self, file: File, function: &'a Definition) -> Flow<'a> {
        solver::Solver::run(self, file, function, None).into_flow()
    }

    /// What a call by name does. `depth` counts the summaries that wait for this one.
    pub fn summary(&self, scope: &FileScope, name: Name, depth: usize) -> Arc<Summary> {
        let mut summary = self.stated(scope, name, depth);
        if let Some(contract) = self.contracts.get(name) {
            let family_of = |release| self.stated(scope, release, depth).releases(0);
            declared::add_contract(Arc::make_mut(&mut summary), contract, family_of, name);
        }
        summary
    }

    fn stated(&self, scope: &FileScope, name: Name, depth: usize) -> Arc<Summary> {
        if let Some(standard) = scope.standard(name) {
            return self.library.get_or(name, || declared::from_library(&standard).into());
        }
        let definitions = scope.definitions(name);
        let is_readable = |item: &Item| BODY_LIMITS.get(depth).is_some_and(|&limit| item.bytes.len() <= limit);
        let mut summary = None;
        if definitions.len() <= DEFINITIONS && definitions.iter().all(is_readable) {
            let all: Option<Vec<_>> = definitions.into_iter().map(|item| self.of_body(item, name, depth)).collect();
            summary = all.and_then(|all| all.into_iter().reduce(|a, b| inferred::either(&a, &b).into()));
        }
        // A stub in another file may be there for this build alone.
        let is_own = |own: &Summary| own.definition.as_ref().is_some_and(|item| item.file == scope.file);
        let mut summary = summary.filter(|own| !own.is_idle || is_own(own)).unwrap_or_else(|| self.unknown.clone());
        if let Some(declared) =
            scope.declared(name).filter(|own| summary.source != Source::Body || !own.attributes.is_empty())
        {
            declared::add_attributes(Arc::make_mut(&mut summary), &declared);
        }
        summary
    }

    fn of_body(&self, item: Item, name: Name, depth: usize) -> Option<Arc<Summary>> {
        self.bodies.get_or((item.clone(), name, depth), || {
            let configurations =
                Some(self.project.parse(&item)).filter(|all| all.iter().all(|own| own.name == name))?;
            let summary = self.of_configurations(item.file, &configurations, depth)?;
            Some(Summary { definition: Some(item.clone()), ..summary }.into())
        })
    }

    /// Of a function in some version of a file's text.
    pub fn summary_of_text(&self, file: File, text: &[u8], bytes: std::ops::Range<usize>) -> Option<Summary> {
        let bytes = Some(bytes).filter(|own| own.len() <= BODY_LIMITS[0])?;
        self.of_configurations(file, &crate::c::parse_function(&self.project.scope(file), text, bytes), 0)
    }

    fn of_configurations(&self, file: File, all: &[Definition], depth: usize) -> Option<Summary> {
        let of = |function| solver::Solver::run(self, file, function, Some(depth + 1)).into_summary();
        all.iter().map(of).collect::<Option<Vec<_>>>()?.into_iter().reduce(|a, b| inferred::either(&a, &b))
    }
}
