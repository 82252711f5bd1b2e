//! The one SSA updater. It turns *variables*, allocas that are only loaded and stored whole, into values and phis.
//!
//! SROA hands it the source's variables. A pass that copies blocks first [demotes](Editor::demote) the values that
//! leave them: each is stored in a variable where it is defined and loaded where it is used outside, which closes the
//! blocks as loop-closed form would. The copies then store the same variable, and promotion finds the phis.
//!
//! Phis may be needed at the iterated dominance frontier of a variable's stores (Cytron et al., "Efficiently computing
//! static single assignment form and the control dependence graph", 1991). Only those that a load reaches are made. What
//! a block sees comes from the nearest *site*, a block with a store or a possible phi, that dominates it.

use std::ops::RangeInclusive;

use cranelift_entity::EntityRef;
use warpwave_core::graph::Flow;
use warpwave_core::ir::{Access, Align, BlockId, InstId, Intrinsic, Op, TypeId, Value};

use super::{BlockTable, Editor, Groups, InstTable};

/// A variable hardly ever stays in memory, and then its accesses are aligned later.
pub(crate) const VARIABLE_ACCESS: Access = Access::plain(Align::ONE);

/// Blocks that are about to be copied.
pub(crate) type Region = RangeInclusive<BlockId>;

const NONE: u32 = u32::MAX;

impl Editor<'_> {
    /// A variable for one value of a type. Settling the body promotes it.
    pub(crate) fn new_variable(&mut self, ty: TypeId) -> Value {
        let alloca = self.entry_alloca(ty, self.module.types.align(ty));
        self.variables.extend(alloca.as_inst());
        alloca
    }

    /// Has the next settling promote an alloca that is only loaded and stored whole.
    pub(crate) fn add_variable(&mut self, alloca: InstId) {
        self.variables.push(alloca);
    }

    /// Passes each value that is used outside its region through a variable. The body must be settled.
    pub(crate) fn demote(&mut self, regions: impl Iterator<Item = Region>) {
        let mut region_of = BlockTable::new(&self.body, NONE);
        for (region, number) in regions.zip(0..) {
            (region.start().index()..=region.end().index())
                .for_each(|block| region_of[BlockId::new(block)] = number);
        }
        // For each value: its variable, and the latest load of that with its block.
        let mut demoted: InstTable<Option<(Value, BlockId, InstId)>> =
            InstTable::new(&self.body, None);
        let (mut stored, mut loads) = (Vec::new(), Vec::new());
        for block in self.body.blocks.keys() {
            for place in 0..self.body.blocks[block].insts.len() {
                let user = self.body.blocks[block].insts[place];
                let is_phi = self.body[user].op.is_phi();
                for index in 0..self.body.operands(user).len() {
                    let value = self.operand(user, index);
                    let reader = if is_phi {
                        self.body.targets(user)[index]
                    } else {
                        block
                    };
                    let region = region_of[self.home(value)];
                    let Some(inst) = value
                        .as_inst()
                        .filter(|_| region != NONE && region != region_of[reader])
                    else {
                        continue;
                    };
                    let (ty, origin) = (self.body[inst].ty, self.body[inst].origin);
                    let (variable, load) = match demoted[inst] {
                        Some((variable, loaded_in, load)) if loaded_in == reader => {
                            (variable, load)
                        }
                        known => {
                            let variable =
                                known.map_or_else(|| self.new_variable(ty), |known| known.0);
                            stored.extend(known.is_none().then_some((inst, variable)));
                            let load = self.body.create(
                                Op::Load(VARIABLE_ACCESS),
                                ty,
                                &[variable],
                                origin,
                            );
                            self.set_home(load, reader);
                            loads.push((reader, load));
                            (variable, load)
                        }
                    };
                    demoted[inst] = Some((variable, reader, load));
                    self.body.operands_mut(user)[index] = load.into();
                }
            }
        }
        self.insert_at_starts(&mut loads);
        for (inst, variable) in stored {
            self.origin = self.body[inst].origin;
            self.before_terminator(self.home(inst.into()), |editor| {
                editor.store(inst.into(), variable, VARIABLE_ACCESS)
            });
        }
    }

    /// The blocks must be in canonical form. Leaves dead code, and replacements to be applied.
    pub(super) fn promote_variables(&mut self) {
        if self.variables.is_empty() {
            return;
        }
        let variables = std::mem::take(&mut self.variables);
        let flow = self.flow();
        let events = Groups::new(variables.len(), &self.find_events(&variables));
        let mut promotion = Promotion {
            flow: &flow,
            frontiers: None,
            stamps: BlockTable::new(&self.body, Stamp::default()),
            sites: Vec::new(),
            pending: Vec::new(),
            phis: Vec::new(),
        };
        for (&alloca, number) in variables.iter().zip(0..) {
            promotion.promote(self, alloca, events.get(number));
        }
        self.insert_at_starts(&mut promotion.phis);
    }

    /// The stores of each variable, and the loads that need its value from another block. Other loads are replaced.
    fn find_events(&mut self, variables: &[InstId]) -> Vec<(u32, Event)> {
        let mut numbers = InstTable::new(&self.body, NONE);
        variables
            .iter()
            .zip(0..)
            .for_each(|(&alloca, number)| numbers[alloca] = number);
        let mut held: Vec<Option<(BlockId, Value)>> = vec![None; variables.len()];
        let mut events = Vec::with_capacity(4 * variables.len());
        for block in self.body.blocks.keys() {
            for index in 0..self.body.blocks[block].insts.len() {
                let inst = self.body.blocks[block].insts[index];
                let op = self.body[inst].op;
                let pointer = match op {
                    Op::Load(_)
                    | Op::Intrinsic(Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd) => {
                        self.operand(inst, 0)
                    }
                    Op::Store(_) => self.operand(inst, 1),
                    _ => continue,
                };
                let Some(number) = numbers.of(pointer).filter(|&number| number != NONE) else {
                    continue;
                };
                let held = &mut held[number as usize];
                match (op, *held) {
                    (Op::Intrinsic(_), _) => self.discard(inst),
                    (Op::Load(_), Some((known_in, value))) if known_in == block => {
                        self.replace(inst, value)
                    }
                    _ => {
                        let stored = matches!(op, Op::Store(_)).then(|| self.operand(inst, 0));
                        *held = Some((block, stored.unwrap_or(inst.into())));
                        events.push((
                            number,
                            Event {
                                block,
                                inst,
                                stored,
                            },
                        ));
                    }
                }
            }
        }
        events
    }
}

