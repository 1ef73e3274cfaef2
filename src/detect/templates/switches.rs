//! Cases that run on into the next without a word about it.

use super::{Scene, Site};
use crate::c::Sort;
use crate::detect::Kind;

impl Scene<'_> {
    pub(super) fn falls_through(&self) -> Vec<Site> {
        let (source, nodes) = (self.source, &self.flow.nodes);
        let cases: Vec<_> = (1..nodes.len())
            .filter(|&node| nodes[node].sort == Sort::Case && nodes[node - 1].sort != Sort::Case)
            .collect();
        let falls = |case: usize| {
            let (last, at) = (&nodes[case - 1], nodes[case].tokens.start);
            last.sort == Sort::Plain
                && !last.tokens.is_empty()
                && last.next.contains(&(case, true))
                && source.word(at - 1) != "{"
        };
        let site = |(index, &case): (usize, &usize)| {
            let (last, at) = (nodes[case - 1].tokens.clone(), nodes[case].tokens.start);
            let siblings: Vec<_> = cases[index.saturating_sub(32)..]
                .iter()
                .take(64)
                .filter(|&&other| other != case && source.parent(nodes[other].tokens.start) == source.parent(at))
                .collect();
            // Where several cases run on, that is the design.
            let falling = siblings.iter().filter(|&&&other| falls(other)).count();
            let is_explained = falling > 1
                || source.has_comment(source.span(last.end - 1).end..source.span(at).start)
                || (last.start..at)
                    .any(|i| source.in_directive(i) || source.word(i).to_ascii_lowercase().contains("fall"))
                || crate::c::is_upper(source.word(last.start));
            let next = nodes[case..].iter().find(|node| node.sort != Sort::Case).map(|node| node.tokens.clone())?;
            let target = source.expression_from(last.start, 1);
            let reason = format!("this case runs on into the one on line {}", source.line(at));
            let site = Site::new(Kind::MissingBreak, last.end - 1..last.end, reason).place(at..at).facts([
                ("others-break", siblings.len() > 2 && falling == 0),
                (
                    "overwritten",
                    source.word(target.end) == "="
                        && source.same(last.start..target.end + 1, next.start..next.start + target.len() + 1)
                        && source.repeats(&target, next.start + 1..next.end.max(next.start + 1)).next().is_none(),
                ),
                ("alike", source.symbol(last.start) == source.symbol(next.start)),
                ("into-default", source.word(at) == "default"),
                ("into-case", source.word(at) == "case"),
            ]);
            (falls(case) && !is_explained && source.word(next.start) != "break")
                .then_some(Site { story: last.start..at + 1, ..site })
        };
        cases.iter().enumerate().filter(|(_, case)| falls(**case)).filter_map(site).collect()
    }
}
