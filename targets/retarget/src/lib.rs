//! What a module owes to the vendor that it was written for: intrinsics, attributes, a layout and conventions.
//!
//! [`VendorDialect`] gives them to the shared passes. For another vendor's target, it restates them in neutral terms.

mod amd;
mod constant_space;
mod native;
mod nvidia;
mod reflect;
mod rounding;
mod rounding_modes;
mod translate;

use warpwave_core::ir::{Align, DataLayout, InstId, Module, TypeId, Value};
use warpwave_core::{Error, Result};
use warpwave_lowering::Dialect;
use warpwave_lowering::edit::{Change, Editor};

/// Before Blackwell, libNVVM reads its dialect as LLVM 7 did, which ignored the ordering and the scope of an update.
const FIRST_ORDERING_ARCH: u32 = 1000;

/// Whose intrinsics and conventions a module or a target uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Vendor {
    Nvidia,
    Amd,
}

/// One module on one target.
pub struct VendorDialect<'a> {
    source: Option<Vendor>,
    target: Option<Vendor>,
    processor: &'a str,
    has_directed_narrowing: bool,
    has_buffer_pointers: bool,
    reads_hidden_arguments: bool,
}

impl<'a> VendorDialect<'a> {
    /// `target` is `None` for a processor that has neither vendor's intrinsics.
    pub fn new(module: &Module, target: Option<Vendor>, processor: &'a str) -> VendorDialect<'a> {
        let source = translate::source_vendor(module).or(target);
        let declares = |prefix| {
            module
                .functions
                .values()
                .any(|function| function.name().starts_with(prefix))
        };
        VendorDialect {
            source,
            has_buffer_pointers: [source, target] == [Some(Vendor::Amd); 2]
                && native::has_buffer_pointers(module),
            target,
            processor,
            has_directed_narrowing: declares(rounding::DIRECTED_NARROWING),
            reads_hidden_arguments: declares(amd::HIDDEN_ARGUMENTS),
        }
    }

    fn foreign_vendor(&self) -> Option<Vendor> {
        self.source.filter(|_| self.source != self.target)
    }
}

/// What `__nvvm_reflect("__CUDA_ARCH")` gives on a processor: 900 for `sm_90a`, and 0 for another vendor's.
pub fn cuda_arch(processor: &str) -> u32 {
    let capability = processor.strip_prefix("sm_").unwrap_or_default();
    10 * capability
        .trim_end_matches(char::is_alphabetic)
        .parse()
        .unwrap_or(0)
}

/// Shuffles branch on it, and reductions count up to it.
fn warp_size(editor: &mut Editor, call: InstId) -> Result<Value> {
    if editor.body[call].ty != TypeId::I32 {
        let name = translate::callee_name(editor, call).unwrap_or_default();
        return Err(Error::invalid(format!("`{name}` gives an i32")).at(editor.origin.position));
    }
    Ok(editor.int(TypeId::I32, editor.target().wave_size().into()))
}

impl Dialect for VendorDialect<'_> {
    fn foreign_layout(&self) -> Option<DataLayout> {
        self.foreign_vendor().map(translate::default_layout)
    }

    fn adapt(&self, module: &mut Module) -> Result<()> {
        if module.flag(Module::NVVM_IR).is_some() && cuda_arch(self.processor) < FIRST_ORDERING_ARCH
        {
            nvidia::relax_atomics(module);
        }
        rounding_modes::honour(module, self.target == Some(Vendor::Amd))?;
        match self.foreign_vendor() {
            Some(source) => translate::adapt_module(module, source, self.processor),
            None if self.target == Some(Vendor::Amd) => native::adapt_module(module),
            None => Ok(()),
        }
    }

    fn is_pure(&self, intrinsic: &str) -> bool {
        amd::points_to_launch_data(intrinsic)
    }

    fn is_arithmetic(&self, template: &str) -> bool {
        self.source == Some(Vendor::Nvidia) && nvidia::assembly::is_arithmetic(template)
    }

    fn is_question(&self, function: &str) -> bool {
        match function {
            "__nvvm_reflect" | "__nvvm_reflect_ocl" | "llvm.nvvm.reflect" => true,
            amd::WAVE_SIZE => self.target == Some(Vendor::Amd),
            nvidia::WARP_SIZE => self.target == Some(Vendor::Nvidia),
            _ => false,
        }
    }

    fn answer(&self, editor: &mut Editor, call: InstId) -> Result<Value> {
        match translate::callee_name(editor, call) {
            Some(amd::WAVE_SIZE | nvidia::WARP_SIZE) => warp_size(editor, call),
            _ => reflect::answer(editor, call, cuda_arch(self.processor)),
        }
    }

    fn restate(&self, editor: &mut Editor, call: InstId) -> Option<Value> {
        translate::restate_exactly(editor, call)
    }

    fn variadic_alignment(&self, natural: Align) -> Align {
        if self.source == Some(Vendor::Amd) {
            Align::of(4)
        } else {
            natural
        }
    }

    fn finish(&self, editor: &mut Editor) -> Result<Change> {
        if self.has_buffer_pointers {
            native::split_buffer_pointers(editor)
        } else {
            Ok(Change::Nothing)
        }
    }

    fn translate(&self, editor: &mut Editor) -> Result<Change> {
        if self.has_directed_narrowing {
            rounding::expand_narrowings(editor);
        }
        match self.foreign_vendor() {
            Some(source) => translate::translate(editor, source, self.target),
            None => {
                let has_settled = self.reads_hidden_arguments && native::settle_group_sizes(editor);
                Ok(Change::Instructions.when(self.has_directed_narrowing || has_settled))
            }
        }
    }
}
