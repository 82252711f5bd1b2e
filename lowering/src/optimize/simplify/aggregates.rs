//! Takes structs and arrays apart, so that the other rules see their members.
//!
//! Front ends build an aggregate member by member, in a *chain* of insertions that may have thousands of links. Each
//! chain has an index from a member to its insertions, so that an extraction needs no search. Phis, selects and small
//! accesses of aggregates become one for each member. A chain that nothing uses whole then dies.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use warpwave_core::ir::{Access, BlockId, Flags, InstId, Op, TypeId, Value};

use super::Simplifier;
use crate::edit::{Editor, InstTable};

/// How many chains and insertions an extraction looks past.
const LONGEST_SEARCH: usize = 64;

/// The most scalars and vectors of an access that is taken apart, and of a phi or a select.
const MOST_ACCESSED_LEAVES: u64 = 16;
const MOST_MERGED_LEAVES: u64 = 4096;

#[derive(Clone, Copy)]
struct Link {
    /// The chain's first insertion.
    chain: InstId,
    /// How many insertions of the chain come before it.
    place: u32,
    /// The chain's previous insertion into the same member.
    previous: Option<InstId>,
    is_continued: bool,
}

#[derive(Default)]
pub(super) struct Insertions {
    links: InstTable<Option<Link>>,
    /// For each chain and member, the latest insertion.
    latest: FxHashMap<(InstId, u32), InstId>,
    /// For each latch, the extractions that its header's new phis need.
    awaited: FxHashMap<BlockId, Vec<InstId>>,
}

type Path = SmallVec<[u32; 4]>;

impl Editor<'_> {
    /// Whether a phi or a select of this type is taken apart. If so, that draws on the budget.
    pub(super) fn is_worth_splitting(&mut self, ty: TypeId, ways: usize) -> bool {
        let leaves = self.module.types.leaf_count(ty);
        self.module.types.is_aggregate(ty)
            && leaves <= MOST_MERGED_LEAVES
            && self.may_grow_by(leaves as usize * ways)
    }
}

impl Simplifier<'_, '_> {
    /// Adds an insertion to its operand's chain, or if that goes on already, starts another.
    pub(super) fn note_insertion(&mut self, inst: InstId) {
        let (whole, member) = (self.operand(inst, 0), self.body.indices(inst)[0]);
        let insertions = &mut self.insertions;
        let (chain, place) = match (whole.as_inst(), insertions.links.of(whole).flatten()) {
            (Some(whole), Some(link)) if !link.is_continued => {
                insertions.links[whole] = Some(Link {
                    is_continued: true,
                    ..link
                });
                (link.chain, link.place + 1)
            }
            _ => (inst, 0),
        };
        let previous = insertions.latest.insert((chain, member), inst);
        insertions.links.set_growing(
            inst,
            Some(Link {
                chain,
                place,
                previous,
                is_continued: false,
            }),
            None,
        );
    }

    /// The latest insertion into a member up to `link`, or else what the chain started from.
    fn look_up(&self, link: Link, member: u32) -> Option<Result<InstId, Value>> {
        let link_of = |inst| self.insertions.links[inst].expect("the index holds only links");
        let mut candidate = self.insertions.latest.get(&(link.chain, member)).copied();
        for _ in 0..LONGEST_SEARCH {
            match candidate {
                Some(later) if link_of(later).place > link.place => {
                    candidate = link_of(later).previous
                }
                _ => return Some(candidate.ok_or(self.operand(link.chain, 0))),
            }
        }
        None
    }

    /// An extraction moves up to where its member was put in, or to the first aggregate that has it.
    pub(super) fn find_member(&mut self, inst: InstId) -> Option<Value> {
        let mut path = Path::from_slice(self.body.indices(inst));
        let mut source = self.operand(inst, 0);
        for _ in 0..LONGEST_SEARCH {
            let Some(&first) = path.first() else {
                return Some(source);
            };
            if let Some(whole) = source.as_constant() {
                let (ty, _) = self
                    .module
                    .types
                    .member(self.type_of(source), first.into())?;
                source = self.constant_member(whole, path.remove(0).into(), ty)?;
            } else if let Some((Op::ExtractValue, &[whole])) = self.definition(source) {
                path.insert_from_slice(0, self.body.indices(source.as_inst()?));
                source = whole;
            } else if let Some(link) = self.insertions.links.of(source).flatten() {
                source = match self.look_up(link, first)? {
                    Err(start) => start,
                    Ok(insertion) if path.starts_with(self.body.indices(insertion)) => {
                        path.drain(..self.body.indices(insertion).len());
                        self.operand(insertion, 1)
                    }
                    Ok(insertion) if self.body.indices(insertion).starts_with(&path) => {
                        // Only a part of what is wanted was put in.
                        let rest = Path::from_slice(&self.body.indices(insertion)[path.len()..]);
                        let before = self.make_extraction(
                            self.operand(insertion, 0),
                            &path,
                            self.body[inst].ty,
                        );
                        return Some(self.make_insertion(
                            before,
                            self.operand(insertion, 1),
                            &rest,
                        ));
                    }
                    Ok(insertion) => self.operand(insertion, 0),
                };
            } else {
                break;
            }
        }
        if path.is_empty() {
            return Some(source);
        }
        (source != self.operand(inst, 0))
            .then(|| self.make_extraction(source, &path, self.body[inst].ty))
    }

