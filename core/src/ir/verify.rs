//! Checks everything that later passes take for granted.

use cranelift_entity::EntityRef;
use rustc_hash::FxHashSet;

use super::typing::Operation;
use super::*;
use crate::graph::{DepthFirst, Dominators, Predecessors};
use crate::limits::MAX_AGGREGATE_LEAVES;
use crate::{Error, Result};

/// Checks a whole module, apart from its dead symbols. Readers do this already.
pub fn verify(module: &Module) -> Result<()> {
    let globals = module.globals.values().map(|global| &global.symbol);
    let functions = module.functions.values().map(|function| &function.symbol);
    let mut names = FxHashSet::default();
    names.reserve(globals.len() + functions.len());
    for symbol in globals
        .chain(functions)
        .chain(module.aliases.iter().map(|alias| &alias.symbol))
    {
        if !symbol.dead && !names.insert(&*symbol.name) {
            return Err(
                Error::invalid(format!("@{} is defined twice", symbol.name)).at(symbol.position)
            );
        }
    }
    for global in module.globals.values().filter(|global| !global.symbol.dead) {
        verify_global(module, global).map_err(|error| error.at(global.symbol.position))?;
    }
    let mut verifier = Verifier::default();
    let mut live = module
        .functions
        .values()
        .filter(|function| !function.symbol.dead);
    live.try_for_each(|function| verifier.function(module, function))
}

fn verify_global(module: &Module, global: &Global) -> Result<()> {
    let types = &module.types;
    let problem = match global.initializer {
        None if types.is_sized(global.ty)
            || types.is_aggregate(global.ty)
            || types[global.ty] == Type::Opaque =>
        {
            None
        }
        _ if !types.is_sized(global.ty) => Some("has a type without a size"),
        Some(value) if module.constants.type_of(value) != global.ty => {
            Some("has an initialiser of another type")
        }
        _ => None,
    };
    problem.map_or(Ok(()), |problem| {
        Err(Error::invalid(format!("@{} {problem}", global.symbol.name)))
    })
}

/// Where an instruction is listed.
#[derive(Clone, Copy)]
struct Place {
    block: BlockId,
    /// From 1. Parameters have 0, and dead instructions [`UNLISTED`].
    index: u32,
}

const UNLISTED: u32 = u32::MAX;

/// What is known of a block as a predecessor of the block being checked.
#[derive(Clone, Copy, Default)]
struct Edge {
    successor: Option<BlockId>,
    /// The last phi that named the block, with its value.
    incoming: Option<(InstId, Value)>,
}

/// Checks one function at a time, reusing its buffers.
#[derive(Default)]
pub struct Verifier {
    search: DepthFirst,
    predecessors: Predecessors,
    dominators: Dominators,
    places: Vec<Place>,
    edges: Vec<Edge>,
    types: Vec<TypeId>,
}

impl Verifier {
    pub fn function(&mut self, module: &Module, function: &Function) -> Result<()> {
        let signature = module.signature(function.signature);
        let checked = check_attributes(module, &function.attributes, signature.params);
        let checked = checked.and_then(|()| {
            function
                .body
                .iter()
                .try_for_each(|body| self.body(module, signature, body))
        });
        checked.map_err(|error| {
            error
                .at(function.symbol.position)
                .in_function(function.name())
        })
    }

    fn body(&mut self, module: &Module, signature: Signature, body: &Body) -> Result<()> {
        if signature.result != TypeId::VOID {
            check_value_type(&module.types, signature.result)?;
        }
        self.places.clear();
        self.places.resize(
            body.insts.len(),
            Place {
                block: BlockId::ENTRY,
                index: UNLISTED,
            },
        );
        for (index, &ty) in signature.params.iter().enumerate() {
            check_value_type(&module.types, ty)?;
            if !body
                .insts
                .get(InstId::new(index))
                .is_some_and(|inst| inst.op == Op::Argument && inst.ty == ty)
            {
                return Err(Error::invalid(
                    "the first instructions are not the parameters",
                ));
            }
            self.places[index].index = 0;
        }
        if body.blocks.is_empty() {
            return Err(Error::invalid("a body needs a block"));
        }
        body.blocks
            .keys()
            .try_for_each(|block| self.list_block(body, block))?;
        self.search.compute(body);
        self.predecessors.compute(body, |_| true);
        self.dominators.compute(&self.search, &self.predecessors);
        self.edges.clear();
        self.edges.resize(body.blocks.len(), Edge::default());
        for (block, contents) in &body.blocks {
            let mut sources = 0;
            for predecessor in self.predecessors.of(block) {
                sources += usize::from(
                    self.edges[predecessor.index()].successor.replace(block) != Some(block),
                );
            }
            for &inst in &contents.insts {
                let checked = match body[inst].op {
                    Op::Phi => self.phi(body, inst, sources),
                    _ => body
                        .operands(inst)
                        .iter()
                        .try_for_each(|&value| self.reaches(value, self.places[inst.index()])),
                };
                let checked =
                    checked.and_then(|()| self.instruction(module, signature, body, inst));
                checked.map_err(|error| error.at(body[inst].origin.position))?;
            }
        }
        Ok(())
    }

