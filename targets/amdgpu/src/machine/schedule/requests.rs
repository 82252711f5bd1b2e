//! What a front end asks of the schedule: `sched.barrier`, `sched.group.barrier` and `iglp.opt`.

use std::collections::BTreeMap;

use bitflags::bitflags;
use warpwave_amdgpu_isa::{Flags, Opcode, Unit};

use super::graph::{Graph, Region};

bitflags! {
    /// Kinds of instruction. A node has one, or none if it emits nothing.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub(crate) struct Classes: u16 {
        const VECTOR_ALU = 1;
        const SCALAR_ALU = 1 << 1;
        const MATRIX = 1 << 2;
        const TRANSCENDENTAL = 1 << 3;
        const VECTOR_LOAD = 1 << 4;
        const VECTOR_STORE = 1 << 5;
        const LDS_LOAD = 1 << 6;
        const LDS_STORE = 1 << 7;
        const SCALAR_LOAD = 1 << 8;
        const OTHER = 1 << 9;
    }
}

impl Classes {
    pub(super) const COUNT: usize = Self::all().bits().count_ones() as usize;
    pub(super) const VECTOR_MEMORY: Self = Self::VECTOR_LOAD.union(Self::VECTOR_STORE);
    pub(super) const LDS: Self = Self::LDS_LOAD.union(Self::LDS_STORE);
    pub(super) const STORES: Self = Self::VECTOR_STORE.union(Self::LDS_STORE);
    const ALU: Self = Self::VECTOR_ALU
        .union(Self::SCALAR_ALU)
        .union(Self::MATRIX)
        .union(Self::TRANSCENDENTAL);

    /// What each bit of the intrinsics' masks stands for.
    const MASK_BITS: [Self; 11] = [
        Self::ALU,
        Self::VECTOR_ALU,
        Self::SCALAR_ALU,
        Self::MATRIX,
        Self::VECTOR_MEMORY,
        Self::VECTOR_LOAD,
        Self::VECTOR_STORE,
        Self::LDS,
        Self::LDS_LOAD,
        Self::LDS_STORE,
        Self::TRANSCENDENTAL,
    ];

    pub(crate) fn from_mask(mask: u32) -> Self {
        let named = Self::MASK_BITS
            .into_iter()
            .zip(0..)
            .filter(|(_, bit)| mask >> bit & 1 != 0);
        named.map(|(classes, _)| classes).collect()
    }

    pub(super) fn of(opcode: Opcode) -> Self {
        let row = opcode.row();
        match (row.unit, row.has(Flags::WRITES_MEMORY)) {
            _ if row.has(Flags::SIDE_EFFECTS) => Self::OTHER,
            (Unit::Control, _) => Self::OTHER,
            (Unit::ScalarAlu, _) => Self::SCALAR_ALU,
            (Unit::ScalarMemory, _) => Self::SCALAR_LOAD,
            (Unit::VectorAlu, _) => Self::VECTOR_ALU,
            (Unit::Transcendental, _) => Self::TRANSCENDENTAL,
            (Unit::Matrix, _) => Self::MATRIX,
            (Unit::Lds, false) => Self::LDS_LOAD,
            (Unit::Lds, true) => Self::LDS_STORE,
            (Unit::VectorMemory, false) => Self::VECTOR_LOAD,
            (Unit::VectorMemory, true) => Self::VECTOR_STORE,
        }
    }

    /// The number of a single class.
    pub(super) fn index(self) -> usize {
        self.bits().trailing_zeros() as usize
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Request {
    /// Only these classes may move across it.
    Barrier { passing: Classes },
    /// The next step of a pipeline: `size` instructions of these classes, from those before the request.
    Group {
        classes: Classes,
        size: u16,
        pipeline: u16,
    },
    /// The region's matrix instructions alternate with `size` instructions of these classes.
    Alternate { classes: Classes, size: u16 },
}

impl Request {
    /// What `iglp.opt` asks for: its first two strategies are for matrix products, and the others for attention.
    pub(crate) fn of_strategy(strategy: u32) -> Self {
        match strategy {
            0 | 1 => Self::Alternate {
                classes: Classes::LDS,
                size: 2,
            },
            _ => Self::Alternate {
                classes: Classes::TRANSCENDENTAL,
                size: 1,
            },
        }
    }

    pub(super) fn forms_groups(self) -> bool {
        !matches!(self, Self::Barrier { .. })
    }
}

/// Hands out a region's nodes by class, each once and in their order.
struct Unclaimed {
    /// For each class: the places in the order that are left, last first.
    places: [Vec<usize>; Classes::COUNT],
}

impl Unclaimed {
    fn claim(&mut self, classes: Classes, is_allowed: impl Fn(usize) -> bool) -> Option<usize> {
        let first = |class: Classes| Some((*self.places[class.index()].last()?, class.index()));
        let (_, class) = classes
            .iter()
            .filter_map(first)
            .filter(|&(place, _)| is_allowed(place))
            .min()?;
        self.places[class].pop()
    }
}

/// Rearranges `order` so that each pipeline's groups follow one another as far as dependences allow, and adds the edges
/// that keep them so.
pub(super) fn form_groups(graph: &mut Graph, region: &Region, order: &mut [u32]) {
    let pipelines = fill_pipelines(graph, region, order);
    let wanted: Vec<u32> = pipelines
        .values()
        .flatten()
        .chain(&*order)
        .copied()
        .collect();
    let mut places = vec![None; order.len()];
    let local = |node: u32| (node - region.nodes.start) as usize;
    let mut placed = 0;
    // Each wanted node goes next, after those of its ancestors that have no place yet.
    for root in wanted {
        let mut path = vec![(root, 0)];
        while let Some((node, edge)) = path.pop() {
            if !region.nodes.contains(&node) || places[local(node)].is_some() {
                continue;
            }
            if let Some(next) = graph.predecessors(node).get(edge) {
                path.extend([(node, edge + 1), (next.from, 0)]);
            } else {
                (order[placed], places[local(node)]) = (node, Some(placed));
                placed += 1;
            }
        }
    }
    for mut members in pipelines.into_values() {
        members.sort_unstable_by_key(|&node| places[local(node)]);
        for pair in members.windows(2) {
            graph.add_edge(pair[0], pair[1], 0);
        }
    }
}

/// The members of each pipeline, group after group.
fn fill_pipelines(graph: &Graph, region: &Region, order: &[u32]) -> BTreeMap<u16, Vec<u32>> {
    let mut unclaimed = Unclaimed {
        places: Default::default(),
    };
    for (place, &node) in order.iter().enumerate().rev() {
        if let Some(places) = unclaimed.places.get_mut(graph.node(node).class.index()) {
            places.push(place);
        }
    }
    let mut pipelines = BTreeMap::<u16, Vec<u32>>::new();
    for node in region.nodes.clone() {
        match graph.node(node).request {
            Some(Request::Group {
                classes,
                size,
                pipeline,
            }) => {
                let members =
                    (0..size).map_while(|_| unclaimed.claim(classes, |place| order[place] < node));
                pipelines
                    .entry(pipeline)
                    .or_default()
                    .extend(members.map(|place| order[place]));
            }
            Some(Request::Alternate { classes, size }) => {
                let members = pipelines.entry(0).or_default();
                while let Some(product) = unclaimed.claim(Classes::MATRIX, |_| true) {
                    let others = (0..size).map_while(|_| unclaimed.claim(classes, |_| true));
                    members.extend(others.chain([product]).map(|place| order[place]));
                }
            }
            _ => {}
        }
    }
    pipelines
}
