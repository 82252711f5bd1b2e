//! DAGs as SVG. Blocks are stacked in order, and in each a node lies one row below its latest operand.

use std::ops::Range;

use super::escape_markup;
use super::picture::{Picture, Shape};

const CHARACTER_WIDTH: usize = 7;
const MAX_CHARACTERS: usize = 34;
const NODE_HEIGHT: usize = 34;
const ROW_HEIGHT: usize = 58;
const GAP: usize = 12;
const HEADING_HEIGHT: usize = 24;
/// A row of nodes wraps at this width.
const ROW_WIDTH: usize = 1100;

const STYLE: &str = "<style>\
    .dag{font:11px monospace}.dag text{fill:#1c2430}.dag .detail,.dag .label{fill:#5b6675}.dag .name{font-size:14px}\
    .dag .block{fill:#f4f6f9;stroke:#d5dae2}.dag .node rect{fill:#fff;stroke:#7d8898}.dag .memory rect{fill:#e3f0ff}\
    .dag path{fill:none;stroke:#7d8898}.dag .chain{stroke:#3b82d6;stroke-dasharray:4 3}.dag .far{stroke-opacity:.35}\
    </style>";

#[derive(Clone, Copy, Default)]
struct Place {
    x: usize,
    y: usize,
    width: usize,
}

impl Place {
    fn centre(self) -> usize {
        self.x + self.width / 2
    }
}

fn shortened(text: &str) -> String {
    match text.char_indices().nth(MAX_CHARACTERS) {
        Some(_) => text.chars().take(MAX_CHARACTERS - 1).chain(['…']).collect(),
        None => text.to_owned(),
    }
}

fn width_of(node: &Shape) -> usize {
    node.title
        .chars()
        .count()
        .max(node.detail.chars().count())
        .min(MAX_CHARACTERS)
        * CHARACTER_WIDTH
        + GAP
}

pub(super) fn render(pictures: &[Picture]) -> String {
    let (mut body, mut width, mut height) = (String::new(), 20 * GAP, 0);
    for picture in pictures {
        let name = escape_markup(&picture.function);
        body += &format!(
            "<text class=\"name\" x=\"{GAP}\" y=\"{}\">@{name}</text>\n",
            height + HEADING_HEIGHT - 6
        );
        height += HEADING_HEIGHT;
        let mut layout = Layout::new(picture, height);
        layout.place_blocks();
        body += &layout.draw();
        (width, height) = (width.max(layout.right + 2 * GAP), layout.bottom);
    }
    let size = format!("width=\"{width}\" height=\"{height}\" viewBox=\"0 0 {width} {height}\"");
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" class=\"dag\" {size}>{STYLE}\n{body}</svg>\n"
    )
}

struct Layout<'a> {
    picture: &'a Picture,
    /// For each node, the earlier nodes of its block that it depends on.
    inputs: Vec<Vec<usize>>,
    places: Vec<Place>,
    /// The first node and the vertical extent of each block.
    blocks: Vec<(usize, Range<usize>)>,
    right: usize,
    bottom: usize,
}

