//! Turns allocas that are only loaded and stored whole into SSA values (Cytron et al., "Efficiently computing static
//! single assignment form", 1991).

use warpwave_core::ir::{BlockId, InstId, Op, TypeId, Value};

use crate::prepare::address::address_operand;
use crate::prepare::editor::Editor;
use crate::prepare::flow::{Dominators, Shape};
use crate::prepare::table::{BlockTable, Groups, InstTable};

struct Variable {
    ty: TypeId,
    /// Whether some block loads it before it stores it.
    crosses_blocks: bool,
    last_stored_in: Option<BlockId>,
    /// The newest of its [`Definition`]s.
    newest: Option<u32>,
}

struct Definition {
    block: BlockId,
    value: Value,
    previous: Option<u32>,
}

struct Promotion {
    variables: Vec<Variable>,
    variable_of: InstTable<Option<u32>>,
    definitions: Vec<Definition>,
    shape: Shape,
    dominators: Dominators,
}

/// Frontiers and phis can grow with the square of the function. Once they have used up `budget`, the variables that
/// need them stay in memory.
pub(super) fn promote(editor: &mut Editor, allocas: &[InstId], budget: &mut usize) {
    let shape = Shape::new(&editor.body);
    let dominators = Dominators::new(&editor.body, &shape);
    let variable_of = InstTable::new(&editor.body, None);
    let mut promotion = Promotion {
        variables: Vec::new(),
        variable_of,
        definitions: Vec::new(),
        shape,
        dominators,
    };
    for &alloca in allocas {
        if let Op::Alloca { element, .. } = editor.body[alloca].op {
            promotion.variable_of[alloca] = Some(promotion.variables.len() as u32);
            promotion.variables.push(Variable {
                ty: element,
                crosses_blocks: false,
                last_stored_in: None,
                newest: None,
            });
        }
    }
    let stores = promotion.find_stores(editor);
    let phis = promotion.place_phis(editor, allocas, &stores, budget);
    promotion.rename(editor, &phis);
}

impl Promotion {
    /// The variable that a load or a store accesses.
    fn accessed(&self, editor: &Editor, inst: InstId) -> Option<u32> {
        self.variable_of
            .of(editor.operand(inst, address_operand(editor.body[inst].op)?))?
    }

    /// The blocks that store each variable.
    fn find_stores(&mut self, editor: &Editor) -> Groups<BlockId> {
        let mut stores = Vec::new();
        for (block, contents) in &editor.body.blocks {
            for &inst in &contents.insts {
                let Some(index) = self.accessed(editor, inst) else {
                    continue;
                };
                let variable = &mut self.variables[index as usize];
                match editor.body[inst].op {
                    _ if variable.last_stored_in == Some(block) => {}
                    Op::Load(_) => variable.crosses_blocks = true,
                    _ => {
                        variable.last_stored_in = Some(block);
                        stores.push((index, block));
                    }
                }
            }
        }
        Groups::new(self.variables.len(), &stores)
    }

    fn frontiers(&self, editor: &Editor, budget: usize) -> Option<Groups<BlockId>> {
        let mut pairs = Vec::new();
        let mut last_join = BlockTable::new(&editor.body, BlockId::ENTRY);
        for join in editor.body.blocks.keys() {
            for mut block in self.shape.predecessors(join).iter().copied() {
                while block != self.dominators.parent(join)
                    && std::mem::replace(&mut last_join[block], join) != join
                {
                    pairs.push((block.as_u32(), join));
                    block = self.dominators.parent(block);
                }
            }
            if pairs.len() > budget {
                return None;
            }
        }
        Some(Groups::new(editor.body.blocks.len(), &pairs))
    }

    /// For each block, its new phis with their variables. Their operands come later.
    fn place_phis(
        &mut self,
        editor: &mut Editor,
        allocas: &[InstId],
        stores: &Groups<BlockId>,
        budget: &mut usize,
    ) -> Groups<(u32, InstId)> {
        let frontiers = self.frontiers(editor, *budget);
        if frontiers.is_none() {
            *budget = 0;
        }
        let mut has_phi_for = BlockTable::new(&editor.body, u32::MAX);
        let (mut phis, mut pending, mut operands) = (Vec::new(), Vec::new(), Vec::new());
        for (index, variable) in (0..)
            .zip(&self.variables)
            .filter(|(_, variable)| variable.crosses_blocks)
        {
            let alloca = allocas[index as usize];
            let Some(frontiers) = frontiers.as_ref().filter(|_| *budget > 0) else {
                self.variable_of[alloca] = None;
                continue;
            };
            pending.extend_from_slice(stores.get(index));
            while let Some(block) = pending.pop() {
                *budget = budget.saturating_sub(frontiers.get(block.as_u32()).len());
                for &join in frontiers.get(block.as_u32()) {
                    if std::mem::replace(&mut has_phi_for[join], index) == index {
                        continue;
                    }
                    let predecessors = self.shape.predecessors(join);
                    *budget = budget.saturating_sub(predecessors.len());
                    operands.resize(predecessors.len(), alloca.into());
                    let phi = editor.body.create(
                        Op::Phi,
                        variable.ty,
                        &operands,
                        editor.body[alloca].origin,
                    );
                    editor.body.set_targets(phi, predecessors);
                    phis.push((join.as_u32(), (index, phi)));
                    pending.push(join);
                }
            }
        }
        Groups::new(editor.body.blocks.len(), &phis)
    }

    fn rename(&mut self, editor: &mut Editor, phis: &Groups<(u32, InstId)>) {
        let mut insts = Vec::new();
        for block in self.dominators.preorder(&editor.body) {
            std::mem::swap(&mut insts, &mut editor.body.blocks[block].insts);
            editor.move_to(block);
            for &(variable, phi) in phis.get(block.as_u32()) {
                self.define(variable, block, phi.into());
                editor.append(phi);
            }
            for inst in insts.drain(..) {
                match (self.accessed(editor, inst), editor.body[inst].op) {
                    (Some(variable), Op::Load(_)) => {
                        let value = self.current(editor, variable, block);
                        editor.replace(inst, value);
                    }
                    (Some(variable), _) => self.define(variable, block, editor.operand(inst, 0)),
                    (None, _) if self.variable_of[inst].is_some() => {}
                    (None, _) => editor.append(inst),
                }
            }
            for index in 0..editor.body.successors(block).len() {
                let next = editor.body.successors(block)[index];
                let entry = self
                    .shape
                    .predecessors(next)
                    .partition_point(|&from| from < block);
                for &(variable, phi) in phis.get(next.as_u32()) {
                    editor.body.operands_mut(phi)[entry] = self.current(editor, variable, block);
                }
            }
        }
        editor.apply_replacements();
    }

    fn define(&mut self, variable: u32, block: BlockId, value: Value) {
        let previous = self.variables[variable as usize]
            .newest
            .replace(self.definitions.len() as u32);
        self.definitions.push(Definition {
            block,
            value,
            previous,
        });
    }

    /// The walk never returns to a subtree, so a definition that does not dominate `block` is of no further use.
    fn current(&mut self, editor: &mut Editor, variable: u32, block: BlockId) -> Value {
        let variable = &mut self.variables[variable as usize];
        while let Some(definition) = variable
            .newest
            .map(|index| &self.definitions[index as usize])
        {
            if self.dominators.dominates(definition.block, block) {
                return definition.value;
            }
            variable.newest = definition.previous;
        }
        editor.undef(variable.ty)
    }
}