/// A store, or a load before any store of its block.
#[derive(Clone, Copy)]
struct Event {
    block: BlockId,
    inst: InstId,
    stored: Option<Value>,
}

#[derive(Clone, Copy)]
struct Site {
    block: BlockId,
    /// What the block stores last.
    stored: Option<Value>,
    is_join: bool,
    /// Whether a load reaches the join.
    is_needed: bool,
    phi: InstId,
    /// The nearest other site that dominates it.
    parent: u32,
}

/// The variable for which a block last became a site, and its index among them.
#[derive(Clone, Copy, Default)]
struct Stamp {
    alloca: Option<InstId>,
    site: u32,
}

/// Where a variable's value comes from.
#[derive(Clone, Copy)]
enum Source {
    Nowhere,
    Stored(Value),
    Join(u32),
}

struct Promotion<'a> {
    flow: &'a Flow,
    frontiers: Option<Groups<BlockId>>,
    stamps: BlockTable<Stamp>,
    /// Of the current variable; in the dominator tree's preorder once all are known.
    sites: Vec<Site>,
    pending: Vec<u32>,
    phis: Vec<(BlockId, InstId)>,
}

impl Promotion<'_> {
    /// Frontiers and phis can grow with the square of the function. Past the budget, the variable stays in memory.
    fn promote(&mut self, editor: &mut Editor, alloca: InstId, events: &[Event]) -> Option<()> {
        let Op::Alloca { element: ty, .. } = editor.body[alloca].op else {
            return None;
        };
        let loads = || events.iter().filter(|event| event.stored.is_none());
        if loads().next().is_some() {
            self.find_sites(editor, alloca, events)?;
            for load in loads() {
                self.demand(self.at_start(load.block));
            }
            self.follow_demands(&mut editor.analyses.phi_budget)?;
            let undefined = editor.undef(ty);
            self.make_phis(editor, alloca, undefined);
            for load in loads() {
                editor.replace(load.inst, self.value(self.at_start(load.block), undefined));
            }
        }
        for store in events.iter().filter(|event| event.stored.is_some()) {
            editor.discard(store.inst);
        }
        Some(())
    }

    fn site_of(&mut self, alloca: InstId, block: BlockId) -> &mut Site {
        let stamp = &mut self.stamps[block];
        if stamp.alloca.replace(alloca) != Some(alloca) {
            stamp.site = self.sites.len() as u32;
            self.sites.push(Site {
                block,
                stored: None,
                is_join: false,
                is_needed: false,
                phi: alloca,
                parent: NONE,
            });
        }
        &mut self.sites[stamp.site as usize]
    }

    fn find_sites(&mut self, editor: &mut Editor, alloca: InstId, events: &[Event]) -> Option<()> {
        self.sites.clear();
        for store in events.iter().filter(|event| event.stored.is_some()) {
            self.site_of(alloca, store.block).stored = store.stored;
        }
        let flow = self.flow;
        let serves_all = |site: &Site| {
            let is_served = |event: &Event| {
                event.stored.is_some()
                    || event.block != site.block && flow.dominates(site.block, event.block)
            };
            events.iter().all(is_served)
        };
        if self.sites.len() <= 1 && self.sites.iter().all(serves_all) {
            return Some(());
        }

        let frontiers = self.frontiers.take().or_else(|| frontiers(editor, flow))?;
        let mut next = 0;
        while let Some(site) = self
            .sites
            .get(next)
            .filter(|_| editor.analyses.phi_budget > 0)
        {
            let frontier = frontiers.get(site.block.as_u32());
            editor.analyses.phi_budget = editor.analyses.phi_budget.saturating_sub(frontier.len());
            frontier
                .iter()
                .for_each(|&join| self.site_of(alloca, join).is_join = true);
            next += 1;
        }
        self.frontiers = Some(frontiers);
        if next < self.sites.len() {
            return None;
        }
        self.sites
            .sort_unstable_by_key(|site| flow.dominators.place(site.block));
        for index in 1..self.sites.len() {
            self.sites[index].parent = self.climb(index as u32 - 1, self.sites[index].block);
        }
        Some(())
    }

    /// The first site from `site` upwards that dominates `block`.
    fn climb(&self, mut site: u32, block: BlockId) -> u32 {
        while site != NONE && !self.flow.dominates(self.sites[site as usize].block, block) {
            site = self.sites[site as usize].parent;
        }
        site
    }

    fn nearest_site(&self, block: BlockId) -> u32 {
        let place = |block| self.flow.dominators.place(block);
        let after = self
            .sites
            .partition_point(|site| place(site.block) <= place(block));
        self.climb((after as u32).wrapping_sub(1), block)
    }

    fn after_site(&self, index: u32) -> Source {
        let source = |site: &Site| site.stored.map_or(Source::Join(index), Source::Stored);
        self.sites
            .get(index as usize)
            .map_or(Source::Nowhere, source)
    }

    fn at_end(&self, block: BlockId) -> Source {
        self.after_site(self.nearest_site(block))
    }

    fn at_start(&self, block: BlockId) -> Source {
        let index = self.nearest_site(block);
        match self
            .sites
            .get(index as usize)
            .filter(|site| site.block == block)
        {
            Some(site) if site.is_join => Source::Join(index),
            Some(site) => self.after_site(site.parent),
            None => self.after_site(index),
        }
    }

    fn demand(&mut self, source: Source) {
        if let Source::Join(index) = source
            && !std::mem::replace(&mut self.sites[index as usize].is_needed, true)
        {
            self.pending.push(index);
        }
    }

    fn follow_demands(&mut self, budget: &mut usize) -> Option<()> {
        while let Some(index) = self.pending.pop() {
            let predecessors = self.flow.predecessors(self.sites[index as usize].block);
            *budget = budget.saturating_sub(predecessors.len());
            if *budget == 0 {
                self.pending.clear();
                return None;
            }
            predecessors
                .iter()
                .for_each(|&from| self.demand(self.at_end(from)));
        }
        Some(())
    }

    fn make_phis(&mut self, editor: &mut Editor, alloca: InstId, undefined: Value) {
        let (ty, origin) = (editor.type_of(undefined), editor.body[alloca].origin);
        for site in self.sites.iter_mut().filter(|site| site.is_needed) {
            site.phi = editor.body.create(Op::Phi, ty, &[], origin);
            self.phis.push((site.block, site.phi));
        }
        for site in self.sites.iter().filter(|site| site.is_needed) {
            let predecessors = self.flow.predecessors(site.block);
            let incoming = |&from: &BlockId| self.value(self.at_end(from), undefined);
            let values: smallvec::SmallVec<[_; 8]> = predecessors.iter().map(incoming).collect();
            editor.body.set_operands(site.phi, &values);
            editor.body.set_targets(site.phi, predecessors);
        }
    }

    fn value(&self, source: Source, undefined: Value) -> Value {
        match source {
            Source::Nowhere => undefined,
            Source::Stored(value) => value,
            Source::Join(index) => self.sites[index as usize].phi.into(),
        }
    }
}

/// Each block's dominance frontier (Cooper, Harvey and Kennedy, "A simple, fast dominance algorithm", 2001).
fn frontiers(editor: &mut Editor, flow: &Flow) -> Option<Groups<BlockId>> {
    let mut pairs = Vec::new();
    let mut last_join = BlockTable::new(&editor.body, BlockId::ENTRY);
    for join in editor.body.blocks.keys() {
        for mut block in flow.predecessors(join).iter().copied() {
            while block != flow.dominators.parent(join) && last_join[block] != join {
                last_join[block] = join;
                pairs.push((block.as_u32(), join));
                block = flow.dominators.parent(block);
            }
        }
        if pairs.len() > editor.analyses.phi_budget {
            editor.analyses.phi_budget = 0;
            return None;
        }
    }
    Some(Groups::new(editor.body.blocks.len(), &pairs))
}
