//! The page that `compare` writes, in a real browser. `CHROMIUM` names one that is not on the path.

use std::path::Path;
use std::process::Command;

use libtest_mimic::{Failed, Trial};
use warpwave::Compiler;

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

pub fn trials() -> Vec<Trial> {
    let has_browser = browser().arg("--version").output().is_ok();
    vec![
        Trial::test("page::a_line_highlights_what_it_became", highlights)
            .with_ignored_flag(!has_browser),
    ]
}

fn highlights() -> Result<(), Failed> {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("page");
    let _ = std::fs::remove_dir_all(&folder);
    std::fs::create_dir_all(&folder)?;
    let compilers = ["sm_90", "gfx1100"].map(|cpu| Compiler::new().cpu(cpu));
    let page =
        warpwave::inspect::compare(&compilers, include_str!("../examples/brighten.ll").into())?
            .to_html();
    std::fs::write(folder.join("page.html"), page + USER)?;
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
    let title = dom.split_once("</title>").map_or("", |(title, _)| title);
    let (load, addition) = title
        .split_once(" THEN ")
        .ok_or_else(|| String::from_utf8_lossy(&output.stderr).into_owned())?;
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
