//! Boosted decision trees, flattened so that they are used where they lie.

use std::borrow::Cow;

use bytemuck::{Pod, Zeroable};

/// A split, or a leaf if `right` is 0. The left child is the next node.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Node {
    pub feature: u16,
    /// How many nodes further on the right child is.
    pub right: u16,
    /// A split sends values below this to the left. A leaf adds this to the score.
    pub value: f32,
}

#[derive(Clone, Default)]
pub struct Forest {
    pub nodes: Cow<'static, [Node]>,
    pub roots: Cow<'static, [u32]>,
}

impl Forest {
    /// Whether every walk stays inside the nodes and the features.
    pub fn is_sound(&self, features: usize) -> bool {
        let fits = |(at, node): (usize, &Node)| {
            node.value.is_finite()
                && usize::from(node.feature) < features
                && at + usize::from(node.right) < self.nodes.len()
        };
        self.nodes.iter().enumerate().all(fits) && self.roots.iter().all(|&root| (root as usize) < self.nodes.len())
    }

    pub fn score(&self, features: &[f32]) -> f32 {
        let leaf = |&root: &u32| {
            let mut at = root as usize;
            loop {
                let node = self.nodes[at];
                if node.right == 0 {
                    return node.value;
                }
                at += if features[usize::from(node.feature)] < node.value { 1 } else { usize::from(node.right) };
            }
        };
        self.roots.iter().map(leaf).sum()
    }
}