impl<'a> Layout<'a> {
    fn new(picture: &'a Picture, top: usize) -> Layout<'a> {
        let mut inputs = vec![Vec::new(); picture.nodes.len()];
        for edge in &picture.edges {
            if edge.from < edge.to && picture.nodes[edge.from].block == picture.nodes[edge.to].block
            {
                inputs[edge.to].push(edge.from);
            }
        }
        Layout {
            picture,
            inputs,
            places: vec![Place::default(); picture.nodes.len()],
            blocks: Vec::new(),
            right: 0,
            bottom: top,
        }
    }

    fn place_blocks(&mut self) {
        let (mut ranks, mut first) = (vec![0; self.places.len()], 0);
        for nodes in self
            .picture
            .nodes
            .chunk_by(|left, right| left.block == right.block)
        {
            let (top, mut rows) = (self.bottom, Vec::<Vec<usize>>::new());
            let terminator = first + nodes.len() - 1;
            for node in first..=terminator {
                let below_inputs = self.inputs[node]
                    .iter()
                    .map(|&input| ranks[input] + 1)
                    .max()
                    .unwrap_or(0);
                ranks[node] = if node == terminator {
                    rows.len()
                } else {
                    below_inputs
                };
                rows.resize(rows.len().max(ranks[node] + 1), Vec::new());
                rows[ranks[node]].push(node);
            }
            self.bottom += HEADING_HEIGHT;
            rows.into_iter().for_each(|row| self.place_row(row));
            self.blocks.push((first, top..self.bottom - GAP));
            first = terminator + 1;
        }
    }

    /// Puts each node as near below its inputs as its neighbours allow.
    fn place_row(&mut self, mut row: Vec<usize>) {
        let wish = |places: &[Place], node: usize| {
            let inputs = &self.inputs[node];
            inputs
                .iter()
                .map(|&input| places[input].centre())
                .sum::<usize>()
                / inputs.len().max(1)
        };
        row.sort_by_key(|&node| wish(&self.places, node));
        let mut remaining: usize = row
            .iter()
            .map(|&node| width_of(&self.picture.nodes[node]) + GAP)
            .sum();
        let mut x = 2 * GAP;
        for node in row {
            let width = width_of(&self.picture.nodes[node]);
            if x + width > ROW_WIDTH {
                (x, self.bottom) = (2 * GAP, self.bottom + ROW_HEIGHT);
            }
            x = x.max(
                wish(&self.places, node)
                    .saturating_sub(width / 2)
                    .min(ROW_WIDTH.saturating_sub(remaining)),
            );
            self.places[node] = Place {
                x,
                y: self.bottom,
                width,
            };
            (x, remaining) = (x + width + GAP, remaining - width - GAP);
            self.right = self.right.max(x);
        }
        self.bottom += ROW_HEIGHT;
    }

    fn draw(&self) -> String {
        let (nodes, mut svg) = (&self.picture.nodes, String::new());
        for (first, Range { start, end }) in &self.blocks {
            let (width, height, block) = (self.right - GAP, end - start, nodes[*first].block);
            svg += &format!(
                "<rect class=\"block\" x=\"{GAP}\" y=\"{start}\" width=\"{width}\" height=\"{height}\" rx=\"6\"/>"
            );
            svg += &format!(
                "<text class=\"label\" x=\"{}\" y=\"{}\">{block}</text>\n",
                GAP + 6,
                start + 15
            );
        }
        for edge in &self.picture.edges {
            let (from, to) = (self.places[edge.from], self.places[edge.to]);
            let (x1, y1, x2, y2) = (from.centre(), from.y + NODE_HEIGHT, to.centre(), to.y);
            let is_far = edge.from >= edge.to || nodes[edge.from].block != nodes[edge.to].block;
            let class = if edge.is_chain {
                "chain"
            } else if is_far {
                "far"
            } else {
                "near"
            };
            svg += &format!(
                "<path class=\"{class}\" d=\"M{x1} {y1}C{x1} {} {x2} {} {x2} {y2}\"/>\n",
                y1 + 2 * GAP,
                y2 - 2 * GAP
            );
        }
        for (node, &Place { x, y, width }) in nodes.iter().zip(&self.places) {
            let class = if node.touches_memory {
                "node memory"
            } else {
                "node"
            };
            let line = node
                .line
                .map(|line| format!(" data-line=\"{line}\""))
                .unwrap_or_default();
            let [title, detail] =
                [&node.title, &node.detail].map(|text| escape_markup(&shortened(text)));
            svg += &format!(
                "<g class=\"{class}\"{line} transform=\"translate({x} {y})\"><title>{}</title>\
                 <rect width=\"{width}\" height=\"{NODE_HEIGHT}\" rx=\"5\"/><text x=\"6\" y=\"14\">{title}</text>\
                 <text class=\"detail\" x=\"6\" y=\"28\">{detail}</text></g>\n",
                escape_markup(&node.title)
            );
        }
        svg
    }
}
