//! Merges neighbouring loads, and neighbouring stores, of one block into wider ones.
//!
//! A sweep collects accesses into groups with one base. A merged load is made where the first of its members was and a
//! merged store where the last was. So a group of stores is closed by whatever its members may not cross, and a group of
//! loads by a load that may not cross the stores since its first.

use std::ops::Range;

use smallvec::SmallVec;
use warpwave_core::ValueType;
use warpwave_core::alias::Footprint;
use warpwave_core::dag::{Builder, Dag, Effect, Memory, NodeId, Op};
use warpwave_core::ir::{AccessFlags, Align, Flags, address_space};

use crate::builder::Nodes;
use crate::decision::Step;
use crate::rebuild::Rebuild;

/// These bound the work for each access, and how far one moves.
const MAX_OPEN_GROUPS: usize = 12;
const MAX_GROUP_MEMBERS: usize = 64;
const MAX_STORES_CROSSED: usize = 256;
/// The sizes that are tried, in bytes, largest first.
const MERGED_SIZES: [u32; 6] = [32, 16, 12, 8, 4, 2];

#[derive(Clone, Copy)]
struct Member {
    node: NodeId,
    offset: i64,
    memory: Memory,
}

impl Member {
    fn bytes(&self) -> Range<i64> {
        self.offset..self.offset + i64::from(self.memory.ty.store_bytes())
    }

    /// Its own node may come after the place of the merged access.
    fn address(&self, pass: &mut Rebuild<'_>, base: NodeId) -> NodeId {
        let old = pass.old;
        let own = old.operand(self.node, matches!(old[self.node].op, Op::Store(_)).into());
        let ty = old[base].ty;
        let operands = [pass.mapped(base), pass.b.signed_constant(ty, self.offset)];
        pass.b
            .node_with(Op::Add, ty, &operands, old[own].flags & Flags::IN_BOUNDS)
    }
}

fn overlaps(left: &Range<i64>, right: &Range<i64>) -> bool {
    left.start < right.end && right.start < left.end
}

fn hull(left: &Range<i64>, right: &Range<i64>) -> Range<i64> {
    if left.is_empty() {
        right.clone()
    } else {
        left.start.min(right.start)..left.end.max(right.end)
    }
}

/// What some accesses from one base may touch.
#[derive(Clone, Copy)]
struct Reach {
    base: NodeId,
    address_space: u8,
    footprint: Footprint,
}

impl Reach {
    /// If so, offsets tell the two apart.
    fn shares_base(&self, other: &Reach) -> bool {
        (self.base, self.address_space) == (other.base, other.address_space)
    }

    fn meets_from_elsewhere(&self, other: &Reach) -> bool {
        !self.shares_base(other) && self.footprint.may_overlap(&other.footprint)
    }
}

struct Group {
    reach: Reach,
    is_store: bool,
    flags: AccessFlags,
    members: SmallVec<[Member; 4]>,
    /// For stores, the bytes that the members span. For loads, those written since the first member.
    written: Range<i64>,
    /// How many of [`Merges::stores`] came before the first member.
    earlier_stores: usize,
}

struct Merge {
    base: NodeId,
    memory: Memory,
    /// In `Merges::members`, by ascending address.
    members: Range<usize>,
}

#[derive(Default)]
pub(super) struct Merges {
    merges: Vec<Merge>,
    members: Vec<Member>,
    /// The nodes at which something happens, last first: each store that waits, and each node where a merge is made.
    events: Vec<(NodeId, Option<usize>)>,
    open: Vec<Group>,
    /// For each store so far, what it may write together with those that may sink to it.
    stores: Vec<Reach>,
}

impl Merges {
    pub(super) fn plan(pass: &Rebuild<'_>) -> Merges {
        let (dag, mut plan) = (pass.old, Merges::default());
        for id in (0..dag.node_count())
            .map(NodeId::new)
            .filter(|id| pass.uses[id.index()] != 0)
        {
            match dag[id].op {
                Op::Load(memory) | Op::Store(memory) if memory.access.is_simple() => {
                    plan.add(pass, id, memory)
                }
                _ if !plan.open.is_empty()
                    && matches!(dag[id].effect, Effect::Reads | Effect::Writes) =>
                {
                    let only_reads = dag[id].effect == Effect::Reads;
                    plan.close(pass, |group| group.is_store || !only_reads);
                }
                _ => {}
            }
        }
        plan.events.sort_unstable_by(|left, right| right.cmp(left));
        plan
    }

