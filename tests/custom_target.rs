//! The example target goes through the same checks as the built-in ones. It lacks so much that it also reaches the
//! expansions which they never need.

#[path = "../examples/toy_target.rs"]
#[expect(dead_code, reason = "the example's `main` is not called")]
#[allow(unreachable_pub, reason = "the example is a crate of its own")]
mod toy_target;

use libtest_mimic::{Failed, Trial};
use warpwave::Compiler;
use warpwave::diff::{Dice, Obstacle, Verdict};
use warpwave::target::ValueType;

use crate::case;
use crate::generator::{Block, OPERATIONS, Recipe, Statement, Type};

fn toy() -> Compiler {
    Compiler::new().target(Box::new(toy_target::Toy::default()))
}

pub(crate) fn trials() -> Vec<Trial> {
    let elements = [1, 8, 24, 32, 64, 128]
        .map(ValueType::int)
        .into_iter()
        .chain([ValueType::F32, ValueType::F64]);
    let sweeps = elements.map(|element| {
        Trial::test(format!("custom_target::{element}"), move || {
            every_operation(element)
        })
    });
    sweeps
        .chain([Trial::test("custom_target::is_compared", is_compared)])
        .collect()
}

fn every_operation(element: ValueType) -> Result<(), Failed> {
    let (compilers, mut dice, mut agreed, mut refused) =
        ([toy()], Dice::new(element.bits().into()), 0, 0);
    for ty in [None, Some(3)].map(|lanes| Type { element, lanes }) {
        for operation in OPERATIONS.iter().filter(|operation| operation.accepts(ty)) {
            let statements = vec![Statement {
                seed: dice.bits(),
                fixed: Some((operation, ty)),
                partner: None,
            }];
            let (text, launch) = Recipe {
                seed: dice.bits(),
                functions: vec![vec![Block {
                    statements,
                    seed: 0,
                }]],
            }
            .write();
            let module = case::read(&text)?;
            let findings = case::comparison(&module, &text).on_launch(&compilers, &launch)?;
            // The toy has no 16-bit floats and no transcendental functions.
            let is_lacking = ["f16", "math library"]
                .iter()
                .any(|lack| findings[0].reason.contains(lack));
            if findings[0].verdict == Verdict::Skipped(Obstacle::Compiler) && is_lacking {
                refused += 1;
            } else {
                case::require_agreement(&findings, false)
                    .map_err(|reason| format!("{}: {reason}\n{text}", operation.name))?;
                agreed += 1;
            }
        }
    }
    if agreed > refused {
        Ok(())
    } else {
        Err(format!("{refused} programs were refused, and {agreed} agree").into())
    }
}

fn is_compared() -> Result<(), Failed> {
    let source = "define i64 @f(i64 %x, i64 %y) { %z = mul i64 %x, %y  ret i64 %z }";
    let comparison =
        warpwave::inspect::compare(&[toy(), Compiler::new().cpu("sm_90")], source.into())?;
    let [toy, nvidia] = [0, 1].map(|index| {
        comparison.targets[index]
            .function("f")
            .expect("it compiles")
    });
    assert_eq!(comparison.table("f")[0], ["@f", "toy", "sm_90"]);
    assert!(toy.actions.contains_key("Expand") && !nvidia.actions.contains_key("Expand"));
    Ok(())
}