    fn list_block(&mut self, body: &Body, block: BlockId) -> Result<()> {
        let insts = &body.blocks[block].insts;
        let mut may_be_phi = true;
        for (index, &inst) in (1..).zip(insts) {
            let Some(place) = self
                .places
                .get_mut(inst.index())
                .filter(|place| place.index == UNLISTED)
            else {
                return Err(Error::invalid(format!(
                    "{inst} is listed twice, or does not exist"
                )));
            };
            *place = Place { block, index };
            let op = body[inst].op;
            let is_phi = matches!(op, Op::Phi);
            may_be_phi &= is_phi;
            let problem = if op.is_terminator() != (index as usize == insts.len()) {
                Some("a block must have one terminator, at its end")
            } else if is_phi && !may_be_phi {
                Some("phis must come first in their block")
            } else {
                target_problem(body, inst)
            };
            if let Some(problem) = problem {
                return Err(Error::invalid(problem).at(body[inst].origin.position));
            }
        }
        if insts.is_empty() {
            Err(Error::invalid(format!("{block} is empty")))
        } else {
            Ok(())
        }
    }

    /// Checks that `value` is defined on every path to `user`.
    #[inline]
    fn reaches(&self, value: Value, user: Place) -> Result<()> {
        let Some(inst) = value.as_inst() else {
            return Ok(());
        };
        let Some(definition) = self
            .places
            .get(inst.index())
            .filter(|place| place.index != UNLISTED)
        else {
            return Err(Error::invalid(format!("the operand {inst} is in no block")));
        };
        let dominates = match definition.block == user.block {
            true => definition.index < user.index,
            false => self.dominators.dominates(definition.block, user.block),
        };
        if dominates || !self.search.is_reachable(user.block) {
            Ok(())
        } else {
            Err(Error::invalid(
                "the definition of an operand does not dominate this use",
            ))
        }
    }

    /// `sources` is the number of distinct predecessors.
    fn phi(&mut self, body: &Body, phi: InstId, sources: usize) -> Result<()> {
        let mut covered = 0;
        for (&value, &block) in body.operands(phi).iter().zip(body.targets(phi)) {
            let edge = &mut self.edges[block.index()];
            if edge.successor != Some(self.places[phi.index()].block) {
                return Err(Error::invalid(
                    "this phi names a block that is not a predecessor",
                ));
            }
            match edge.incoming.replace((phi, value)) {
                Some(earlier) if earlier == (phi, value) => {}
                Some((earlier, _)) if earlier == phi => {
                    return Err(Error::invalid(
                        "this phi has two values for one predecessor",
                    ));
                }
                _ => covered += 1,
            }
            self.reaches(
                value,
                Place {
                    block,
                    index: UNLISTED,
                },
            )?;
        }
        if covered == sources {
            Ok(())
        } else {
            Err(Error::invalid("this phi lacks a value for a predecessor"))
        }
    }

