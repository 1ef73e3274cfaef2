//! Pooling the BiLSTM's proposals with the contradictions, and gathering the evidence on each.

use rayon::prelude::*;

use super::contradictions::{self, Certainty, Suspicion};
use super::evidence::{Evidence, Facts};
use super::kinds::Kind;
use super::proposals::{self, Odds, Proposal, Reading, Request};
use crate::c::{Source, Tokens};
use crate::model::{Model, Text, Window};

/// How many windows go through the network together: as many rows as the kernel keeps in registers.
const BATCH: usize = 6;

pub struct Candidate {
    pub proposal: Proposal,
    /// The contradiction that it would resolve.
    pub suspicion: Option<Suspicion>,
    /// Whether the BiLSTM proposed it.
    pub is_scored: bool,
    pub evidence: Evidence,
}

impl Candidate {
    /// The tokens to point at.
    pub fn place(&self) -> Tokens {
        let hole = &self.proposal.hole;
        // A missing `± 1` belongs to the token before its gap.
        let start = hole.start - usize::from(hole.is_empty() && self.proposal.new.ends_with('1'));
        match &self.suspicion {
            Some(suspicion) if !self.is_scored || suspicion.at.contains(&start) => suspicion.at.clone(),
            _ => start..hole.end.max(start + 1),
        }
    }
}

/// Gives `keep` the candidates of each window that holds some of `tokens`, which are in order.
///
/// A candidate's evidence depends on its statement and its window alone, never on which other tokens were asked for.
pub fn gather<T: Send>(
    model: &Model,
    text: &Text,
    tokens: &[Tokens],
    keep: impl Fn(Vec<Candidate>) -> Vec<T> + Sync,
) -> Vec<T> {
    let source = text.source;
    let mut windows: Vec<(Window, Vec<Tokens>)> = Vec::new();
    for run in tokens.iter().filter(|run| !run.is_empty()) {
        for window in Window::covering(source, run.clone()) {
            match windows.last_mut() {
                Some((last, runs)) if *last == window => runs.push(run.clone()),
                _ => windows.push((window, vec![run.clone()])),
            }
        }
    }
    // Windows of like length keep each other company to the last step.
    windows.retain(|(window, _)| !window.is_table(source));
    windows.sort_by_key(|(window, _)| window.read.len());
    let size = BATCH.min(windows.len().div_ceil(rayon::current_num_threads())).max(windows.len().min(4)).max(1);
    let read = |windows: &[(Window, Vec<Tokens>)]| {
        let (requests, suspicions): (Vec<_>, Vec<_>) =
            windows.iter().map(|(window, runs)| request(source, window, runs)).unzip();
        let readings = proposals::read(model, text, &requests);
        readings
            .iter()
            .zip(suspicions)
            .flat_map(|(reading, suspicions)| keep(pool(text, reading, &suspicions)))
            .collect::<Vec<_>>()
    };
    windows.par_chunks(size).flat_map_iter(read).collect()
}

/// The same for one run of tokens, with the BiLSTM's best edits of each however unlikely they are.
pub fn gather_all<T>(model: &Model, text: &Text, tokens: &Tokens, keep: impl Fn(Vec<Candidate>) -> Vec<T>) -> Vec<T> {
    let read = |window: Window| {
        let (mut request, suspicions) = request(text.source, &window, std::slice::from_ref(tokens));
        request.open.push(tokens.clone());
        keep(pool(text, &proposals::read(model, text, &[request])[0], &suspicions))
    };
    Window::covering(text.source, tokens.clone()).flat_map(read).collect()
}

/// The contradictions that point into a window. What sets one off may stand a little outside it.
pub fn suspicions(source: &Source, window: &Window) -> Vec<Suspicion> {
    let mut found = contradictions::find(source, window.read.clone());
    found.retain(|suspicion| window.judged.contains(&suspicion.at.start));
    found
}

