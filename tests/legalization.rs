//! The shape of legal DAGs. Whether they compute the right thing is for the differential tests.

use libtest_mimic::Trial;
use warpwave::Compiler;
use warpwave::inspect::{DagFormat, DagStage, dag, explain};
use warpwave::target::{ValueType, split_vector_type};

fn legal(cpu: &str, params: &str, body: &str) -> String {
    let text = format!("define void @f({params}) {{\n{body}\nret void\n}}");
    dag(
        &Compiler::new().cpu(cpu),
        (&text).into(),
        None,
        DagStage::Legal,
        DagFormat::Text,
    )
    .unwrap()
}

/// The memory types of the loads or stores in a DAG, in order.
fn accesses<'a>(dag: &'a str, kind: &str) -> Vec<&'a str> {
    dag.split(&format!("{kind}<"))
        .skip(1)
        .map(|rest| rest.split(',').next().unwrap())
        .collect()
}

fn copy(cpu: &str, ty: &str, align: u32, attribute: &str) -> String {
    let body = format!(
        "%v = load {ty}, ptr addrspace(1) %p, align {align}\nstore {ty} %v, ptr addrspace(1) %q, align {align}"
    );
    legal(
        cpu,
        &format!("ptr addrspace(1) {attribute} %p, ptr addrspace(1) %q"),
        &body,
    )
}

fn vectors_split_unevenly() {
    for (lanes, low, high) in [
        (2, 1, 1),
        (3, 2, 1),
        (5, 4, 1),
        (7, 4, 3),
        (8, 4, 4),
        (17, 16, 1),
    ] {
        let of = |lanes| ValueType::F32.with_lanes(lanes);
        assert_eq!(split_vector_type(of(lanes)), (of(low), of(high)));
    }
}

fn three_lanes_widen_only_where_it_is_safe() {
    assert_eq!(
        accesses(&copy("sm_90", "<3 x float>", 16, ""), "LOAD"),
        ["v4f32"]
    );
    assert_eq!(
        accesses(&copy("sm_90", "<3 x float>", 16, ""), "STORE"),
        ["v2f32", "f32"]
    );
    assert_eq!(
        accesses(&copy("gfx1100", "<3 x i16>", 8, ""), "LOAD"),
        ["v2i32"]
    );
    assert_eq!(
        accesses(&copy("gfx1100", "<3 x i16>", 2, ""), "LOAD").len(),
        2
    );
    assert_eq!(
        accesses(
            &copy("gfx1100", "<3 x i16>", 2, "dereferenceable(8)"),
            "LOAD"
        ),
        ["v2i32"]
    );
}

fn misaligned_accesses_split_to_their_alignment() {
    assert_eq!(accesses(&copy("sm_90", "i64", 2, ""), "LOAD"), ["i16"; 4]);
    assert_eq!(
        accesses(&copy("sm_90", "<8 x float>", 32, ""), "STORE"),
        ["v4f32"; 2]
    );
}

fn neighbours_merge_unless_a_store_may_come_between() {
    let body = "%a = load float, ptr addrspace(1) %p, align 8
        store float %a, ptr addrspace(1) %q
        %next = getelementptr float, ptr addrspace(1) %p, i64 1
        %b = load float, ptr addrspace(1) %next
        store float %b, ptr addrspace(1) %r";
    let dag = |attribute| {
        legal(
            "sm_90",
            &format!("ptr addrspace(1) {attribute} %p, ptr addrspace(1) %q, ptr addrspace(1) %r"),
            body,
        )
    };
    assert_eq!(accesses(&dag("noalias"), "LOAD"), ["v2f32"]);
    assert_eq!(accesses(&dag(""), "LOAD"), ["f32", "f32"]);
}

fn contraction_needs_both_flags() {
    for (first, second, fuses) in [
        ("contract", "contract", true),
        ("contract", "", false),
        ("", "contract", false),
    ] {
        let body = format!(
            "%m = fmul {first} float %x, %x\n%s = fadd {second} float %m, %x\nstore float %s, ptr %p"
        );
        assert_eq!(
            legal("sm_90", "float %x, ptr %p", &body).contains("FMA"),
            fuses
        );
    }
}

fn constant_divisors_need_no_divider() {
    let dag = legal(
        "sm_90",
        "i32 %x, ptr %p",
        "%q = sdiv i32 %x, 7\n%r = urem i32 %q, 10\nstore i32 %r, ptr %p",
    );
    assert!(
        dag.contains("MULHS")
            && dag.contains("MULHU")
            && !dag.contains("DIV")
            && !dag.contains("REM"),
        "{dag}"
    );
}

fn a_frozen_value_has_no_undefined_part() {
    let body = "%half = insertelement <2 x i32> undef, i32 %x, i32 0
        %long = bitcast <2 x i32> %half to i64
        %frozen = freeze i64 %long
        store i64 %frozen, ptr %p";
    for cpu in ["sm_90", "gfx1100"] {
        assert!(!legal(cpu, "i32 %x, ptr %p", body).contains("UNDEF"));
    }
}

fn explanations_name_the_row_and_the_remedy() {
    let source = "define half @f(half %x) {\n  %y = fmul half %x, %x\n  ret half %y\n}";
    let text = explain(&Compiler::new().cpu("sm_50"), source.into(), None).unwrap();
    assert!(text.contains("2  %y = fmul half %x, %x\n"), "{text}");
    assert!(
        text.contains("FMUL f16: Promote, by the operation table; it is Legal on sm_53"),
        "{text}"
    );
}

fn names_stay_text_in_drawings() {
    let source = r#"define i32 @"<script>\22&"(i32 %x) { ret i32 %x }"#;
    let compiler = Compiler::new().cpu("gfx942");
    let draw = |format| dag(&compiler, source.into(), None, DagStage::Built, format).unwrap();
    assert!(draw(DagFormat::Svg).contains("@&#60;script&#62;&#34;&#38;<"));
    assert!(draw(DagFormat::Dot).contains(r#"label="@<script>\"&amp;";"#));
    let page = warpwave::inspect::compare(&[compiler], source.into())
        .unwrap()
        .to_html();
    assert_eq!(page.matches("<script>").count(), 1);
}

pub(crate) fn trials() -> Vec<Trial> {
    crate::trials![
        vectors_split_unevenly,
        three_lanes_widen_only_where_it_is_safe,
        misaligned_accesses_split_to_their_alignment,
        neighbours_merge_unless_a_store_may_come_between,
        contraction_needs_both_flags,
        constant_divisors_need_no_divider,
        a_frozen_value_has_no_undefined_part,
        explanations_name_the_row_and_the_remedy,
        names_stay_text_in_drawings,
    ]
}