    fn make_extraction(&mut self, whole: Value, path: &[u32], ty: TypeId) -> Value {
        let inst = self.create(Op::ExtractValue, ty, &[whole]);
        self.body.set_indices(inst, path);
        self.place(inst)
    }

    pub(super) fn make_insertion(&mut self, whole: Value, member: Value, path: &[u32]) -> Value {
        let inst = self.create(Op::InsertValue, self.type_of(whole), &[whole, member]);
        self.body.set_indices(inst, path);
        self.place(inst)
    }

    /// The aggregate of what `member` gives for each index, type and offset.
    fn assemble(
        &mut self,
        ty: TypeId,
        mut member: impl FnMut(&mut Self, u32, TypeId, u64) -> Value,
    ) -> Value {
        let mut whole = self.undef(ty);
        for (index, member_type, offset) in self.members(ty) {
            self.made = 0;
            let member = member(self, index, member_type, offset);
            whole = self.make_insertion(whole, member, &[index]);
        }
        whole
    }

    pub(super) fn is_small_aggregate(&self, ty: TypeId) -> bool {
        self.module.types.is_aggregate(ty)
            && self.module.types.leaf_count(ty) <= MOST_ACCESSED_LEAVES
    }

    pub(super) fn split_select(&mut self, condition: Value, x: Value, y: Value) -> Value {
        self.assemble(self.type_of(x), |walk, index, ty, _| {
            let [x, y] = [x, y].map(|whole| walk.make_extraction(whole, &[index], ty));
            walk.make_select(condition, x, y)
        })
    }

    pub(super) fn split_phi(&mut self, phi: InstId) -> Value {
        let block = self.block();
        let entries: Vec<_> = self
            .phi_entries(phi)
            .filter(|&(from, _)| self.is_taken(from, block))
            .collect();
        // The new phis have no facts yet, and those of nested aggregates are yet to be split.
        self.analyses.is_unfinished = true;
        self.assemble(self.body[phi].ty, |walk, index, ty, _| {
            let member_on_edge = |&(from, whole): &(_, Value)| {
                if from < block {
                    return (
                        from,
                        walk.at_end_of(from, |walk| walk.make_extraction(whole, &[index], ty)),
                    );
                }
                (from, walk.extract_ahead(from, whole, index, ty))
            };
            let members: SmallVec<[_; 4]> = entries.iter().map(member_on_edge).collect();
            walk.make_phi(block, ty, &members).into()
        })
    }

    /// An extraction at the end of a latch, for the walk to simplify when it gets there.
    fn extract_ahead(&mut self, latch: BlockId, whole: Value, index: u32, ty: TypeId) -> Value {
        let inst = self.create(Op::ExtractValue, ty, &[whole]);
        self.body.set_indices(inst, &[index]);
        self.set_home(inst, latch);
        self.insertions.awaited.entry(latch).or_default().push(inst);
        inst.into()
    }

    pub(super) fn take_extractions_for(&mut self, latch: BlockId) -> Vec<InstId> {
        self.insertions.awaited.remove(&latch).unwrap_or_default()
    }

    fn access_member(
        &mut self,
        whole: InstId,
        op: impl Fn(Access) -> Op,
        ty: TypeId,
        stored: Option<Value>,
        offset: u64,
    ) -> Value {
        let (mut access, pointer) = (
            self.body[whole].op.access().expect("an access"),
            self.address_of(whole).expect("an access"),
        );
        access.align = access.align.at_offset(offset);
        let address = self.make_offset(
            pointer,
            offset as i64,
            Flags::IN_BOUNDS | Flags::NO_SIGNED_WRAP,
        );
        let operands: SmallVec<[Value; 2]> = stored.into_iter().chain([address]).collect();
        let inst = self.create(op(access), ty, &operands);
        self.body[inst].footprint = self.body[whole].footprint;
        self.place(inst)
    }

    pub(super) fn split_load(&mut self, load: InstId) -> Value {
        self.assemble(self.body[load].ty, |walk, _, ty, offset| {
            walk.access_member(load, Op::Load, ty, None, offset)
        })
    }

    pub(super) fn split_store(&mut self, store: InstId) {
        let whole = self.operand(store, 0);
        for (index, ty, offset) in self.members(self.type_of(whole)) {
            self.made = 0;
            let member = self.make_extraction(whole, &[index], ty);
            self.access_member(store, Op::Store, TypeId::VOID, Some(member), offset);
        }
    }
}
