// zig build-obj zig.zig -target nvptx64-cuda -OReleaseFast -fstrip -fno-emit-bin --verbose-llvm-bc=zig.bc
const table = [_]u32{ 7, 11, 13 };
export fn pick(index: u32, out: *u32) void {
    out.* = table[index % 3];
}
