//! DAGs in Graphviz's DOT language.

use super::picture::Picture;

fn escape(text: &str) -> String {
    text.replace('\\', "\\\\")
        .replace('"', "\\\"")
        .replace('&', "&amp;")
        .replace(char::is_control, "\u{fffd}")
}

pub(super) fn render(pictures: &[Picture]) -> String {
    let mut dot =
        String::from("digraph dag {\n  node [shape=box, style=rounded, fontname=monospace];\n");
    for (function, picture) in pictures.iter().enumerate() {
        dot += &format!(
            "  subgraph cluster_{function} {{\n    label=\"@{}\";\n",
            escape(&picture.function)
        );
        let numbered: Vec<_> = picture.nodes.iter().enumerate().collect();
        for nodes in numbered.chunk_by(|(_, left), (_, right)| left.block == right.block) {
            let block = nodes[0].1.block;
            dot +=
                &format!("    subgraph cluster_{function}_{block} {{\n      label=\"{block}\";\n");
            for (index, node) in nodes {
                dot += &format!(
                    "      n{function}_{index} [label=\"{}\\n{}\"];\n",
                    escape(&node.title),
                    escape(&node.detail)
                );
            }
            dot += "    }\n";
        }
        for edge in &picture.edges {
            let style = match () {
                () if edge.is_chain => " [style=dashed]",
                () if edge.from >= edge.to => " [constraint=false]",
                () => "",
            };
            dot += &format!(
                "    n{function}_{} -> n{function}_{}{style};\n",
                edge.from, edge.to
            );
        }
        dot += "  }\n";
    }
    dot + "}\n"
}
