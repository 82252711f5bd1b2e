//! The page that `compare` writes, in a real browser. `CHROMIUM` names one that is not on the path.

use std::path::Path;
use std::process::Command;

use libtest_mimic::{Failed, Trial};
use warpwave::Compiler;
use warpwave::run::{Argument, Launch, ScalarType};

/// Chooses the 32-byte load, steps down to the addition, and leaves what each pane shows in the title.
const USER: &str = r#"<script>
const source = document.querySelector(".source .lines");
const shown = () => [...document.querySelectorAll(".code .chosen, .reasons .chosen")]
  .filter((row) => row.offsetHeight > 0).map((row) => row.textContent).join(" ");
source.querySelector('[data-line="7"]').click();
const first = shown() + " drawn: " + (document.querySelectorAll("svg .chosen").length > 0);
for (let step = 0; step < 3; step++) source.dispatchEvent(new KeyboardEvent("keydown", { key: "ArrowDown", bubbles: true }));
document.title = first + " THEN " + shown();
</script>"#;

fn browser() -> Command {
    Command::new(std::env::var_os("CHROMIUM").unwrap_or("chromium".into()))
}

pub(crate) fn trials() -> Vec<Trial> {
    let has_browser = browser().arg("--version").output().is_ok();
    vec![
        Trial::test("page::a_line_highlights_what_it_became", highlights)
            .with_ignored_flag(!has_browser),
        Trial::test("page::a_launch_colours_the_lines", colours).with_ignored_flag(!has_browser),
    ]
}

/// The page's title once its scripts have run.
fn title_in_browser(name: &str, page: &str) -> Result<String, Failed> {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    let _ = std::fs::remove_dir_all(&folder);
    std::fs::create_dir_all(&folder)?;
    std::fs::write(folder.join("page.html"), page)?;
    // Chromium's sandbox does not start as root.
    let is_root = Command::new("id")
        .arg("-u")
        .output()
        .is_ok_and(|id| id.stdout.trim_ascii() == b"0");
    let output = browser()
        .args([
            "--headless",
            "--disable-gpu",
            "--disable-quic",
            "--no-first-run",
            "--disable-background-networking",
        ])
        .args(["--disable-component-update", "--disable-sync", "--dump-dom"])
        .args(is_root.then_some("--no-sandbox"))
        .arg(format!(
            "--user-data-dir={}",
            folder.join("profile").display()
        ))
        .arg(folder.join("page.html"))
        .output()?;
    let dom = String::from_utf8_lossy(&output.stdout);
    let (title, _) = dom
        .split_once("</title>")
        .ok_or_else(|| String::from_utf8_lossy(&output.stderr).into_owned())?;
    Ok(title.to_owned())
}

/// Colours by sectors, and leaves the hottest line with its cells in the title.
const PROFILER: &str = r#"<script>
document.querySelector('[value="sectors/request"]').click();
const row = document.querySelector(".source .chosen");
document.title = [...row.children].map((cell) => cell.style.background && cell.textContent).join(" and ") + row.lastChild.data;
</script>"#;

fn colours() -> Result<(), Failed> {
    let (compilers, source) = (
        ["sm_90", "gfx942"].map(|cpu| Compiler::new().cpu(cpu)),
        include_str!("../examples/matmul.ll").into(),
    );
    let mut arguments = vec![Argument::Buffer(vec![0; 1024]); 4];
    arguments[0] = Argument::Scalar(ScalarType::I32, 16);
    let mut comparison = warpwave::inspect::compare(&compilers, source)?;
    comparison.profile(
        &compilers,
        source,
        &Launch::new("matmul", [1; 3], [16, 16, 1], arguments),
        None,
    );
    let title = title_in_browser("heat", &(comparison.to_html() + PROFILER))?;
    assert!(
        title.contains("4.0 and 8.0") && title.contains("%a_value = load"),
        "{title}"
    );
    Ok(())
}

fn highlights() -> Result<(), Failed> {
    let compilers = ["sm_90", "gfx1100"].map(|cpu| Compiler::new().cpu(cpu));
    let page =
        warpwave::inspect::compare(&compilers, include_str!("../examples/brighten.ll").into())?
            .to_html();
    let title = title_in_browser("page", &(page + USER))?;
    let (load, addition) = title.split_once(" THEN ").ok_or(&title)?;
    for expected in [
        "ld.global.v4.b32",
        "global_load_b128",
        "widest access",
        "drawn: true",
    ] {
        assert!(load.contains(expected), "{expected} is not in {load}");
    }
    assert!(
        addition.contains("UADDSAT") && !addition.contains("ld.global"),
        "{addition}"
    );
    Ok(())
}