    #[inline]
    fn instruction(
        &mut self,
        module: &Module,
        signature: Signature,
        body: &Body,
        inst: InstId,
    ) -> Result<()> {
        let (Inst { op, ty: result, .. }, operands) = (body[inst], body.operands(inst));
        self.types.clear();
        for (index, &operand) in operands.iter().enumerate() {
            let ty = module.type_of(body, operand);
            self.types.push(ty);
            match (
                operand
                    .as_constant()
                    .map(|constant| &module.constants[constant]),
                op,
            ) {
                (None, _) if ty != TypeId::VOID => {}
                (Some(Constant::Metadata(_)), Op::Call { .. }) => {}
                (Some(Constant::InlineAsm(_)), Op::Call { .. }) if index + 1 == operands.len() => {}
                (Some(Constant::InlineAsm(_) | Constant::Expression(..)), _) => {
                    return Err(Error::invalid("this kind of constant cannot be an operand"));
                }
                _ => check_value_type(&module.types, ty)?,
            }
        }
        if result != TypeId::VOID {
            check_value_type(&module.types, result)?;
        }
        let has_indices = matches!(op, Op::ShuffleVector | Op::ExtractValue | Op::InsertValue);
        let indices = if has_indices { body.indices(inst) } else { &[] };
        Operation {
            module,
            op,
            result,
            operands,
            types: &self.types,
            indices,
        }
        .check()?;
        match op {
            Op::Return
                if self.types.first().copied().unwrap_or(TypeId::VOID) != signature.result =>
            {
                Err(Error::invalid(format!(
                    "this function must return {}",
                    module.types.display(signature.result)
                )))
            }
            Op::Switch
                if operands[1..].iter().collect::<FxHashSet<_>>().len() != operands.len() - 1 =>
            {
                Err(Error::invalid("this switch has two cases for one value"))
            }
            Op::Call { signature, .. } if contradicts_intrinsic(module, signature, operands) => {
                Err(Error::invalid(
                    "this call's types differ from the intrinsic's declaration",
                ))
            }
            Op::Call { attributes, .. } if attributes != CallAttributesId::NONE => {
                let attributes = body.call_attributes.get(attributes);
                let attributes = attributes
                    .ok_or_else(|| Error::invalid("this call's attributes do not exist"))?;
                check_attributes(module, attributes, &self.types[..operands.len() - 1])
            }
            _ => Ok(()),
        }
    }
}

/// Only an ordinary function may be called as another type. Targets take an intrinsic's types from its declaration.
fn contradicts_intrinsic(module: &Module, signature: TypeId, operands: &[Value]) -> bool {
    let callee = operands
        .last()
        .and_then(|&callee| module.function_of(callee))
        .map(|id| &module.functions[id]);
    callee.is_some_and(|callee| callee.signature != signature && callee.symbol.is_reserved())
}

#[inline]
fn target_problem(body: &Body, inst: InstId) -> Option<&'static str> {
    let op = body[inst].op;
    let expected = match op {
        Op::Phi | Op::Switch => body.operands(inst).len(),
        Op::Jump => 1,
        Op::Branch => 2,
        Op::Return | Op::Unreachable => 0,
        _ => return None,
    };
    let targets = body.targets(inst);
    if targets.len() != expected || !targets.iter().all(|&target| body.blocks.is_valid(target)) {
        Some("this instruction names the wrong number of blocks, or one that does not exist")
    } else if op != Op::Phi && targets.contains(&BlockId::ENTRY) {
        Some("nothing may branch to the entry block")
    } else {
        None
    }
}

#[inline]
fn check_value_type(types: &Types, ty: TypeId) -> Result<()> {
    if types.is_sized(ty) && types.leaf_count(ty) <= MAX_AGGREGATE_LEAVES {
        Ok(())
    } else {
        Err(no_value(types, ty))
    }
}

#[cold]
fn no_value(types: &Types, ty: TypeId) -> Error {
    if types.is_sized(ty) {
        Error::limit(format!(
            "an aggregate value has more than {MAX_AGGREGATE_LEAVES} scalars and vectors"
        ))
    } else if types[ty] == Type::Token {
        Error::unsupported("values of type token")
    } else {
        Error::invalid(format!(
            "a value cannot have the type {}",
            types.display(ty)
        ))
    }
}

fn check_attributes(module: &Module, attributes: &Attributes, params: &[TypeId]) -> Result<()> {
    for (param, &ty) in attributes.params.iter().zip(params) {
        let is_pointer = matches!(module.types[ty], Type::Pointer(_));
        let has_pointee = is_pointer
            && param
                .pointee
                .is_some_and(|pointee| module.types.is_sized(pointee));
        if param.flags.intersects(ParamFlags::WITH_POINTEE) && !has_pointee {
            return Err(Error::invalid(
                "byval, byref and sret need a pointer to a type with a size",
            ));
        }
    }
    Ok(())
}
