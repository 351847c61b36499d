//! Places a graph in layers, so that every edge joins two neighbouring layers.

use std::collections::{BTreeSet, HashMap};

/// Passes that move each thing towards its neighbours, which undoes most crossings.
const SWEEPS: usize = 4;

/// A node in its own layer. In a later one, the lane through which its edges pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Slot {
    pub node: usize,
    pub layer: usize,
}

pub struct Layout {
    /// Of each node: one more than that of the latest node that it needs.
    pub layer_of: Vec<usize>,
    /// Each layer's slots, from the top.
    pub layers: Vec<Vec<Slot>>,
    pub links: BTreeSet<(Slot, Slot)>,
}

impl Layout {
    /// `needs` has, for each node, the nodes that come before it. It has no cycle.
    pub fn of(needs: &[Vec<usize>]) -> Layout {
        let layer_of = layers_of(needs);
        let mut links = BTreeSet::new();
        for (node, needed) in needs.iter().enumerate() {
            for &source in needed {
                let lane =
                    (layer_of[source]..layer_of[node]).map(|layer| Slot { node: source, layer });
                let path: Vec<_> = lane.chain([Slot { node, layer: layer_of[node] }]).collect();
                links.extend(path.windows(2).map(|pair| (pair[0], pair[1])));
            }
        }
        let nodes = layer_of.iter().enumerate().map(|(node, &layer)| Slot { node, layer });
        let slots: BTreeSet<Slot> = nodes.chain(links.iter().map(|link| link.1)).collect();
        let mut layers = vec![Vec::new(); layer_of.iter().max().map_or(0, |last| last + 1)];
        slots.into_iter().for_each(|slot| layers[slot.layer].push(slot));
        let mut layout = Layout { layer_of, layers, links };
        layout.untangle();
        layout
    }

    pub fn is_node(&self, slot: Slot) -> bool {
        self.layer_of[slot.node] == slot.layer
    }

    fn untangle(&mut self) {
        let [mut before, mut after] = [(); 2].map(|()| HashMap::<Slot, Vec<Slot>>::new());
        for &(from, to) in &self.links {
            before.entry(to).or_default().push(from);
            after.entry(from).or_default().push(to);
        }
        let mut height: HashMap<Slot, f64> =
            self.layers.iter().flat_map(|it| heights(it)).collect();
        let mut settle = |layer: &mut Vec<Slot>, neighbours: &HashMap<Slot, Vec<Slot>>| {
            let pull = |slot: &Slot| match neighbours.get(slot) {
                Some(near) => near.iter().map(|it| height[it]).sum::<f64>() / near.len() as f64,
                None => height[slot],
            };
            layer.sort_by(|a, b| pull(a).total_cmp(&pull(b)));
            height.extend(heights(layer));
        };
        for _ in 0..SWEEPS {
            self.layers.iter_mut().rev().for_each(|layer| settle(layer, &after));
            self.layers.iter_mut().for_each(|layer| settle(layer, &before));
        }
    }
}

/// Each slot's place in its layer, between 0 and 1.
fn heights(layer: &[Slot]) -> impl Iterator<Item = (Slot, f64)> {
    layer.iter().enumerate().map(|(row, slot)| (*slot, (row as f64 + 0.5) / layer.len() as f64))
}

fn layers_of(needs: &[Vec<usize>]) -> Vec<usize> {
    let mut layer_of = vec![0; needs.len()];
    // No path is longer than the graph is large.
    for _ in needs {
        let next =
            |needed: &Vec<usize>| needed.iter().map(|&it| layer_of[it] + 1).max().unwrap_or(0);
        let deeper: Vec<usize> = needs.iter().map(next).collect();
        if deeper == layer_of {
            break;
        }
        layer_of = deeper;
    }
    layer_of
}

#[cfg(test)]
mod tests {
    use super::*;

    fn nodes(layout: &Layout) -> Vec<Vec<usize>> {
        layout.layers.iter().map(|layer| layer.iter().map(|slot| slot.node).collect()).collect()
    }

    #[test]
    fn edges_that_skip_a_layer_share_a_lane_beside_its_nodes() {
        let layout = Layout::of(&[vec![3, 2], vec![3, 2], vec![3], vec![]]);
        assert_eq!(nodes(&layout), [vec![3], vec![2, 3], vec![0, 1]]);
        assert!(layout.links.iter().all(|(from, to)| from.layer + 1 == to.layer));
    }

    #[test]
    fn two_chains_do_not_cross() {
        assert_eq!(nodes(&Layout::of(&[vec![], vec![], vec![1], vec![0]])), [[1, 0], [2, 3]]);
    }
}
