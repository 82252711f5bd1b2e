//! libNVVM's compiler options.

use warpwave::{Compiler, Contraction, Error, FileType, Options};

/// The version of libNVVM 13.5. Inline assembly may need any up to it, and is not read.
const LATEST_PTX: &str = "95";

pub(crate) struct Settings {
    pub compiler: Compiler,
    /// Whether the result is PTX, and so a C string.
    pub is_text: bool,
}

pub(crate) fn parse(words: &[String]) -> Result<Settings, Error> {
    let (mut cpu, mut version, mut options) = ("sm_75".to_owned(), LATEST_PTX, Options::default());
    (options.opt_level, options.contraction) = (3, Contraction::Always);
    for word in words {
        let (name, value) = word.split_once('=').unwrap_or((word, ""));
        let wrong_value = |expected| Error::usage(format!("'{word}': expected {name}={expected}"));
        let switch = || match value {
            "0" | "1" => Ok(value == "1"),
            _ => Err(wrong_value("0 or 1")),
        };
        match name {
            "-arch" => cpu = value.replace("compute_", "sm_"),
            "-opt" => {
                options.opt_level = value
                    .parse()
                    .ok()
                    .filter(|&level| level <= 3)
                    .ok_or_else(|| wrong_value("0 to 3"))?
            }
            "-ftz" => options.flush_f32 = switch()?,
            "-fma" => {
                options.contraction = if switch()? {
                    Contraction::Always
                } else {
                    Contraction::Never
                }
            }
            "-prec-div" => options.precise_division = switch()?,
            "-prec-sqrt" => options.precise_square_root = switch()?,
            "-ptx-version-target" => version = value,
            "-split-compile" | "-split-compile-extended" => {
                options.threads = value
                    .parse()
                    .map_err(|_| wrong_value("a number of threads"))?
            }
            // NVIDIA's library leaves the limit on registers to ptxas too.
            "-g"
            | "-generate-line-info"
            | "-jump-table-density"
            | "-maxreg"
            | "-numba-debug"
            | "-Ofast-compile" => {}
            "-gen-lto" => {
                return Err(Error::usage(
                    "-gen-lto: warpwave does not write LTO IR; compile to PTX instead",
                ));
            }
            _ => return Err(Error::usage(format!("unknown option '{word}'"))),
        }
    }
    let is_text = !cpu.starts_with("gfx");
    options.file_type = if is_text {
        FileType::Assembly
    } else {
        FileType::CodeObject
    };
    let features = if is_text {
        format!("+ptx{version}")
    } else {
        String::new()
    };
    Ok(Settings {
        compiler: Compiler::new()
            .cpu(&cpu)
            .features(&features)
            .options(options),
        is_text,
    })
}
