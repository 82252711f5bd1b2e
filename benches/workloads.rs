//! Generated modules that the benchmarks compile. They name no target, and `llc` reads them too.

/// A kernel whose loop loads two `ty`s, runs `steps` operations from `ops` on them in turn, and stores the result.
fn kernel(name: &str, convention: &str, ty: &str, ops: &[&str], steps: usize) -> String {
    let step = |index: usize| {
        format!(
            "  %v{} = {} {ty} %v{}, %v{index}\n",
            index + 2,
            ops[index % ops.len()],
            index + 1
        )
    };
    let (body, last): (String, _) = ((0..steps).map(step).collect(), steps + 1);
    format!(
        "define {convention} void @{name}(ptr addrspace(1) %in, ptr addrspace(1) %out, i32 %count) {{
entry:
  %thread = call i32 @THREAD_ID()
  br label %loop
loop:
  %index = phi i32 [ %thread, %entry ], [ %next, %loop ]
  %first = getelementptr inbounds {ty}, ptr addrspace(1) %in, i32 %index
  %second = getelementptr inbounds {ty}, ptr addrspace(1) %out, i32 %index
  %v0 = load {ty}, ptr addrspace(1) %first
  %v1 = load {ty}, ptr addrspace(1) %second
{body}  store {ty} %v{last}, ptr addrspace(1) %second
  %next = add nsw i32 %index, 256
  %more = icmp slt i32 %next, %count
  br i1 %more, label %loop, label %exit
exit:
  ret void
}}
"
    )
}

/// The calling convention of a kernel, and the intrinsic that numbers its threads.
fn dialect(cpu: &str) -> (&'static str, &'static str) {
    match cpu.starts_with("gfx") {
        true => ("amdgpu_kernel", "llvm.amdgcn.workitem.id.x"),
        false => ("ptx_kernel", "llvm.nvvm.read.ptx.sreg.tid.x"),
    }
}

/// A filter as a front end writes it, with work for most of the optimiser's passes.
pub(crate) fn raw(cpu: &str) -> String {
    let (convention, thread_id) = dialect(cpu);
    let space = if cpu.starts_with("gfx") {
        "addrspace(5)"
    } else {
        "addrspace(0)"
    };
    include_str!("raw.ll")
        .replace("ptx_kernel", convention)
        .replace("llvm.nvvm.read.ptx.sreg.tid.x", thread_id)
        .replace("addrspace(0)", space)
}

/// The type of each kind of kernel, with its operations.
type Kinds<'a> = &'a [(&'a str, &'a [&'a str])];

/// Each workload's name and text, for `cpu`'s vendor.
pub(crate) fn workloads(cpu: &str) -> Vec<(&'static str, String)> {
    let (convention, thread_id) = dialect(cpu);
    let (integer, float) = (["add", "xor", "mul", "sub"], ["fadd", "fmul", "fsub"]);
    let rows: [(_, Kinds<'_>, _); 3] = [
        (
            "legal",
            &[("i32", &integer), ("float", &float), ("double", &float)],
            200,
        ),
        (
            "vectors",
            &[
                ("<16 x i8>", &integer),
                ("<7 x half>", &float),
                ("<12 x float>", &float),
            ],
            40,
        ),
        (
            "wide-integers",
            &[("i128", &integer), ("i113", &integer), ("i256", &integer)],
            20,
        ),
    ];
    let module = |(name, types, steps): (&'static str, Kinds<'_>, usize)| {
        let kernels = types.iter().cycle().take(12).enumerate();
        let text: String = kernels
            .map(|(index, (ty, ops))| kernel(&format!("k{index}"), convention, ty, ops, steps))
            .collect();
        (
            name,
            (text + "declare i32 @THREAD_ID()\n").replace("THREAD_ID", thread_id),
        )
    };
    rows.map(module)
        .into_iter()
        .chain([("raw", raw(cpu))])
        .collect()
}