    fn add(&mut self, pass: &Rebuild<'_>, node: NodeId, memory: Memory) {
        let (dag, is_store) = (pass.old, matches!(pass.old[node].op, Op::Store(_)));
        let address = dag.operand(node, is_store.into());
        let (base, offset) = Some(dag.base_and_offset(address))
            .filter(|(_, offset)| offset.unsigned_abs() < 1 << 30)
            .unwrap_or((address, 0));
        let member = Member {
            node,
            offset,
            memory,
        };
        let reach = Reach {
            base,
            address_space: memory.address_space,
            footprint: pass.b.context.footprint(&memory),
        };
        let (flags, bytes) = (memory.access.flags, member.bytes());
        let is_own = |group: &Group| {
            group.reach.shares_base(&reach) && (group.is_store, group.flags) == (is_store, flags)
        };
        let is_invariant = |flags: AccessFlags| flags.contains(AccessFlags::INVARIANT);
        let mut stores = std::mem::take(&mut self.stores);
        let may_cross = |stores: &[Reach]| {
            stores.len() <= MAX_STORES_CROSSED
                && !stores
                    .iter()
                    .any(|store| store.meets_from_elsewhere(&reach))
        };
        self.close(pass, |group| match () {
            () if is_own(group) && group.members.len() == MAX_GROUP_MEMBERS => true,
            () if is_invariant(flags) || is_invariant(group.flags) => false,
            () if is_own(group) && !is_store => {
                overlaps(&group.written, &bytes) || !may_cross(&stores[group.earlier_stores..])
            }
            () if !is_store && !group.is_store => false,
            // The next fields of a struct may still be clear of a store that meets the first.
            () if !group.is_store && group.reach.footprint.c_type.record != 0 => false,
            () if !group.reach.shares_base(&reach) => group.reach.meets_from_elsewhere(&reach),
            () => {
                group.is_store
                    && group
                        .members
                        .iter()
                        .any(|earlier| overlaps(&earlier.bytes(), &bytes))
            }
        });
        let own = self.open.iter().position(is_own).unwrap_or_else(|| {
            if self.open.len() == MAX_OPEN_GROUPS {
                let oldest = self.open.remove(0);
                self.merge(pass, oldest);
            }
            self.open.push(Group {
                reach,
                is_store,
                flags,
                members: SmallVec::new(),
                written: 0..0,
                earlier_stores: stores.len(),
            });
            self.open.len() - 1
        });
        let group = &mut self.open[own];
        group.members.push(member);
        group.reach.footprint = group.reach.footprint.union(reach.footprint);
        if is_store {
            // The earlier members may sink to here too.
            stores.push(group.reach);
            let written = hull(&group.written, &bytes);
            for (index, group) in self.open.iter_mut().enumerate() {
                if index == own || group.reach.base == base && !group.is_store {
                    group.written = hull(&group.written, &written);
                }
            }
        }
        self.stores = stores;
    }

    fn close(&mut self, pass: &Rebuild<'_>, must_close: impl Fn(&Group) -> bool) {
        for index in (0..self.open.len()).rev() {
            if must_close(&self.open[index]) {
                let group = self.open.remove(index);
                self.merge(pass, group);
            }
        }
    }

    /// Takes the widest access that the target allows from each place, lowest first.
    fn merge(&mut self, pass: &Rebuild<'_>, mut group: Group) {
        if group.members.len() < 2 {
            return;
        }
        group
            .members
            .sort_unstable_by_key(|member| (member.offset, member.node));
        let anchor = group
            .members
            .iter()
            .map(|member| (member.memory.access.align, member.offset))
            .max()
            .expect("members");
        let base_align = known_alignment(pass, group.reach.base);
        let mut rest = &group.members[..];
        while let [first, ..] = rest {
            let mut memory = first.memory.part(first.memory.ty, 0);
            let implied = anchor
                .0
                .at_offset(first.offset.wrapping_sub(anchor.1) as u64)
                .max(base_align.at_offset(first.offset as u64));
            memory.access.align = memory.access.align.max(implied);
            let is_allowed = |&(_, ty): &(usize, ValueType)| {
                let merged = Memory {
                    ty: carrier(pass, ty),
                    ..memory
                };
                pass.b.context.target.allows_access(&merged, group.is_store)
                    && !straddles_constant_word(&merged)
            };
            let widest = tilings(pass.old, rest).into_iter().rev().find(is_allowed);
            let (members, others) = rest.split_at(widest.map_or(1, |(count, _)| count));
            rest = others;
            let Some((_, ty)) = widest else { continue };
            let footprints = &pass.b.context.body.footprints;
            for member in members {
                memory.footprint = footprints.common(memory.footprint, member.memory.footprint);
            }
            let nodes = || members.iter().map(|member| member.node);
            let at = if group.is_store {
                nodes().max()
            } else {
                nodes().min()
            };
            let event = |node| (node, (Some(node) == at).then_some(self.merges.len()));
            self.events.extend(
                nodes()
                    .filter(|&node| group.is_store || Some(node) == at)
                    .map(event),
            );
            let start = self.members.len();
            self.members.extend_from_slice(members);
            self.merges.push(Merge {
                base: group.reach.base,
                memory: Memory { ty, ..memory },
                members: start..self.members.len(),
            });
        }
    }