fn request(source: &Source, window: &Window, runs: &[Tokens]) -> (Request, Vec<Suspicion>) {
    // The statements around the wanted tokens are evidence too, and so are all the repairs of a contradiction there.
    let widen = |run: &Tokens| source.statement(run.start).start..(source.statement(run.end - 1).end + 1).max(run.end);
    let touches = |suspicion: &Suspicion| {
        runs.iter()
            .any(|run| [&suspicion.at, &suspicion.open].iter().any(|part| part.start < run.end && run.start < part.end))
    };
    let suspicions = suspicions(source, window);
    let near = || suspicions.iter().filter(|suspicion| touches(suspicion));
    let open: Vec<_> = near().map(|suspicion| suspicion.open.clone()).filter(|open| !open.is_empty()).collect();
    let mut wanted: Vec<_> = runs.iter().chain(&open).chain(near().map(|suspicion| &suspicion.at)).map(widen).collect();
    wanted.sort_by_key(|run| run.start);
    let mut done = window.judged.start;
    let clip = |run: Tokens| {
        let start = run.start.max(done);
        done = run.end.min(window.judged.end).max(start);
        start..done
    };
    (Request { window: window.clone(), tokens: wanted.into_iter().map(clip).collect(), open }, suspicions)
}

/// A wrong name makes the right uses of it nearby look wrong to the BiLSTM too, above all in the line it was copied from.
fn is_echo_of(source: &Source, proposal: &Proposal, suspicion: &Suspicion) -> bool {
    const NEAR: usize = 48;
    let (at, place) = (proposal.hole.start, &suspicion.at);
    let is_sure = suspicion.certainty > Certainty::Hint || suspicion.kind == Kind::HalfRenamed && at < place.start;
    let shares_a_name = || {
        place
            .clone()
            .any(|i| source.is_name(i) && (source.symbol(i) == source.symbol(at) || source.word(i) == proposal.new))
    };
    is_sure && at.abs_diff(place.start) < NEAR && shares_a_name() && !source.statement(at).contains(&place.start)
}

fn pool(text: &Text, reading: &Reading, suspicions: &[Suspicion]) -> Vec<Candidate> {
    let candidate = |proposal: Proposal, suspicion: Option<&Suspicion>, is_scored| {
        let evidence = Facts::gather(text, &proposal).evidence(reading, suspicion, is_scored);
        Candidate { proposal, suspicion: suspicion.cloned(), is_scored, evidence }
    };
    let resolves = |suspicion: &Suspicion, proposal: &Proposal| {
        suspicion.repair.as_ref() == Some(&proposal.edit) || suspicion.open.contains(&proposal.hole.start)
    };
    let is_echo = |proposal: &Proposal| suspicions.iter().any(|suspicion| is_echo_of(text.source, proposal, suspicion));
    let is_own =
        |proposal: &Proposal| suspicions.iter().any(|s| s.certainty > Certainty::Hint && resolves(s, proposal));
    let mut all = Vec::new();
    for proposal in reading.proposals.iter().filter(|proposal| is_own(proposal) || !is_echo(proposal)) {
        let suspicion = suspicions
            .iter()
            .filter(|suspicion| resolves(suspicion, proposal))
            .max_by_key(|suspicion| suspicion.certainty);
        all.push(candidate(proposal.clone(), suspicion, true));
    }
    for suspicion in suspicions {
        if let Some(edit) =
            suspicion.repair.clone().filter(|edit| reading.proposals.iter().all(|proposal| proposal.edit != *edit))
        {
            let new = String::from_utf8_lossy(&edit.text).into_owned();
            let hole = suspicion.at.start..suspicion.at.start + 1;
            let old = reading.tokens.iter().find(|token| token.0 == hole.start).map_or(0.0, |token| token.1);
            let odds = Odds { old, new: old, ..Odds::default() };
            all.push(candidate(
                Proposal { kind: suspicion.kind, hole, edit, new, seen: None, group: 0, odds },
                Some(suspicion),
                false,
            ));
        }
    }
    all
}