    /// What `id` becomes, if it takes part in a merge.
    #[inline]
    pub(super) fn apply(&mut self, pass: &mut Rebuild<'_>, id: NodeId) -> Option<NodeId> {
        let (_, merge) = self.events.pop_if(|(node, _)| *node == id)?;
        Some(merge.map_or(id, |merge| self.make(pass, id, &self.merges[merge])))
    }

    fn make(&self, pass: &mut Rebuild<'_>, at: NodeId, merge: &Merge) -> NodeId {
        let (old, members, ty) = (
            pass.old,
            &self.members[merge.members.clone()],
            merge.memory.ty,
        );
        pass.b
            .record(old[at].op, ty, Step::MergeAccesses(members.len() as u32));
        let address = members[0].address(pass, merge.base);
        let lanes_of = |member: &Member| ty.with_lanes(member.memory.ty.bits() / ty.element_bits());
        if let Op::Store(_) = old[at].op {
            let part = |member: &Member| {
                let value = pass.b.resize(
                    Op::AnyExtend,
                    pass.mapped(old.operand(member.node, 0)),
                    member.memory.ty,
                );
                pass.b.bitcast(value, lanes_of(member))
            };
            let parts: Nodes = members.iter().map(part).collect();
            let value = pass.b.node(Op::ConcatVectors, ty, &parts);
            return pass
                .b
                .node(Op::Store(merge.memory), ValueType::OTHER, &[value, address]);
        }
        let loaded = pass.b.node(Op::Load(merge.memory), ty, &[address]);
        for member in members {
            pass.b.dag.current_source = old[member.node].source;
            let first_lane = (member.offset - members[0].offset) as u32 * 8 / ty.element_bits();
            let part = pass.b.node(
                Op::ExtractSubvector(first_lane),
                lanes_of(member),
                &[loaded],
            );
            let value = pass.b.bitcast(part, member.memory.ty);
            let value = pass
                .b
                .resize(member.memory.extension.op(), value, old[member.node].ty);
            pass.settle(member.node, value);
        }
        pass.mapped(at)
    }
}

/// Constant memory is mostly read once for all lanes, by instructions that take only aligned words.
fn straddles_constant_word(memory: &Memory) -> bool {
    u32::from(memory.address_space) == address_space::CONSTANT
        && memory.access.align.bytes() < memory.ty.store_bytes().min(4).into()
}

fn carrier(pass: &Rebuild<'_>, ty: ValueType) -> ValueType {
    if ty.bits() < 32 {
        ValueType::int(ty.bits())
    } else {
        pass.b.tables.carrier(ty)
    }
}

fn known_alignment(pass: &Rebuild<'_>, base: NodeId) -> Align {
    match pass.old[base].op {
        Op::GlobalAddress(global) => pass.b.context.module.align_of(global),
        Op::FrameAddress(offset) => pass.old.frame.align.at_offset(offset.into()),
        _ => Align::of(pass.old.possible_bits(base)),
    }
}

/// Each number of `members`, two or more, that fills exactly one of the [`MERGED_SIZES`], and the vector type that
/// covers them. The smallest comes first. Loads may overlap, as those of a vectorised stencil do.
fn tilings(dag: &Dag, members: &[Member]) -> SmallVec<[(usize, ValueType); MERGED_SIZES.len()]> {
    let mut tilings = SmallVec::new();
    let (mut end, mut element) = (members[0].offset, members[0].memory.ty.element());
    for (index, member) in members.iter().enumerate() {
        let own = member.memory.ty.element();
        let (value, follows) = match dag[member.node].op {
            Op::Store(_) => (dag.operand(member.node, 0), member.offset == end),
            _ => (member.node, member.offset <= end),
        };
        // Mixing bytes or halves with words would take the words apart.
        let mixes = own.bits() != element.bits() && own.bits().min(element.bits()) < 32;
        if !follows || mixes || own.is_float() && dag[value].ty != member.memory.ty {
            break;
        }
        if own != element {
            element = ValueType::int(own.bits().min(element.bits()));
        }
        end = end.max(member.bytes().end);
        let [place, size] = [member.offset, end].map(|byte| (byte - members[0].offset) as u32);
        if size > MERGED_SIZES[0] || !place.is_multiple_of(element.store_bytes()) {
            break;
        }
        if index > 0 && size > element.store_bytes() && MERGED_SIZES.contains(&size) {
            tilings.push((index + 1, element.with_lanes(8 * size / element.bits())));
        }
    }
    tilings
}
